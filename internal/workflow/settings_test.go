package workflow

import (
	"encoding/json"
	"testing"
	"time"
)

const everyKey = `---
lifecycle: managed
tracker: {kind: board, provider: {}, required_labels: [" Ready "]}
polling: {interval_ms: 1000}
repository: {base_branch: 1.10}
workspace:
  root: ~/ws
  strategy: git
  setup: npm ci
  keep: [./node_modules/]
  copy: ["*.local"]
hooks:
  after_create: |
    echo $UNSET

    echo two
  before_run: $UNSET
  after_run: >-
    one
    line
  before_remove: true
  timeout_ms: 2000
  on_host: yes
agent:
  kind: claude
  command: claude --key $UNSET
  model: opus
  effort: high
  max_memory: 2GiB
  env: TOKEN
  max_concurrent_agents: ${SLOTS}
  max_concurrent_agents_by_state: {In Progress: 2}
  max_turns: "5"
  max_attempts: 6
  max_runs: 7
  retry_base_delay_ms: 8
  max_retry_backoff_ms: 9
  timeout_ms: 10
  candidates: []
codex:
  approval_policy: onRequest
  thread_sandbox: workspaceWrite
  turn_sandbox_policy: read-only
  turn_timeout_ms: 11
  read_timeout_ms: 12
  stall_timeout_ms: -1
checks: [true, go test ./...]
max_fix_loops: 0
review: {human: false, agent: {kind: codex, model: m}}
delivery: {mode: branch, stack: false}
budget:
  issue_tokens: null
  issue_usd: 2.5
  day_tokens: 1_000
  day_usd: 20
  quota_reserve: 25%
  prices:
    gpt-5.1: {input: 1, output: 8}
    free: {input: 2, cached: 0, output: 0}
sandbox: {enabled: false, readable: $DATA/in, writable: ["${DATA}/out"]}
notify:
  - url: https://example.com/hook
  - {command: say $UNSET, on: parked}
server: {host: '::1', port: 0}
hours: null
routes: []
database: {url: null}
---
Work on {{ issue.identifier }}.
{% if attempt %}Attempt {{ attempt }}.{% endif %}
`

func TestEveryKey(t *testing.T) {
	const ms = time.Millisecond
	wantEqual(t, &Workflow{
		Lifecycle:  Managed,
		Server:     Server{Host: "::1", Port: new(0)},
		Tracker:    Tracker{Kind: Board, RequiredLabels: []string{"ready"}},
		Polling:    Polling{Interval: time.Second},
		Repository: Repository{BaseBranch: "1.10"},
		Workspace:  Workspace{Root: "/home/me/ws", Strategy: Git, Setup: []string{"npm ci"}, Keep: []string{"node_modules"}, Copy: []string{"*.local"}, Retention: 14 * 24 * time.Hour},
		Hooks:      Hooks{AfterCreate: "echo $UNSET\n\necho two", BeforeRun: "$UNSET", AfterRun: "one line", BeforeRemove: "true", Timeout: 2 * time.Second, OnHost: true},
		Agent: Agent{
			Choice: Choice{Kind: "claude", Command: "claude --key $UNSET", Model: "opus", Effort: "high"}, MaxMemory: Size{Bytes: 2 << 30}, Env: []string{"TOKEN"},
			MaxConcurrent: 4, MaxConcurrentByState: map[string]int{"in_progress": 2}, MaxTurns: 5, MaxAttempts: 6, MaxRuns: 7,
			RetryBaseDelay: 8 * ms, MaxRetryBackoff: 9 * ms, Timeout: 10 * ms,
		},
		Codex: Codex{
			ApprovalPolicy: json.RawMessage(`"on-request"`), ThreadSandbox: "workspace-write", TurnSandboxPolicy: json.RawMessage(`{"type":"readOnly"}`),
			TurnTimeout: 11 * ms, ReadTimeout: 12 * ms,
		},
		Checks:   []string{"true", "go test ./..."},
		Review:   Review{Agent: &Choice{Kind: "codex", Command: "codex app-server", Model: "m"}},
		Delivery: Delivery{Mode: BranchOnly},
		Budget: Budget{
			IssueUSD: 2.5, DayTokens: 1000, DayUSD: 20, QuotaReserve: 0.25,
			Prices: map[string]Price{"gpt-5.1": {Input: 1, Cached: 1, Output: 8}, "free": {Input: 2}},
		},
		Sandbox: Sandbox{Readable: []string{"/data/in"}, Writable: []string{"/data/out"}},
		Notify: []Notify{
			{URL: "https://example.com/hook", On: []Occasion{OnParked, OnReview, OnStopped, OnStalled, OnFinished}},
			{Command: "say $UNSET", On: []Occasion{OnParked}},
		},
	}, mustLoad(t, everyKey))
}

