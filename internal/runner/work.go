package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// attempt is one work run.
type attempt struct {
	*bench
	// git is never cancelled: work is saved however the run ends.
	git context.Context
	// stop ends the run with an outcome.
	stop context.CancelCauseFunc

	work  model.Work
	agent *hosted
	inbox inbox
	// leader is the issue that this one works for, or nil. delegated says that its own members have yet to finish.
	leader    *model.Issue
	delegated bool
	// agentRan says that some agent was started, and firstHead what the work was then. authored says that its own has had a turn.
	agentRan, authored bool
	firstHead          string
	// brokenSetup is a failure of the set-up that the issue's own change may have caused.
	brokenSetup error
	// reserved is the name that the work's branch will get, if that had to be known early.
	reserved string
	// unsaved says that the files may differ from the last checkpoint.
	unsaved bool

	// branch and base are the work's when the agent was started, for its tools, and ticketState the ticket's last known.
	branch, base, ticketState string
	pushing                   sync.Mutex

	// mu guards what the agent's events and tools set.
	mu       sync.Mutex
	requests requests
}

func (r *Runner) newAttempt(ctx context.Context, job *Job) *attempt {
	a := &attempt{bench: r.newBench(job), git: context.WithoutCancel(ctx), work: job.Issue.Work}
	if r.Repo != nil {
		a.work.Remote = r.Repo.Remote
	}
	r.moveHere(&a.work)
	a.inbox.store, a.inbox.job = r.Project.Store, job
	a.inbox.read.Store(job.Issue.InboxRead)
	return a
}

// Work has an agent work on an issue until that needs a person or cannot go on.
// To stop it, cancel ctx with a *model.Outcome as the cause.
func (r *Runner) Work(ctx context.Context, job *Job) (outcome *model.Outcome) {
	defer r.clearAway(context.WithoutCancel(ctx), job)
	a, err := r.begin(ctx, job)
	if err != nil {
		job.Group.Close()
		outcome = outcomeOf(err, model.CauseStart, model.SetupFailed)
		r.finish(job, ending{outcome: outcome, agentless: true})
		return outcome
	}
	r.working.Add(1)
	defer r.working.Add(-1)
	limit := job.Workflow.Agent.Timeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, model.Park(model.OverBudget, fmt.Sprintf("ran for %s, which is agent.timeout_ms", limit)))
	defer cancel()
	ctx, a.stop = context.WithCancelCause(ctx)
	defer a.stop(nil)

	if err := a.prepare(ctx); err != nil {
		outcome = outcomeOf(err, model.CauseStart, model.SetupFailed)
	} else if err := a.planFirst(ctx); err != nil {
		outcome = outcomeOf(err, model.CauseIssue, model.AgentFailed)
	} else if job.Workflow.Lifecycle == workflow.AgentLed {
		outcome = outcomeOf(a.letAgentLead(ctx), model.CauseIssue, model.AgentFailed)
	} else {
		outcome = outcomeOf(a.manage(ctx), model.CauseIssue, model.AgentFailed)
	}
	outcome = a.reconsider(a.wrapUp(outcome))
	a.leave()
	r.finish(job, ending{outcome: outcome, store: a.storeLast, agentless: !a.agentRan})
	return outcome
}

// begin does what takes the network: it reads the ticket again, and fetches the repository.
func (r *Runner) begin(ctx context.Context, claimed *Job) (_ *attempt, err error) {
	job := *claimed
	if job.Issue, err = r.confirm(ctx, claimed); err != nil {
		return nil, err
	}
	remote := r.remoteOf(&job)
	if r, err = r.In(ctx, remote); err != nil {
		return nil, err
	}
	if remote != "" {
		if job.Onto, err = r.freshen(ctx, job.Workflow, job.Issue.Work.Onto); err != nil {
			return nil, err
		}
		if err := r.Repo.RequireNoLFS(ctx, job.Onto); err != nil {
			return nil, err
		}
		if err := r.obtain(ctx, job.Issue); err != nil {
			return nil, err
		}
	} else if r.Repo == nil && job.Workflow.Workspace.Strategy == workflow.Git {
		return nil, model.Park(model.SetupFailed, "it belongs to no repository, and the project has none of its own; set repository.slug")
	}
	a := r.newAttempt(ctx, &job)
	a.ticketState = job.Issue.TrackerState()
	return a, a.joinPull(ctx)
}

