package control

import (
	"cmp"
	"slices"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
)

// Status is the whole project at a glance.
type Status struct {
	Project       string   `json:"project"`
	StateDir      string   `json:"state_dir"`
	Workflow      string   `json:"workflow"`
	WorkflowError string   `json:"workflow_error,omitempty"`
	RestartDue    []string `json:"restart_due,omitempty"`
	// Scheduler is null when none runs.
	Scheduler *LiveScheduler `json:"scheduler"`
	// Tracker is null on the board.
	Tracker *TrackerStatus `json:"tracker"`
	// Hosts is null outside a cluster.
	Hosts    []HostStatus `json:"hosts"`
	Paused   bool         `json:"paused"`
	PausesAt time.Time    `json:"pauses_at,omitzero"`
	Holds    []HoldStatus `json:"holds"`
	Budget   Budget       `json:"budget"`
	// Quotas holds each kind of agent's subscription window, while what it last reported still stands.
	Quotas  map[string]model.Quota `json:"quotas"`
	Counts  map[model.State]int    `json:"counts"`
	Running []Running              `json:"running"`
	Waiting []*Standing            `json:"waiting"`
}

// LiveScheduler is the scheduler that runs.
type LiveScheduler struct {
	Pid       int       `json:"pid"`
	StartedAt time.Time `json:"started_at,omitzero"`
}

// TrackerStatus is how things stand with a hosted tracker.
type TrackerStatus struct {
	Kind string `json:"kind"`
	model.Sync
	// Unsent counts the writes that have yet to reach it.
	Unsent int `json:"unsent"`
	// Denied lists the tickets whose writes wait because the token may not make them.
	Denied []DeniedWrite `json:"denied,omitempty"`
}

// DeniedWrite is one ticket's.
type DeniedWrite struct {
	Identifier string `json:"identifier"`
	*model.Denial
}

func (s *TrackerStatus) readOutbox(tx *store.Tx) (err error) {
	if s.Unsent, err = tx.TicketWrites(); err != nil || s.Unsent == 0 {
		return err
	}
	notices, err := tx.Outbox()
	for _, notice := range notices {
		if notice.Write == nil || notice.Tries == 0 {
			continue
		}
		issue, err := tx.IssueByID(notice.Write.Issue)
		if err != nil {
			return err
		}
		if denial := issue.Ticket.Denied; denial != nil {
			s.Denied = append(s.Denied, DeniedWrite{issue.Identifier, denial})
		}
	}
	return err
}

// HoldStatus is a hold with its explanation.
type HoldStatus struct {
	model.Hold
	Why string `json:"why"`
}

// Holds lists what keeps runs from starting.
func (o *Outlook) Holds() []HoldStatus {
	holds := slices.Clone(o.Snapshot.Controls.Holds)
	if o.shortage != nil {
		holds = append(holds, *o.shortage)
	}
	shown := make([]HoldStatus, len(holds))
	for i := range holds {
		shown[i] = HoldStatus{Hold: holds[i], Why: plan.ExplainHold(&holds[i], o.Now)}
	}
	return shown
}

// Running is a live run.
type Running struct {
	Identifier string        `json:"identifier"`
	Title      string        `json:"title"`
	Run        int64         `json:"attempt_id"`
	Kind       model.RunKind `json:"kind"`
	Agent      string        `json:"agent,omitempty"`
	Host       string        `json:"host,omitempty"`
	StartedAt  time.Time     `json:"started_at"`
	board.Spend
	Phase Phase `json:"phase"`
	Turns int   `json:"turns"`
	// Pid and Session are the agent's, once it has started.
	Pid     int          `json:"pid,omitempty"`
	Session string       `json:"session_id,omitempty"`
	Last    *model.Event `json:"last_event"`

	// read is the last event that the figures cover, and turning whose turn it was.
	read    int64
	turning Phase
}

// Phase is what a run is doing.
type Phase string

// The phases.
const (
	Preparing Phase = "preparing"
	Working   Phase = "working"
	Checking  Phase = "checking"
	Reviewing Phase = "reviewing"
	Landing   Phase = "landing"
)

