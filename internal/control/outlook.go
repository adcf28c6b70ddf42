package control

import (
	"cmp"
	"slices"
	"time"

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
	// Held says that a blocker stands in the way.
	Held bool `json:"held,omitempty"`
}

// Look plans, and changes nothing.
func Look(p *project.Project) (*Outlook, error) {
	snapshot, err := store.Get(p.Store, (*store.Tx).Snapshot)
	if err != nil {
		return nil, err
	}
	return LookAt(p, snapshot), nil
}

// LookAt plans for a snapshot.
func LookAt(p *project.Project, snapshot *model.Snapshot) *Outlook {
	o := &Outlook{Now: time.Now(), Snapshot: snapshot, Pid: p.SchedulerPid(), standings: map[string]*Standing{}}
	if o.Workflow, o.WorkflowError = p.Workflow(); o.WorkflowError != nil {
		o.Workflow = workflow.Defaults()
	}
	o.shortage = p.Shortage(o.Workflow)
	o.Plan = plan.Next(plan.Input{Snapshot: o.Snapshot, Workflow: o.Workflow, Now: o.Now, Shortage: o.shortage})

	for _, wait := range o.Plan.Waits {
		standing := o.stand(wait.Issue, "", "")
		standing.Why, standing.Next = wait.Explain(o.Now)
		standing.WaitsFor, standing.Until, standing.Held = wait.Kind, wait.Until, wait.Blocker != nil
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
		if standing := o.standings[issue.Identifier]; issue.State == model.Review {
			standing.Why = "must be restacked on its blockers' new work; " + standing.Why
		} else if issue.Detail != "" {
			standing.Why = "queued again: " + issue.Detail + "\n" + standing.Why
		}
	}
	return o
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
	case issue.Type == model.Research && issue.Work.Sound():
		return o.stand(issue, cmp.Or(issue.Detail, string(issue.State))+"; its draft is kept", "podium draft show "+id)
	case issue.Work.Landed == "" && issue.Work.Branch != "":
		return o.stand(issue, cmp.Or(issue.Detail, string(issue.State))+"; its work stays on "+issue.Work.Branch, "")
	default:
		return o.stand(issue, cmp.Or(issue.Detail, string(issue.State)), "")
	}
}

// Why explains some issues.
func Why(p *project.Project, names ...string) ([]*Standing, error) {
	o, err := Look(p)
	if err != nil {
		return nil, err
	}
	return store.Get(p.Store, func(tx *store.Tx) ([]*Standing, error) {
		standings := make([]*Standing, len(names))
		for i, name := range names {
			issue, err := tx.Issue(name)
			if err != nil {
				return nil, err
			}
			standings[i] = o.Standing(issue)
		}
		return standings, nil
	})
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
