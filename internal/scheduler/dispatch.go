package scheduler

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/proc"
	"podium/internal/runner"
	"podium/internal/workflow"
)

// liveRun is a run that this host is carrying out.
type liveRun struct {
	job    *runner.Job
	cancel context.CancelCauseFunc
	// rungFor is the last message that the run was told of.
	rungFor int64
}

func (s *scheduler) newJob(issue *model.Issue, run *model.Run, wf *workflow.Workflow) *runner.Job {
	return &runner.Job{Run: run, Issue: issue, Workflow: wf, Onto: s.config.onto, Group: s.project.Host.NewGroup(), Rung: make(chan struct{}, 1)}
}

// dispatch carries out some jobs together, on this host.
func (s *scheduler) dispatch(ctx context.Context, jobs []*runner.Job, carryOut func(context.Context)) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, job := range jobs {
		s.live[job.Run.ID] = &liveRun{job: job, cancel: cancel, rungFor: job.Issue.InboxLast}
	}
	s.running.Go(func() {
		defer s.poke()
		defer cancel(nil)
		carryOut(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, job := range jobs {
			delete(s.live, job.Run.ID)
		}
	})
}

func (s *scheduler) liveCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.live)
}

// supervise stops the runs that the plan rules against, and tells the others of new messages.
func (s *scheduler) supervise(stops []plan.Ruling) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ruling := range stops {
		if run := s.live[ruling.Issue.LiveRun]; run != nil {
			run.cancel(ruling.Outcome)
		}
	}
	for _, run := range s.live {
		if issue := s.snapshot.Issues[run.job.Issue.Identifier]; issue != nil && issue.InboxLast > run.rungFor {
			run.rungFor = issue.InboxLast
			select {
			case run.job.Rung <- struct{}{}:
			default:
			}
		}
	}
}

// stopAll interrupts every run, and waits until each has saved its work.
func (s *scheduler) stopAll(outcome *model.Outcome) {
	s.mu.Lock()
	if len(s.live) > 0 {
		s.Log.Info("stopping: saving the work of " + model.Count(len(s.live), "run"))
	}
	for _, run := range s.live {
		run.cancel(outcome)
	}
	s.mu.Unlock()
	ended := make(chan struct{})
	go func() {
		s.running.Wait()
		close(ended)
	}()
	for {
		select {
		case <-ended:
			return
		case <-time.After(proc.BeatInterval):
			s.project.Host.Beat()
		}
	}
}

// memoryInterval is how often live runs are measured.
const memoryInterval = time.Second

func (s *scheduler) guardMemory() {
	total, _ := proc.HostMemory()
	limit := s.config.workflow.Agent.MaxMemory.Of(total)
	if limit == 0 {
		return
	}
	footprint := s.project.Host.Footprint()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range s.live {
		if used, exceeds := footprint.Exceeds(run.job.Group, limit); exceeds {
			run.cancel(&model.Outcome{
				Ending: model.Faulted, Reason: model.AgentFailed, Fault: model.Fault{Cause: model.CauseIssue},
				Detail: fmt.Sprintf("the run used %s of memory, and agent.max_memory allows %s", humanize.IBytes(used), humanize.IBytes(limit)),
			})
		}
	}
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
		len(next.Start) == 0 && s.liveCount() < config.workflow.Agent.MaxConcurrent
	if !wanted || s.warmth.revision == s.snapshot.Revision || s.warmth.busy.Swap(true) {
		return
	}
	s.warmth.revision = s.snapshot.Revision
	s.running.Go(func() {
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
