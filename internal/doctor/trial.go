package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/runner"
	"podium/internal/tools"
	"podium/internal/workflow"
)

// checkRuns does what a run does, short of a turn: a workspace, its set-up, each agent's conversation, and the checks.
func (e *exam) checkRuns(ctx context.Context) {
	agents := e.findAgents()
	if e.hasFailed("sandbox") || e.project.State == "" {
		e.add(skipped("workspace", "no workspace, agent or check was tried", "fix what has failed above"))
		return
	}
	server, err := tools.Serve()
	if err == nil {
		defer server.Close()
		err = e.project.Host.Guard()
	}
	if err != nil {
		e.add(failed("workspace", err, "let Podium start processes, and listen on 127.0.0.1"))
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, e.wf.Agent.Timeout, errors.New("it took longer than agent.timeout_ms"))
	defer cancel()
	go beat(ctx, e.project.Host)

	r := runner.New(runner.Runner{Project: e.project, Repo: e.repo, Site: e.site, Tools: server, Log: quiet, Closing: ctx})
	trial := e.tryWorkspace(ctx, r)
	ready := trial != nil && e.trySetUp(ctx, trial)
	if trial == nil {
		// The agents can still be tried, in an empty folder.
		bare := *e.wf
		bare.Workspace, bare.Hooks = workflow.Workspace{Strategy: workflow.Directory}, workflow.Hooks{}
		if trial, err = r.Try(ctx, &bare, e.sample(), ""); err != nil {
			e.add(failed("agent", err, "make the state folder writable"))
			return
		}
	}
	for _, agent := range agents {
		e.tryAgent(ctx, trial, agent)
	}
	e.tryChecks(ctx, trial, ready)
	if err := trial.Close(); err != nil {
		e.add(warning("workspace", "the trial's is not removed: "+err.Error(), "remove it yourself"))
	}
}

// beat keeps the watchdog from ending the trial's processes.
func beat(ctx context.Context, host *proc.Host) {
	for tick := time.Tick(proc.BeatInterval); ; {
		select {
		case <-tick:
			host.Beat()
		case <-ctx.Done():
			return
		}
	}
}

// keyed is an agent, with the key under which the workflow first names it.
type keyed struct {
	key string
	workflow.Choice
}

// findAgents returns each agent that is installed, once.
func (e *exam) findAgents() (found []keyed) {
	if e.wf.Agent.Kind == "" {
		e.add(failure("agent", "no coding agent is on PATH", "install one: "+strings.Join(slices.Sorted(maps.Values(installs)), ", or ")))
		return nil
	}
	seen := map[workflow.Choice]bool{}
	for key, choice := range e.wf.Choices() {
		if seen[choice] {
			continue
		}
		seen[choice] = true
		err := runner.RequireAgent(e.wf, e.site.Host, key, choice.Kind, choice.Command, choice.Model)
		if err == nil {
			found = append(found, keyed{key, choice})
			continue
		}
		if !model.HasCode(err, model.CodeAgentMissing) && e.hasFailed("start") {
			continue // That has said the same.
		}
		finding := failed("agent", err, "correct "+key+" in the workflow")
		if install := installs[choice.Kind]; install != "" && model.HasCode(err, model.CodeAgentMissing) {
			finding.Fix += "; to install it, run " + install
		}
		if e.wf.Database.URL != "" {
			finding.Level = Warning // Only the hosts that run agents need it.
		}
		e.add(finding)
	}
	return found
}

var (
	installs = map[string]string{
		"codex": "`npm install -g @openai/codex`", "claude": "`npm install -g @anthropic-ai/claude-code`", "opencode": "`npm install -g opencode-ai`",
	}
	logins = map[string][]string{"codex": {"codex", "login"}, "claude": {"claude", "auth", "login"}}
)

// sample is the issue that hooks and checks are told of. It is no real one, but where the repository goes by the ticket it has a real one's.
func (e *exam) sample() *model.Issue {
	issue := &model.Issue{Identifier: "podium-doctor", Title: "A trial by podium doctor", State: model.InProgress}
	if e.snapshot == nil || !e.wf.RepoPerTicket() {
		return issue
	}
	for _, id := range slices.Sorted(maps.Keys(e.snapshot.Issues)) {
		if ticket := e.snapshot.Issues[id].Ticket; ticket != nil && ticket.CloneURL != "" {
			issue.Ticket = &model.Ticket{ID: issue.Identifier, State: ticket.State, CloneURL: ticket.CloneURL}
		}
	}
	return issue
}

