package workflow

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"podium/internal/model"
)

const hookOptIn = "SYMPHONY_ALLOW_WORKFLOW_HOOKS"

// isGHSymphony goes by the keys that are gh-symphony's alone. Without any, its newer
// files are valid native ones, and are told apart by lacking what `migrate` and `setup` write.
func (t *translation) isGHSymphony() bool {
	onProject := fold(t.peek("tracker.kind").verbatim()) == fold(GitHubProject)
	certain := onProject && t.has("tracker.project_id") || t.has(
		"runtime.kind", "runtime.command", "runtime.timeouts", "runtime.isolation", "agent.max_failure_retries", "continuationGuidance",
		"repository.repository", "repository.cloneUrl", "tracker.priority_field", "tracker.provider.priority_field")
	likely := onProject && t.has("codex", "hooks") || t.has(
		"continuation_guidance", "tracker.state_field", "tracker.pickup_labels", "tracker.provider.active_states", "tracker.provider.terminal_states")
	return certain || likely && !t.has("lifecycle", "agent.kind", "agent.command")
}

func (t *translation) fromGHSymphony() {
	t.ghTracker()
	t.ghRuntime()
	t.ghHooks()
	const longestPoll = 300_000
	if interval := t.peek("polling.interval_ms"); interval.isSet() {
		if ms, err := strconv.Atoi(interval.node.text); err == nil && ms > longestPoll {
			t.set("polling.interval_ms", interval.as(numberNode(longestPoll)))
		}
	}
	t.move("repository.repository", "repository.slug")
	t.move("repository.cloneUrl", "repository.clone_url")
	t.usual("repository.branch_template", textNode("symphony/"+projectPlaceholder+"/"+issuePlaceholder))
	t.move("continuationGuidance", "continuation_guidance")
	t.move("agent.max_failure_retries", "agent.max_attempts")
	t.usual("agent.max_attempts", numberNode(10))
	if policy := t.peek("codex.approval_policy"); policy.isSet() && (policy.node.isMap() || fold(policy.text()) != "never") {
		policy.fail("must be never, or left out: nobody is there to answer a request for approval")
	}
}

func (t *translation) ghTracker() {
	if flat := t.nestFlatKeys(); flat.isSet() {
		block := (*node)(nil).with("tracker.provider", entry{value: t.peek("tracker.provider").node.masked("")})
		flat.warnAs(CodeDeprecatedKey, "gh-symphony now wants this, and the keys like it, under tracker.provider; replace them with:\n%s", strings.TrimSpace(block.block("")))
		// When these keys were flat, gh-symphony made the checkout, and after_create only set it up.
		t.usual("workspace.strategy", textNode(string(Git)))
	}
	t.set("tracker.active_states", t.take("tracker.provider.active_states"))
	t.set("tracker.terminal_states", t.take("tracker.provider.terminal_states"))
	t.ghPriorityField()
	for _, key := range flatKeys {
		if v := t.peek("tracker.provider." + key); v.isSet() {
			if name, found := strings.CutPrefix(v.node.text, "env:"); found && isVariableName(name) {
				t.set("tracker.provider."+key, v.as(textNode("$"+name)))
			}
		}
	}
	if cmp.Or(fold(t.peek("tracker.kind").verbatim()), Board) == Board {
		return
	}
	first := textNode("Todo")
	if active := t.peek("tracker.active_states"); active.isSet() {
		if first = active.node; len(first.items) > 0 {
			first = first.items[0]
		}
	}
	t.usual("tracker.provider.blocker_check_states", &node{kind: listNode, items: []*node{first}})
}

// ghPriorityField reads the older way to name priorities, which has no numbers.
func (t *translation) ghPriorityField() {
	const older, newer = "tracker.provider.priority_field", "tracker.provider.priority"
	if t.has(newer) {
		t.drop("priority replaces it", older)
	} else if fold(t.peek("tracker.kind").verbatim()) != fold(GitHubProject) {
		t.drop("only a GitHub Project has fields", older)
	} else if field := t.take(older); field.isSet() {
		t.set(newer+".source", field.as(textNode(byOrder)))
		t.set(newer+".field", field)
	}
}