// reconsider corrects the blame for a failure, with what is known once the run is over.
func (a *attempt) reconsider(outcome *model.Outcome) *model.Outcome {
	if outcome.Ending != model.Faulted {
		return outcome
	}
	if a.Project.Host.SilentSince(a.Run.StartedAt) {
		return &model.Outcome{Ending: model.Crashed, Detail: "Podium was suspended or hung, so its watchdog ended the run"}
	}
	if outcome.Fault.Cause == model.CauseStart && a.agentRan && a.work.Head != a.firstHead {
		outcome.Fault.Cause = model.CauseIssue // It did start: it has changed files.
	}
	// Few programs say so plainly when they fail for want of disk.
	if short := a.Project.Shortage(a.Workflow); outcome.Fault.Cause == model.CauseIssue && short != nil && short.Cause == model.CauseDisk {
		outcome.Fault.Cause = model.CauseDisk
	}
	return outcome
}

// Recover saves what a run of a dead host left in its workspace, and requeues its issue.
func (r *Runner) Recover(ctx context.Context, job *Job) {
	for _, role := range []string{"", reviewerRole, scratchRole} {
		_ = workspace.RemoveAll(tempOf(job.Run, role))
	}
	if in, err := r.In(ctx, r.remoteOf(job)); err == nil {
		r = in
	}
	if job.Run.Kind == model.LandRun {
		r.recoverLanding(ctx, job)
		return
	}
	a := r.newAttempt(ctx, job)
	if r.Repo != nil {
		r.Repo.BreakLocks(job.Issue.Key(), a.work.Branch)
	}
	a.warnIf(a.reopen(), "cannot save the workspace's files, which stay where they are")
	if a.ws != nil {
		a.ws.Close()
	}
	r.finish(job, ending{outcome: &model.Outcome{Ending: model.Crashed, Detail: "Podium died during the run; its work was recovered"}, store: a.storeLast})
}

// prepare brings the workspace to the commit that the agent should go on from.
// A run that only hands out work needs none, and ends here.
func (a *attempt) prepare(ctx context.Context) error {
	if err := a.assembleTeam(); err != nil {
		return err
	}
	// Other tasks may have joined the team's work since the run began.
	if a.leader != nil {
		if err := a.obtain(ctx, a.leader); err != nil {
			return err
		}
	}
	if err := a.reopen(); err != nil {
		return err
	}
	if a.ws != nil && a.ws.Git || a.ws == nil && a.Workflow.Workspace.Strategy == workflow.Git {
		if err := errors.Join(a.position(), a.nameBranch()); err != nil {
			return err
		}
	}
	switch team := a.Issue.Team; {
	case a.delegated && len(a.work.Conflicts) == 0:
		return a.delegate(model.TeamExec, nil)
	case team != nil && team.Rivals && team.Phase.Planning() && !a.plans() && len(a.Workflow.Agent.Candidates) > 0:
		return a.fileRivals()
	case a.ws == nil:
		a.work.Workspace = a.freshPath()
	}
	enter := func() error {
		return a.enter(a.Project.HomeOf(a.Issue.Key()), tempOf(a.Run, ""), a.view().Branch)
	}
	if a.ws != nil {
		if err := errors.Join(enter(), a.sync()); err != nil {
			return err
		}
	} else if err := a.create(ctx, a.work.Workspace, a.work.Head, a.view(), enter); err != nil {
		return err
	} else if err := a.ws.Ready(); err != nil {
		return err
	}
	a.branch, a.base = a.view().Branch, a.work.Base
	return a.furnishWork(ctx, a.Workflow.Hooks.BeforeRun)
}

// furnishWork is furnish for files that may hold a change.
func (a *attempt) furnishWork(ctx context.Context, beforeRun string) error {
	err := a.furnish(ctx, beforeRun)
	if _, inSetup := errors.AsType[setupFailure](err); inSetup && a.work.Change.Files > 0 {
		// Only the agent can mend a manifest that it broke.
		a.brokenSetup = err
		return a.hook(ctx, "before_run", beforeRun, false)
	}
	return err
}

// nameBranch settles the name ahead of the first checkpoint for an agent that may push before that.
func (a *attempt) nameBranch() (err error) {
	if a.work.Branch == "" && a.Workflow.Lifecycle == workflow.AgentLed {
		a.reserved, err = a.Repo.FreeBranch(a.Project.BranchOf(a.Workflow, a.Issue))
	}
	return err
}