// tryWorkspace returns nil if there can be none.
func (e *exam) tryWorkspace(ctx context.Context, r *runner.Runner) *runner.Trial {
	sample := e.sample()
	if e.hasFailed("git", "hooks") || e.wf.Tracker.OnGitHub() && e.hasFailed("token", "tracker") || e.wf.RepoPerTicket() && e.snapshot == nil {
		e.add(skipped("workspace", "none was made, so no check was tried", "fix what has failed above"))
		return nil
	}
	if e.wf.RepoPerTicket() && sample.Ticket == nil {
		e.add(skipped("workspace", "the repository goes by the ticket, and none is active", "make a ticket active, and run this again"))
		return nil
	}
	trial, err := r.Try(ctx, e.wf, sample, e.onto)
	if fault, ok := errors.AsType[*model.Fault](err); ok && fault.Cause == model.CauseRemote {
		e.add(failed("workspace", err, "check the repository's address, and that `git ls-remote` reaches it without asking anything"))
	} else if err != nil && strings.Contains(err.Error(), "after_create") {
		e.add(failed("workspace", err, "correct hooks.after_create"))
	} else if err != nil {
		e.add(failed("workspace", err, "make "+e.project.WorkspaceRoot(e.wf)+" a writable folder, or change workspace.root"))
	}
	return trial
}

func (e *exam) trySetUp(ctx context.Context, trial *runner.Trial) bool {
	if e.NoChecks {
		e.add(passed("workspace", "one was made in "+e.project.WorkspaceRoot(e.wf)))
		return false
	}
	err := trial.SetUp(ctx)
	if err != nil {
		e.add(failed("workspace", err, "correct workspace.setup, or give it what it lacks; its output is in "+trial.Log()))
	} else {
		e.add(passed("workspace", "one was made and set up in "+e.project.WorkspaceRoot(e.wf)))
	}
	return err == nil
}

func (e *exam) tryAgent(ctx context.Context, trial *runner.Trial, agent keyed) {
	name := agent.String()
	if agent.key != "agent" {
		name += " (" + agent.key + ")"
	}
	login, err := trial.Converse(ctx, agent.Choice)
	fault, _ := errors.AsType[*model.Fault](err)
	switch {
	case fault != nil && fault.Cause == model.CauseLogin:
		finding := failure("agent", name+": "+err.Error(), "log it in, or set its API key in the environment")
		if command := logins[agent.Kind]; command != nil && strings.Contains(fault.Message, "logged in") {
			finding.remedy = attend(command...)
			finding.Fix = "run `" + strings.Join(command, " ") + "`, or set its API key in the environment"
		}
		e.add(finding)
	case err != nil:
		e.add(failure("agent", name+": "+err.Error(), "correct the setting that it names, or else "+agent.key+".command; see that the agent works by itself"))
	case agent.Kind == "command":
		e.add(passed("agent", "the command's program is there; only a turn would run it"))
	default:
		e.add(passed("agent", fmt.Sprintf("%s opens a conversation; its login: %s", name, cmp.Or(login, "it does not say"))))
	}
}

func (e *exam) tryChecks(ctx context.Context, trial *runner.Trial, ready bool) {
	switch checks := strings.Join(e.wf.Checks, ", "); {
	case e.wf.Lifecycle == workflow.AgentLed:
	case checks == "":
		e.add(warning("checks", "there are none, so all work is labelled unchecked", "list the project's test command under `checks`"))
	case e.NoChecks:
		e.add(skipped("checks", "the set-up and the checks were not run", "leave out --no-checks"))
	case !ready:
	default:
		began := time.Now()
		if err := trial.Check(ctx); err != nil {
			e.add(failure("checks", "on the base branch, "+err.Error(), "commit what makes it pass, or correct `checks`: until then every change fails too. Its output is in "+trial.Log()))
		} else {
			e.add(passed("checks", fmt.Sprintf("they pass on the base branch in %s: %s", time.Since(began).Round(100*time.Millisecond), checks)))
		}
	}
}
