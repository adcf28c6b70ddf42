package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
)

// position decides the commit that the run goes on from: the base branch with the
// blockers' work, the issue's own change, and what a person committed to its branch.
func (a *attempt) position() error {
	work := a.work
	work.Onto = cmp.Or(work.Onto, a.Onto)
	note := ""
	if a.Repo.Lacks(work.Head) {
		a.step("the repository no longer has its earlier work, as when it is cloned anew; starting afresh")
		work = work.Afresh()
	}
	if a.Issue.Team != nil {
		if err := a.showJoined(a.git, &work); err != nil {
			return err
		}
	}
	for _, adopt := range []func(context.Context, *model.Work) (bool, error){a.Repo.Adopt, a.Repo.AdoptPushed} {
		if adopted, err := adopt(a.git, &work); err != nil {
			return err
		} else if adopted {
			note = "with the commits made on " + work.RemoteBranch()
		}
	}
	if to := work.RewindTo; to != nil {
		note = fmt.Sprintf("back at checkpoint %d", to.Number)
		work.Conflicts, work.RewindTo = nil, nil
		if err := a.replay(&work, to.Base, to.Commit, work.Base, "Go "+note); err != nil {
			return err
		}
	}

	under, direct, err := a.unlandedBlockers()
	if err == nil {
		err = a.obtain(a.git, slices.Clone(under)...) // One may have been reworked since the run began.
	}
	if err != nil {
		return err
	}
	untouched := work.Head == work.Base
	current := *a.Issue
	if current.Work = work; untouched || work.Refresh || plan.Stale(&current, direct) {
		base, err := a.stack(&work, under, direct)
		if err != nil {
			return err
		}
		if untouched {
			// Only this host has a commit that joins its blockers, and no checkpoint may ever take it along.
			if work.Head = base; len(under) > 0 && base != work.Base {
				if err := a.Project.Share(a.git, a.Repo, a.Issue, base); err != nil {
					return err
				}
			}
		} else if base != work.Base {
			switch {
			case a.leader != nil:
				note = "moved onto the work of " + a.leader.Identifier + " as it is now"
			case len(under) > 0:
				note = "moved onto " + work.Onto + " and its blockers as they are now"
			default:
				note = "moved onto " + work.Onto + " as it is now"
			}
			if err := a.replay(&work, work.Base, work.Head, base, "Move onto the current "+work.Onto); err != nil {
				return err
			}
		}
		work.Base, work.Refresh = base, false
	}
	// Only now has new work a commit to merge an adopted pull request into.
	if adopted, err := a.Repo.AdoptPushed(a.git, &work); err != nil {
		return err
	} else if adopted {
		note = "with the commits made on " + work.RemoteBranch()
	}
	if note == "" {
		a.work = work
		return nil
	}
	work.Verdict = ""
	a.step("%s", note)
	return a.record(work, true, note)
}

// replay adds a commit to the work that holds a change applied onto another commit.
func (a *attempt) replay(work *model.Work, base, head, onto, message string) error {
	merged, err := a.Repo.Replay(a.git, base, head, onto)
	if err != nil {
		return err
	}
	parents := []string{work.Head}
	if onto != work.Base {
		// What the old base has and the new lacks, such as a rejected blocker, must leave the history too.
		extends, err := a.Repo.Contains(a.git, onto, work.Base)
		if parents = append(parents, onto); err != nil {
			return err
		} else if !extends && work.Pull == nil { // What is in a pull request is never rewritten.
			parents, message = []string{onto}, a.Issue.Title+" ("+a.Issue.Identifier+")\n\n"+message+"."
		}
	}
	commit, err := a.Repo.Commit(merged.Tree, message, parents...)
	if err != nil {
		return err
	}
	err = errors.Join(a.Repo.NoteConflicts(a.git, work, commit, merged.Conflicts), a.Repo.SetAside(work.Head), a.Repo.SetAside(commit))
	work.Head = commit
	return err
}