// StatusOf reads the project's status.
func StatusOf(p *project.Project) (*Status, error) {
	o, err := Look(p)
	if err != nil {
		return nil, err
	}
	status, err := o.Status(p, nil)
	if err != nil {
		return nil, err
	}
	return o.WithWaiting(status), nil
}

// WithWaiting returns a copy of the outlook's status that explains every issue which is not running.
func (o *Outlook) WithWaiting(status *Status) *Status {
	whole := *status
	whole.Waiting = []*Standing{}
	for _, issue := range o.Open {
		if !o.running(issue) {
			whole.Waiting = append(whole.Waiting, o.Standing(issue))
		}
	}
	return &whole
}

// Status leaves Waiting empty, since a face shows few of those at once. earlier, if set, spares reading events again.
func (o *Outlook) Status(p *project.Project, earlier *Status) (*Status, error) {
	known := map[int64]Running{}
	if earlier != nil {
		for _, running := range earlier.Running {
			known[running.Run] = running
		}
	}
	controls := o.Snapshot.Controls
	status := &Status{
		Project: p.Dir, StateDir: p.State, Workflow: o.Workflow.Path, Paused: controls.Paused(o.Now), Budget: o.Budget(false),
		Holds: o.Holds(), Counts: map[model.State]int{}, Running: []Running{}, Waiting: []*Standing{},
	}
	status.Quotas = map[string]model.Quota{}
	for kind, quota := range controls.Quotas {
		if quota.ResetsAt.After(o.Now) {
			status.Quotas[kind] = quota
		}
	}
	if o.WorkflowError != nil {
		status.WorkflowError = o.WorkflowError.Error()
	}
	if controls.PauseAt.After(o.Now) {
		status.PausesAt = controls.PauseAt
	}
	if o.Pid != 0 {
		status.Scheduler = &LiveScheduler{Pid: o.Pid, StartedAt: controls.Scheduler.StartedAt}
		status.WorkflowError, status.RestartDue = cmp.Or(controls.Scheduler.WorkflowError, status.WorkflowError), controls.Scheduler.RestartDue
	}
	return status, p.Store.View(func(tx *store.Tx) (err error) {
		if o.Workflow.Tracker.Hosted() {
			status.Tracker = &TrackerStatus{Kind: o.Workflow.Tracker.Kind, Sync: controls.Sync}
			if err := status.Tracker.readOutbox(tx); err != nil {
				return err
			}
		}
		if status.Hosts, err = o.hosts(tx); err != nil {
			return err
		}
		edges, err := tx.LiveEdges()
		if err != nil {
			return err
		}
		for _, issue := range o.Open {
			status.Counts[issue.State]++
			if !o.running(issue) {
				continue
			}
			running := known[issue.LiveRun]
			if err := running.catchUp(tx, issue, edges[issue.ID]); err != nil {
				return err
			}
			status.Running = append(status.Running, running)
		}
		return nil
	})
}

func (r *Running) catchUp(tx *store.Tx, issue *model.Issue, edge int64) (err error) {
	if r.Run == 0 {
		run, err := tx.Run(issue.LiveRun)
		if err != nil {
			return err
		}
		*r = Running{Run: run.ID, Kind: run.Kind, Agent: run.Agent, Host: run.HostName, StartedAt: run.StartedAt, read: run.After, turning: Preparing}
	}
	r.Identifier, r.Title, r.Spend = issue.Identifier, issue.Title, board.SpendOf(issue.Usage)
	if edge == r.read && r.Phase != "" {
		return nil
	}
	if r.Last, err = tx.Edge(issue.ID, true); err != nil {
		return err
	}
	events, err := tx.Events(issue.ID, store.Window{After: r.read, Kinds: []model.EventKind{model.EventSpawned, model.EventTurnStarted}})
	for _, event := range events {
		switch {
		case event.Kind == model.EventSpawned && event.Life != nil:
			r.Pid, r.Session = event.Pid, event.SessionID
		case event.By == model.ByReviewer:
			r.turning = Reviewing
		default:
			r.turning = Working
			r.Turns++
		}
	}
	r.read, r.Phase = r.Last.Seq, r.turning
	if r.Kind == model.LandRun {
		r.Phase = Landing
	} else if r.Last.Detail != nil && r.Last.Detail.Kind == model.ProgressCheck {
		r.Phase = Checking
	}
	return err
}
