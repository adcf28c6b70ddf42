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
	"podium/internal/workflow"
)

// Outlook is the plan as the scheduler would make it now. Every explanation comes from here.
type Outlook struct {
	Now      time.Time
	Workflow *workflow.Workflow
	Snapshot *model.Snapshot
	Plan     plan.Plan
	// Pid is the scheduler's, or 0.
	Pid int
	// WorkflowError is why the workflow file cannot be used; Workflow is then the default one.
	WorkflowError error

	shortage  *model.Hold
	standings map[string]*Standing
}

// Standing is where one issue stands, and why.
type Standing struct {
	Identifier string       `json:"identifier"`
	Title      string       `json:"title"`
	State      model.State  `json:"state"`
	Reason     model.Reason `json:"reason,omitempty"`
	// WaitsFor is empty for an issue that runs, would start now, or is closed.
	WaitsFor plan.WaitKind `json:"waits_for,omitempty"`
	Why      string        `json:"why"`
	Next     string        `json:"next,omitempty"`
	Until    time.Time     `json:"until,omitzero"`
	Since    time.Time     `json:"since"`
}

// Look plans, and changes nothing.
func Look(p *project.Project) (*Outlook, error) {
	o := &Outlook{Now: time.Now(), Pid: p.SchedulerPid(), standings: map[string]*Standing{}}
	var err error
	if o.Workflow, o.WorkflowError = p.Workflow(); o.WorkflowError != nil {
		o.Workflow = workflow.Defaults()
	}
	if o.Snapshot, err = store.Get(p.Store, (*store.Tx).Snapshot); err != nil {
		return nil, err
	}
	o.shortage = p.Shortage(o.Workflow)
	o.Plan = plan.Next(plan.Input{Snapshot: o.Snapshot, Workflow: o.Workflow, Now: o.Now, Shortage: o.shortage})

	for _, wait := range o.Plan.Waits {
		standing := o.stand(wait.Issue, "", "")
		standing.Why, standing.Next = wait.Explain(o.Now)
		standing.WaitsFor, standing.Until = wait.Kind, wait.Until
	}
	for _, ruling := range o.Plan.Park {
		o.stand(ruling.Issue, "will be parked: it "+ruling.Outcome.Detail, "podium retry "+ruling.Issue.Identifier)
	}
	for _, issue := range slices.Concat(o.Plan.Start, o.Plan.Land) {
		only := o.Snapshot.Controls.Scheduler.Only
		switch {
		case o.Pid == 0:
			o.stand(issue, "ready to go, but no scheduler is running", "podium start").WaitsFor = plan.ForScheduler
		case len(only) > 0 && !slices.Contains(only, issue.Identifier):
			o.stand(issue, "ready to go, but the scheduler works on "+model.Some(only)+" alone", "podium start").WaitsFor = plan.ForScheduler
		default:
			o.stand(issue, "starts now", "")
		}
	}
	return o, nil
}

func (o *Outlook) stand(issue *model.Issue, why, next string) *Standing {
	standing := &Standing{Identifier: issue.Identifier, Title: issue.Title, State: issue.State, Reason: issue.Reason, Why: why, Next: next, Since: issue.UpdatedAt}
	o.standings[issue.Identifier] = standing
	return standing
}

// Standing explains any issue.
func (o *Outlook) Standing(issue *model.Issue) *Standing {
	if standing := o.standings[issue.Identifier]; standing != nil {
		return standing
	}
	id := issue.Identifier
	switch {
	case issue.LiveRun != 0 && o.Pid == 0:
		return o.stand(issue, "its scheduler died; the next one saves the work and goes on", "podium start")
	case issue.LiveRun != 0 && issue.State == model.Landing:
		return o.stand(issue, "is landing", "podium logs "+id+" -f")
	case issue.LiveRun != 0 && issue.State == model.InProgress:
		return o.stand(issue, "is running", "podium logs "+id+" -f")
	case issue.LiveRun != 0:
		return o.stand(issue, "its run is stopping", "")
	case issue.Work.Landed == "" && issue.Work.Branch != "":
		return o.stand(issue, cmp.Or(issue.Detail, string(issue.State))+"; its work stays on "+issue.Work.Branch, "")
	default:
		return o.stand(issue, cmp.Or(issue.Detail, string(issue.State)), "")
	}
}

// Why explains one issue.
func Why(p *project.Project, name string) (*Standing, error) {
	issue, err := store.Get(p.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(name) })
	if err != nil {
		return nil, err
	}
	o, err := Look(p)
	if err != nil {
		return nil, err
	}
	return o.Standing(issue), nil
}

