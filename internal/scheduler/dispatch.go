package scheduler

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/runner"
	"podium/internal/store"
	"podium/internal/workflow"
)

func (s *scheduler) newJob(issue *model.Issue, run *model.Run, wf *workflow.Workflow) *runner.Job {
	return s.runner.NewJob(issue, run, wf, s.config.onto)
}

// supervise stops the runs that the plan rules against, and tells the others of new messages.
func (s *scheduler) supervise(stops []plan.Ruling) error {
	var elsewhere []plan.Ruling
	recalled := map[int64]bool{}
	for _, ruling := range stops {
		run := ruling.Issue.LiveRun
		if recalled[run] = true; !s.floor.Stop(run, ruling.Outcome) && s.cluster != nil && !s.recalled[run] {
			elsewhere = append(elsewhere, ruling)
		}
	}
	s.floor.Ring(func(job *runner.Job) int64 {
		return cmp.Or(s.snapshot.Issues[job.Issue.Identifier], job.Issue).InboxLast
	})
	if len(elsewhere) == 0 {
		return nil
	}
	err := s.project.Store.Update(func(tx *store.Tx) (err error) {
		for _, ruling := range elsewhere {
			err = cmp.Or(err, s.cluster.Recall(tx, ruling.Issue.LiveRun, ruling.Outcome))
		}
		return err
	})
	if err == nil {
		s.recalled = recalled
	}
	return err
}

// idle reports whether no run is live that the scheduler should wait for.
func (s *scheduler) idle() bool {
	if s.cluster != nil {
		for _, issue := range s.snapshot.InOrder {
			if issue.LiveRun != 0 && plan.InScope(&s.snapshot, s.Only, issue) {
				return false
			}
		}
	}
	return s.floor.Count() == 0
}

// recoverStrays takes up the live runs that no host is carrying out.
func (s *scheduler) recoverStrays(ctx context.Context, tidy bool) error {
	var strays []*runner.Job
	err := s.project.Store.View(func(tx *store.Tx) error {
		runs, err := tx.Strays(int64(s.project.Host.ID()))
		for _, run := range runs {
			issue, err := tx.Held(run)
			if err != nil {
				return err
			}
			strays = append(strays, s.newJob(issue, run, s.config.workflow.For(issue)))
		}
		return err
	})
	if err != nil {
		return err
	}
	if tidy {
		if err := s.runner.Tidy(ctx, s.config.workflow, strays); err != nil {
			s.Log.Warn("cannot remove old scratch folders", "error", err)
		}
	}
	for _, job := range strays {
		s.floor.Start([]*runner.Job{job}, func(ctx context.Context) {
			if job.Run.Kind == model.WorkRun && job.Run.HostName != "" {
				s.runner.Abandon(job, &model.Outcome{Ending: model.Crashed, Detail: "its host " + job.Run.HostName + " was lost; it goes on from its last checkpoint"})
			} else {
				s.runner.Recover(ctx, job)
			}
		})
	}
	return nil
}

// warmth tracks the spare checkout that a standing scheduler keeps ready.
type warmth struct {
	// revision is the store's when the spare was last seen to.
	revision int64
	busy     atomic.Bool
}

// keepWarm readies a spare when there is a slot for the next issue and nothing to start.
func (s *scheduler) keepWarm(ctx context.Context, next plan.Plan) {
	config := s.config
	wanted := !s.Once && !s.UntilEmpty && config.workflow.Workspace.Strategy == workflow.Git && !config.remote() &&
		len(next.Start) == 0 && s.floor.Count() < config.workflow.Agent.MaxConcurrent
	if !wanted || s.warmth.revision == s.snapshot.Revision || s.warmth.busy.Swap(true) {
		return
	}
	s.warmth.revision = s.snapshot.Revision
	s.floor.Beside(func() {
		defer s.warmth.busy.Store(false)
		// Let a run that is just starting have the processor first.
		select {
		case <-ctx.Done():
			return
		case <-time.After(warmDelay):
		}
		if s.project.Shortage(config.workflow) != nil {
			return
		}
		if err := s.runner.Warm(context.WithoutCancel(ctx), config.workflow, config.onto); err != nil {
			s.Log.Debug("cannot ready a spare workspace", "error", err)
		}
	})
}

const warmDelay = 250 * time.Millisecond
