package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"podium/internal/agent"
	"podium/internal/cluster"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/pulls"
	"podium/internal/runner"
	"podium/internal/sandbox"
	"podium/internal/store"
	"podium/internal/team"
	"podium/internal/tickets"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// config is a workflow that is known to be able to run here.
type config struct {
	workflow *workflow.Workflow
	// repo is nil, and onto empty, outside a repository.
	repo *workspace.Repo
	onto string
	site *sandbox.Site
}

// remote reports whether new work is done in mirrors, and not in the project's own repository.
func (c *config) remote() bool {
	return c.workflow.Repository.CloneURL != "" || c.workflow.RepoPerTicket() || c.workflow.Delivery.Mode == workflow.PullRequest
}

// address is where new work comes from, or "" if that goes by the ticket.
func (c *config) address() string {
	if c.workflow.Repository.CloneURL != "" || c.workflow.RepoPerTicket() || c.repo == nil {
		return c.workflow.Repository.CloneURL
	}
	return c.repo.Origin()
}

// requirePulls finds out that pull requests have a repository and a token before any work waits for one.
func (c *config) requirePulls(ctx context.Context, p *project.Project) error {
	wf := c.workflow
	if wf.Delivery.Mode != workflow.PullRequest || wf.RepoPerTicket() {
		return nil
	}
	_, err := pulls.RepoOf(wf, c.address(), nil)
	// The tracker's first read tries its own.
	if hub := wf.Delivery.GitHub; err == nil && hub != nil {
		_, err = p.TrackerToken(ctx, hub)
	}
	return err
}

// Rehearse returns what a start would plan from, or the error that it would give, and changes nothing.
func Rehearse(ctx context.Context, p *project.Project, log *slog.Logger) (*model.Snapshot, error) {
	wf, err := p.Workflow()
	if err == nil {
		_, err = preflight(ctx, p, wf, Scope{}, nil)
	}
	if err != nil {
		return nil, err
	}
	if !wf.Tracker.Hosted() {
		return store.Get(p.Store, (*store.Tx).Snapshot)
	}
	mirror, err := tickets.New(p, wf, log)
	if err != nil {
		return nil, err
	}
	return mirror.Preview(ctx)
}

// preflight finds, before any attempt is used up, all that would fail every run.
// earlier is the config in force, if this is a reload.
func preflight(ctx context.Context, p *project.Project, wf *workflow.Workflow, scope Scope, earlier *config) (*config, error) {
	c, scoped := &config{workflow: wf}, wf.With(scope.Overrides)
	repo, err := p.Repo(ctx)
	if err == nil {
		c.repo = repo
		if err = repo.RequireVersion(ctx); err == nil {
			c.onto, err = repo.BaseBranch(ctx, wf.Repository.BaseBranch)
		}
	}
	if err != nil && scoped.Workspace.Strategy == workflow.Git && !c.remote() {
		return nil, err
	}
	if earlier != nil {
		c.site, c.repo = earlier.site, earlier.repo
		if wf.Repository == earlier.workflow.Repository {
			c.onto = cmp.Or(earlier.onto, c.onto) // It stays pinned, whatever is checked out now.
		}
	} else {
		c.site = p.Survey(wf, c.repo)
		p.LearnLogins(c.site.Host)
	}
	if c.repo != nil {
		if err := p.RequireOwnWorkflow(ctx, wf, c.repo, cmp.Or(scope.Onto, c.onto)); err != nil {
			return nil, err
		}
	}
	if err := c.requirePulls(ctx, p); err != nil {
		return nil, err
	}
	if p.Store.Shared() {
		// Which agents there are is for each worker to say.
		if err := cmp.Or(cluster.RequireRemote(wf), team.RequireMode(wf.Team.WorkerMode)); err != nil || wf.Agent.Kind != "" {
			return c, cmp.Or(err, c.site.Verify(ctx, p.Host, scoped))
		}
	}
	if !scope.LandOnly {
		if err := cmp.Or(requireAgents(scoped, c.site.Host), team.RequireMode(wf.Team.WorkerMode)); err != nil {
			return nil, err
		}
	}
	return c, c.site.Verify(ctx, p.Host, scoped)
}

