package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/runner"
	"podium/internal/store"
)

// plan decides on the snapshot as it was last refreshed.
func (s *scheduler) plan(shortage *model.Hold) plan.Plan {
	began := time.Now()
	defer func() { s.planning += time.Since(began) }()
	return plan.Next(plan.Input{Snapshot: &s.snapshot, Workflow: s.config.workflow, Now: began, Shortage: shortage, Only: s.Only, LandOnly: s.LandOnly})
}

func (s *scheduler) refresh(tx *store.Tx) error { return tx.Refresh(&s.snapshot) }

const manyIssues = 1000

// rest lets commits gather when plans are slow to make, as with thousands of open
// issues, so that planning never takes more than a quarter of a core from the runs.
func (s *scheduler) rest() {
	if s.planning > 2*time.Millisecond && len(s.snapshot.Issues) > manyIssues {
		time.Sleep(min(3*s.planning, time.Second))
	}
	s.planning = 0
}

// round plans, and carries the plan out. A plan that changes anything is made
// again inside the writing transaction, where nothing can overtake it.
func (s *scheduler) round(ctx context.Context, mayStart bool) (next plan.Plan, err error) {
	db := s.project.Store
	if err := db.View(s.refresh); err != nil {
		return next, err
	}
	next = s.plan(nil)
	s.supervise(next.Stop)
	if !mayStart || len(next.Start)+len(next.Land)+len(next.Park) == 0 || s.snapshot.Controls.Scheduler.Stop {
		return next, nil
	}
	shortage := s.project.Shortage(s.config.workflow)
	if shortage != nil && len(next.Land)+len(next.Park) == 0 {
		return s.plan(shortage), nil
	}
	var work, land []*runner.Job
	err = db.Update(func(tx *store.Tx) error {
		if err = s.refresh(tx); err == nil {
			next = s.plan(shortage)
			work, land, err = s.commit(tx, next)
		}
		return err
	})
	if err != nil {
		s.snapshot = model.Snapshot{}
		return next, err
	}
	for _, ruling := range next.Park {
		s.Log.Warn("parked, "+plan.Plainly(ruling.Outcome.Reason)+": "+ruling.Outcome.Detail, ruling.Issue.Attr(), "state", model.Parked)
	}
	for _, job := range work {
		s.Log.Info("started: "+job.Issue.Title, job.Issue.Attr(), "attempt_id", job.Run.ID)
		s.dispatch(ctx, []*runner.Job{job}, func(ctx context.Context) { s.runner.Work(ctx, job) })
	}
	if len(land) > 0 {
		s.Log.Info(fmt.Sprintf("landing %s on %s", model.Count(len(land), "issue"), land[0].Issue.Work.Onto))
		s.dispatch(ctx, land, func(ctx context.Context) { s.runner.Land(ctx, land) })
	}
	return next, nil
}

// commit stores a plan's decisions. The snapshot's own issues are left as they are.
func (s *scheduler) commit(tx *store.Tx, next plan.Plan) (work, land []*runner.Job, err error) {
	wf := s.config.workflow
	for _, ruling := range next.Park {
		issue := *ruling.Issue
		issue.State, issue.Reason, issue.Detail = model.Parked, ruling.Outcome.Reason, ruling.Outcome.Detail
		if err := runner.SaveMove(tx, wf, &issue); err != nil {
			return nil, nil, err
		}
	}
	controls := s.snapshot.Controls
	controls.Holds = slices.Clone(controls.Holds)
	for i, planned := range slices.Concat(next.Start, next.Land) {
		issue, lands := *planned, i >= len(next.Start)
		run := &model.Run{Kind: model.LandRun, Host: int64(s.project.Host.ID())}
		if !lands {
			run.Kind, run.Agent = model.WorkRun, cmp.Or(issue.Overrides.Agent, wf.Agent.Kind)
		}
		if err := tx.BeginRun(&issue, run); err != nil {
			return nil, nil, err
		}
		if lands {
			land, err = append(land, s.newJob(&issue, run)), tx.Save(&issue)
		} else {
			plan.Claim(&issue, &controls, wf)
			work, err = append(work, s.newJob(&issue, run)), tx.SaveMove(&issue, model.ByPodium)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if len(controls.Holds) == 0 {
		return work, land, nil
	}
	return work, land, tx.SaveControls(controls)
}
