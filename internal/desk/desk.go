// Package desk is a project as a face that stays open has it: a view that keeps
// itself up to date, and word of when it has changed. The terminal UI and the
// dashboard both sit at one, and act through the same use cases as the commands.
package desk

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/scheduler"
	"podium/internal/workflow"
)

// Desk is safe for concurrent use.
type Desk struct {
	// Project has a connection of its own, so that no read waits for a scheduler's write.
	Project *project.Project
	// By is who the person's changes are by.
	By string

	options project.Options
	log     *slog.Logger
	open    context.Context
	stop    context.CancelFunc
	working sync.WaitGroup
	// poked is rung by what changes the view without a commit.
	poked model.Bell

	// mu guards the rest.
	mu      sync.Mutex
	watcher *workflow.Watcher
	view    *View
	changed chan struct{}
}

// Open opens a project, making its state if it has none.
func Open(ctx context.Context, options project.Options, by string, log *slog.Logger) (*Desk, error) {
	options.ReadOnly = false
	p, err := project.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	listener, err := p.Store.Listen()
	if err != nil {
		return nil, cmp.Or(err, p.Close())
	}
	d := &Desk{Project: p, By: by, options: options, log: log, poked: model.NewBell(), changed: make(chan struct{})}
	d.open, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.working.Go(func() {
		defer listener.Close()
		d.announce(listener.Rung)
	})
	return d, nil
}

// Close stops any landing that the desk began, which the next start takes up.
func (d *Desk) Close() error {
	d.mu.Lock()
	d.stop()
	d.mu.Unlock()
	d.working.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.watcher != nil {
		d.watcher.Close()
	}
	return d.Project.Close()
}

// Changed returns a channel that is closed when anything may have changed, at most ten times a second.
// Take it before reading, and nothing is missed. However many wait on it, it costs the same.
func (d *Desk) Changed() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.changed
}

const (
	pace = 100 * time.Millisecond
	// backstop also notices a scheduler that has died, which commits nothing.
	backstop = 2 * time.Second
)

func (d *Desk) announce(rung <-chan struct{}) {
	for seen := d.pulse(); ; {
		select {
		case <-d.open.Done():
			return
		case <-rung:
		case <-d.poked:
		case <-time.After(backstop):
			if d.pulse() == seen {
				continue
			}
		}
		seen = d.pulse()
		d.mu.Lock()
		close(d.changed)
		d.changed = make(chan struct{})
		d.mu.Unlock()
		select {
		case <-d.open.Done():
		case <-time.After(pace):
		}
	}
}

// Approve approves work, and returns at once. A live scheduler lands it, or else the desk does.
func (d *Desk) Approve(ctx context.Context, approvals []review.Approval) ([]*model.Issue, error) {
	// An edit of the workflow's checks must count, however lately it was made.
	if _, err := d.View(); err != nil {
		return nil, err
	}
	approved, err := review.Approve(ctx, d.Project, approvals, d.By)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open.Err() != nil {
		return approved, nil
	}
	d.working.Go(func() {
		// A scheduler has a project, and its processes, to itself.
		p, err := project.Open(d.open, d.options)
		if err == nil {
			_, err = scheduler.Land(d.open, p, approved, d.log)
			err = cmp.Or(err, p.Close())
		}
		if err != nil && d.open.Err() == nil {
			d.log.Error("cannot land the approved work", "error", err)
		}
	})
	return approved, nil
}
