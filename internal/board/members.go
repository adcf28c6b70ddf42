package board

import (
	"slices"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
)

// followMember refuses a person's change that a team's member cannot take, and has the team follow one that it can.
func followMember(tx *store.Tx, was, member *model.Issue, by string) error {
	id, moved := member.Identifier, member.State != was.State
	if err := requireReachableBlockers(tx, was, member); err != nil {
		return err
	}
	switch {
	case member.Type != was.Type && member.Member.Rival:
		return model.Errorf(model.CodeWrongState, "%s is a try at %s, so its type is fixed", id, was.Parent)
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

// requireReachableBlockers refuses a new blocker whose work would not be on the branch that a member starts from.
func requireReachableBlockers(tx *store.Tx, was, member *model.Issue) error {
	for _, name := range member.BlockedBy {
		if slices.Contains(was.BlockedBy, name) {
			continue
		}
		blocker, err := tx.Issue(name)
		if err != nil {
			return err
		}
		line, err := tx.Lineage(blocker)
		if err != nil {
			return err
		}
		// A child that the team has yet to take on counts too.
		ours := slices.ContainsFunc(line, func(i *model.Issue) bool { return i.Parent == was.Parent && (i.Member != nil || plan.CanBecomeTask(i)) })
		if member.Member.Rival || !ours && name != was.Parent {
			return model.Errorf(model.CodeWrongState, "%s starts from the work of %s, which would lack that of %s; use `podium board edit %[2]s --add-blockers %[3]s`", was.Identifier, was.Parent, name)
		}
	}
	return nil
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
			plan.Resume(leader, member)
			if err := tx.SaveMove(leader, by); err != nil {
				return err
			}
		}
	}
	return nil
}
