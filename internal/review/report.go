package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
)

// Group is a part of the report.
type Group string

// The groups.
const (
	GroupReady      Group = "ready"
	GroupQuestion   Group = "needs_answer"
	GroupFailed     Group = "failed"
	GroupUnderWay   Group = "under_way"
	GroupLanded     Group = "landed"
	GroupDone       Group = "done"
	GroupNotStarted Group = "not_started"
)

// Groups lists the groups by how much they need the person.
func Groups() []Group {
	return []Group{GroupReady, GroupQuestion, GroupFailed, GroupUnderWay, GroupLanded, GroupDone, GroupNotStarted}
}

// Line is one issue in the report.
type Line struct {
	Group      Group           `json:"group"`
	Identifier string          `json:"identifier"`
	Title      string          `json:"title"`
	Type       model.IssueType `json:"type"`
	State      model.State     `json:"state"`
	Reason     *model.Reason   `json:"reason"`
	// Note is the agent's summary for finished work, and otherwise why the issue waits.
	Note   string         `json:"note"`
	Branch *string        `json:"branch"`
	Commit *string        `json:"commit"`
	Change model.Change   `json:"change"`
	Checks *model.Verdict `json:"checks"`
	Pull   *board.Pull    `json:"pull_request,omitempty"`
	board.Spend
	Next string `json:"next"`
}

// Report is what happened, sorted by what needs the person.
type Report struct {
	Since  time.Time     `json:"since"`
	Counts map[Group]int `json:"counts"`
	// Earlier counts the issues that need the person but are from before Since.
	Earlier int `json:"earlier"`
	// Spend is the sum over the lines.
	board.Spend
	Warnings []string `json:"warnings"`
	Lines    []Line   `json:"issues"`

	used model.Usage
}

// MakeReport covers what changed since a time. With none, it covers every open
// issue and those that were finished in the last day. Git is asked only where
// the branches are: each change was measured when it was saved.
func MakeReport(ctx context.Context, p *project.Project, since time.Time) (*Report, error) {
	o, err := control.Look(p)
	if err != nil {
		return nil, err
	}
	return ReportOn(ctx, p, o, since)
}

// ReportOn is MakeReport for an outlook that is at hand.
func ReportOn(ctx context.Context, p *project.Project, o *control.Outlook, since time.Time) (*Report, error) {
	closed, err := store.Get(p.Store, func(tx *store.Tx) ([]*model.Issue, error) {
		return tx.ClosedSince(cmp.Or(since, o.Now.Add(-model.Day)))
	})
	if err != nil {
		return nil, err
	}
	return reportOf(ctx, p, o, slices.Concat(o.Open, closed), since)
}

func reportOf(ctx context.Context, p *project.Project, o *control.Outlook, issues []*model.Issue, since time.Time) (*Report, error) {
	report := &Report{Since: cmp.Or(since, o.Now.Add(-model.Day)), Counts: map[Group]int{}, Warnings: []string{}, Lines: []Line{}}
	if o.WorkflowError != nil {
		report.Warnings = append(report.Warnings, o.WorkflowError.Error())
	}
	if failure := o.Snapshot.Controls.Sync.Failure; failure != nil {
		report.Warnings = append(report.Warnings, "the last read of the tracker failed: "+failure.Message)
	}
	for _, hold := range o.Holds() {
		report.Warnings = append(report.Warnings, hold.Why)
	}
	tips, err := tipsOf(ctx, p, issues)
	if err != nil {
		return nil, err
	}
	for _, issue := range issues {
		if issue.State.Closed() && openIn(o, issue.Identifier) {
			continue
		}
		line, shown := lineOf(issue, o.Standing(issue))
		if work := &issue.Work; offersBranch(issue) && tips[work.Branch] != work.Head {
			concern := "is not on its branch, which was checked out or deleted; `podium diff` shows it"
			if work.MovedByHand(tips[work.Branch]) {
				concern, line.Checks = "has your own commits, which these figures leave out", nil
			}
			line.Change.Concerns = append(slices.Clip(line.Change.Concerns), concern)
		}
		// A team's line stands for its members, but for one that needs the person while the others go on.
		if leader := o.Snapshot.Issues[issue.Parent]; issue.Member != nil {
			shown = issue.IsTask() && issue.State == model.Parked && leader != nil && leader.State != model.Parked
		}
		switch {
		case !shown:
		case issue.UpdatedAt.Before(since):
			if issue.State == model.Review || issue.State == model.Parked {
				report.Earlier++
			}
		default:
			report.Lines = append(report.Lines, line)
			report.Counts[line.Group]++
			if issue.Member == nil {
				report.used = report.used.Add(issue.Usage)
			}
		}
	}
	report.Spend = board.SpendOf(report.used)
	order := Groups()
	slices.SortStableFunc(report.Lines, func(a, b Line) int { return cmp.Compare(slices.Index(order, a.Group), slices.Index(order, b.Group)) })
	return report, nil
}

// offersBranch reports whether an issue waits for review on a branch of the project's own repository.
func offersBranch(issue *model.Issue) bool {
	return issue.State == model.Review && issue.Type == model.Code && issue.Work.Remote == "" && issue.Work.Branch != ""
}

func tipsOf(ctx context.Context, p *project.Project, issues []*model.Issue) (map[string]string, error) {
	var branches []string
	for _, issue := range issues {
		if offersBranch(issue) {
			branches = append(branches, issue.Work.Branch)
		}
	}
	if len(branches) > 0 {
		if repo, err := p.Repo(ctx); err == nil {
			return repo.Tips(branches)
		}
	}
	return map[string]string{}, nil
}

// openIn reports whether an outlook has an issue as open. The closed issues are read after it, and each is shown once.
func openIn(o *control.Outlook, identifier string) bool {
	planned := o.Snapshot.Issues[identifier]
	return planned != nil && !planned.State.Closed()
}

func finishedGroup(landed string) Group {
	if landed == "" {
		return GroupDone
	}
	return GroupLanded
}

func lineOf(issue *model.Issue, standing *control.Standing) (line Line, shown bool) {
	card := board.CardOf(issue)
	line = Line{
		Identifier: card.Identifier, Title: card.Title, Type: card.Type, State: card.State, Reason: card.Reason, Note: standing.Why,
		Branch: card.Branch, Commit: card.Commit, Change: card.Change, Checks: card.Checks, Pull: card.Pull, Spend: card.Spend, Next: standing.Next,
	}
	switch {
	case issue.State == model.Cancelled, issue.State == model.Done && !issue.Worked():
		return line, false
	case issue.State == model.Done:
		line.Group = finishedGroup(issue.Work.Landed)
	case issue.State == model.Review && standing.WaitsFor == plan.ForPerson && !standing.Held:
		line.Group, line.Note = GroupReady, cmp.Or(issue.Work.Summary, standing.Why)
	case issue.Reason == model.Question:
		line.Group, line.Note = GroupQuestion, issue.Detail
	case issue.State == model.Parked, standing.WaitsFor == plan.ForLanding:
		line.Group = GroupFailed
	case issue.Worked(), issue.Leading():
		line.Group = GroupUnderWay
	default:
		line.Group = GroupNotStarted
	}
	return line, true
}
