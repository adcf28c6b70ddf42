package control

import (
	"fmt"
	"time"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Place is a point in the feed of all issues' milestones.
type Place struct{ revision, issue, seq int64 }

func (p Place) String() string { return fmt.Sprintf("%d-%d-%d", p.revision, p.issue, p.seq) }

// FeedPlace reads a place as String wrote it. For "" it is the end of the feed, and for "0" its start.
func FeedPlace(p *project.Project, text string) (place Place, err error) {
	switch text {
	case "":
		place.revision, err = store.Get(p.Store, (*store.Tx).Revision)
		place.revision++
	case "0":
	default:
		if _, err := fmt.Sscanf(text, "%d-%d-%d", &place.revision, &place.issue, &place.seq); err != nil {
			return place, model.Errorf(model.CodeInvalid, "%q is not the id of an event", model.Clip(text, 80))
		}
	}
	return place, err
}

// Milestone is an issue's creation, a move, or the end of a run.
type Milestone struct {
	Place Place
	Event *model.Event
	// Issue is as it is now. Run is set if the milestone is its end.
	Issue *model.Issue
	Run   *model.Run
}

// Feed reads the milestones after a place.
func Feed(p *project.Project, after Place, limit int) ([]Milestone, error) {
	return store.Get(p.Store, func(tx *store.Tx) (milestones []Milestone, err error) {
		found, err := tx.Feed(&store.Milestone{Issue: after.issue, Event: model.Event{Feed: after.revision, Seq: after.seq}}, limit)
		for _, stored := range found {
			m := Milestone{Place: Place{stored.Feed, stored.Issue, stored.Seq}, Event: &stored.Event}
			if m.Issue, err = tx.IssueByID(stored.Issue); err == nil && stored.Detail != nil && stored.Detail.Kind == model.ProgressRun {
				m.Run, err = tx.Run(stored.Run)
			}
			if milestones = append(milestones, m); err != nil {
				return nil, err
			}
		}
		return milestones, err
	})
}

// Tally adds up the runs of one scheduler, reading only those that may have changed. The zero value is ready to use.
type Tally struct {
	from     time.Time
	revision int64
	// Each run up to newest is either in live, or has ended and is in used and ran.
	newest int64
	live   map[int64]*model.Run
	used   model.Usage
	ran    time.Duration
}

// Since returns what the runs that began at or after a time have used, and how long they have run. A zero time is no scheduler.
func (t *Tally) Since(p *project.Project, from, now time.Time) (used model.Usage, ran time.Duration, err error) {
	if from.IsZero() {
		return used, 0, nil
	}
	if !from.Equal(t.from) {
		*t = Tally{from: from, live: map[int64]*model.Run{}}
	}
	if err := p.Store.View(t.catchUp); err != nil {
		return used, 0, err
	}
	used, ran = t.used, t.ran
	for _, run := range t.live {
		used, ran = used.Add(run.Usage), ran+now.Sub(run.StartedAt)
	}
	return used, ran, nil
}

func (t *Tally) catchUp(tx *store.Tx) error {
	runs, err := tx.RunsChanged(t.revision, t.from)
	if err != nil {
		return err
	}
	counted := t.newest
	for _, run := range runs {
		t.newest = max(t.newest, run.ID)
		if run.EndedAt.IsZero() {
			t.live[run.ID] = run
		} else if run.ID > counted || t.live[run.ID] != nil {
			t.used, t.ran = t.used.Add(run.Usage), t.ran+run.EndedAt.Sub(run.StartedAt)
			delete(t.live, run.ID)
		}
	}
	t.revision, err = tx.Revision()
	return err
}

// Stint is a run with its issue.
type Stint struct {
	Issue *model.Issue
	Run   *model.Run
}

// Stints lists the runs that were live at or after a time, oldest first. It looks back over the newest limit.
func Stints(p *project.Project, since time.Time, limit int) ([]Stint, error) {
	return store.Get(p.Store, func(tx *store.Tx) (stints []Stint, err error) {
		runs, err := tx.RunsSince(since, limit)
		for _, run := range runs {
			issue, err := tx.IssueByID(run.Issue)
			if stints = append(stints, Stint{issue, run}); err != nil {
				return nil, err
			}
		}
		return stints, err
	})
}
