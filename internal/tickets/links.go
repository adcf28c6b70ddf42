package tickets

import (
	"slices"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/workflow"
)

// relink turns a ticket's blockers into the issue's. One that Podium works on becomes
// a link, so that work can stack on it; any other is awaited until it closes.
func relink(tx *store.Tx, issue *model.Issue, wf *workflow.Workflow) error {
	ticket := *issue.Ticket
	if ticket.Phase.Terminal() {
		return nil
	}
	// Podium's own move of a ticket out of the active states frees it of nothing.
	managed, states := wf.Lifecycle == workflow.Managed, wf.Tracker.BlockerStates
	checked := states.Has(ticket.State) || managed && !slices.ContainsFunc(wf.Tracker.Active, func(state string) bool { return !states.Has(state) })
	sticks := managed && len(states) > 0 && !wf.Tracker.Active.Has(ticket.State)
	var links []string
	ticket.Awaits = nil
	for _, blocker := range ticket.Blockers {
		other, err := mirrorOf(tx, blocker)
		if err != nil {
			return err
		}
		switch {
		case !checked && (!sticks || other == nil || !slices.Contains(issue.BlockedBy, other.Identifier)):
		case other != nil && linkable(tx, issue, other, wf):
			if !slices.Contains(links, other.Identifier) {
				links = append(links, other.Identifier)
			}
		case blocker.Open:
			ticket.Awaits = append(ticket.Awaits, blocker)
		}
	}
	issue.Ticket, issue.BlockedBy = &ticket, links
	return nil
}

func mirrorOf(tx *store.Tx, blocker model.Blocker) (*model.Issue, error) {
	other, err := tx.IssueOfTicket(blocker.ID)
	if other == nil && err == nil {
		if other, err = tx.IssueNamed(blocker.Identifier); other != nil && other.Ticket == nil {
			other = nil
		}
	}
	return other, err
}

func linkable(tx *store.Tx, issue, other *model.Issue, wf *workflow.Workflow) bool {
	idle := other.State == model.Backlog || other.State == model.Cancelled
	// Only Podium's own finished work is held to; where the agent leads, the tracker has the last word.
	if idle && (!other.Worked() || wf.Lifecycle == workflow.AgentLed) {
		return false
	}
	// Code cannot stack across repositories.
	if model.Fold(other.Ticket.Repo) != model.Fold(issue.Ticket.Repo) {
		return false
	}
	if slices.Contains(issue.BlockedBy, other.Identifier) {
		return true
	}
	// A tracker may hold a cycle, which the planner must not.
	linked := *issue
	linked.BlockedBy = []string{other.Identifier}
	return board.RequireNoCycle(tx, &linked) == nil
}