func (t *translation) ghRuntime() {
	const codex, claude, custom = "codex-app-server", "claude-print", "custom"
	for _, timer := range []string{"turn_timeout_ms", "read_timeout_ms", "stall_timeout_ms"} {
		t.set("codex."+timer, t.take("runtime.timeouts."+timer))
	}
	kindKey, commandKey, args := t.take("runtime.kind"), t.take("runtime.command"), t.take("runtime.args")
	if !kindKey.isSet() && (commandKey.isSet() || args.isSet()) {
		kindKey.fail("is needed: one of %s, %s, %s", codex, claude, custom)
	}
	kind := map[string]string{codex: kindCodex, claude: kindClaude, custom: kindCommand}[oneOf(kindKey, codex, codex, claude, custom)]
	command := []string{cmp.Or(commandKey.verbatim(), usualCommands[kind]), args.shellWords()}
	if kind == kindCodex && !commandKey.isSet() && strings.Contains(command[1], "app-server") {
		command[0] = kindCodex
	}
	if command[0] == "" {
		commandKey.fail("is needed for runtime.kind: custom")
	}
	if bare := t.take("runtime.isolation.bare"); bare.boolean(false) && kind == kindClaude {
		command = append(command, "--bare")
	} else if bare.boolean(false) {
		bare.warnAs(CodeIgnoredKey, "is ignored: it is for runtime.kind: %s", claude)
	}
	// Podium gives an agent none of the person's MCP servers, whatever this says.
	t.take("runtime.isolation.strict_mcp_config").boolean(false)
	if trust := t.take("runtime.isolation.trust_repo_config"); !trust.boolean(true) {
		trust.warnAs(CodeIgnoredKey, "is ignored: the agent reads the repository's own settings, inside Podium's sandbox")
	}
	t.move("runtime.isolation.inherit_environment", "agent.inherit_environment")
	login := t.take("runtime.auth.env")
	if name := login.verbatim(); slices.ContainsFunc([]string{"GITHUB_", "GH_", "LINEAR_", "SYMPHONY_"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		login.fail("names a variable that is reserved for the tracker; give the agent a credential of its own")
	}
	t.put("agent.env", login)
	t.closeSections("runtime.timeouts", "runtime.isolation", "runtime.auth", "runtime")

	if kindKey.isSet() {
		t.drop("runtime gives the command", "codex.command")
		t.put("agent.kind", kindKey.as(textNode(kind)))
		t.put("agent.command", commandKey.as(textNode(strings.Join(slices.DeleteFunc(command, func(part string) bool { return part == "" }), " "))))
	} else if !t.has("agent.command") {
		t.usual("agent.kind", textNode(kindCodex))
	}
}

// ghHooks keeps gh-symphony's two rules: a hook is a script's path, and runs only if the host's environment allows hooks.
func (t *translation) ghHooks() {
	allowed := slices.Contains([]string{"1", "true"}, strings.ToLower(t.env.host(hookOptIn)))
	for _, name := range []string{"after_create", "before_run", "after_run", "before_remove"} {
		hook := t.peek("hooks." + name)
		switch script := hook.verbatim(); {
		case script == "":
		case strings.ContainsAny(script, " \t\n;&|<>()`$'\""):
			hook.fail("must be the path of a script in a gh-symphony file; move the commands into one, or if the file was written for Podium, set agent.kind")
		case t.lasting:
			hook.warn("runs without %s=1 once the file is migrated", hookOptIn)
			t.set("hooks."+name, hook.as(asCommand(script)))
		case !allowed:
			_ = t.checkScript(name, hook) // The warning is enough for a hook that does not run.
			t.drop("gh-symphony's hooks run only with "+hookOptIn+"=1 in the environment", "hooks."+name)
		default:
			t.brokenHook = cmp.Or(t.brokenHook, t.checkScript(name, hook))
			t.set("hooks."+name, hook.as(asCommand(script)))
		}
	}
}

// checkScript warns of a hook's script that cannot run, and returns the same as an error.
// The file still loads, so that `doctor --fix` can mend it.
func (t *translation) checkScript(name string, hook value) *model.Error {
	if name != "after_create" && !filepath.IsAbs(hook.verbatim()) {
		t.deferredHooks = append(t.deferredHooks, hook.path) // It may be the repository's, which is not here yet.
		return nil
	}
	if info, err := os.Stat(hook.hostPath()); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		return nil
	}
	const advice = "%s is not an executable file; create it, or run chmod +x on it"
	hook.warn(advice, hook.hostPath())
	return hook.errorf(CodeValidation, advice, hook.hostPath())
}

// RequireHooks is the error for a gh-symphony hook that would fail every run, or nil.
func (w *Workflow) RequireHooks() error {
	if w.brokenHook == nil {
		return nil
	}
	return w.brokenHook
}

// asCommand keeps the shell from looking for a script on PATH.
func asCommand(path string) *node {
	if !strings.Contains(path, "/") {
		path = "./" + path
	}
	return textNode(path)
}
