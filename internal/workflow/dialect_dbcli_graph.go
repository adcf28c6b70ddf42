package workflow

import (
	"cmp"
	"slices"
	"strings"
)

// CodeStateGraph is the error for a symphony-dbcli file whose state machine is not that tool's own.
const CodeStateGraph = "unsupported_state_graph"

// edge is what decides when a transition of symphony-dbcli's runs, and what it does.
type edge struct {
	from, to, action, condition string
	human                       bool
}

// builtInEdges is the state machine that the managed lifecycle stands for.
var builtInEdges = []edge{
	{"todo", "claimed", "github.apply_labels", "", false},
	{"claimed", "associated_pr_checked", "github.find_issue_pull_requests", "", false},
	{"associated_pr_checked", "workspace_ready", "workspace.allocate", "", false},
	{"workspace_ready", "setup_complete", "workspace.run_setup", "", false},
	{"setup_complete", "worker_complete", "codex.research_issue", `task.type == "research" and not pull_request.exists`, false},
	{"setup_complete", "worker_complete", "codex.fix_issue", `task.type == "code" and not pull_request.exists`, false},
	{"worker_complete", "review", "github.apply_labels", "", false},
	{"review", "done", "github.post_issue_comment", `task.type == "research"`, true},
	{"review", "pr_ready", "github.create_draft_pr", `task.type == "code"`, true},
	{"review", "blocked", "github.apply_labels", "", true},
	{"pr_ready", "pr_waiting", "workflow.noop", "", false},
	{"pr_waiting", "pr_refreshed", "github.fetch_pull_request", "", true},
	{"pr_refreshed", "done", "workspace.cleanup_after_merge", "pull_request.is_merged", false},
	{"setup_complete", "pr_checks_complete", "github.fetch_ci_status", "pull_request.exists", false},
	{"setup_complete", "pr_checks_complete", "github.fetch_pr_review_comments", "pull_request.exists", false},
	{"setup_complete", "pr_checks_complete", "github.detect_merge_conflicts", "pull_request.exists", false},
	{"pr_refreshed", "pr_checks_complete", "github.fetch_ci_status", "not pull_request.is_merged", false},
	{"pr_refreshed", "pr_checks_complete", "github.fetch_pr_review_comments", "not pull_request.is_merged", false},
	{"pr_refreshed", "pr_checks_complete", "github.detect_merge_conflicts", "not pull_request.is_merged", false},
	{"pr_checks_complete", "pr_feedback_context_ready", "github.fetch_ci_failure_context", "ci.has_failures", false},
	{"pr_checks_complete", "pr_feedback_context_ready", "workflow.noop", "not ci.has_failures", false},
	{"pr_feedback_context_ready", "pr_follow_up_complete", "codex.address_pr_feedback", "pull_request.needs_follow_up", false},
	{"pr_feedback_context_ready", "pr_waiting", "workflow.noop", "not pull_request.needs_follow_up", false},
	{"pr_follow_up_complete", "pr_waiting", "github.push_pr_update", "", true},
}

var builtInEnds = []string{"blocked", "done", "failed"}

func (v value) failGraph(format string, args ...any) {
	v.failAs(CodeStateGraph, format+"; Podium runs only symphony-dbcli's built-in state graph, so restore that or remove [workflow]", args...)
}

// dbcliGraph refuses a changed state machine, and returns as Liquid the guidance that it has for the agent.
func (t *translation) dbcliGraph() string {
	graph := t.take("workflow").section()
	if initial := graph.get("initial_state"); initial.isSet() && initial.verbatim() != "todo" {
		initial.failGraph("is not todo")
	}
	if ends := graph.get("terminal_states"); ends.isSet() && !slices.Equal(slices.Sorted(slices.Values(listOf(ends, value.verbatim))), builtInEnds) {
		ends.failGraph("is not done, failed and blocked")
	}
	for name, state := range graph.get("states").pairs() {
		s, isEnd := state.section(), slices.Contains(builtInEnds, name)
		s.known = append(s.known, "description", "gate")
		if !isEnd && !slices.ContainsFunc(builtInEdges, func(e edge) bool { return e.from == name }) {
			state.failGraph("is a state of your own")
		} else if terminal := s.get("terminal"); terminal.boolean(isEnd) != isEnd {
			terminal.failGraph("is changed")
		}
		s.get("terminal")
	}
	transitions, missing := graph.get("transitions"), slices.Clone(builtInEdges)
	guidance := map[string]string{}
	for _, transition := range transitions.pairs() {
		s := transition.section()
		e := readEdge(s)
		if i := slices.Index(missing, e); i >= 0 {
			missing = slices.Delete(missing, i, i+1)
		} else {
			transition.failGraph("is new or changed")
		}
		for _, advice := range listOf(s.get("guidance"), value.verbatim) {
			guidance[e.action] += "\n- " + asLiquid(advice)
		}
	}
	if len(missing) > 0 && !transitions.node.isEmpty() {
		transitions.failGraph("lacks the transition from %s to %s by %s", missing[0].from, missing[0].to, missing[0].action)
	}
	under := func(heading, action string) string {
		if guidance[action] == "" {
			return ""
		}
		return "\n\n" + heading + guidance[action]
	}
	research := under("For this answer:", "codex.research_issue")
	code := under("For this change:", "codex.fix_issue") + under("For feedback on its pull request:", "codex.address_pr_feedback")
	if research+code == "" {
		return ""
	}
	return `{% if issue.type == "research" %}` + research + "{% else %}" + code + "{% endif %}"
}

func readEdge(s *section) edge {
	// These only name things, or pass values between actions that Podium does not have.
	s.known = append(s.known, "description", "gate", "parallel_group", "inputs", "outputs")
	if v := s.get("on_failure"); cmp.Or(v.verbatim(), "failed") != "failed" {
		v.warnAs(CodeIgnoredKey, "is ignored: %s", idleInDBCLI)
	}
	if v := s.get("timeout_seconds"); v.whole(0, 0) != 0 {
		v.warnAs(CodeIgnoredKey, "is ignored: %s", idleInDBCLI)
	}
	if v := s.get("retry_limit"); v.whole(1, 0) != 1 {
		v.warnAs(CodeIgnoredKey, "is ignored: workers.retry_limit bounds an agent's tries, and a write to GitHub is tried until it is made")
	}
	return edge{
		from: s.get("from_state").verbatim(), to: s.get("to_state").verbatim(), action: s.get("action").verbatim(),
		condition: strings.Join(strings.Fields(s.get("condition").verbatim()), " "),
		human:     oneOf(s.get("trigger"), "", "automatic", "human") == "human",
	}
}
