package workflow

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// holdBack returns loaded, less the changes that take a restart, and the keys
// of those changes. Whoever can get an edit into the file must not thereby
// widen the sandbox or run a command on the host.
func holdBack(running, loaded *Workflow, env environment) (*Workflow, []string) {
	next := *loaded
	var due dueKeys
	due.holdSandbox(running, &next)
	due.holdAgents(running, &next, env)
	due.holdCodex(running.Codex, &next.Codex)
	due.holdHostCommands(running, &next)
	due.holdRemotes(running, &next)
	// A standalone project's .env is passed to agents whole.
	next.Standalone = next.Standalone && running.Standalone
	return &next, due
}

// dueKeys collects the keys that wait for a restart.
type dueKeys []string

// hold puts a setting's running value back, if it has changed.
func hold[T any](due *dueKeys, key string, running T, next *T) {
	if !reflect.DeepEqual(running, *next) {
		*next = running
		*due = append(*due, key)
	}
}

func (due *dueKeys) holdSandbox(running, next *Workflow) {
	old := running.Sandbox
	if old.Enabled {
		hold(due, "sandbox.enabled", old.Enabled, &next.Sandbox.Enabled)
	}
	if !isSubset(next.Sandbox.Readable, slices.Concat(old.Readable, old.Writable)) {
		hold(due, "sandbox.readable", old.Readable, &next.Sandbox.Readable)
	}
	if !isSubset(next.Sandbox.Writable, old.Writable) {
		hold(due, "sandbox.writable", old.Writable, &next.Sandbox.Writable)
	}
	// It hands out the project's ignored files, such as .env.
	if !isSubset(next.Workspace.Copy, running.Workspace.Copy) {
		hold(due, "workspace.copy", running.Workspace.Copy, &next.Workspace.Copy)
	}
	if !running.Agent.InheritEnv {
		hold(due, "agent.inherit_environment", false, &next.Agent.InheritEnv)
	}
	if !isSubset(next.Agent.Env, running.Agent.Env) {
		hold(due, "agent.env", running.Agent.Env, &next.Agent.Env)
	}
}

// holdAgents closes the way round agent.env: an agent is also given the
// variables that its command names.
func (due *dueKeys) holdAgents(running, next *Workflow, env environment) {
	granted := slices.Concat([]string{"HOME", "PATH", "PWD", "TMPDIR", "USER"}, running.Agent.Env)
	for _, choice := range running.Choices() {
		granted = append(granted, VariablesIn(choice.Command)...)
	}
	widens := func(command string) bool {
		return slices.ContainsFunc(VariablesIn(command), func(name string) bool {
			return env.isSet(name) && !slices.Contains(granted, name)
		})
	}
	if old := running.Agent; widens(next.Agent.Command) {
		hold(due, "agent.command", old.Command, &next.Agent.Command)
		if next.Agent.Kind != old.Kind {
			hold(due, "agent.kind", old.Kind, &next.Agent.Kind)
			hold(due, "agent.model", old.Model, &next.Agent.Model)
			hold(due, "agent.effort", old.Effort, &next.Agent.Effort)
		}
	}
	for key, choice := range new(*next).Choices() {
		switch section, _, _ := strings.Cut(key, "["); {
		case !widens(choice.Command):
		case section == "review.agent":
			// The whole section waits: the edit may have traded the person for this reviewer.
			hold(due, "review", running.Review, &next.Review)
		case section == "agent.candidates":
			hold(due, section, running.Agent.Candidates, &next.Agent.Candidates)
		case section == "agent.fallback":
			hold(due, section, running.Agent.Fallback, &next.Agent.Fallback)
		case section == "routes":
			hold(due, section, running.Routes, &next.Routes)
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(next.commands)), widens) {
		next.commands = running.commands
	}
	// These settings may name any of the host's variables, whose values the agent is given.
	hold(due, "opencode", running.OpenCode, &next.OpenCode)
}

