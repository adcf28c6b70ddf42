package workflow

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
)

const (
	workerInstructions = "## Worker Instructions"
	idleInDBCLI        = "it has no effect in symphony-dbcli either"
)

// splitDBCLI finds the settings in the first fenced toml block. It reports false for
// a prompt that only shows some TOML, such as a Cargo.toml.
func splitDBCLI(file fileName, lines []string) (doc document, found bool, err error) {
	start := slices.IndexFunc(lines, func(line string) bool { return strings.EqualFold(strings.TrimSpace(line), "```toml") })
	if start < 0 {
		return doc, false, nil
	}
	inside := lines[start+1:]
	length := slices.IndexFunc(inside, func(line string) bool { return strings.TrimSpace(line) == "```" })
	if length >= 0 {
		inside = inside[:length]
	}
	heading := slices.IndexFunc(lines, func(line string) bool { return strings.EqualFold(strings.TrimSpace(line), workerInstructions) })
	if heading < start && !slices.ContainsFunc(inside, isDBCLITable) {
		return doc, false, nil
	}
	if length < 0 {
		return doc, true, file.errorf(CodeParse, start+1, "the toml block that starts here is never closed; end it with a line of ```")
	}
	doc = document{toml: true, framed: true, frontMatter: strings.Repeat("\n", start+1) + strings.Join(inside, "\n") + "\n", settingsEnd: start + 1 + length}
	if heading >= 0 {
		doc.body, doc.bodyLine = strings.TrimSpace(strings.Join(lines[heading+1:], "\n")), heading+2
	}
	return doc, true, nil
}

func isDBCLITable(line string) bool {
	header, _, _ := strings.Cut(strings.TrimSpace(line), "]")
	return slices.Contains([]string{"[tracker", "[github", "[workers", "[labels", "[codex", "[policy"}, header)
}

// withDBCLIProfiles adds the two that symphony-dbcli has for a file that defines none.
func withDBCLIProfiles(written *node) *node {
	if written.at("profiles").value != nil {
		return written
	}
	for _, setting := range [][2]string{
		{"local.workspace.root", ".symphony/worktrees"}, {"local.dashboard.host", "127.0.0.1"},
		{"prod.workspace.root", "/srv/symphony/worktrees"}, {"prod.dashboard.host", "0.0.0.0"},
	} {
		written = written.with("profiles."+setting[0], entry{value: textNode(setting[1])})
	}
	return written
}

func (t *translation) fromDBCLI() {
	t.usual("lifecycle", textNode(string(Managed)))
	t.usual("tracker.kind", textNode(GitHub))
	if kind := t.peek("tracker.kind"); fold(kind.verbatim()) != GitHub {
		kind.failAs(CodeTrackerKind, "must be github in a symphony-dbcli file, not %q", shorten(kind.verbatim()))
	}
	guidance := t.dbcliGraph()
	t.dbcliGitHub()
	t.dbcliLabels()
	t.dbcliWorkspace()
	t.dbcliWorkers()
	t.dbcliCodex()
	t.dbcliSetup()

	t.move("policy.dry_run", "tracker.read_only")
	t.usual("tracker.read_only", literalNode("true"))
	for _, old := range []string{"policy.post_research_answers", "policy.open_pull_requests"} {
		if v := t.take(old); v.boolean(false) {
			v.fail("may only be false: a person approves each answer and each pull request")
		}
	}
	t.move("dashboard.host", "server.host")
	t.move("dashboard.port", "server.port")
	t.usual("server.port", numberNode(8765))
	t.drop("Podium's store is in its state folder, which `podium status` shows", "database.path")
	t.drop(idleInDBCLI, "preferences")
	t.closeSections("github", "labels", "workers", "dashboard", "policy", "setup")

	t.prompt = asLiquid(cmp.Or(t.prompt, defaultInstructions)) + guidance + "\n\n# {{ issue.identifier }}: {{ issue.title }}\n\n{{ issue.description }}"
}

