package review

import (
	"context"
	"slices"
	"time"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Digest is the report for a face that shows a few lines at a time. Most of a large board has never been
// touched or is finished, and those issues are only counted until their lines are asked for.
type Digest struct {
	// Report has all the figures, but not those lines.
	*Report
	project   *project.Project
	outlook   *control.Outlook
	history   *control.History
	untouched []*model.Issue
	finished  map[Group][]*store.Entry
}

// DigestOf covers every open issue, and those that were finished in the last day.
func DigestOf(ctx context.Context, p *project.Project, o *control.Outlook, history *control.History) (*Digest, error) {
	finished, err := history.Finished(p, o.Now.Add(-model.Day))
	if err != nil {
		return nil, err
	}
	d := &Digest{project: p, outlook: o, history: history, finished: map[Group][]*store.Entry{}}
	var touched []*model.Issue
	for _, issue := range o.Open {
		// Whether a team's member has a line is for the report to say.
		if (issue.State == model.Todo || issue.State == model.Backlog) && !issue.Worked() && issue.Usage == (model.Usage{}) && issue.Member == nil {
			d.untouched = append(d.untouched, issue)
		} else {
			touched = append(touched, issue)
		}
	}
	if d.Report, err = reportOf(ctx, p, o, touched, time.Time{}); err != nil {
		return nil, err
	}
	d.Counts[GroupNotStarted] += len(d.untouched)
	for _, entry := range finished {
		if !entry.Member && !openIn(o, entry.Identifier) {
			group := finishedGroup(entry.Work.Landed)
			d.finished[group], d.used = append(d.finished[group], entry), d.used.Add(entry.Usage)
			d.Counts[group]++
		}
	}
	d.Spend = board.SpendOf(d.used)
	return d, nil
}

// Part returns the lines of a group from one place up to another, which is at most its count.
func (d *Digest) Part(group Group, from, to int) ([]Line, error) {
	var counted []*model.Issue
	var lines []Line
	if entries := d.finished[group]; entries != nil {
		var err error
		if counted, err = d.history.Whole(d.project, entries[from:to]); err != nil {
			return nil, err
		}
	} else {
		// The lines are in the order of the groups, and the untouched belong at the very end.
		start := slices.IndexFunc(d.Lines, func(line Line) bool { return line.Group == group })
		if start < 0 {
			start = len(d.Lines)
		}
		from, to = start+from, start+to
		listed := len(d.Lines)
		lines, counted = slices.Clone(d.Lines[min(from, listed):min(to, listed)]), d.untouched[max(0, from-listed):max(0, to-listed)]
	}
	for _, issue := range counted {
		line, _ := lineOf(issue, d.outlook.Standing(issue))
		lines = append(lines, line)
	}
	return lines, nil
}
