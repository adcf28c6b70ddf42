package scheduler

import (
	"context"
	"slices"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/team"
	"podium/internal/workflow"
)

// FormTeam makes a team, once it is known that its work can run here.
func FormTeam(ctx context.Context, p *project.Project, order team.Order, by string) (*model.Issue, error) {
	wf, err := p.Workflow()
	if err != nil {
		return nil, err
	}
	if err := order.Check(wf); err != nil {
		return nil, err
	}
	if _, err := preflight(ctx, p, wf, Scope{}, nil); err != nil {
		return nil, err
	}
	return team.Form(ctx, p, order, by)
}

// Dispatch picks the board's next issue that can start, other than some, and gives it a team
// unless the workflow has none. It returns nil if there is no such issue. With a name in the
// order, it passes over the issues that are assigned to others.
func Dispatch(ctx context.Context, p *project.Project, order team.Order, except []string, by string) (*model.Issue, error) {
	wf, err := p.Workflow()
	if err != nil {
		return nil, err
	}
	snapshot, err := store.Get(p.Store, (*store.Tx).Snapshot)
	if err != nil {
		return nil, err
	}
	next := plan.Next(plan.Input{Snapshot: snapshot, Workflow: wf, Now: time.Now()})
	ready := next.Start
	for _, wait := range next.Waits {
		if slices.Contains([]plan.WaitKind{plan.ForSlot, plan.ForHost, plan.ForRetry, plan.ForTeam}, wait.Kind) {
			ready = append(ready, wait.Issue)
		}
	}
	at := slices.IndexFunc(ready, func(issue *model.Issue) bool {
		ours := order.Name == "" || issue.Assignee == "" || model.TeamName(issue.Assignee) == model.TeamName(order.Name)
		return ours && issue.State.Active() && issue.Member == nil && issue.Ticket == nil && !slices.Contains(except, issue.Identifier)
	})
	if at < 0 {
		return nil, nil //nolint:nilnil // none is ready
	}
	issue := ready[at]
	if wf.Team.Mode == workflow.NoTeams && issue.Team == nil || !plan.TakesTasks(issue, wf) {
		return issue, nil
	}
	order.Issue = issue.Identifier
	return FormTeam(ctx, p, order, by)
}