// asLiquid returns a template that prints a text as it is.
func asLiquid(text string) string {
	return strings.NewReplacer("{{", `{{ "{{" }}`, "{%", `{{ "{%" }}`).Replace(text)
}

func (t *translation) dbcliGitHub() {
	const provider, prefix = "tracker.provider.", "SYMPHONY_GITHUB_"
	repos := t.take("github.repos")
	if repos.node.isEmpty() {
		repos.fail("is needed: the repositories whose issues to work on, each as owner/name")
	} else if len(repos.node.items) == 1 && !t.env.standalone {
		// Otherwise the work would be done in the repository that holds this file.
		t.usual("repository.slug", repos.node.items[0])
	}
	t.put(provider+"repos", repos)
	t.move("github.api_base_url", provider+"api_url")
	variable := func(key, usual string) (value, string) {
		v := t.take("github." + key)
		if v.verbatim() == "" {
			return v, usual
		}
		return v, readVariableName(v)
	}
	for _, stem := range []string{"app_id", "installation_id", "private_key", "private_key_path"} {
		usual := prefix + strings.ToUpper(stem)
		if v, name := variable(stem+"_env", usual); name != usual {
			v.fail("must be %s, the variable that Podium reads; rename yours", usual)
		}
	}
	if v, name := variable("webhook_secret_env", ""); name != "" {
		t.put(provider+"webhook_secret", v.as(textNode("$"+name)))
	}

	const auto, app, token = "auto", "github_app", "token"
	strategy := t.take("github.auth_strategy")
	tokenKey, first := variable("token_env", prefix+"TOKEN")
	_, second := variable("fallback_token_env", "GH_TOKEN")
	// With no token named, Podium tries the App, and then the two usual variables among others.
	renamed := first != prefix+"TOKEN" || second != "GH_TOKEN"
	switch how := oneOf(strategy, auto, auto, app, token); {
	case how == app:
		t.put(provider+"require_app", strategy.as(literalNode("true")))
	case how == token || renamed && t.env.ambient(prefix+"APP_ID") == "":
		if t.env.isSet(second) && !t.env.isSet(first) {
			first = second
		}
		t.put(provider+"token", tokenKey.as(textNode("$"+first)))
	}
}

func (t *translation) dbcliLabels() {
	keys := map[string]string{}
	label := func(key string) string {
		v := t.take("labels." + key)
		name := cmp.Or(v.verbatim(), "symphony:"+strings.ReplaceAll(key, "_", ":"))
		if other, used := keys[model.Fold(name)]; used {
			v.fail("is the same label as labels.%s; each needs its own", other)
		}
		keys[model.Fold(name)] = key
		return name
	}
	todo, working, review, blocked, done := label("todo"), label("working"), label("review"), label("blocked"), label("done")
	t.usual("tracker.active_states", textsNode(todo))
	t.usual("tracker.terminal_states", textsNode(done, Closed))
	for _, move := range [][2]string{{"in_progress", working}, {"review", review}, {"parked", blocked}, {"cancelled", blocked}, {"done", done}} {
		t.usual("tracker.moves."+move[0], textNode(move[1]))
	}
	t.usual("tracker.provider.state_labels", textsNode(done, blocked, todo, review, working))
	t.usual("tracker.provider.type_labels.code", textNode(label("type_code")))
	t.usual("tracker.provider.type_labels.research", textNode(label("type_research")))
	t.drop(idleInDBCLI, "labels.priority_high", "labels.priority_low")
}

func (t *translation) dbcliWorkspace() {
	oneOf(t.take("workspace.strategy"), "", "worktree")
	if base := t.take("workspace.base_branch"); base.verbatim() != "" {
		t.put("repository.base_branch", base)
	}
	prefix := t.take("workspace.branch_prefix")
	if template := prefix.as(textNode(cmp.Or(prefix.verbatim(), "symphony") + "/" + issuePlaceholder)); prefix.isSet() || !t.has("repository.branch_template") {
		t.put("repository.branch_template", template)
	}
	t.drop("Podium keeps its mirrors in its state folder", "workspace.bare_repos_root")
}

