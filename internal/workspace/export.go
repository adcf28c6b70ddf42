package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// copyCommits puts the commits of the agent's repository, up to head and less
// some that are there already, into another. It is the agent's git that is confined.
func (w *Workspace) copyCommits(ctx context.Context, into *Repo, head string, known ...string) error {
	pack, packer := io.Pipe()
	defer pack.Close()
	go func() {
		wanted := strings.NewReader(strings.Join(append([]string{head}, known...), "\n^") + "\n")
		_ = packer.CloseWithError(w.agentGit(w.Path).stream(ctx, wanted, packer, "pack-objects", "--revs", "--stdout", "-q"))
	}()
	if err := into.stream(ctx, pack, io.Discard, "unpack-objects", "--strict", "-q"); err != nil {
		return err
	}
	if commit, _ := into.Resolve(head + "^{commit}"); commit != head {
		return fmt.Errorf("the workspace's repository lacks %s", head)
	}
	return nil
}

// ErrNothingToExport is Export's error for a workspace that git does not know.
var ErrNothingToExport = errors.New("the workspace has no git repository with a commit at its top")

// Export copies what the agent has committed into a repository that it cannot
// touch, to be pushed from there. It returns the last commit, or "" if that adds nothing to base.
func (w *Workspace) Export(ctx context.Context, into *Repo, base string) (string, error) {
	refs, err := w.agentRefs(ctx)
	head := refs["HEAD"]
	if err != nil || head == "" {
		return "", ErrNothingToExport
	}
	if into.Lacks(head) {
		var known []string
		for _, commit := range refs {
			if !slices.Contains(known, commit) && !into.Lacks(commit) {
				known = append(known, commit)
			}
		}
		if err := w.copyCommits(ctx, into, head, known...); err != nil {
			return "", err
		}
	}
	// A hook may have cloned something else, which must not be published here.
	switch fork, err := into.Fork(ctx, head, base); {
	case err != nil || fork == head:
		return "", err
	case fork == "":
		return "", fmt.Errorf("the workspace's commits share no history with %s", into.Origin())
	}
	return head, into.SetAside(head)
}

// NotePushed records that a directory workspace's commit is safe elsewhere, which its own git cannot know.
func (w *Workspace) NotePushed(commit string) error {
	w.state.Pushed = commit
	return w.saveState()
}

// RequireBranch checks what a hook has left checked out.
func (w *Workspace) RequireBranch(ctx context.Context, branch string) error {
	ref, _ := w.agentGit(w.Path).run(ctx, "symbolic-ref", "-q", "HEAD")
	if ref != heads+branch {
		return fmt.Errorf("the after_create hook must leave the branch %s checked out; end it with: git switch -c \"$SYMPHONY_ASSIGNED_BRANCH\"", branch)
	}
	return nil
}
