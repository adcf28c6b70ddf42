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
	Tracker  *TrackerStatus      `json:"tracker"`
	Paused   bool                `json:"paused"`
	PausesAt time.Time           `json:"pauses_at,omitzero"`
	Holds    []HoldStatus        `json:"holds"`
	Budget   Budget              `json:"budget"`
	Counts   map[model.State]int `json:"counts"`
	Running  []Running           `json:"running"`
	Waiting  []*Standing         `json:"waiting"`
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
	StartedAt  time.Time     `json:"started_at"`
	board.Spend
	Last *model.Event `json:"last_event"`
}

// StatusOf reads the project's status.
func StatusOf(p *project.Project) (*Status, error) {
	o, err := Look(p)
	if err != nil {
		return nil, err
	}
	controls := o.Snapshot.Controls
	status := &Status{
		Project: p.Dir, StateDir: p.State, Workflow: o.Workflow.Path, Paused: controls.Paused(o.Now), Budget: o.Budget(false),
		Holds: o.Holds(), Counts: map[model.State]int{}, Running: []Running{}, Waiting: []*Standing{},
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
	return status, p.Store.View(func(tx *store.Tx) error {
		if o.Workflow.Tracker.Hosted() {
			status.Tracker = &TrackerStatus{Kind: o.Workflow.Tracker.Kind, Sync: controls.Sync}
			if status.Tracker.Unsent, err = tx.TicketWrites(); err != nil {
				return err
			}
		}
		for _, issue := range o.Open() {
			status.Counts[issue.State]++
			if issue.LiveRun == 0 || o.Pid == 0 {
				status.Waiting = append(status.Waiting, o.Standing(issue))
				continue
			}
			running, err := runningOf(tx, issue)
			if err != nil {
				return err
			}
			status.Running = append(status.Running, running)
		}
		return nil
	})
}

func runningOf(tx *store.Tx, issue *model.Issue) (Running, error) {
	run, err := tx.Run(issue.LiveRun)
	if err != nil {
		return Running{}, err
	}
	last, err := tx.Edge(issue.ID, true)
	return Running{
		Identifier: issue.Identifier, Title: issue.Title, Run: run.ID, Kind: run.Kind, Agent: run.Agent, StartedAt: run.StartedAt,
		Spend: board.SpendOf(issue.Usage), Last: last,
	}, err
}
