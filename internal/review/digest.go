package review

import (
	"context"
	"slices"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
)

// Digest is the report for a face that shows a few lines at a time. Most of a large board has
// never been touched, and those issues are only counted until their lines are asked for.
type Digest struct {
	// Report has all the figures, but not those lines.
	*Report
	outlook   *control.Outlook
	untouched []*model.Issue
}

// DigestOf covers every open issue, and those that were finished in the last day.
func DigestOf(ctx context.Context, p *project.Project, o *control.Outlook, history *control.History) (*Digest, error) {
	issues, err := history.Finished(p, o.Now.Add(-model.Day))
	if err != nil {
		return nil, err
	}
	d := &Digest{outlook: o}
	for _, issue := range o.Open {
		// Whether a team's member has a line is for the report to say.
		if (issue.State == model.Todo || issue.State == model.Backlog) && !issue.Worked() && issue.Usage == (model.Usage{}) && issue.Member == nil {
			d.untouched = append(d.untouched, issue)
		} else {
			issues = append(issues, issue)
		}
	}
	if d.Report, err = reportOf(ctx, p, o, issues, time.Time{}); err != nil {
		return nil, err
	}
	d.Counts[GroupNotStarted] += len(d.untouched)
	return d, nil
}

// Part returns the lines of a group from one place up to another, which is at most its count.
func (d *Digest) Part(group Group, from, to int) (lines []Line) {
	// The lines are in the order of the groups, and the untouched belong at the very end.
	start := 0
	for _, earlier := range Groups()[:slices.Index(Groups(), group)] {
		start += d.Counts[earlier]
	}
	for i := start + from; i < start+to; i++ {
		if i < len(d.Lines) {
			lines = append(lines, d.Lines[i])
		} else {
			issue := d.untouched[i-len(d.Lines)]
			line, _ := lineOf(issue, d.outlook.Standing(issue))
			lines = append(lines, line)
		}
	}
	return lines
}
