package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// View is how the agent's own repository shows its work.
type View struct {
	// Branch is checked out. Onto, the base branch, is at Base, so that
	// `git diff main` shows the issue's own change.
	Branch, Onto, Base string
}

// agentRepoEntries is all that is in a .git that the agent has not used.
var agentRepoEntries = []string{"HEAD", "config", "index", "info", "objects", "packed-refs", "refs", "shallow"}

// writeAgentRepo gives the workspace a repository of its own, which borrows the
// project's objects and can change nothing there.
func (w *Workspace) writeAgentRepo(ctx context.Context, view View) error {
	if err := w.retireAgentRepo(ctx); err != nil {
		return err
	}
	repo := w.manager.repo
	refs := fmt.Sprintf("%s %s\n", w.state.Head, heads+view.Branch)
	if view.Onto != view.Branch {
		refs += fmt.Sprintf("%s %s\n", view.Base, heads+view.Onto)
	}
	w.state.AgentHead, w.state.AgentRefs = w.state.Head, refs

	if err := w.root.Mkdir(".git", 0o777); err != nil {
		return err
	}
	dir, err := w.root.OpenRoot(".git")
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, name := range []string{"refs", "info", "objects", "objects/info"} {
		err = errors.Join(err, dir.Mkdir(name, 0o777))
	}
	for name, text := range map[string]string{
		"HEAD":                    "ref: " + heads + view.Branch + "\n",
		"packed-refs":             refs,
		"config":                  repo.configText() + configEntry("user.name", repo.name) + configEntry("user.email", repo.email) + configEntry("gc.auto", "0"),
		"objects/info/alternates": repo.alternates(),
	} {
		err = errors.Join(err, dir.WriteFile(name, []byte(text), 0o666))
	}
	// The index keeps its time, from which git knows what it must compare by content.
	for _, name := range []string{"index", "info/exclude", "shallow"} {
		if copyErr := copyInto(dir, name, w.inRecord("git", name)); !errors.Is(copyErr, fs.ErrNotExist) {
			err = errors.Join(err, copyErr)
		}
	}
	return err
}

func (r *Repo) alternates() string { return filepath.Join(r.common, "objects") + "\n" }

// relink points the agent's repository at the project again, in case that has moved.
func (w *Workspace) relink() {
	const name = ".git/objects/info/alternates"
	if want := w.manager.repo.alternates(); readSmall(w.root, name) != want && w.root.Remove(name) == nil {
		_ = w.root.WriteFile(name, []byte(want), 0o666)
	}
}

// retiredPrefix starts the name, in the record, of a replaced .git that held unsaved work.
const retiredPrefix = "retired-"

func (w *Workspace) retireAgentRepo(ctx context.Context) error {
	if w.state.AgentRefs == "" || w.unsavedInAgentRepo(ctx) == "" {
		return removeIn(w.root, ".git")
	}
	return w.inParent(".git", func(parent int, base string) error {
		return unix.Renameat(parent, base, unix.AT_FDCWD, w.inRecord(retiredPrefix+rand.Text()[:6]+".git"))
	})
}

// agentRepoUnused spares asking git about a repository that is as Podium wrote it, or gone.
func (w *Workspace) agentRepoUnused() bool {
	entries := list(w.root, ".git")
	for _, entry := range entries {
		if !slices.Contains(agentRepoEntries, entry.Name()) {
			return false
		}
	}
	return len(entries) == 0 || len(list(w.root, ".git/refs")) == 0 &&
		strings.HasPrefix(readSmall(w.root, ".git/HEAD"), "ref: ") && readSmall(w.root, ".git/packed-refs") == w.state.AgentRefs
}

// agentGit obeys the agent's config, so it can write nothing.
func (w *Workspace) agentGit(dir string) git {
	g := w.confined(filepath.Join(dir, ".git"), dir)
	g.group = w.manager.host.NewGroup()
	return g
}

// agentRefs maps the agent's refs, HEAD among them, to their commits.
func (w *Workspace) agentRefs(ctx context.Context) (map[string]string, error) {
	out, err := w.agentGit(w.Path).run(ctx, "show-ref", "--head")
	refs := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		if commit, name, ok := strings.Cut(line, " "); ok {
			refs[name] = commit
		}
	}
	return refs, err
}

// fetchAgentHead copies the agent's new commits into the project's repository,
// and returns the last, or "". A repository that the agent broke must not keep
// its files from being saved; Unsaved reports it instead.
func (w *Workspace) fetchAgentHead(ctx context.Context) string {
	if w.agentRepoUnused() {
		return ""
	}
	refs, err := w.agentRefs(ctx)
	head := refs["HEAD"]
	if err != nil || head == "" || head == w.state.AgentHead || w.copyCommits(ctx, w.manager.repo, head, w.state.Head) != nil {
		return ""
	}
	return head
}

// unsavedInAgentRepo names what the agent's repository has beyond the checkpoints, or returns "".
func (w *Workspace) unsavedInAgentRepo(ctx context.Context) string {
	if w.agentRepoUnused() {
		return ""
	}
	refs, err := w.agentRefs(ctx)
	if err != nil {
		return "a .git folder that git cannot read"
	}
	if _, stashed := refs["refs/stash"]; stashed {
		return "a stash"
	}
	for name, commit := range refs {
		if commit == w.state.AgentHead || strings.Contains(w.state.AgentRefs, commit) {
			continue
		}
		if saved, _ := w.manager.repo.Contains(ctx, w.state.Head, commit); !saved {
			return "commits on " + strings.TrimPrefix(name, heads) + " that are in no checkpoint"
		}
	}
	if _, err := os.Lstat(filepath.Join(w.Path, ".git", "modules")); err == nil {
		return "submodules"
	}
	return ""
}