func requireAgents(wf *workflow.Workflow, host agent.Host) error {
	if wf.Agent.Kind == "" {
		return &model.Error{Code: model.CodeAgentMissing, Path: "agent.kind", Message: "no coding agent was found on PATH; install Codex " +
			"(`npm install -g @openai/codex`), Claude Code (`npm install -g @anthropic-ai/claude-code`) or OpenCode (`npm install -g opencode-ai`), or set agent.kind and agent.command in WORKFLOW.md"}
	}
	for key, choice := range wf.Choices() {
		if err := runner.RequireAgent(wf, host, key, choice.Kind, choice.Command, choice.Model); err != nil {
			return err
		}
	}
	return nil
}

func (c *config) describe(p *project.Project) string {
	wf := c.workflow
	parts := []string{fmt.Sprintf("%s, up to %d at once", wf.Agent.Kind, wf.Agent.MaxConcurrent)}
	if wf.Tracker.Hosted() {
		parts = append(parts, "tickets from "+wf.Tracker.Kind)
	}
	if wf.Workspace.Strategy == workflow.Git && c.remote() {
		parts = append(parts, "from "+cmp.Or(c.address(), "each ticket's repository"))
	} else if wf.Workspace.Strategy == workflow.Git {
		parts = append(parts, "from "+c.onto)
	}
	switch {
	case wf.Lifecycle == workflow.AgentLed:
		parts = append(parts, "agent lifecycle")
	case len(wf.Checks) == 0:
		parts = append(parts, "no checks, so all work is unchecked")
	default:
		parts = append(parts, "checks: "+model.Clip(strings.Join(wf.Checks, " && "), 120))
	}
	if !wf.Sandbox.Enabled {
		parts = append(parts, "sandbox off")
	}
	return "working in " + p.Dir + ": " + strings.Join(parts, "; ")
}

func (s *scheduler) warnOf(wf *workflow.Workflow) {
	for _, warning := range slices.Concat(wf.Warnings, s.config.site.Withheld(wf)) {
		s.Log.Warn(warning)
	}
	if repo := s.config.repo; repo != nil && repo.Top != s.project.Dir && wf.Workspace.Strategy == workflow.Git && len(wf.Checks) > 0 {
		s.Log.Warn("a workspace holds all of " + repo.Top + ", and the checks run at its top, not in the project's own folder")
	}
	if root := wf.Workspace.Root; root != "" && (proc.Within(root, os.TempDir()) || proc.Within(root, "/tmp")) {
		s.Log.Warn("workspace.root is in a temporary folder, where a reboot may delete work that is not yet saved: " + root)
	}
}

// record adds a workflow to the history, from which runs name theirs.
func (s *scheduler) record(wf *workflow.Workflow) error {
	var revision int64
	err := s.project.Store.Update(func(tx *store.Tx) (err error) {
		revision, err = tx.ApplyWorkflow(cluster.SourceOf(s.project, wf), wf.Text())
		return err
	})
	if err == nil {
		s.revision = revision
	}
	return err
}

// reconfigure puts a reloaded workflow in force, if it can run, and publishes what is wrong if not.
func (s *scheduler) reconfigure(ctx context.Context) {
	wf, problem := s.watcher.Current()
	// A worker loads the whole text, so in a cluster nothing of a change applies while part of it waits.
	if wf != s.config.workflow && wf != s.refused && (s.cluster == nil || len(s.watcher.RestartDue()) == 0) {
		s.project.LearnSecrets(wf)
		if next, err := preflight(ctx, s.project, wf, s.Scope, s.config); err != nil {
			s.refused, s.refusal = wf, err
		} else if err := s.record(wf); err != nil {
			s.news.fail(s.Log, err)
		} else {
			s.config, s.refused, s.refusal = next, nil, nil
			s.Log.Info("the workflow is reloaded")
			s.warnOf(wf)
			s.runner.Reconfigure(wf)
		}
	}
	message, due := "", s.watcher.RestartDue()
	if problem = cmp.Or(problem, s.refusal); problem != nil {
		message = problem.Error()
	}
	if message == s.news.workflowError && slices.Equal(due, s.news.restartDue) {
		return
	}
	if message != "" && message != s.news.workflowError {
		s.Log.Error("the last good workflow stays in force: " + message)
	}
	if len(due) > 0 && !slices.Equal(due, s.news.restartDue) {
		s.Log.Warn("a restart is due for " + strings.Join(due, ", "))
	}
	s.news.workflowError, s.news.restartDue = message, due
	err := s.project.Store.ChangeControls(func(c *model.Controls) { c.Scheduler.WorkflowError, c.Scheduler.RestartDue = message, due })
	if err != nil {
		s.news.fail(s.Log, err)
	}
}
