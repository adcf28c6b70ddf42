package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/runner"
	"podium/internal/store"
	"podium/internal/team"
)

// plan decides on the snapshot as it was last refreshed.
func (s *scheduler) plan(shortage *model.Hold) plan.Plan {
	began := time.Now()
	defer func() { s.planning += time.Since(began) }()
	return plan.Next(plan.Input{Snapshot: &s.snapshot, Workflow: s.config.workflow, Now: began, Shortage: shortage, Only: s.Only, LandOnly: s.LandOnly})
}

func (s *scheduler) refresh(tx *store.Tx) error { return tx.Refresh(&s.snapshot) }

// deposed reports whether another scheduler has taken over since this one did.
func (s *scheduler) deposed() bool {
	return s.snapshot.Controls.Scheduler.Host != int64(s.project.Host.ID())
}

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
// again inside the writing transaction, where nothing can overtake it, if anything has been committed since.
func (s *scheduler) round(mayStart bool) (next plan.Plan, err error) {
	db := s.project.Store
	if err := db.View(s.refresh); err != nil {
		return next, err
	}
	if s.deposed() {
		return next, errDeposed
	}
	next = s.plan(nil)
	if err := s.supervise(next.Stop); err != nil {
		return next, err
	}
	if !mayStart || !next.Acts() || s.snapshot.Controls.Scheduler.Stop {
		return next, nil
	}
	var shortage *model.Hold
	if s.cluster == nil { // Each worker minds its own.
		shortage = s.project.Shortage(s.config.workflow)
	}
	if shortage != nil {
		if next = s.plan(shortage); !next.Acts() {
			return next, nil
		}
	}
	var claimed claims
	plannedAt := s.snapshot.Revision
	err = db.Update(func(tx *store.Tx) error {
		if err = s.refresh(tx); err == nil && s.deposed() {
			return errDeposed
		} else if err == nil {
			// A cluster's hosts come and go with no new revision.
			if s.snapshot.Revision != plannedAt || s.cluster != nil {
				next = s.plan(shortage)
			}
			claimed, err = s.commit(tx, next)
		}
		return err
	})
	if err != nil {
		s.snapshot = model.Snapshot{}
		return next, err
	}
	for _, ruling := range next.Park {
		s.Log.Warn("parked, "+plan.ExplainReason(ruling.Outcome.Reason)+": "+ruling.Outcome.Detail, ruling.Issue.Attr(), "state", model.Parked)
	}
	for _, job := range claimed.work {
		s.Log.Info(describeStart(job, next.Assigned[job.Issue.ID]), job.Issue.Attr(), "attempt_id", job.Run.ID)
		if s.cluster == nil {
			s.floor.Start([]*runner.Job{job}, func(ctx context.Context) { _ = s.runner.Work(ctx, job) })
		}
	}
	for _, batch := range claimed.batches {
		if first := batch[0].Issue; first.Member == nil {
			s.Log.Info(fmt.Sprintf("landing %s on %s", model.Count(len(batch), "issue"), first.Work.Onto))
		}
		s.floor.Start(batch, func(ctx context.Context) { s.runner.Land(ctx, batch) })
	}
	return next, nil
}

func describeStart(job *runner.Job, assigned plan.Assignment) string {
	verb := "started"
	if assigned.Worker != "" {
		verb += " by " + assigned.Worker
	}
	if assigned.Host != nil {
		verb += " on " + assigned.Host.Name
	}
	if assigned.Fallback {
		verb += " with the fallback, " + job.Workflow.Agent.String()
	}
	return verb + ": " + job.Issue.Title
}

// claims are the runs that a plan began.
type claims struct {
	work    []*runner.Job
	batches [][]*runner.Job
}

// commit stores a plan's decisions. The snapshot's own issues are left as they are.
func (s *scheduler) commit(tx *store.Tx, next plan.Plan) (claimed claims, err error) {
	for _, ruling := range next.Park {
		if err := runner.SaveMove(tx, s.config.workflow, ruling.Parked()); err != nil {
			return claimed, err
		}
	}
	controls := s.snapshot.Controls
	controls.Holds = slices.Clone(controls.Holds)
	var sent []*model.Run
	for _, planned := range next.Start {
		issue, assigned := new(*planned), next.Assigned[planned.ID]
		wf := assigned.Workflow(issue, s.config.workflow)
		run := &model.Run{Kind: model.WorkRun, Host: int64(s.project.Host.ID()), Agent: wf.Agent.Kind, Workflow: s.revision}
		if host := assigned.Host; host != nil {
			run.Host, run.HostName, sent = host.ID, host.Name, append(sent, run)
		}
		if err := tx.BeginRun(issue, run); err != nil {
			return claimed, err
		}
		plan.Claim(issue, &controls, wf, assigned.Worker)
		if err := tx.SaveMove(issue, model.ByPodium); err != nil {
			return claimed, err
		}
		claimed.work = append(claimed.work, s.newJob(issue, run, wf))
	}
	if len(sent) > 0 {
		if err := s.cluster.Send(tx, sent); err != nil {
			return claimed, err
		}
	}
	for _, batch := range append(slices.Clip(next.Join), next.Land) {
		if jobs, err := s.claimBatch(tx, batch); err != nil {
			return claimed, err
		} else if len(jobs) > 0 {
			claimed.batches = append(claimed.batches, jobs)
		}
	}
	// These come last, because they also change the tasks' parents.
	for _, task := range next.Release {
		if err := team.Lapse(tx, new(*task)); err != nil {
			return claimed, err
		}
	}
	if len(controls.Holds) == 0 {
		return claimed, nil
	}
	return claimed, tx.SaveControls(controls)
}

func (s *scheduler) claimBatch(tx *store.Tx, batch []*model.Issue) (jobs []*runner.Job, err error) {
	for _, planned := range batch {
		issue, run := new(*planned), &model.Run{Kind: model.LandRun, Host: int64(s.project.Host.ID()), Workflow: s.revision}
		if err := errors.Join(tx.BeginRun(issue, run), tx.Save(issue)); err != nil {
			return nil, err
		}
		jobs = append(jobs, s.newJob(issue, run, s.config.workflow))
	}
	return jobs, nil
}
