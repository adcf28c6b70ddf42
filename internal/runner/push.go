package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// pushAddress is where an agent that leads may publish its branch, or "".
func (a *attempt) pushAddress() string {
	if a.Workflow.Lifecycle != workflow.AgentLed {
		return ""
	}
	if a.ws.Git && a.Repo.Remote != "" {
		return a.Repo.Remote
	}
	if remote := a.Workflow.RemoteOf(a.Issue); remote != "" && !a.ws.Git {
		return remote
	}
	if a.Repo != nil && a.Issue.Ticket != nil {
		return a.Repo.Origin()
	}
	return ""
}

// pushSource is the repository that the agent's commits are pushed from, and the commit that they add to.
func (a *attempt) pushSource(ctx context.Context) (repo *workspace.Repo, base string, err error) {
	if a.ws.Git {
		return a.Repo, a.base, nil
	}
	mirror, err := a.In(ctx, a.pushAddress())
	if err != nil {
		return nil, "", err
	}
	onto, err := mirror.freshen(ctx, a.Workflow, "")
	if err != nil {
		return nil, "", err
	}
	base, err = mirror.Repo.MustTip(onto)
	return mirror.Repo, base, err
}

// push publishes what the agent has committed, on its own branch alone. The workspace's
// remotes, hooks and settings have no part in it. It returns the commit, or "" if there is none.
func (a *attempt) push(ctx context.Context) (string, error) {
	a.pushing.Lock()
	defer a.pushing.Unlock()
	repo, base, err := a.pushSource(ctx)
	if err != nil {
		return "", err
	}
	commit, err := a.ws.Export(ctx, repo, base)
	if err != nil || commit == "" {
		return "", err
	}
	a.mu.Lock()
	pushed := cmp.Or(a.requests.pushed, a.Issue.Work.Pushed)
	a.mu.Unlock()
	if commit == pushed {
		return commit, nil
	}
	if err := repo.Push(ctx, a.Project.GitLogin(ctx, a.Workflow), a.branch, commit, pushed); err != nil {
		return "", err
	}
	a.request(func(r *requests) { r.pushed, r.touchedIssue = commit, true })
	a.step("pushed %s to %s", model.Short(commit), a.branch)
	return commit, a.update(func(_ *store.Tx, issue *model.Issue) error {
		issue.Work.Pushed, issue.Work.Branch = commit, cmp.Or(issue.Work.Branch, a.reserved)
		return nil
	})
}

// pushAtEnd is the backstop for an agent that did not push. If it fails, the agent's move of its ticket is not made.
func (a *attempt) pushAtEnd(outcome *model.Outcome) *model.Outcome {
	if !a.agentRan || a.pushAddress() == "" {
		return outcome
	}
	ctx, cancel := context.WithTimeout(a.git, pushAllowance)
	defer cancel()
	commit, err := a.push(ctx)
	if err == nil && commit != "" {
		err = a.ws.NotePushed(commit)
	}
	if errors.Is(err, workspace.ErrNothingToExport) {
		return outcome
	}
	if a.warnIf(err, "cannot push the work, which is kept here"); err != nil && outcome.Ending == model.Moved {
		return outcomeOf(err, model.CauseIssue, model.AgentFailed)
	}
	return outcome
}

// pushAllowance bounds that push, which a shutdown waits for.
const pushAllowance = 5 * time.Minute
