package plan

import (
	"time"

	"podium/internal/model"
	"podium/internal/workflow"
)

// Follow gives an issue its ticket as that was just read, and moves the issue if
// somebody has moved the ticket. Podium's own moves of the ticket change nothing.
func Follow(issue *model.Issue, now model.Ticket, wf *workflow.Workflow) {
	was := *issue.Ticket
	issue.Ticket = &now
	changed := model.Fold(now.State) != model.Fold(was.State)
	ours := was.Sent != "" && model.Fold(now.State) == model.Fold(was.Sent)
	if ours {
		now.Sent = ""
	}
	moved := changed && !ours
	if moved {
		now.Moves++
	}
	// The workflow may have changed what the state means.
	reclassed := !changed && now.Phase != was.Phase
	switch {
	case now.Phase.Terminal():
		// Only the tracker may know that the state which an agent chose is a closed one.
		if (moved || reclassed || issue.State == model.Backlog) && issue.State != model.Done {
			settleIn(issue, model.State(now.Phase), "its ticket is in "+now.State)
		}
	case now.Wanted():
		resting := issue.State == model.Backlog || issue.State == model.Cancelled && was.Phase == model.PhaseGone
		underWay := issue.State == model.Todo || issue.LiveRun != 0 && issue.State == model.InProgress || issue.Leading()
		// Linear and GitHub Projects can mark a ticket as in progress by themselves, when a pull request names it.
		underWay = underWay || issue.State == model.Landing && issue.Work.Pull.IsOpen() && model.Fold(now.State) == model.Fold(wf.Tracker.Moves[model.InProgress].To)
		if moved && !underWay || resting && !ours && !was.Wanted() {
			Renew(issue)
		}
	case now.Phase == model.PhaseGone && !issue.Worked() && !issue.State.Closed():
		settleIn(issue, model.Cancelled, now.Refusal())
	case issue.State.Active() && now.Refusal() != "":
		settleIn(issue, model.Backlog, now.Refusal())
	case issue.State.Active() && (moved || reclassed || wf.Lifecycle == workflow.AgentLed):
		settleIn(issue, model.Backlog, "its ticket is in "+now.State)
	case issue.State == model.Backlog, moved && issue.State.Closed() && was.Phase.Terminal():
		settleIn(issue, model.Backlog, whyUnwanted(&now))
	}
}

func whyUnwanted(ticket *model.Ticket) string {
	if refusal := ticket.Refusal(); refusal != "" {
		return refusal
	}
	return "its ticket is in " + ticket.State
}

func settleIn(issue *model.Issue, state model.State, detail string) {
	issue.State, issue.Reason, issue.Detail, issue.RetryAt = state, "", detail, time.Time{}
	issue.Work.Approved = ""
}

// Admit sets the state of the issue that a new ticket becomes.
func Admit(issue *model.Issue) {
	if issue.State = model.Todo; !issue.Ticket.Wanted() {
		settleIn(issue, model.Backlog, whyUnwanted(issue.Ticket))
	}
}

// Reconcile closes the issue of a ticket that is still open, though its work was finished or given up elsewhere.
func Reconcile(issue *model.Issue, now model.Ticket, end model.Phase, why string) {
	if issue.Ticket = &now; !issue.State.Closed() {
		settleIn(issue, model.State(end), why)
	}
}

// ticketObstacle finds what, in the tracker, keeps an issue from starting.
func (p *planner) ticketObstacle(issue *model.Issue) (Wait, bool) {
	ticket, sync := issue.Ticket, &p.Snapshot.Controls.Sync
	switch {
	case ticket == nil:
	case ticket.Tracker != p.Workflow.Tracker.Kind:
		return Wait{Kind: ForTicket, Name: "it came from " + ticket.Tracker + ", and tracker.kind is now " + p.Workflow.Tracker.Kind}, true
	case len(ticket.Awaits) > 0:
		return awaited(issue)
	case sync.Unread:
		return Wait{Kind: ForTracker, Name: "waits for the first read of the tracker"}, true
	case sync.Failure != nil:
		return Wait{Kind: ForTracker, Name: "waits until the tracker can be read: " + sync.Failure.Message}, true
	}
	return Wait{}, false
}

// awaited finds an open blocker that only the tracker knows.
func awaited(issue *model.Issue) (Wait, bool) {
	if issue.Ticket == nil || len(issue.Ticket.Awaits) == 0 {
		return Wait{}, false
	}
	blocker := issue.Ticket.Awaits[0]
	return Wait{Issue: issue, Kind: ForTicket, Name: "blocked by " + blocker.Identifier + " (" + blocker.State + ")"}, true
}
