package workspace

import (
	"context"
	"errors"
	"slices"
)

// Checkpoint saves the files, and the agent's own commits, in the project's
// repository, and returns the commit. That is Head if nothing has changed. The
// agent's HEAD and index are not touched: it may be in the middle of a rebase.
func (w *Workspace) Checkpoint(ctx context.Context, message string) (string, error) {
	commit, err := w.commitFiles(ctx, message)
	if err != nil || commit == w.state.Head {
		return commit, err
	}
	if err := errors.Join(w.manager.repo.pin(w.key, commit), w.setHead(commit)); err != nil {
		return "", err
	}
	return commit, w.saveState()
}

func (w *Workspace) commitFiles(ctx context.Context, message string) (string, error) {
	repo := w.manager.repo
	parents, err := w.withAgentCommits(ctx)
	if err != nil {
		return "", err
	}
	tree, err := w.snapshot(ctx)
	if err != nil {
		return "", err
	}
	if len(parents) == 1 {
		if parentTree, err := repo.Tree(parents[0]); err != nil || parentTree == tree {
			return parents[0], err
		}
	}
	return repo.Commit(tree, message, parents...)
}

// withAgentCommits fetches what the agent has committed, and returns the parents of the next checkpoint.
func (w *Workspace) withAgentCommits(ctx context.Context) ([]string, error) {
	repo, previous := w.manager.repo, w.state.Head
	theirs := w.fetchAgentHead(ctx)
	if theirs == "" {
		return []string{previous}, nil
	}
	w.state.AgentHead = theirs
	if known, err := repo.Contains(ctx, previous, theirs); known || err != nil {
		return []string{previous}, err
	}
	// A scan passes over ignored files that the agent added by force.
	out, err := repo.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", previous, theirs)
	if err != nil {
		return nil, err
	}
	added := slices.DeleteFunc(splitNUL(out), func(name string) bool { return w.isFurnishing(name) || stampOf(w.root, name) == "absent" })
	// If git refuses one, such as a path now behind a link, the scan still finds all that is not ignored.
	_ = w.stage(ctx, added)
	w.origin = nil
	if ahead, err := repo.Contains(ctx, theirs, previous); ahead || err != nil {
		return []string{theirs}, err
	}
	return []string{previous, theirs}, nil
}

// Switch sets a workspace whose work is saved to a commit, and gives the agent a
// new repository to match.
func (w *Workspace) Switch(ctx context.Context, commit string, view View) error {
	if commit != w.state.Head {
		// The commit that is left may be on no other ref.
		if kept, err := w.manager.repo.Contains(ctx, commit, w.state.Head); err != nil {
			return err
		} else if !kept && w.state.AgentRefs != "" {
			if err := w.manager.repo.SetAside(w.state.Head); err != nil {
				return err
			}
		}
		if err := w.manager.repo.pin(w.key, commit); err != nil {
			return err
		}
		if err := w.checkout(ctx, commit); err != nil {
			return err
		}
	}
	if err := w.writeAgentRepo(ctx, view); err != nil {
		return err
	}
	return w.saveState()
}

// Rewind undoes the last checkpoint in the files alone; it must be kept on another ref.
func (w *Workspace) Rewind(ctx context.Context, commit string) error {
	if err := w.checkout(ctx, commit); err != nil {
		return err
	}
	return w.saveState()
}

// Furnish runs set-up on a workspace whose work is saved, and notes what that
// leaves, so that none of it passes for the agent's work.
func (w *Workspace) Furnish(ctx context.Context, setup func() error) error {
	if !w.Git {
		return setup()
	}
	if err := w.hideIgnored(w.unprovided()); err != nil {
		return err
	}
	w.state.Furnishing = true
	if err := w.saveState(); err != nil {
		return err
	}
	return errors.Join(setup(), w.noteFurnishings(ctx))
}

func (w *Workspace) noteFurnishings(ctx context.Context) error {
	if err := w.scan(ctx); err != nil {
		return err
	}
	w.state.Furnished = map[string]string{}
	for _, name := range slices.Concat(w.seen.changed, w.seen.untracked) {
		w.state.Furnished[name] = stampOf(w.root, name)
	}
	w.state.Provided, w.state.Furnishing = slices.Clone(w.seen.ignored), false
	return errors.Join(w.unhideIgnored(keepNew), w.saveState())
}

// ConvertsFiles reports whether files may look changed straight after a checkout,
// as when line endings were committed against today's rules. Furnish notes those too.
func (w *Workspace) ConvertsFiles() bool {
	return w.Git && stampOf(w.root, ".gitattributes") != "absent"
}
