package workspace

import (
	"context"

	"podium/internal/model"
)

// Adopt takes a person's own commits on an issue's branch into its work, and
// reports whether there were any. Where they clash with work that the branch did
// not show yet, the clash is left in work.Conflicts.
func (r *Repo) Adopt(ctx context.Context, work *model.Work) (bool, error) {
	theirs, err := r.Tip(work.Branch)
	if err != nil || theirs == "" || theirs == work.Shown || theirs == work.Head {
		return false, err
	}
	head := theirs
	if work.Shown != work.Head {
		if head, err = r.mergeTheirs(ctx, work, theirs); err != nil {
			return false, err
		}
	}
	// They may have amended or dropped commits.
	if err := r.SetAside(work.Head); err != nil {
		return false, err
	}
	if err := r.rebaseline(ctx, work, head); err != nil {
		return false, err
	}
	work.Head, work.Shown, work.Verdict = head, theirs, ""
	return true, r.SetAside(head)
}

func (r *Repo) mergeTheirs(ctx context.Context, work *model.Work, theirs string) (string, error) {
	if hasOurs, err := r.Contains(ctx, theirs, work.Head); hasOurs || err != nil {
		return theirs, err
	}
	fork := work.Shown
	if fork == "" {
		fork = work.Base
	}
	merged, err := r.Replay(ctx, fork, work.Head, theirs)
	if err != nil {
		return "", err
	}
	work.Conflicts = append(work.Conflicts, merged.Conflicts...)
	return r.Commit(ctx, merged.Tree, "Merge the commits made on "+work.Branch, work.Head, theirs)
}

// rebaseline keeps the base branch's commits out of the issue's own diff after a
// person has merged that branch in, or rebased onto it.
func (r *Repo) rebaseline(ctx context.Context, work *model.Work, head string) error {
	tip, err := r.MustTip(work.Onto)
	if err != nil {
		return err
	}
	fork, err := r.Fork(ctx, head, tip)
	if err != nil || fork == "" {
		return err
	}
	if known, err := r.Contains(ctx, work.Base, fork); known || err != nil {
		return err
	}
	base := fork
	if len(work.StackedOn) > 0 {
		// The blockers' work stays on the base's side of the diff.
		earlier, err := r.Fork(ctx, work.Base, fork)
		if err != nil {
			return err
		}
		merged, err := r.Replay(ctx, earlier, work.Base, fork)
		if err != nil {
			return err
		}
		if base, err = r.Commit(ctx, merged.Tree, "Merge "+work.Onto, work.Base, fork); err != nil {
			return err
		}
	}
	work.Base = base
	return r.SetAside(base)
}

// Show brings an issue's branch up to its Head, unless a person has moved it or
// has it checked out. It reports whether the branch is there now.
func (r *Repo) Show(ctx context.Context, work *model.Work) (bool, error) {
	tip, err := r.Tip(work.Branch)
	if err != nil || work.Branch == "" {
		return false, err
	}
	shown := tip == work.Head
	if !shown && (tip == "" || tip == work.Shown) {
		if shown, err = r.Follow(ctx, work.Branch, tip, work.Head); err != nil {
			return false, err
		}
	}
	if shown {
		work.Shown = work.Head
	}
	return shown, nil
}