func TestSettings(t *testing.T) {
	for settings, change := range map[string]func(*Workflow){
		"# only a comment": func(*Workflow) {},
		"budget:\nhooks: {before_run: ~}\nchecks: ''": func(*Workflow) {},
		"lifecycle: agent":                            func(w *Workflow) { w.Lifecycle = AgentLed },
		"lifecycle: agent\nhooks: {after_create: x}": func(w *Workflow) {
			w.Lifecycle, w.Workspace.Strategy, w.Hooks.AfterCreate = AgentLed, Directory, "x"
		},
		"agent: {max_memory: null}":   func(w *Workflow) { w.Agent.MaxMemory = Size{} },
		"budget: {quota_reserve: 0%}": func(w *Workflow) { w.Budget.QuotaReserve = 0 },
		"x: &x {max_turns: 2, max_runs: 2}\nagent: {<<: *x, max_runs: 5}": func(w *Workflow) {
			w.Agent.MaxTurns, w.Agent.MaxRuns = 2, 5
			w.Warnings = []string{"WORKFLOW.md:2: x: unknown key, ignored"}
		},
		"max_turns: 1\nteam: {state_dir: x}": func(w *Workflow) {
			w.Warnings = []string{
				"WORKFLOW.md:3: team.state_dir: is not supported and has no effect",
				"WORKFLOW.md:2: max_turns: unknown key, ignored; it belongs under agent",
			}
		},
		"agent: {max_concurrent_agents_by_state: {todo: 0}}": func(w *Workflow) {
			w.Warnings = []string{"WORKFLOW.md:2: agent.max_concurrent_agents_by_state.todo: ignored: it must be a whole number of at least 1"}
		},
		"codex:\n  approval_policy: {granular: {rules: True, n: 1, l: []}}\n" +
			"  turn_sandbox_policy: {type: workspace-write, network_access: true, writableRoots: ~/c, other: {a: b}}": func(w *Workflow) {
			w.Codex.ApprovalPolicy = json.RawMessage(`{"granular":{"l":[],"n":1,"rules":true}}`)
			w.Codex.TurnSandboxPolicy = json.RawMessage(`{"networkAccess":true,"other":{"a":"b"},"type":"workspaceWrite","writableRoots":["/home/me/c"]}`)
		},
	} {
		t.Run(settings, func(t *testing.T) {
			want := defaults()
			change(want)
			wantEqual(t, want, mustLoad(t, front(settings)))
		})
	}
}

