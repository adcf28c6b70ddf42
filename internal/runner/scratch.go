package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"podium/internal/workspace"
)

const (
	scratchRole = "s"
	// verdictLife is how long a result stands for the same files and commands.
	verdictLife = 10 * time.Minute
)

// verdicts remembers results, so that the base is not checked once for every
// issue that fails, nor a batch again when only a dirty checkout kept it from landing.
type verdicts struct {
	mu      sync.Mutex
	results map[string]*verdict
}

type verdict struct {
	// running is held while the checks run.
	running chan struct{}
	err     error
	at      time.Time
}

func (v *verdicts) entry(key string) *verdict {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.results) > 64 || v.results == nil {
		v.results = map[string]*verdict{}
	}
	if v.results[key] == nil {
		v.results[key] = &verdict{running: make(chan struct{}, 1)}
	}
	return v.results[key]
}

// checkCommit runs the set-up and the checks on a commit, with a workspace, a home
// and caches that no agent has touched. A failure is a *failure; it is remembered only
// for a bare base, since a change that failed may be tried again on purpose.
func (r *Runner) checkCommit(ctx context.Context, job *Job, commit, onto string, bare bool) error {
	tree, err := r.Repo.Tree(commit)
	if err != nil {
		return err
	}
	wf := job.Workflow
	known := r.verdicts.entry(fmt.Sprintf("%s %q %q", tree, wf.Workspace.Setup, wf.Checks))
	select {
	case known.running <- struct{}{}:
		defer func() { <-known.running }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if time.Since(known.at) < verdictLife && (known.err == nil || bare) {
		return known.err
	}
	// A group of its own, so that closing it spares what the run's hooks started.
	scratch := *job
	scratch.Group = job.Group.Part()
	b := r.newBench(&scratch)
	b.clean = true
	if bare {
		b.step("running the checks on the bare base, for comparison")
	}
	err = b.checkInScratch(ctx, commit, onto)
	if _, failed := errors.AsType[*failure](err); err == nil || failed {
		known.err, known.at = err, time.Now()
	}
	return err
}

func (b *bench) checkInScratch(ctx context.Context, commit, onto string) error {
	git := context.WithoutCancel(ctx)
	path := workspace.ScratchPath(b.Project.WorkspaceRoot(b.Workflow))
	home := b.Project.HomeOf(filepath.Base(path))
	defer func() {
		b.leave()
		b.warnIf(workspace.RemoveAll(home), "cannot remove a scratch home")
	}()
	_, _ = fmt.Fprintf(b.checkLog, "==> checking %s in a clean workspace\n", commit)
	enter := func() error { return b.enter(home, tempOf(b.Run, scratchRole), onto) }
	if err := b.create(ctx, path, commit, workspace.View{Branch: onto, Onto: onto}, enter); err != nil {
		// Not a *failure: a hook that fails on the base's files says nothing of the commit.
		return errors.New(err.Error())
	}
	err := b.furnish(ctx, "")
	if err == nil {
		err = b.check(ctx)
	}
	b.Group.Close()
	if b.ws.Reclaim(git) == nil && b.ws.Unsaved(git) == "" {
		b.warnIf(b.recycle(git, onto), "cannot pool a scratch workspace")
	} else {
		b.warnIf(b.ws.Discard(), "cannot remove a scratch workspace")
	}
	return err
}