func (due *dueKeys) holdCodex(running Codex, next *Codex) {
	if !next.reach().tighterThan(running.reach()) {
		hold(due, "codex.thread_sandbox", running.ThreadSandbox, &next.ThreadSandbox)
		hold(due, "codex.turn_sandbox_policy", running.TurnSandboxPolicy, &next.TurnSandboxPolicy)
	}
	// Any other policy lets Codex ask its way out of its own sandbox.
	confined := running.reach().files < anyFiles
	if confined && !bytes.Equal(next.ApprovalPolicy, []byte(`"never"`)) {
		hold(due, "codex.approval_policy", running.ApprovalPolicy, &next.ApprovalPolicy)
	}
}

func (due *dueKeys) holdHostCommands(running, next *Workflow) {
	old := running.Hooks
	if next.Hooks.AfterCreate != old.AfterCreate && next.Workspace.Strategy != running.Workspace.Strategy {
		// The hook was written for its strategy: a directory without it stays empty.
		hold(due, "lifecycle", running.Lifecycle, &next.Lifecycle)
		hold(due, "workspace.strategy", running.Workspace.Strategy, &next.Workspace.Strategy)
	}
	hold(due, "hooks.after_create", old.AfterCreate, &next.Hooks.AfterCreate)
	hold(due, "hooks.on_host", old.OnHost, &next.Hooks.OnHost)
	if old.OnHost {
		hold(due, "hooks.before_run", old.BeforeRun, &next.Hooks.BeforeRun)
		hold(due, "hooks.after_run", old.AfterRun, &next.Hooks.AfterRun)
		hold(due, "hooks.before_remove", old.BeforeRemove, &next.Hooks.BeforeRemove)
	}
	hold(due, "notify", running.Notify, &next.Notify)
}

// holdRemotes keeps an edit from sending the token or the code elsewhere, or letting strangers in.
func (due *dueKeys) holdRemotes(running, next *Workflow) {
	old := running.Tracker
	if next.Tracker.Kind != old.Kind || next.Tracker.URL != old.URL {
		hold(due, "tracker", old, &next.Tracker)
		// These have their defaults from the tracker.
		hold(due, "lifecycle", running.Lifecycle, &next.Lifecycle)
		hold(due, "workspace.strategy", running.Workspace.Strategy, &next.Workspace.Strategy)
	}
	if old.ReadOnly && !next.Tracker.ReadOnly {
		hold(due, "tracker.read_only", true, &next.Tracker.ReadOnly)
		// These may write with no approval, and the edit may have turned them on too.
		hold(due, "lifecycle", running.Lifecycle, &next.Lifecycle)
		hold(due, "workspace.strategy", running.Workspace.Strategy, &next.Workspace.Strategy)
		hold(due, "delivery", running.Delivery, &next.Delivery)
	}
	hold(due, "tracker.provider.repos", old.Repos, &next.Tracker.Repos)
	if !isSubset(next.Tracker.Trusted, old.Trusted) {
		hold(due, "tracker.provider.trusted_users", old.Trusted, &next.Tracker.Trusted)
	}
	if (next.Delivery.Mode == PullRequest) != (running.Delivery.Mode == PullRequest) || next.Tracker.Kind != old.Kind {
		hold(due, "delivery", running.Delivery, &next.Delivery)
	}
	hold(due, "delivery.github", running.Delivery.GitHub, &next.Delivery.GitHub)
	hold(due, "database", running.Database, &next.Database)
	hold(due, "server", running.Server, &next.Server)
	hold(due, "repository.slug", running.Repository.Slug, &next.Repository.Slug)
	hold(due, "repository.clone_url", running.Repository.CloneURL, &next.Repository.CloneURL)
}

// VariablesIn returns every name that follows a $ in a shell command.
func VariablesIn(command string) []string {
	var names []string
	for _, rest := range strings.Split(command, "$")[1:] {
		rest = strings.TrimPrefix(rest, "{")
		if end := strings.IndexFunc(rest, func(r rune) bool { return !isNameCharacter(r) }); end >= 0 {
			rest = rest[:end]
		}
		names = append(names, rest)
	}
	return names
}

func isSubset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(item string) bool { return !slices.Contains(whole, item) })
}
