package scheduler

import (
	"context"
	"os"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/store"
)

// polls reports whether this scheduler reads a hosted tracker. One that sees a few issues through has no need to.
func (s *scheduler) polls() bool { return s.runner.Tickets != nil && len(s.Only) == 0 }

// follows reports the same of pull requests.
func (s *scheduler) follows() bool { return s.runner.Pulls != nil && len(s.Only) == 0 }

// watchHosted polls tickets and pull requests until closing ends, and clears away the workspaces of those that close, or did so earlier.
func (s *scheduler) watchHosted(ctx, closing context.Context, polling *sync.WaitGroup) {
	if !s.polls() && !s.follows() {
		return
	}
	wf := s.config.workflow
	var clearing sync.Mutex
	clearAway := func(issues ...*model.Issue) {
		clearing.Lock()
		defer clearing.Unlock()
		for _, issue := range issues {
			if _, err := os.Stat(issue.Work.Workspace); err == nil && ctx.Err() == nil {
				s.runner.ClearAway(context.WithoutCancel(ctx), wf, issue)
			}
		}
	}
	onClose := func(issue *model.Issue) {
		if s.follows() {
			s.runner.Pulls.LookOnceMore(issue)
		}
		if closing.Err() == nil {
			s.floor.Beside(func() { clearAway(issue) })
		}
	}
	s.floor.Beside(func() {
		closed, err := store.Get(s.project.Store, func(tx *store.Tx) ([]*model.Issue, error) { return tx.ClosedSince(time.Time{}) })
		if err != nil {
			s.Log.Warn("cannot look for the workspaces of closed tickets", "error", err)
		}
		clearAway(closed...)
	})
	if s.polls() {
		s.runner.Tickets.Closed = onClose // The keeper reads tickets too.
	}
	if keeper := s.runner.Pulls; s.follows() {
		keeper.Merged = onClose
		// A scheduler that ends by itself must know of the feedback before it finds nothing to do.
		first := sync.OnceFunc(func() { _ = keeper.Poll(ctx) })
		if s.Once || s.UntilEmpty {
			first()
		}
		polling.Go(func() {
			first()
			keeper.Run(closing)
		})
	}
	if s.polls() {
		polling.Go(func() {
			if err := s.runner.Tickets.Run(closing, s.Once); err != nil {
				s.fatal <- err
			}
		})
	}
}

// refreshIfAsked answers control.Refresh.
func (s *scheduler) refreshIfAsked() {
	if !s.snapshot.Controls.Scheduler.Refresh {
		return
	}
	if err := s.project.Store.ChangeControls(func(c *model.Controls) { c.Scheduler.Refresh = false }); err != nil {
		s.news.fail(s.Log, err)
	}
	if s.watcher.Reload(); s.polls() {
		s.runner.Tickets.Wake()
	}
	if s.follows() {
		s.runner.Pulls.Wake()
	}
}
