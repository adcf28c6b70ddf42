package workspace

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
)

// origin is a checkout with the paths that have left it since. Most issues start
// from one commit and change a few files, so undoing just those, and putting the
// index back, saves git a second pass over every file.
type origin struct {
	commit, tree string
	// added tells of each path whether the commit lacks it.
	added map[string]bool
	// left says that the index has been changed, and the origin's is in originIndex.
	left bool
}

// originIndex is a second name for the index of the origin. Git replaces an index, and never writes into one.
const originIndex = "origin-index"

func (o *origin) note(changed, untracked []string) {
	if o == nil {
		return
	}
	for i, name := range slices.Concat(changed, untracked) {
		if _, known := o.added[name]; !known {
			o.added[name] = i >= len(changed)
		}
	}
}

// leaveOrigin comes before a change to the index, and so after a scan. That keeps what the scan learnt:
// git compares by content every file that is as new, to the second, as its index, which after a checkout is all of them.
func (w *Workspace) leaveOrigin() {
	if w.origin == nil || w.origin.left {
		return
	}
	kept := w.inRecord("git", originIndex)
	_ = os.Remove(kept)
	if w.origin.left = os.Link(w.inRecord("git", "index"), kept) == nil; !w.origin.left {
		w.origin = nil
	}
}

// checkout sets the index, and every file in it, to a commit.
func (w *Workspace) checkout(ctx context.Context, commit string) (err error) {
	w.tree, w.origin = "", nil
	if _, err := w.ownGit().run(ctx, "read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	if w.tree, err = w.manager.repo.Tree(commit); err != nil {
		return err
	}
	w.origin = &origin{commit: commit, tree: w.tree, added: map[string]bool{}}
	return w.setHead(commit)
}

// reset is checkout for a workspace that was scanned after its last change.
func (w *Workspace) reset(ctx context.Context, commit string) error {
	if w.origin == nil || w.origin.commit != commit || w.undo(ctx) != nil {
		return w.checkout(ctx, commit)
	}
	w.tree = w.origin.tree
	return w.setHead(commit)
}

// undo fails where only a checkout is right. After any failure, one still is.
func (w *Workspace) undo(ctx context.Context) error {
	w.origin.note(w.seen.changed, nil)
	var added, changed []string
	for name, isNew := range w.origin.added {
		// Attributes decide what is written for other files.
		if path.Base(name) == ".gitattributes" || name == ".gitmodules" {
			return errors.ErrUnsupported
		}
		if isNew {
			added = append(added, name)
		} else {
			changed = append(changed, name)
		}
	}
	if stampOf(w.root, ".gitmodules") != "absent" {
		return errors.ErrUnsupported // A submodule's empty folder has to be made again.
	}
	return w.returnToOrigin(ctx, added, changed)
}

func (w *Workspace) returnToOrigin(ctx context.Context, added, changed []string) error {
	for _, name := range added {
		if err := removeIn(w.root, name); err != nil {
			return err
		}
		w.removeEmptyParents(name)
	}
	if w.origin.left {
		// A rename onto the index would make ext4 flush the file.
		index := w.inRecord("git", "index")
		if err := errors.Join(os.Remove(index), os.Rename(w.inRecord("git", originIndex), index)); err != nil {
			return err
		}
	}
	w.origin.left = false
	clear(w.origin.added)
	return w.restore(ctx, changed)
}

// restore writes some files again as the index has them.
func (w *Workspace) restore(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := w.ownGit().feed(ctx, joinNUL(names), "checkout-index", "--force", "-u", "-z", "--stdin")
	return err
}
