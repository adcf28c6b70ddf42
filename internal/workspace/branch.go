package workspace

import (
	"cmp"
	"context"
	"errors"

	"podium/internal/model"
)

// Adopt takes a person's own commits on an issue's branch into its work, and
// reports whether there were any. Where they clash with work that the branch did
// not show yet, the clash is left in work.Conflicts.
func (r *Repo) Adopt(ctx context.Context, work *model.Work) (bool, error) {
	theirs, err := r.ByHand(work)
	if theirs == "" {
		return false, err
	}
	head := theirs
	if work.Shown != work.Head {
		if head, err = r.mergeTheirs(ctx, work, cmp.Or(work.Shown, work.Base), theirs); err != nil {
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

// ByHand returns the commit that a person has put an issue's branch at, or "".
func (r *Repo) ByHand(work *model.Work) (string, error) {
	tip, err := r.Tip(work.Branch)
	if r.Shared || !work.MovedByHand(tip) {
		return "", err
	}
	return tip, nil
}

// PushedByOthers returns the tip of the work's branch on the origin, as last fetched, if that has
// what the work should take in. A branch that was rewritten counts only under a pull request, which cannot do without it.
func (r *Repo) PushedByOthers(ctx context.Context, work *model.Work) (string, error) {
	if work.Head == "" || work.Pushed == "" && !work.Pull.IsOpen() {
		return "", nil
	}
	theirs, err := r.OriginTip(work.RemoteBranch())
	if err != nil || theirs == "" || theirs == work.Pushed {
		return "", err
	}
	if work.Pushed != "" {
		if adds, err := r.Contains(ctx, theirs, work.Pushed); err != nil || !adds && !work.Pull.IsOpen() {
			return "", err
		} else if !adds {
			return theirs, nil
		}
	}
	if known, err := r.Contains(ctx, work.Head, theirs); known || err != nil {
		return "", err
	}
	return theirs, nil
}

// AdoptPushed is Adopt for what PushedByOthers finds.
func (r *Repo) AdoptPushed(ctx context.Context, work *model.Work) (bool, error) {
	theirs, err := r.PushedByOthers(ctx, work)
	if theirs == "" {
		return false, err
	}
	fork := work.Pushed
	if fork == "" {
		if fork, err = r.Fork(ctx, work.Head, theirs); err != nil {
			return false, err
		}
	}
	head := theirs
	if work.Head != fork {
		head, err = r.mergeTheirs(ctx, work, cmp.Or(fork, work.Base), theirs)
	}
	if err == nil {
		err = r.rebaseline(ctx, work, head)
	}
	if err != nil {
		return false, err
	}
	if work.Pull.IsOpen() {
		work.Pushed = theirs
	}
	// They may have dropped commits.
	err = errors.Join(r.SetAside(work.Head), r.SetAside(head))
	work.Head, work.Verdict = head, ""
	return true, err
}

func (r *Repo) mergeTheirs(ctx context.Context, work *model.Work, fork, theirs string) (string, error) {
	if hasOurs, err := r.Contains(ctx, theirs, work.Head); hasOurs || err != nil {
		return theirs, err
	}
	merged, err := r.Replay(ctx, fork, work.Head, theirs)
	if err != nil {
		return "", err
	}
	// With their commit's date, the merge is the same each time that it is shown.
	date, err := r.run(ctx, "show", "-s", "--no-show-signature", "--date=raw", "--format=%cd", theirs)
	if err != nil {
		return "", err
	}
	commit, err := r.commitAt(date, merged.Tree, "Merge the commits made on "+work.RemoteBranch(), work.Head, theirs)
	if err != nil {
		return "", err
	}
	return commit, r.NoteConflicts(ctx, work, commit, merged.Conflicts)
}

// rebaseline follows a person who has merged the base branch in, or rebased. The
// change then starts where their history leaves that branch, and any stacking is done again.
func (r *Repo) rebaseline(ctx context.Context, work *model.Work, head string) error {
	tip, err := r.MustTip(work.Onto)
	if err != nil {
		return err
	}
	fork, err := r.Fork(ctx, head, tip)
	if err != nil || fork == "" {
		return err
	}
	nothingNewer, err := r.Contains(ctx, work.Base, fork)
	if err != nil {
		return err
	}
	stillOnBase, err := r.Contains(ctx, head, work.Base)
	if !nothingNewer || !stillOnBase {
		work.Base, work.StackedOn = fork, nil
	}
	return err
}

// Show brings an issue's branch up to its Head, unless a person has moved it or
// has it checked out. It reports whether the branch is there now.
func (r *Repo) Show(ctx context.Context, work *model.Work) (bool, error) {
	tip, err := r.Tip(work.Branch)
	if err != nil || work.Branch == "" {
		return false, err
	}
	shown := tip == work.Head
	if !shown && (tip == "" || tip == work.Shown || r.Shared) {
		if shown, err = r.Follow(ctx, work.Branch, tip, work.Head); err != nil {
			return false, err
		}
	}
	if shown {
		work.Shown = work.Head
	}
	return shown, nil
}
