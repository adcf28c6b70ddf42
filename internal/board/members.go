package board

import (
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
)

// followMember refuses a person's change that a team's member cannot take, and has the team follow one that it can.
func followMember(tx *store.Tx, was, member *model.Issue, by string) error {
	id, moved := member.Identifier, member.State != was.State
	switch {
	case member.Parent != was.Parent:
		return model.Errorf(model.CodeWrongState, "%s works for %s, so its parent is fixed; cancel it, and file a new issue", id, was.Parent)
	case !moved:
		return nil
	case was.Member.Joined:
		return model.Errorf(model.CodeWrongState, "the work of %s is part of %s now; use `podium rework %[2]s` or `podium reject %[2]s`", id, was.Parent)
	case member.State == model.Review, member.State == model.Landing:
		return model.Errorf(model.CodeWrongState, "%s works for %s, which is what is reviewed", id, was.Parent)
	}
	member.Member.Lease, member.Member.Reported, member.Member.Dropped = nil, false, false
	if !member.State.Active() && (was.State != model.Parked || member.State == model.Backlog) {
		return nil
	}
	return WakeLeaders(tx, member, by)
}

// WakeLeaders has the teams that a member works for go on, now that it no longer holds them up, or is new to them.
func WakeLeaders(tx *store.Tx, member *model.Issue, by string) error {
	line, err := tx.Lineage(member)
	if err != nil {
		return err
	}
	for _, leader := range line[1:] {
		decided := leader.Team == nil || leader.Team.Rivals && leader.Team.Phase == model.TeamVerify
		switch {
		case decided, leader.State.Closed(), leader.State == model.Landing:
			return model.Errorf(model.CodeWrongState, "%s, which is in %s, takes no more work from its children; file a new issue", leader.Identifier, leader.State)
		case leader.State == model.Parked && !leader.Team.Phase.Planning(), leader.State == model.Review:
			plan.Resume(leader)
			if err := tx.SaveMove(leader, by); err != nil {
				return err
			}
		}
	}
	return nil
}
