package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"podium/internal/model"
)

// maxIdleTurns is how many turns in a row may change neither the files nor the issue.
const maxIdleTurns = 3

// letAgentLead is the agent lifecycle: turns go on while the issue stays active.
func (a *attempt) letAgentLead(ctx context.Context) error {
	feedback := a.openingRemarks()
	for turn := range a.Workflow.Agent.MaxTurns {
		before := a.ws.Fingerprint()
		if err := a.turn(ctx, feedback); err != nil {
			// A move that the agent made itself must not later pass for a person's, which grants a new allowance.
			_, _ = a.rereadTicket(a.Closing)
			return err
		}
		a.work.Finished, a.work.Conflicts = false, nil
		asked := a.takeRequests()
		// Also before a move that ends the work, which an earlier one through the tracker's API would otherwise undo.
		moved, err := a.rereadTicket(ctx)
		if asked.move != nil {
			a.work.IdleTurns = 0
			if asked.move.State != model.Backlog {
				a.work.Verdict = model.Unchecked
			}
			return asked.move
		}
		progressed := moved || asked.touchedIssue || a.ws.Fingerprint() != before
		// An outage stops no agent that is getting somewhere.
		if _, outage := errors.AsType[*model.Fault](err); err != nil && (!outage || !progressed) {
			return err
		}
		if a.work.IdleTurns++; progressed {
			a.work.IdleTurns = 0
		}
		if a.work.IdleTurns >= maxIdleTurns {
			a.work.IdleTurns = 0
			return model.Park(model.NoProgress, fmt.Sprintf("%d turns changed neither the files nor the issue", maxIdleTurns))
		}
		feedback = cmp.Or(a.Workflow.Continuation(turn+1, a.work.Summary), a.continuation())
	}
	return &model.Outcome{Ending: model.Continues, Detail: "still active after agent.max_turns turns"}
}

func (a *attempt) continuation() string {
	if a.Issue.Ticket == nil {
		return "The issue is still active. Go on from where you are, and move it when you have finished."
	}
	return fmt.Sprintf("The ticket is in %s, which is active. Go on from where you are, and move it when you have finished.", a.ticketState)
}

func (a *attempt) leadingRules() string {
	rules := []string{"You get further turns until you move this issue with the `move` tool."}
	if a.Issue.Ticket != nil {
		rules[0] = "You get further turns while the ticket is in " + strings.Join(a.Workflow.Tracker.Active, " or ") + "; the `move` tool moves it."
	}
	if a.pushAddress() != "" {
		rules = append(rules, "Commit your work. You have no git credentials: the `push` tool publishes your commits, on the branch "+a.view().Branch+".")
	}
	return strings.Join(rules, " ")
}