func (a *attempt) freshPath() string {
	return filepath.Join(a.Project.WorkspaceRoot(a.Workflow), a.Issue.Key())
}

func (a *attempt) view() workspace.View {
	return workspace.View{Branch: cmp.Or(a.work.Branch, a.reserved, a.Project.BranchOf(a.Workflow, a.Issue)), Onto: a.work.Onto, Base: a.work.Base}
}

// reopen finds the issue's workspace, if it has one, and saves what is in it.
func (a *attempt) reopen() (err error) {
	path := cmp.Or(a.work.Workspace, a.freshPath())
	if a.ws, err = a.Workspaces.Find(a.git, a.place(a.Workflow, path)); err != nil || a.ws == nil {
		return err
	}
	a.work.Workspace = path
	if !a.ws.Git {
		return nil
	}
	a.unsaved = true
	before := a.ws.Head()
	found, err := a.ws.Checkpoint(a.git, a.Issue.Identifier+": files found in the workspace")
	if err != nil {
		return err
	}
	a.unsaved = false
	continues := false
	if a.work.Head != "" {
		if continues, err = a.Repo.Contains(a.git, found, a.work.Head); err != nil {
			return err
		}
	}
	switch {
	case continues:
		return a.advance(found, "found in the workspace")
	case found != before:
		return a.setAside(found, "found in a workspace that was behind its branch")
	}
	return nil
}

// update is a write by this run, which changes nothing once it is superseded.
func (a *attempt) update(change func(*store.Tx, *model.Issue) error) error {
	return a.Project.Store.Update(a.held(change))
}

func (a *attempt) held(change func(*store.Tx, *model.Issue) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		issue, err := tx.Held(a.Run)
		if err != nil {
			return err
		}
		if err := change(tx, issue); err != nil {
			return err
		}
		return tx.Save(issue)
	}
}

// wrapUp ends the run's processes, saves the files, and frees the workspace if the issue is finished with it.
func (a *attempt) wrapUp(outcome *model.Outcome) *model.Outcome {
	agentStayed := a.agent != nil && !a.unsaved
	a.dismissAgent()
	defer a.Group.Close()
	if a.ws == nil {
		return outcome
	}
	defer a.ws.Close()
	if a.cell == nil {
		return outcome
	}
	if err := a.checkpoint("when the run ended"); err != nil {
		// Whatever else happened, this is what the person must know.
		return outcomeOf(fmt.Errorf("cannot save the work, which stays in %s: %w", a.ws.Path, err), model.CauseIssue, model.AgentFailed)
	}
	a.warnIf(a.hook(a.git, "after_run", a.Workflow.Hooks.AfterRun, false), "ignored")
	outcome = a.pushAtEnd(outcome)
	var err error
	if lingered := a.Group.Close(); lingered || agentStayed {
		err = a.saveLeftovers()
	}
	finished := outcome.Ending == model.Ready || outcome.Ending == model.Delegated || outcome.Ending == model.Moved && (a.ws.Git || outcome.State.Closed())
	if finished && err == nil {
		err = a.release()
	}
	a.warnIf(err, "the workspace is kept")
	return outcome
}

func (a *attempt) release() error {
	if what := a.ws.Unsaved(a.git); what != "" {
		a.step("keeps its workspace, which holds %s: %s", what, a.ws.Path)
		return nil
	}
	if hook := a.Workflow.Hooks.BeforeRemove; hook != "" {
		a.warnIf(a.hook(a.git, "before_remove", hook, false), "ignored")
		a.Group.Close()
		if err := a.saveLeftovers(); err != nil {
			return err
		}
	}
	return a.recycle(a.git, a.work.Onto)
}

// saveLeftovers keeps what changed after the last turn, as by a hook, off the
// branch, which must stay at the commit that was checked.
func (a *attempt) saveLeftovers() error {
	if !a.ws.Git {
		return nil
	}
	before := a.ws.Head()
	commit, err := a.ws.Checkpoint(a.git, a.Issue.Identifier+": changed after the last turn")
	if err != nil || commit == before {
		return err
	}
	if err := a.setAside(commit, "changed after the last turn; not on the branch"); err != nil {
		return err
	}
	return a.ws.Rewind(a.git, before)
}
