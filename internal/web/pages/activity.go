package pages

import (
	"slices"
	"time"

	"github.com/a-h/templ"

	"podium/internal/control"
	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/words"
)

const stintsRead, lanesShown, stintsInLane = 5000, 20, 30

// period is a length of time that the charts can cover, in bars of one step each.
type period struct {
	name         string
	length, step time.Duration
	stepName     string
}

var periods = [...]period{
	{"1 hour", time.Hour, 2 * time.Minute, "2 minutes"}, {"6 hours", 6 * time.Hour, 15 * time.Minute, "15 minutes"},
	{"12 hours", 12 * time.Hour, 30 * time.Minute, "30 minutes"}, {"24 hours", model.Day, time.Hour, "hour"},
}

// bucket is what happened in one step.
type bucket struct {
	start  time.Time
	tokens int64
	usd    float64
	// Runs are counted as they end: well, at a need for the person, or badly.
	good, warn, bad int
}

func (b bucket) runs() int { return b.good + b.warn + b.bad }

// lane is one issue's runs.
type lane struct {
	issue *model.Issue
	runs  []*model.Run
}

type activity struct {
	period  period
	buckets []bucket
	// total adds the buckets up, and peak holds the highest of their tokens, dollars and, as good, runs.
	total, peak bucket
	landed      int
	// lanes are the last to be active first. Their runs lie between from and to.
	lanes    []lane
	from, to time.Time
	// partial says that there were more runs than are read.
	partial bool
}

type activityKey struct{ period string }

func activityPage(r *request) (page, error) {
	a, err := desk.PerOutlook(r.view, activityKey{r.query.Get("period")}, func() (*activity, error) {
		now := r.view.Now
		stints, err := control.Stints(r.project, now.Add(-model.Day), stintsRead)
		// Unless one is asked for, it is the shortest that covers the day's runs.
		chosen := slices.IndexFunc(periods[:], func(p period) bool { return p.name == r.query.Get("period") })
		if chosen < 0 {
			chosen = 0
			for len(stints) > 0 && chosen < len(periods)-1 && now.Sub(stints[0].Run.StartedAt) > periods[chosen].length {
				chosen++
			}
		}
		return activityOf(periods[chosen], now, r.view.Snapshot.Spend, stints), err
	})
	return page{title: "Activity", tab: "/activity", body: activityBody(r, a)}, err
}

func activityOf(p period, now time.Time, spend []model.Spend, stints []control.Stint) *activity {
	since := now.Add(-p.length).Truncate(time.Minute)
	a := &activity{period: p, from: now, to: since, partial: len(stints) == stintsRead}
	first := since.Truncate(p.step)
	for start := first; !start.After(now); start = start.Add(p.step) {
		a.buckets = append(a.buckets, bucket{start: start})
	}
	// A run may have ended since the outlook was made.
	at := func(moment time.Time) []*bucket {
		return []*bucket{&a.total, &a.buckets[min(len(a.buckets)-1, int(moment.Sub(first)/p.step))]}
	}
	for _, minute := range spend {
		if !minute.Minute.Before(since) {
			for _, b := range at(minute.Minute) {
				b.tokens, b.usd = b.tokens+minute.Tokens, b.usd+minute.USD
			}
		}
	}
	laneOf := map[int64]int{}
	for _, stint := range slices.Backward(stints) {
		run, end := stint.Run, stint.Run.EndedAt
		if end.IsZero() {
			end = now
		}
		if end.Before(since) {
			continue
		}
		a.from, a.to = slices.MinFunc([]time.Time{a.from, run.StartedAt}, time.Time.Compare), slices.MaxFunc([]time.Time{a.to, end, run.StartedAt}, time.Time.Compare)
		if _, known := laneOf[run.Issue]; !known {
			laneOf[run.Issue], a.lanes = len(a.lanes), append(a.lanes, lane{issue: stint.Issue})
		}
		if l := &a.lanes[laneOf[run.Issue]]; len(l.runs) < stintsInLane {
			l.runs = append(l.runs, run)
		}
		for _, b := range at(end) {
			b.count(run)
		}
		if run.Ending == model.Delivered {
			a.landed++
		}
	}
	a.from = slices.MaxFunc([]time.Time{a.from, since}, time.Time.Compare)
	for _, b := range a.buckets {
		a.peak.tokens, a.peak.usd, a.peak.good = max(a.peak.tokens, b.tokens), max(a.peak.usd, b.usd), max(a.peak.good, b.runs())
	}
	return a
}

// count leaves landings out, or finished work would count twice.
func (b *bucket) count(run *model.Run) {
	switch tone := ending(run.Ending).Tone; {
	case run.Kind == model.LandRun:
	case tone == words.Success:
		b.good++
	case tone == words.Warning:
		b.warn++
	case tone == words.Failure:
		b.bad++
	}
}

// place puts a run on the timeline.
func (a *activity) place(run *model.Run) templ.SafeCSS {
	along := func(moment time.Time) float64 { return float64(moment.Sub(a.from)) / float64(max(1, a.to.Sub(a.from))) }
	left, right := max(0, along(run.StartedAt)), 1.0
	if !run.EndedAt.IsZero() {
		right = along(run.EndedAt)
	}
	return percent("left", left) + percent("width", right-left)
}

// ticks label an axis at its ends and evenly between.
func ticks(from, to time.Time) (labels []string) {
	const gaps = 4
	format := "15:04"
	if to.Sub(from) < 10*time.Minute {
		format = time.TimeOnly
	}
	for i := range time.Duration(gaps + 1) {
		labels = append(labels, from.Add(to.Sub(from)*i/gaps).Local().Format(format))
	}
	return labels
}

func height[N int | int64 | float64](value, peak N) templ.SafeCSS {
	if value == 0 {
		return "display:none;"
	}
	return percent("height", float64(value)/float64(peak))
}
