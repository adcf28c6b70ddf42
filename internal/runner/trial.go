package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/tools"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// trialRun is the id of a run that is in no store and belongs to no issue.
const trialRun = 0

// Trial is a scratch workspace on the base branch, for finding out whether runs would work. It spends no tokens.
type Trial struct{ bench *bench }

// Try makes the workspace as a run would for an issue like sample. onto is the base branch of the project's own repository.
func (r *Runner) Try(ctx context.Context, wf *workflow.Workflow, sample *model.Issue, onto string) (_ *Trial, err error) {
	p := r.Project
	job := &Job{Run: &model.Run{ID: trialRun, Host: int64(p.Host.ID())}, Issue: sample, Workflow: wf, Onto: onto, Group: p.Host.NewGroup()}
	remote, commit := r.remoteOf(job), ""
	if r, err = r.In(ctx, remote); err != nil {
		return nil, err
	}
	if remote != "" {
		if job.Onto, err = r.freshen(ctx, wf, ""); err == nil {
			err = r.Repo.RequireNoLFS(ctx, job.Onto)
		}
	}
	if err == nil && wf.Workspace.Strategy == workflow.Git {
		commit, err = r.Repo.MustTip(job.Onto)
	}
	if err != nil {
		return nil, err
	}
	for _, log := range []string{project.CheckLog, project.AgentLog} {
		_ = os.Remove(p.LogOf(trialRun, log)) // That of an earlier trial.
	}
	// A manager of its own, since a live scheduler owns the project's pool.
	own := *r
	own.Workspaces = workspace.NewManager(p.Host, r.Repo, p.ID()+"-trial")
	t := &Trial{own.newBench(job)}
	t.bench.clean, t.bench.trial = true, true
	path, view := workspace.ScratchPath(p.WorkspaceRoot(wf)), workspace.View{Branch: p.BranchOf(wf, sample), Onto: job.Onto}
	err = t.bench.create(ctx, path, commit, view, func() error {
		return t.bench.enter(p.HomeOf(filepath.Base(path)), tempOf(job.Run, scratchRole), view.Branch)
	})
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// SetUp copies files in, and runs workspace.setup.
func (t *Trial) SetUp(ctx context.Context) error { return t.bench.furnish(ctx, "") }

// Check runs the checks until one fails.
func (t *Trial) Check(ctx context.Context) error { return t.bench.check(ctx) }

// Log is the file that has the output of both.
func (t *Trial) Log() string { return t.bench.checkLog.path }

// Converse starts an agent as a run does, has it open a conversation, and says how it is logged in, if it can tell.
func (t *Trial) Converse(ctx context.Context, choice workflow.Choice) (login string, err error) {
	b := t.bench
	l := b.newLive(role{
		name: model.ByAgent, kind: choice.Kind, command: choice.Command, model: choice.Model, effort: choice.Effort, cell: b.cell,
		// With no turn it is never called, but the agent must be able to take tools.
		tools: []agent.Tool{tools.Pushing(b.Onto, func(context.Context) (string, error) { return "", errors.New("this is only a trial") })},
	}, b.openLog(b.Run, project.AgentLog))
	if err := b.launch(ctx, l, b.Group, func(model.Event) {}, func(agent.Event, string) {}); err != nil {
		return "", errors.New(b.cell.Explain(err.Error()))
	}
	defer l.close()
	return l.worker.Examine(ctx)
}

// Close ends what the trial started, and removes what it made.
func (t *Trial) Close() (err error) {
	b := t.bench
	b.Group.Close()
	if b.leave(); b.cell != nil {
		err = workspace.RemoveAll(b.cell.Homes)
	}
	if b.ws != nil {
		err = errors.Join(err, b.ws.Discard())
	}
	return err
}