func (t *translation) dbcliWorkers() {
	const most = 1 << 31
	number := func(from, to string, usual, least, scale, extra int64) {
		if v := t.take("workers." + from); v.isSet() {
			t.put(to, v.as(numberNode(min(v.whole(usual, least), most)*scale+extra)))
		}
		t.usual(to, numberNode(usual*scale+extra))
	}
	second := time.Second.Milliseconds()
	number("max_global", "agent.max_concurrent_agents", 3, 1, 1, 0)
	number("max_per_repo", "tracker.provider.max_per_repo", 1, 1, 1, 0)
	number("poll_interval_seconds", "polling.interval_ms", 60, 1, second, 0)
	number("max_runtime_seconds", "agent.timeout_ms", 3600, 1, second, 0)
	number("retry_limit", "agent.max_attempts", 1, 0, 1, 1)
	t.move("workers.default_task_type", "tracker.provider.default_type")
	t.usual("tracker.provider.default_type", textNode(string(model.Research)))
	t.drop("Podium hosts its agents itself, and codex.stall_timeout_ms ends a silent one", "workers.heartbeat_interval_seconds", "workers.heartbeat_timeout_seconds")
	t.drop("a stop saves each run's work at once", "workers.shutdown_grace_seconds")
}

func (t *translation) dbcliCodex() {
	if !t.has("agent.command") {
		t.usual("agent.kind", textNode(kindCodex))
	}
	if command := t.take("codex.command"); command.verbatim() != "" {
		t.set("codex.command", command.as(textNode(command.verbatim()+" app-server")))
	}
	const served = "is ignored: Podium speaks to `codex app-server` on its standard input and output"
	if transport := t.take("codex.transport"); oneOf(transport, "", "app-server", "exec") == "exec" {
		transport.warnAs(CodeIgnoredKey, served)
	}
	if listen := t.take("codex.app_server_listen"); listen.isSet() && listen.verbatim() != "stdio://" {
		listen.warnAs(CodeIgnoredKey, served)
	}
	if name := t.take("codex.model"); name.verbatim() != "" {
		t.put("agent.model", name)
	}
	t.move("codex.sandbox", "codex.thread_sandbox")
	t.usual("codex.thread_sandbox", textNode("workspace-write"))
	t.usual("codex.approval_policy", textNode("never"))
	t.drop("no agent edits the workflow here; use `podium config`", "codex.workflow_edit_model", "codex.workflow_edit_reasoning_effort")
}

func (t *translation) dbcliSetup() {
	enabled, steps := t.take("setup.enabled").boolean(true), t.take("setup.steps")
	var commands []string
	for _, step := range steps.pairs() {
		s := step.section()
		s.get("description")
		arguments := s.get("command")
		command := arguments.shellWords()
		if command == "" {
			arguments.fail("is needed: the program and its arguments, as a list")
		}
		if !s.get("blocks_worker").boolean(true) {
			command += " || true"
		}
		if cwd := s.get("cwd"); oneOf(cwd, "", "workspace", "repo") == "repo" {
			cwd.warnAs(CodeIgnoredKey, "is ignored: %s", idleInDBCLI)
		}
		if timeout := s.get("timeout_seconds"); timeout.isSet() {
			timeout.warnAs(CodeIgnoredKey, "is ignored: set-up counts towards workers.max_runtime_seconds")
		}
		if oneOf(s.get("run"), "", "per_attempt", "per_repo", "manual") != "manual" && enabled {
			commands = append(commands, command)
		}
	}
	if len(commands) > 0 {
		t.put("workspace.setup", steps.as(textsNode(commands...)))
	}
}
