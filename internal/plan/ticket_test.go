package plan

import (
	"testing"

	"podium/internal/model"
	"podium/internal/workflow"
)

func TestIssueFollowsAPersonsMoveAndNotPodiumsOwn(t *testing.T) {
	var (
		todo      = model.Ticket{State: "Todo", Phase: model.PhaseActive}
		rework    = model.Ticket{State: "Rework", Phase: model.PhaseActive}
		doing     = model.Ticket{State: "Doing", Phase: model.PhaseWaiting}
		done      = model.Ticket{State: "Done", Phase: model.PhaseDone}
		duplicate = model.Ticket{State: "Duplicate", Phase: model.PhaseCancelled}
		gone      = model.Ticket{State: "Todo", Phase: model.PhaseGone}
		unfit     = model.Ticket{State: "Todo", Phase: model.PhaseActive, Unfit: "is not assigned to me"}
	)
	sent := func(ticket model.Ticket, state string) model.Ticket { ticket.Sent = state; return ticket }
	for name, c := range map[string]struct {
		state    model.State
		was, now model.Ticket
		want     model.State
	}{
		"closing stops a run":                           {model.InProgress, todo, done, model.Done},
		"a duplicate is cancelled":                      {model.Review, doing, duplicate, model.Cancelled},
		"moving away stops a run":                       {model.InProgress, todo, doing, model.Backlog},
		"Podium's own move does not":                    {model.InProgress, sent(todo, "doing"), doing, model.InProgress},
		"nor does staying where Podium put it":          {model.InProgress, doing, doing, model.InProgress},
		"a review column may be terminal":               {model.Review, sent(doing, "Done"), done, model.Review},
		"an agent's move may turn out to close it":      {model.Backlog, sent(todo, "Duplicate"), duplicate, model.Cancelled},
		"a move between active states keeps a run":      {model.InProgress, todo, rework, model.InProgress},
		"but lifts a parked issue":                      {model.Parked, todo, rework, model.Todo},
		"unless Podium made it":                         {model.Parked, sent(todo, "Rework"), rework, model.Parked},
		"a parked issue stays so while nothing changes": {model.Parked, todo, todo, model.Parked},
		"landed work is not redone for a late write":    {model.Done, todo, todo, model.Done},
		"reopening queues it":                           {model.Done, done, todo, model.Todo},
		"losing the assignee stops a run":               {model.InProgress, todo, unfit, model.Backlog},
		"and getting it back queues it":                 {model.Backlog, unfit, todo, model.Todo},
		"but not finished work":                         {model.Review, unfit, todo, model.Review},
		"a deleted ticket keeps its work open":          {model.InProgress, todo, gone, model.Backlog},
	} {
		issue := newIssue(1, c.state)
		issue.Attempts, issue.Allowance.Runs, issue.Ticket = 1, 1, &c.was
		if c.state == model.InProgress {
			issue.LiveRun = 1
		}
		c.now.TicketNotes = c.was.TicketNotes
		Follow(issue, c.now, workflow.Defaults())
		if renewed := issue.Allowance.Runs == 0; issue.State != c.want || renewed != (c.want == model.Todo) {
			t.Errorf("%s: it is %s with %+v, want %s", name, issue.State, issue.Allowance, c.want)
		}
	}
}

func TestTicketsKeepToTheLimitsOfTheirStateAndRepository(t *testing.T) {
	wf, snapshot := codexWorkflow(), new(model.Snapshot)
	wf.Tracker, wf.Agent.MaxConcurrentByState = workflow.Tracker{Kind: workflow.GitHub, MaxPerRepo: 2}, map[string]int{"merging": 1}
	for n, where := range [][2]string{{"a/a", "Merging"}, {"a/b", "Merging"}, {"a/a", "Todo"}, {"a/a", "Todo"}, {"a/b", "Todo"}} {
		issue := newIssue(n, model.Todo)
		issue.Ticket = &model.Ticket{Tracker: workflow.GitHub, Repo: where[0], State: where[1]}
		snapshot.Put(issue)
	}
	next := Next(Input{Snapshot: snapshot, Workflow: wf, Now: noon})
	if len(next.Start) != 3 || next.Waits[0].Kind != ForSlot || next.Waits[0].Issue.ID != 1 || next.Waits[1].Kind != ForRepo || next.Waits[1].Issue.ID != 3 {
		t.Errorf("got %+v", next)
	}
	snapshot.Controls.Sync.Failure = &model.Error{Message: "down"}
	if next = Next(Input{Snapshot: snapshot, Workflow: wf, Now: noon}); len(next.Start) > 0 || !next.Busy {
		t.Errorf("while the tracker cannot be read: %+v", next)
	}
}