// Budget is spend against each limit. A limit that is null is none.
type Budget struct {
	DayTokens      int64    `json:"day_tokens"`
	DayTokensLimit *int64   `json:"day_tokens_limit"`
	DayUSD         *float64 `json:"day_usd"`
	DayUSDLimit    *float64 `json:"day_usd_limit"`
	// RoomAt is when a day's budget that is spent lets runs start again.
	RoomAt           time.Time    `json:"room_at,omitzero"`
	IssueTokensLimit *int64       `json:"issue_tokens_limit"`
	IssueUSDLimit    *float64     `json:"issue_usd_limit"`
	MaxRuns          int          `json:"max_runs"`
	QuotaReserve     float64      `json:"quota_reserve"`
	RaisedUntil      time.Time    `json:"raised_until,omitzero"`
	Issues           []IssueSpend `json:"issues,omitempty"`
}

// IssueSpend is what an open issue has used of its allowance.
type IssueSpend struct {
	Identifier string   `json:"identifier"`
	Runs       int      `json:"runs"`
	Tokens     *int64   `json:"tokens"`
	USD        *float64 `json:"usd"`
}

// Budget adds up the spend.
func (o *Outlook) Budget(withIssues bool) Budget {
	day := plan.Day(o.Snapshot, o.Workflow, o.Now)
	limits := day.Limits
	budget := Budget{
		DayTokens: day.Spent.Tokens, DayTokensLimit: board.OrNull(limits.DayTokens), DayUSD: board.OrNull(day.Spent.USD), DayUSDLimit: board.OrNull(limits.DayUSD),
		RoomAt: day.RoomAt, IssueTokensLimit: board.OrNull(limits.IssueTokens), IssueUSDLimit: board.OrNull(limits.IssueUSD),
		MaxRuns: o.Workflow.Agent.MaxRuns, QuotaReserve: o.Workflow.Budget.QuotaReserve,
	}
	if day.Spent.Tokens == 0 || limits.DayUSD > 0 {
		budget.DayUSD = &day.Spent.USD
	}
	if raise := o.Snapshot.Controls.Raise; raise.Until.After(o.Now) {
		budget.RaisedUntil = raise.Until
	}
	for _, issue := range o.Open() {
		if used := issue.Allowance; withIssues && used.Runs > 0 {
			spend := IssueSpend{Identifier: issue.Identifier, Runs: used.Runs}
			if issue.Usage.Counted {
				spend.Tokens = &used.Tokens
			}
			if issue.Usage.Priced {
				spend.USD = &used.USD
			}
			budget.Issues = append(budget.Issues, spend)
		}
	}
	return budget
}

// Open lists the open issues, oldest first.
func (o *Outlook) Open() []*model.Issue {
	var open []*model.Issue
	for _, issue := range o.Snapshot.Issues {
		if !issue.State.Closed() {
			open = append(open, issue)
		}
	}
	slices.SortFunc(open, func(a, b *model.Issue) int { return cmp.Compare(a.ID, b.ID) })
	return open
}

// Status is the whole project at a glance.
type Status struct {
	Project       string   `json:"project"`
	StateDir      string   `json:"state_dir"`
	Workflow      string   `json:"workflow"`
	WorkflowError string   `json:"workflow_error,omitempty"`
	RestartDue    []string `json:"restart_due,omitempty"`
	// Scheduler is null when none runs.
	Scheduler *LiveScheduler      `json:"scheduler"`
	Paused    bool                `json:"paused"`
	PausesAt  time.Time           `json:"pauses_at,omitzero"`
	Holds     []HoldStatus        `json:"holds"`
	Budget    Budget              `json:"budget"`
	Counts    map[model.State]int `json:"counts"`
	Running   []Running           `json:"running"`
	Waiting   []*Standing         `json:"waiting"`
}

// LiveScheduler is the scheduler that runs.
type LiveScheduler struct {
	Pid       int       `json:"pid"`
	StartedAt time.Time `json:"started_at,omitzero"`
}

// HoldStatus is a hold with its explanation.
type HoldStatus struct {
	model.Hold
	Why string `json:"why"`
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
		Holds: []HoldStatus{}, Counts: map[model.State]int{}, Running: []Running{}, Waiting: []*Standing{},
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
	if o.shortage != nil {
		controls.Holds = append(controls.Holds, *o.shortage)
	}
	for _, hold := range controls.Holds {
		status.Holds = append(status.Holds, HoldStatus{Hold: hold, Why: plan.ExplainHold(&hold, o.Now)})
	}
	return status, p.Store.View(func(tx *store.Tx) error {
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
	last, err := tx.LastEvent(issue.ID)
	return Running{
		Identifier: issue.Identifier, Title: issue.Title, Run: run.ID, Kind: run.Kind, Agent: run.Agent, StartedAt: run.StartedAt,
		Spend: board.SpendOf(issue.Usage), Last: last,
	}, err
}
