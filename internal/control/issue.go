// Package control explains the work in progress, and lets a person steer it.
// Everything here writes to the store; a live scheduler follows from there.
package control

import (
	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
)

// Retry queues an issue now, with a fresh allowance. It goes on from the work that is there.
func Retry(p *project.Project, name, by string) (*model.Issue, error) {
	return board.Change(p, name, by, func(_ *store.Tx, issue *model.Issue) error {
		id := issue.Identifier
		switch {
		case issue.LiveRun != 0 && issue.State == model.InProgress:
			return model.Errorf(model.CodeWrongState, "%s is running; `podium steer %s TEXT` redirects it, and `podium cancel %s` stops it", id, id, id)
		case issue.State == model.Landing:
			return model.Errorf(model.CodeWrongState, "%s is approved; `podium approve %s` tries its landing again", id, id)
		case issue.State == model.Done:
			return model.Errorf(model.CodeWrongState, "%s is done; `podium board move %s todo` opens it again", id, id)
		}
		plan.Renew(issue)
		return nil
	})
}

// Cancel closes an issue. A live run stops, and its work stays on the branch.
func Cancel(p *project.Project, name, by string) (*model.Issue, error) {
	return board.Change(p, name, by, func(_ *store.Tx, issue *model.Issue) error {
		if issue.State == model.Done {
			return model.Errorf(model.CodeWrongState, "%s is done, so there is nothing to cancel", issue.Identifier)
		}
		return board.MoveTo(issue, model.Cancelled, "")
	})
}

// Steer sends a message to an issue's agent: into its turn if one is under way, else with the next.
func Steer(p *project.Project, name, by, text string) (*model.Issue, error) {
	return board.Change(p, name, by, func(tx *store.Tx, issue *model.Issue) error {
		if err := issue.RequireSteerable(); err != nil {
			return err
		}
		return board.Tell(tx, issue, by, text)
	})
}

// Answer replies to a parked issue's agent, and queues the issue with a fresh allowance.
func Answer(p *project.Project, name, by, text string) (*model.Issue, error) {
	return board.Change(p, name, by, func(tx *store.Tx, issue *model.Issue) error {
		if issue.State != model.Parked {
			return model.Errorf(model.CodeWrongState, "%s is in %s and has asked nothing; use `podium steer` or `podium rework`", issue.Identifier, issue.State)
		}
		if err := board.Tell(tx, issue, by, text); err != nil {
			return err
		}
		if issue.Reason == model.Question {
			// An agent that keeps no conversation needs the question beside the answer.
			if err := tx.AddComment(issue.ID, model.Comment{Author: model.ByAgent, Body: "Question: " + issue.Detail}); err != nil {
				return err
			}
		}
		plan.Renew(issue)
		return nil
	})
}
