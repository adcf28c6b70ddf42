package control

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

// Outlook is the plan as the scheduler would make it now. Every explanation comes from here.
// It is never changed once made.
type Outlook struct {
	Now      time.Time
	Workflow *workflow.Workflow
	Snapshot *model.Snapshot
	Plan     plan.Plan
	// Pid is the scheduler's, or 0.
	Pid int
	// WorkflowError is why the workflow file cannot be used; Workflow is then the default one.
	WorkflowError error

	// Open lists the open issues, oldest first.
	Open []*model.Issue

	shortage *model.Hold
	// waits, parks and going hold the plan by issue. Words are found only for those that are shown.
	waits map[int64]*plan.Wait
	parks map[int64]*model.Outcome
	going map[int64]bool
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
	o := &Outlook{Now: time.Now(), Snapshot: snapshot, Pid: p.SchedulerPid()}
	if o.Workflow, o.WorkflowError = p.Workflow(); o.WorkflowError != nil {
		o.Workflow = workflow.Defaults()
	}
	if snapshot.Hosts == nil {
		o.shortage = p.Shortage(o.Workflow)
	}
	o.Plan = plan.Next(plan.Input{Snapshot: o.Snapshot, Workflow: o.Workflow, Now: o.Now, Shortage: o.shortage})

	o.waits, o.parks, o.going = make(map[int64]*plan.Wait, len(o.Plan.Waits)), map[int64]*model.Outcome{}, map[int64]bool{}
	for i := range o.Plan.Waits {
		o.waits[o.Plan.Waits[i].Issue.ID] = &o.Plan.Waits[i]
	}
	for _, ruling := range o.Plan.Park {
		o.parks[ruling.Issue.ID] = ruling.Outcome
	}
	for _, issue := range slices.Concat(o.Plan.Start, o.Plan.Land, o.Plan.Release, slices.Concat(o.Plan.Join...)) {
		o.going[issue.ID] = true
	}
	o.Open = slices.DeleteFunc(slices.Clone(snapshot.InOrder), func(issue *model.Issue) bool { return issue.State.Closed() })
	return o
}

// running reports whether an issue has a run that some process is carrying out. A cluster's worker needs no scheduler for that.
func (o *Outlook) running(issue *model.Issue) bool {
	return issue.LiveRun != 0 && (o.Pid != 0 || issue.LiveOn != "")
}

func stand(issue *model.Issue, why, next string) *Standing {
	return &Standing{Identifier: issue.Identifier, Title: issue.Title, State: issue.State, Reason: issue.Reason, Why: why, Next: next, Since: issue.UpdatedAt}
}

// standingToGo explains an issue that the plan starts or lands.
func (o *Outlook) standingToGo(issue *model.Issue) *Standing {
	standing := stand(issue, "starts now", "")
	if only := o.Snapshot.Controls.Scheduler.Only; o.Pid == 0 {
		standing.Why, standing.Next, standing.WaitsFor = "ready to go, but no scheduler is running", "podium start", plan.ForScheduler
	} else if !plan.InScope(o.Snapshot, only, issue) {
		standing.Why, standing.Next, standing.WaitsFor = "ready to go, but the scheduler works on "+model.Some(only)+" alone", "podium start", plan.ForScheduler
	}
	if issue.State == model.Review {
		standing.Why = "must be restacked on its blockers' new work; " + standing.Why
	} else if issue.Detail != "" {
		between := "; "
		if strings.Contains(issue.Detail, "\n") {
			between = "\n"
		}
		standing.Why = "queued again: " + issue.Detail + between + standing.Why
	}
	return standing
}

// Standing explains any issue.
func (o *Outlook) Standing(issue *model.Issue) *Standing {
	id := issue.Identifier
	switch wait := o.waits[issue.ID]; {
	case wait != nil:
		why, next := wait.Explain(o.Now)
		standing := stand(wait.Issue, why, next)
		standing.WaitsFor, standing.Until, standing.Held = wait.Kind, wait.Until, wait.Blocker != nil
		return standing
	case o.parks[issue.ID] != nil:
		return stand(issue, "will be parked: "+o.parks[issue.ID].Detail, "podium retry "+id)
	case o.going[issue.ID]:
		return o.standingToGo(issue)
	case issue.LiveRun != 0 && !o.running(issue):
		return stand(issue, "its scheduler died; the next one saves the work and goes on", "podium start")
	case issue.LiveRun != 0 && issue.State == model.Landing:
		return stand(issue, "is landing", "podium logs "+id+" -f")
	case issue.LiveRun != 0 && issue.State == model.InProgress:
		return stand(issue, strings.TrimSuffix("is running on "+issue.LiveOn, " on "), "podium logs "+id+" -f")
	case issue.LiveRun != 0:
		return stand(issue, "its run is stopping", "")
	case issue.Type == model.Research && issue.Work.Sound():
		return stand(issue, cmp.Or(issue.Detail, string(issue.State))+"; its draft is kept", "podium draft show "+id)
	case issue.Work.Landed == "" && issue.Work.Branch != "":
		return stand(issue, cmp.Or(issue.Detail, string(issue.State))+"; its work stays on "+issue.Work.Branch, "")
	default:
		return stand(issue, cmp.Or(issue.Detail, string(issue.State)), "")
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