func TestAgentChoice(t *testing.T) {
	both := files{"codex": "", "claude": ""}
	for _, c := range []struct {
		settings      string
		installed     files
		kind, command string
	}{
		{"", nil, "", ""},
		{"", both, "codex", "codex app-server"},
		{"", files{"claude": "", "codex/folder": "", "command": ""}, "claude", "claude"},
		{"agent: {kind: claude}", both, "claude", "claude"},
		{"agent: {command: A=1 /opt/claude -x}", both, "claude", "A=1 /opt/claude -x"},
		{"codex: {command: ./wrapper}", files{"claude": ""}, "codex", "./wrapper"},
		{"codex: {command: ./wrapper}\nagent: {kind: claude}", nil, "claude", "claude"},
		{"codex: {command: ./wrapper}\nagent: {command: codex x}", nil, "codex", "codex x"},
		{"agent: {kind: command, command: true}", nil, "command", "true"},
	} {
		t.Run(c.settings, func(t *testing.T) {
			w, err := Load(Source{ProjectDir: newProject(t, files{FileName: front(c.settings)}), Environ: []string{"PATH=" + newProject(t, c.installed)}})
			must(t, err)
			wantEqual(t, []string{c.kind, c.command}, []string{w.Agent.Kind, w.Agent.Command})
		})
	}
}

