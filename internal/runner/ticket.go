package runner

import (
	"context"
	"slices"

	"podium/internal/agent"
	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/tools"
	"podium/internal/workflow"
)

// postponed is the outcome of a run that needs the tracker and cannot have it.
func postponed(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return &model.Fault{Cause: model.CauseRemote, Message: "cannot read its ticket: " + err.Error()}
}

// confirm reads a job's ticket just before the launch, and returns the issue as it
// is then. An error says why the run must not go on.
func (r *Runner) confirm(ctx context.Context, job *Job) (*model.Issue, error) {
	if job.Issue.Ticket == nil {
		return job.Issue, nil
	}
	issue, err := r.Tickets.Reread(ctx, job.Issue, true)
	switch {
	case err != nil:
		return nil, postponed(ctx, err)
	case issue.State != model.InProgress:
		return nil, model.Interrupt(issue.Detail)
	case len(issue.Ticket.Awaits) > 0 || !slices.Equal(issue.BlockedBy, job.Issue.BlockedBy):
		return nil, model.Defer("its blockers have changed")
	case slices.ContainsFunc(job.Workflow.Tracker.RequiredLabels, func(label string) bool { return !slices.Contains(issue.Labels, label) }):
		return nil, model.Defer("it has lost a required label")
	}
	return issue, r.Project.Store.Update(func(tx *store.Tx) error { return tx.WriteTicket(issue, model.TicketWrite{State: model.InProgress}) })
}

// agentTools is the run's own tools and, where the agent leads, the tracker's and the push.
func (a *attempt) agentTools(ctx context.Context) ([]agent.Tool, error) {
	set := append(tools.For(a), a.teamTools()...)
	if a.proposes() {
		set = append(set, tools.Proposing(a.propose))
	}
	if a.Workflow.Lifecycle != workflow.AgentLed {
		return set, nil
	}
	if a.pushAddress() != "" {
		set = append(set, tools.Pushing(a.view().Branch, a.push))
	}
	if a.Issue.Ticket == nil {
		return append(set, tools.Moving([]string{"review", "done", "backlog", "cancelled"}, a.moveOnBoard)), nil
	}
	kit, err := a.Tickets.KitFor(ctx, a.Issue.Ticket, func() { a.request(func(r *requests) { r.touchedIssue = true }) })
	if err != nil {
		return nil, postponed(ctx, err)
	}
	return slices.Concat(set, kit.Tools, []agent.Tool{tools.Moving(kit.States, a.moveTicket)}), nil
}

func (a *attempt) moveOnBoard(state string) error {
	a.request(func(r *requests) {
		r.move = &model.Outcome{Ending: model.Moved, State: model.State(state), Detail: "moved by the agent"}
	})
	return nil
}

// moveTicket waits with a move that ends the work until that is saved and pushed.
func (a *attempt) moveTicket(to string) error {
	moved := &model.Outcome{Ending: model.Moved, State: model.Backlog, To: to, Detail: "the agent moved its ticket to " + to}
	switch phase := a.Workflow.Tracker.Phase(to, ""); {
	case phase.Terminal():
		moved.State = model.State(phase)
	case phase == model.PhaseActive:
		a.request(func(r *requests) { r.move, r.touchedIssue = nil, true })
		return a.update(func(tx *store.Tx, issue *model.Issue) error { return tx.WriteTicket(issue, model.TicketWrite{To: to}) })
	}
	a.request(func(r *requests) { r.move = moved })
	return nil
}

// Comment is the agent's tool. Only an agent that leads writes to the tracker.
func (a *attempt) Comment(body string) error {
	a.request(func(r *requests) { r.touchedIssue = true })
	return a.update(func(tx *store.Tx, issue *model.Issue) error {
		if err := board.AddComment(tx, issue, model.ByAgent, body); err != nil || issue.Ticket == nil || a.Workflow.Lifecycle != workflow.AgentLed {
			return err
		}
		return tx.WriteTicket(issue, model.TicketWrite{Body: body})
	})
}

// rereadTicket follows a turn of an agent that leads. It reports whether the ticket
// has moved, and returns an outcome if it no longer wants the agent.
func (a *attempt) rereadTicket(ctx context.Context) (moved bool, err error) {
	was := a.ticketState
	if a.Issue.Ticket == nil {
		return false, nil
	}
	issue, err := a.Tickets.Reread(ctx, a.Issue, false)
	if err != nil {
		return false, postponed(ctx, err)
	}
	if issue.State != model.InProgress {
		return true, model.Interrupt(issue.Detail)
	}
	a.ticketState = issue.Ticket.State
	return a.ticketState != was, nil
}
