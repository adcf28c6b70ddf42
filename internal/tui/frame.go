package tui

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/words"
)

// header says whether the person is needed, and above the board also what it has cost and what is wrong.
func (u *ui) header() []line {
	status, need := u.view.Status, u.view.Need()
	need.Text = " " + need.Text
	lines := []line{
		spread(" "+inverse.strong().of(" Podium ")+" "+bold.of(filepath.Base(status.Project)), u.scheduler(), u.width),
		styleOf(need.Tone).strong().of(need.Text),
	}
	var title line
	if u.page == nil && u.overlay == noOverlay {
		// A long list of troubles must leave room for the issues.
		lines = slices.Concat(lines, window(u.gauges(), 0, u.height/4), window(u.alerts(), 0, u.height/4))
		if u.list.filter != "" {
			title = dotted(yellow.of("matching "+u.list.filter), hint("esc", "shows all"))
		}
	}
	return append(lines, rule(title, u.width))
}

func (u *ui) scheduler() line {
	status := u.view.Status
	state := green.of("● ") + "scheduler running"
	switch {
	case status.Scheduler == nil && status.Paused:
		state = yellow.of("○ paused, and no scheduler")
	case status.Scheduler == nil:
		state = yellow.of("○ no scheduler")
	case status.Paused:
		state = yellow.of("● paused")
	case !status.PausesAt.IsZero():
		state = green.of("● ") + plain.of("pauses at "+plan.Clock(status.PausesAt, u.now))
	}
	return dotted(dim.of(model.Count(len(u.view.Open), "open issue")), state)
}

func (u *ui) gauges() []line {
	label := func(text string) line { return " " + dim.of(text).fit(len("Last 24 hours")) + " " }
	status := u.view.Status
	day := label("Last 24 hours")
	if used, limited := dayUsed(status.Budget); limited {
		day += bar(used) + " "
	}
	var lines []line
	for _, l := range wrap(plain, words.Day(status.Budget, u.now), max(20, u.width-day.width()-1)) {
		lines, day = append(lines, day+l), spaces(day.width())
	}
	for _, kind := range slices.Sorted(maps.Keys(status.Quotas)) {
		quota := status.Quotas[kind]
		lines = append(lines, label(kind+" quota")+bar(quota.Used)+plain.of(fmt.Sprintf(" %.0f%% used; resets at %s", 100*quota.Used, plan.Clock(quota.ResetsAt, u.now))))
	}
	if status.Tracker != nil {
		lines = append(lines, label("Tracker")+plain.of(words.Tracker(status.Tracker, u.now)))
	}
	if u.Link != "" {
		// Each piece is a hyperlink, since a terminal does not recognise an address that is wrapped.
		lead := label("Dashboard")
		for _, l := range wrap(cyan, u.Link, max(20, u.width-lead.width()-1)) {
			lines, lead = append(lines, lead+l.linkedTo(u.Link)), spaces(lead.width())
		}
	}
	return lines
}

// dayUsed is the fraction of whichever daily limit is nearer.
func dayUsed(b control.Budget) (used float64, limited bool) {
	if b.DayTokens != nil && b.DayTokensLimit != nil {
		used, limited = float64(*b.DayTokens)/float64(*b.DayTokensLimit), true
	}
	if b.DayUSD != nil && b.DayUSDLimit != nil {
		used, limited = max(used, *b.DayUSD / *b.DayUSDLimit), true
	}
	return used, limited
}

func bar(used float64) line {
	const cells = 12
	full, colour := max(0, min(int(math.Ceil(used*cells)), cells)), green
	if used >= 1 {
		colour = red
	} else if used >= 0.8 {
		colour = yellow
	}
	return colour.of(strings.Repeat("█", full)) + dim.of(strings.Repeat("░", cells-full))
}

// alerts lists what is wrong with the project as a whole, the gravest first.
func (u *ui) alerts() (lines []line) {
	add := func(text words.Text) {
		text.Text = "! " + words.OneLine(text.Text)
		lines = append(lines, brief(text, u.width, 2)...)
	}
	if u.unread != nil {
		add(u.failure(fmt.Errorf("cannot read the project: %w", u.unread)))
	}
	if u.view == nil {
		return lines
	}
	status := u.view.Status
	if status.WorkflowError != "" {
		add(words.Bad("The workflow file cannot be used: " + status.WorkflowError))
	}
	if status.Tracker != nil && status.Tracker.Failure != nil {
		add(words.Bad("The last read of the tracker failed: " + status.Tracker.Failure.Message))
	}
	for _, hold := range status.Holds {
		add(words.Warn(hold.Why))
	}
	if len(status.RestartDue) > 0 {
		add(words.Warn("A restart is due for " + strings.Join(status.RestartDue, ", ")))
	}
	return lines
}

// warning is the newest in the log, until the person has opened that. One about a move is left out: the board shows it, and stays true.
func (u *ui) warning() []line {
	for _, entry := range slices.Backward(u.log) {
		if entry.Warning && entry.State == "" && entry.At.After(u.logSeen) {
			return []line{spread(dim.of(" "+entry.At.Local().Format(time.TimeOnly)+" ")+toned(entry.text()), hint("L", "log"), u.width)}
		}
	}
	return nil
}

func hint(key, label string) line { return cyan.strong().of(key) + " " + dim.of(label) }

func (u *ui) footer() []line {
	if u.prompt != nil {
		return u.prompt.lines(u.width, u.height)
	}
	lines := []line{rule("", u.width)}
	if u.notice.Text != "" {
		lines = append(lines, brief(u.notice, u.width, 3)...)
	} else if u.page == nil && u.overlay == noOverlay {
		lines = append(lines, u.warning()...)
	}
	var hints line
	always := hint("?", "help") + "  " + hint("q", "quit")
	if u.page != nil || u.overlay != noOverlay {
		always = hint("?", "help") + "  " + hint("esc", "back")
	}
	for _, b := range bindings() {
		if next := " " + hint(b.key, b.label) + " "; b.hinted != nil && u.offers(b) && b.hinted(u) && (hints+next+always).width()+2 <= u.width {
			hints += next
		}
	}
	return append(lines, spread(hints, always, u.width))
}