func TestInvalidSettings(t *testing.T) {
	for _, c := range []struct{ settings, path, message string }{
		{"agent:\n  max_attempts: x", "agent.max_attempts", `WORKFLOW.md:3: agent.max_attempts: must be a whole number of at least 1, not "x"`},
		{"hooks:\n  before_run: |\n    a\n\n    b\n\n# c\n  after_run: \"a\n    b\"\n  before_remove: a\n    b\n\n  timeout_ms: 0", "hooks.timeout_ms", ":14: "},
		{"agent: {max_turns: $TOKEN}", "agent.max_turns", "the value of $TOKEN is not"},
		{"agent: {timeout_ms: 9999999999999999}", "agent.timeout_ms", "ten years"},
		{"agent: {model: $UNSET}", "agent.model", ":2: agent.model: $UNSET is unset"},
		{"agent: {max_memory: 4}", "agent.max_memory", "4GiB"},
		{"agent: {env: [A, KEY=" + secret + "]}", "agent.env[1]", "name alone"},
		{"agent: {command: ./mine}", "agent.kind", "is needed"},
		{"agent: {kind: command}", "agent.command", "is needed"},
		{"agent: {kind: emacs}", "agent.kind", "one of codex, claude, opencode"},
		{"agent: codex", "agent", "must be a map"},
		{"agent: {knid: command, command: ./mine}", "agent.knid", `did you mean "kind"?`},
		{"agent: {maxTurns: 1}", "agent.maxTurns", `did you mean "max_turns"?`},
		{"chekcs: x", "chekcs", `did you mean "checks"?`},
		{"budgets: {}", "budgets", `did you mean "budget"?`},
		{"checks:\n  - a\n  - echo a: b", "checks[1]", ":4: checks[1]: must be a single value"},
		{"checks:\n  - a\n  -\n  - b", "checks[1]", "is empty"},
		{"tracker: {project_slug: x}", "tracker.project_slug", "set tracker.kind"},
		{"tracker: {provider: {repo: a/b}}", "tracker.provider", "set tracker.kind"},
		{"tracker: {kind: github}", "tracker.provider.repo", "is needed"},
		{"tracker: {kind: github, provider: {repo: a/../b}}", "tracker.provider.repo", "owner/name"},
		{"tracker: {kind: github, provider: {repo: a/b, api_url: 'http://example.com'}}", "tracker.provider.api_url", "https://"},
		{"tracker: {kind: github, provider: {repos: [a/b, a/c]}}\nrepository: {slug: a/b}", "repository", "names one repository"},
		{"tracker: {kind: github-project}", "tracker.provider.project_id", "is needed"},
		{"tracker: {kind: github-project, provider: {project_id: x, priority: {source: labels, values: {a: 1}}}}", "tracker.provider.priority.values", "its own keys"},
		{"tracker: {kind: linear}", "tracker.provider.project_slug", "is needed"},
		{"tracker: {kind: linear, provider: {team: A}, active_states: 'Todo, Doing'}", "tracker.active_states", "must be a list"},
		{"tracker: {kind: linear, provider: {team: A}, active_states: [done]}", "tracker.active_states", "terminal state too"},
		{"tracker: {kind: linear, provider: {team: A}, moves: {reveiw: QA}}", "tracker.moves.reveiw", `did you mean "review"?`}, //nolint:misspell // that is the mistake
		{"repository: {clone_url: 'https://me:" + secret + "@example.com/a.git'}", "repository.clone_url", "no login"},
		{"repository: {branch_template: main}", "repository.branch_template", "{sanitized_issue_id}"},
		{"hours: nights", "hours", "two different times of day"},
		{"hours: 22:00-06:00 Mars", "hours", "unknown time zone"},
		{"routes: [{plan_first: true}, {labels: a}]", "routes[1]", "can never match"},
		{"agent: {candidates: [{kind: codex}]}", "agent.candidates", "from 2 to 8"},
		{"agent: {kind: codex, fallback: {kind: codex}}", "agent.fallback", "another kind"},
		{"database: {url: 'postgres://me:" + secret + "@host/name'}", "database.url", "has a password"},
		{"delivery: {auto_merge: squash}", "delivery.auto_merge", "mode: pull_request"},
		{"delivery: {mode: pull_request, auto_merge: true}", "delivery.auto_merge", "squash"},
		{"delivery: {github: {api_url: 'https://example.com'}}", "delivery.github", "for pull requests"},
		{"lifecycle: agent\ndelivery: {mode: pull_request}", "delivery.mode", "lifecycle: managed"},
		{"repository: {base_branch: --force}", "repository.base_branch", "name of a branch"},
		{"workspace: {strategy: directory}", "workspace.strategy", "`lifecycle: agent`"},
		{"workspace: {root: $EMPTY/ws}", "workspace.root", "$EMPTY is unset or empty"},
		{"workspace: {root: '${A:-b}'}", "workspace.root", "only as $NAME"},
		{"workspace: {keep: a/../../b}", "workspace.keep", "inside the project"},
		{"workspace: {copy: [.git/config]}", "workspace.copy[0]", "outside .git"},
		{"workspace: {copy: ['a[']}", "workspace.copy[0]", "glob"},
		{"budget: {day_tokens: 0}", "budget.day_tokens", "ambiguous"},
		{"budget: {day_usd: 0.0}", "budget.day_usd", "ambiguous"},
		{"budget: {day_usd: NaN}", "budget.day_usd", "dollars"},
		{"budget:\n  day_tokens:\n  day_usd: 1", "budget.day_tokens", ":3: budget.day_tokens: has no value"},
		{"budget: {quota_reserve: 10}", "budget.quota_reserve", "10%"},
		{"budget: {prices: {m: {input: 1}}}", "budget.prices.m", "both input and output"},
		{"sandbox: {enabled: maybe}", "sandbox.enabled", "true or false"},
		{"codex: {thread_sandbox: open}", "codex.thread_sandbox", "read-only"},
		{"codex: {turn_sandbox_policy: {networkAccess: true}}", "codex.turn_sandbox_policy", "needs a type"},
		{"codex: {stall_timeout_ms: 5m}", "codex.stall_timeout_ms", "whole number"},
		{"notify: [{url: ftp://" + secret + "}]", "notify[0].url", "http://"},
		{"notify: [{url: https://a, command: b}]", "notify[0]", "not both"},
		{"notify: [{command: b, on: [done]}]", "notify[0].on[0]", "one of parked"},
		{"review: {agent: {kind: omx}}", "review.agent", "no way to give a verdict"},
		{"review: {agent: {kind: command}}", "review.agent.command", "is needed"},
	} {
		t.Run(c.settings, func(t *testing.T) {
			_, err := Load(sourceIn(newProject(t, files{FileName: front(c.settings)})))
			wantEqual(t, c.path, wantError(t, err, CodeValidation, c.message))
		})
	}
}
