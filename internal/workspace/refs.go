package workspace

import (
	"bufio"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const heads = "refs/heads/"

// Resolve returns the object that a revision names, or "" if it names none.
func (r *Repo) Resolve(revision string) (string, error) {
	if revision == "" || strings.ContainsAny(revision, "\n\x00") {
		return "", nil
	}
	answer, err := r.resolver.ask(revision+"\n", 1)
	if strings.Contains(answer, " ") { // "NAME missing" or "NAME ambiguous"
		return "", nil
	}
	return answer, err
}

// Tip returns the commit that a branch is at, or "" if there is no such branch.
func (r *Repo) Tip(branch string) (string, error) {
	if branch == "" {
		return "", nil
	}
	return r.Resolve(heads + branch)
}

// MustTip is Tip for a branch that has to exist.
func (r *Repo) MustTip(branch string) (string, error) {
	tip, err := r.Tip(branch)
	if err == nil && tip == "" {
		err = fmt.Errorf("the branch %q no longer exists in %s", branch, r.Top)
	}
	return tip, err
}

// Tree returns a commit's tree.
func (r *Repo) Tree(commit string) (string, error) { return r.peel(commit, "tree") }

// peel returns the object of a type that a revision leads to.
func (r *Repo) peel(revision, kind string) (string, error) {
	object, err := r.Resolve(revision + "^{" + kind + "}")
	if err == nil && object == "" {
		err = fmt.Errorf("commit %s is not in the repository in %s", revision, r.Top)
	}
	return object, err
}

// SameFiles reports whether two commits hold the same tree.
func (r *Repo) SameFiles(a, b string) (bool, error) {
	if a == b {
		return true, nil
	}
	treeA, err := r.Tree(a)
	if err != nil {
		return false, err
	}
	treeB, err := r.Tree(b)
	return treeA == treeB, err
}

func (r *Repo) transact(instruction string) error {
	_, err := r.updater.ask("start\n"+instruction+"\ncommit\n", 2)
	return err
}

// pin keeps a workspace's newest commit, and so its base, from `git gc`.
func (r *Repo) pin(key, commit string) error {
	return r.transact("update " + r.namespace + "work/" + refName(key) + " " + commit)
}

func (r *Repo) unpin(key string) error {
	return r.transact("delete " + r.namespace + "work/" + refName(key))
}

// borrow keeps the commit of a spare from `git gc`, so that the workspaces that start from it need no ref of their own.
func (r *Repo) borrow(commit string) error {
	if _, done := r.borrowed.Load(commit); done {
		return nil
	}
	err := r.transact("update " + r.namespace + "base/" + commit + " " + commit)
	if err == nil {
		r.borrowed.Store(commit, true)
	}
	return err
}

// SetAside keeps a commit that is on no issue's line of checkpoints.
func (r *Repo) SetAside(commit string) error {
	return r.transact("update " + r.namespace + "aside/" + commit + " " + commit)
}

// refName replaces the only character of a key that can make a ref invalid.
func refName(key string) string { return strings.ReplaceAll(key, ".", "%2E") }

func keyOf(refName string) string { return strings.ReplaceAll(refName, "%2E", ".") }

// FreeBranch returns a name, or a numbered one if somebody else's branch, here or on the origin, has that.
func (r *Repo) FreeBranch(stem string) (string, error) {
	if folder, rest, nested := strings.Cut(stem, "/"); nested {
		if taken, err := r.taken(folder); err != nil || taken {
			// Git cannot hold both a branch "podium" and branches beneath it.
			stem = folder + "-" + rest
		}
	}
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprintf("%s-%d", stem, n) {
		if taken, err := r.taken(name); err != nil || !taken {
			return name, err
		}
	}
}

func (r *Repo) taken(branch string) (bool, error) {
	tip, err := r.Tip(branch)
	if tip == "" && err == nil {
		tip, err = r.Resolve(origins + branch)
	}
	return tip != "", err
}

// Follow moves an issue's branch from one commit ("" to create it) to another.
// It reports false if a person has the branch checked out: moving it would make
// their checkout look like an undoing of the new work.
func (r *Repo) Follow(ctx context.Context, branch, from, to string) (bool, error) {
	if from == "" {
		return true, r.transact("create " + heads + branch + " " + to)
	}
	if checkout, err := r.checkoutOf(ctx, branch); err != nil || checkout != "" || r.beingRebased(branch) {
		return false, err
	}
	return true, r.transact("update " + heads + branch + " " + to + " " + from)
}

// Advance fast-forwards the base branch. Under a checkout, it keeps the person's
// edits and ignored files, or changes nothing and says what is in the way.
func (r *Repo) Advance(ctx context.Context, branch, from, to string) error {
	if r.beingRebased(branch) {
		return fmt.Errorf("%s is being rebased; finish or abort that first", branch)
	}
	checkout, err := r.checkoutOf(ctx, branch)
	if err != nil {
		return err
	}
	if checkout == "" {
		return r.transact("update " + heads + branch + " " + to + " " + from)
	}
	there := r.git
	there.dir = checkout
	if now, err := there.run(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"); err != nil || now != from+"\n"+heads+branch {
		return fmt.Errorf("%s moved while the checks ran", branch)
	}
	_, err = there.run(ctx, "merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--no-squash", "--quiet", to)
	if err != nil {
		_, complaint, _ := strings.Cut(err.Error(), ": error: ")
		if complaint == "" {
			complaint = err.Error()
		}
		return fmt.Errorf("%s is checked out in %s, where git says: %s", branch, checkout, strings.Join(strings.Fields(complaint), " "))
	}
	return nil
}

// checkoutOf returns the worktree that has a branch checked out, or "".
func (r *Repo) checkoutOf(ctx context.Context, branch string) (string, error) {
	out, err := r.run(ctx, "worktree", "list", "--porcelain", "-z")
	var dir string
	for _, line := range splitNUL(out) {
		if path, ok := strings.CutPrefix(line, "worktree "); ok {
			dir = path
		}
		if line == "branch "+heads+branch {
			if _, err := os.Stat(dir); err == nil {
				return dir, nil
			}
		}
	}
	return "", err
}

// beingRebased finds what `git worktree list` shows only as a detached HEAD.
func (r *Repo) beingRebased(branch string) bool {
	common := os.DirFS(r.common)
	for _, pattern := range []string{"rebase-*/head-name", "worktrees/*/rebase-*/head-name"} {
		files, _ := fs.Glob(common, pattern)
		for _, file := range files {
			if name, _ := fs.ReadFile(common, file); strings.TrimSpace(string(name)) == heads+branch {
				return true
			}
		}
	}
	return false
}

// BreakLocks removes the locks that a power cut can leave on an issue's refs.
func (r *Repo) BreakLocks(key, branch string) {
	_ = os.Remove(filepath.Join(r.common, r.namespace, "work", refName(key)+".lock"))
	if branch != "" {
		_ = os.Remove(filepath.Join(r.common, heads, branch+".lock"))
	}
}

// Lacks reports whether a commit that was once saved is gone from the repository.
func (r *Repo) Lacks(commit string) bool {
	found, err := r.Resolve(commit + "^{commit}")
	return commit != "" && err == nil && found == ""
}

// Tips maps some branches to their commits, and leaves out those that do not exist.
func (r *Repo) Tips(branches []string) (map[string]string, error) {
	// So many answers fit in a pipe, and so git never waits for them to be read while it is still being asked.
	const atOnce = 16
	tips := make(map[string]string, len(branches))
	for some := range slices.Chunk(branches, atOnce) {
		err := r.resolver.exchange(heads+strings.Join(some, "\n"+heads)+"\n", func(answers *bufio.Reader) error {
			for _, branch := range some {
				answer, err := answers.ReadString('\n')
				if err != nil {
					return err
				}
				if !strings.Contains(answer, " ") {
					tips[branch] = strings.TrimSuffix(answer, "\n")
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return tips, nil
}
