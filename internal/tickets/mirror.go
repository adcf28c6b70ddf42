// Package tickets mirrors a hosted tracker into the store, and has its tickets
// follow their issues. All else in Podium sees only issues.
package tickets

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// Mirror keeps a project's issues and its tracker's tickets in step.
type Mirror struct {
	project *project.Project
	log     *slog.Logger
	gate    *tracker.Gate
	// Closed, if set, is told of each issue that a read has closed.
	Closed func(*model.Issue)

	workflow atomic.Pointer[workflow.Workflow]
	// reconfigured is rung when the tracker's settings, or the poll's, have changed.
	reconfigured model.Bell
	woken        model.Bell

	// connecting guards link, which is nil until it is first needed.
	connecting chan struct{}
	link       *link

	// mu guards readAt, which is when the last read of each ticket that was stored began.
	mu     sync.Mutex
	readAt map[string]time.Time

	poller
}

// New returns the mirror of a workflow's hosted tracker. It sends nothing yet.
func New(p *project.Project, wf *workflow.Workflow, log *slog.Logger) (*Mirror, error) {
	controls, err := store.Get(p.Store, (*store.Tx).Controls)
	m := &Mirror{
		project: p, log: log, gate: tracker.NewGate(controls.Sync.CoolUntil),
		reconfigured: model.NewBell(), woken: model.NewBell(), connecting: make(chan struct{}, 1), readAt: map[string]time.Time{},
	}
	m.workflow.Store(wf)
	return m, err
}

// Gate is what the requests with the tracker's token pass.
func (m *Mirror) Gate() *tracker.Gate { return m.gate }

// Reconfigure puts a reloaded workflow in force.
func (m *Mirror) Reconfigure(wf *workflow.Workflow) {
	if old := m.workflow.Swap(wf); old.Polling != wf.Polling || !reflect.DeepEqual(old.Tracker, wf.Tracker) {
		m.reconfigured.Ring()
	}
}

// Reread brings an issue up to date with its ticket, and returns it. With
// comments, those that are new go to its agent's inbox.
func (m *Mirror) Reread(ctx context.Context, issue *model.Issue, comments bool) (*model.Issue, error) {
	l, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	read := reading{began: time.Now(), asked: []string{issue.Ticket.ID}}
	if read.records, err = l.Get(ctx, read.asked); err != nil {
		return nil, err
	}
	for _, record := range read.records {
		if err = record.Check(); err == nil && comments {
			read.comments, err = l.Comments(ctx, &record.Ticket)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := m.store(l, read); err != nil {
		return nil, err
	}
	return m.issue(issue.ID)
}

func (m *Mirror) issue(id int64) (*model.Issue, error) {
	return store.Get(m.project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.IssueByID(id) })
}

// Kit is what a ticket's agent may use. It keeps to the settings that it was made with.
type Kit struct {
	Tools []agent.Tool
	// States are those that the ticket can be moved to, or nil for any.
	States workflow.States
}

// KitFor returns the tracker's own tools for a ticket. They call wrote when they have changed something.
func (m *Mirror) KitFor(ctx context.Context, ticket *model.Ticket, wrote func()) (Kit, error) {
	l, err := m.connect(ctx)
	if err != nil {
		return Kit{}, err
	}
	return Kit{Tools: l.Tools(ticket, wrote), States: l.states}, nil
}