// unlandedBlockers lists the blockers, direct or not, whose work is not on the base
// branch, each after its own. It also returns all the direct blockers.
func (a *attempt) unlandedBlockers() (under, direct []*model.Issue, err error) {
	if len(a.Issue.BlockedBy) == 0 || a.leader != nil {
		return nil, nil, nil
	}
	err = a.Project.Store.View(func(tx *store.Tx) error {
		seen := map[string]*model.Issue{}
		var visit func(name string) error
		visit = func(name string) error {
			if seen[name] != nil {
				return nil
			}
			blocker, err := tx.Issue(name)
			if err != nil {
				return err
			}
			seen[name] = blocker
			if blocker.State == model.Done && (blocker.Work.Landed != "" || !blocker.Work.Sound() || blocker.Type != model.Code) {
				return nil
			}
			for _, next := range blocker.BlockedBy {
				if err := visit(next); err != nil {
					return err
				}
			}
			if blocker.Type == model.Code && blocker.Work.Branch != "" && blocker.State != model.Cancelled {
				under = append(under, blocker)
			}
			return nil
		}
		for _, name := range a.Issue.BlockedBy {
			if err := visit(name); err != nil {
				return err
			}
			direct = append(direct, seen[name])
		}
		return nil
	})
	return under, direct, err
}

// stack returns the base branch's tip with each blocker's own change on it.
func (a *attempt) stack(work *model.Work, under, direct []*model.Issue) (string, error) {
	if a.leader != nil {
		return a.leader.Work.Head, nil // That has the work of a member's blockers.
	}
	base, err := a.Repo.MustTip(work.Onto)
	if err != nil {
		return "", err
	}
	var applied []string
	if len(direct) == 1 && direct[0].State != model.Done && len(under) > 0 && plan.Publishes(a.Issue, a.Workflow) {
		// Its pull request will be on the blocker's branch, where anything newer would show as its own change.
		base, under = direct[0].Work.Head, nil
	}
	for _, blocker := range under {
		next, conflicts, err := a.stackOne(a.git, base, blocker)
		switch {
		case err != nil:
			return "", err
		case len(conflicts) == 0:
			base, applied = next, append(applied, blocker.Identifier)
			continue
		case blocker.State == model.Done:
			continue // A person has merged it, in their own way.
		case len(direct) > 1:
			return "", model.Park(model.Conflict, fmt.Sprintf("its blocker %s clashes with %s in %s; rework one of them, or land one first, and then retry",
				blocker.Identifier, cmp.Or(model.Some(applied), work.Onto), model.Some(conflicts)))
		}
		// The base branch has moved against the one blocker. That is for its landing to settle.
		base = direct[0].Work.Head
		break
	}
	work.StackedOn = map[string]string{}
	for _, blocker := range direct {
		if blocker.State != model.Done || slices.Contains(under, blocker) {
			work.StackedOn[blocker.Identifier] = blocker.Work.Head
		}
	}
	return base, nil
}

// stackOne puts a blocker's own change on a commit, and returns that commit if it has the change already.
func (r *Runner) stackOne(ctx context.Context, base string, blocker *model.Issue) (commit string, conflicts []string, err error) {
	theirs := blocker.Work
	if theirs.Base == base {
		return theirs.Head, nil, nil
	}
	if blocker.State == model.Done {
		if merged, err := r.Repo.Contains(ctx, base, theirs.Head); merged || err != nil {
			return base, nil, err
		}
	}
	merged, err := r.Repo.Replay(ctx, theirs.Base, theirs.Head, base)
	if err != nil || len(merged.Conflicts) > 0 {
		return "", merged.Conflicts, err
	}
	if tree, err := r.Repo.Tree(base); err != nil || tree == merged.Tree {
		return base, nil, err
	}
	commit, err = r.Repo.Commit(merged.Tree, "Stack on "+blocker.Identifier, base, theirs.Head)
	return commit, nil, err
}
