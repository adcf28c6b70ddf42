package scheduler

import (
	"context"
	"os"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/runner"
	"podium/internal/store"
)

// polls reports whether this scheduler reads a hosted tracker. One that sees a few issues through has no need to.
func (s *scheduler) polls() bool { return s.runner.Tickets != nil && len(s.Only) == 0 }

// watchTracker polls until closing ends, and clears away the workspaces of tickets that close, or did so earlier.
func (s *scheduler) watchTracker(ctx, closing context.Context, polling *sync.WaitGroup) {
	if !s.polls() {
		return
	}
	wf := s.config.workflow
	var clearing sync.Mutex
	clearAway := func(issues ...*model.Issue) {
		clearing.Lock()
		defer clearing.Unlock()
		for _, issue := range issues {
			if _, err := os.Stat(issue.Work.Workspace); err == nil && ctx.Err() == nil {
				run := &model.Run{Host: int64(s.project.Host.ID())}
				s.runner.ClearAway(context.WithoutCancel(ctx), &runner.Job{Run: run, Issue: issue, Workflow: wf, Group: s.project.Host.NewGroup()})
			}
		}
	}
	s.runner.Tickets.Closed = func(issue *model.Issue) {
		if closing.Err() == nil {
			s.running.Go(func() { clearAway(issue) })
		}
	}
	s.running.Go(func() {
		closed, err := store.Get(s.project.Store, func(tx *store.Tx) ([]*model.Issue, error) { return tx.ClosedSince(time.Time{}) })
		if err != nil {
			s.Log.Warn("cannot look for the workspaces of closed tickets", "error", err)
		}
		clearAway(closed...)
	})
	polling.Go(func() {
		if err := s.runner.Tickets.Run(closing, s.Once); err != nil {
			s.fatal <- err
		}
	})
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
}
