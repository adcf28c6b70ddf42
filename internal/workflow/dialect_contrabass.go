package workflow

import (
	"cmp"
	"strings"
)

// ContrabassBoard is where Contrabass keeps a project's board by default.
const ContrabassBoard = ".contrabass/board"

func (t *translation) isContrabass() bool {
	return t.has("tracker.type", "agent.type") || !t.has("tracker.kind", "agent.kind") &&
		t.has("max_concurrency", "poll_interval_ms", "max_retry_backoff_ms", "agent_timeout_ms", "stall_timeout_ms", "project_url", "codex.binary_path")
}

func (t *translation) fromContrabass() {
	t.usual("lifecycle", textNode(string(Managed)))
	onBoard := t.contrabassTracker()
	t.contrabassAgent()
	t.move("max_concurrency", "agent.max_concurrent_agents")
	t.move("max_retry_backoff_ms", "agent.max_retry_backoff_ms")
	t.set("polling.interval_ms", t.take("poll_interval_ms"))
	t.move("agent_timeout_ms", "agent.timeout_ms")
	t.usual("agent.timeout_ms", numberNode(600_000))
	t.move("stall_timeout_ms", "codex.stall_timeout_ms")
	t.usual("codex.stall_timeout_ms", numberNode(120_000))

	// On its board Contrabass gives an issue one task, or one for each child: that is the native auto.
	mode := t.peek("team.execution_mode")
	if name := fold(mode.verbatim()); name == "agent" || name == "orchestrator" || !onBoard && cmp.Or(name, "auto") == "auto" {
		t.set("team.execution_mode", mode.as(textNode(string(NoTeams))))
	}
	t.drop("Podium keeps a team's state in its store", "team.state_dir")
	t.drop("it has no effect in Contrabass either, so its value may never have been tried",
		"hooks", "workspace.base_dir", "workspace.branch_prefix", "codex.model", "codex.approval_policy", "codex.sandbox")
}

func (t *translation) contrabassTracker() (onBoard bool) {
	kind := t.take("tracker.type")
	if name := fold(kind.verbatim()); name == "internal" || name == "local" {
		kind = kind.as(textNode(Board))
	}
	t.put("tracker.kind", kind)
	t.usual("tracker.kind", textNode(Board))
	name := fold(t.peek("tracker.kind").text())
	if name == Board {
		t.usual("tracker.board_dir", textNode(ContrabassBoard))
		t.usual("tracker.issue_prefix", textNode("CB"))
	} else {
		t.drop("it is for tracker.type: internal", "tracker.board_dir", "tracker.issue_prefix")
	}
	if name == GitHub {
		t.contrabassGitHub()
	} else {
		t.drop("it is for tracker.type: github", "tracker.owner", "tracker.repo")
	}
	if name == Linear {
		t.move("project_url", "tracker.provider.project_url")
		t.set("tracker.provider.project_url", t.take("tracker.project_url"))
		t.move("tracker.team_id", "tracker.provider.team")
		t.move("tracker.assignee_id", "tracker.provider.assignee")
	} else {
		t.drop("it is for tracker.type: linear", "project_url", "tracker.project_url", "tracker.team_id", "tracker.assignee_id")
	}
	if name != Board {
		t.nestFlatKeys()
	}
	return name == Board
}

// contrabassGitHub lets three variables beat the file, as they do in Contrabass.
func (t *translation) contrabassGitHub() {
	owner, repo := t.take("tracker.owner"), t.take("tracker.repo")
	part := func(v value, variable string) string {
		text := t.env.ambient(variable)
		if text == "" {
			text = v.text()
		}
		if text == "" && !t.has("tracker.provider.repo", "tracker.provider.repos") {
			v.fail("is needed, or $%s", variable)
		}
		return text
	}
	if slug := part(owner, "GITHUB_OWNER") + "/" + part(repo, "GITHUB_REPO"); slug != "/" {
		t.put("tracker.provider.repo", repo.as(textNode(slug)))
		if t.unset[owner.path] {
			t.unset[repo.path] = true
		}
	}
	if token := t.peek("tracker.token"); token.isSet() && t.env.ambient("GITHUB_TOKEN") != "" {
		t.set("tracker.token", token.as(textNode("$GITHUB_TOKEN")))
	}
}

func (t *translation) contrabassAgent() {
	t.move("agent.type", "agent.kind")
	if !t.has("agent.command") {
		t.usual("agent.kind", textNode(kindCodex))
	}
	t.move("codex.binary_path", "codex.command")
	// Contrabass writes every model as provider/name, which only OpenCode takes.
	model := t.take("model")
	provider := map[string]string{kindCodex: "openai/", kindOMX: "openai/", kindOMC: "anthropic/"}[fold(t.peek("agent.kind").verbatim())]
	if name := model.verbatim(); name != "" {
		t.put("agent.model", model.as(textNode(strings.TrimPrefix(name, provider))))
	}
}
