package workflow

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"podium/internal/model"
)

func fenced(toml string) string { return "# Notes\n\n```toml\n" + toml + "\n```\n" }

const (
	ghProject = "tracker: {kind: github-project, provider: {project_id: P}}\n"
	dbcliRepo = "[github]\nrepos = [\"a/b\"]\n"
	// What those two come to, but for the keys that the cases set.
	ghNative    = ghProject + "repository: {branch_template: 'symphony/{project_slug}/{sanitized_issue_id}'}\n"
	dbcliNative = `lifecycle: managed
tracker:
  kind: github
  read_only: true
  provider: {repo: a/b, state_label_prefix: "symphony:", max_per_repo: 1, default_type: research}
repository: {branch_template: "symphony/{sanitized_issue_id}"}
workspace: {root: .symphony/worktrees}
polling: {interval_ms: 60000}
agent: {kind: codex, max_concurrent_agents: 3, max_attempts: 2, timeout_ms: 3600000}
codex: {approval_policy: never, thread_sandbox: workspace-write}
server: {port: 8765}`
)

// loadText loads texts as files of one folder, so that their paths compare equal.
func loadText(t *testing.T, dir, text, profile string, environ ...string) *Workflow {
	t.Helper()
	src := sourceIn(dir)
	src.Text, src.Profile, src.Environ = text, profile, append(src.Environ, environ...)
	w, err := Load(src)
	must(t, err)
	return w
}

func wantSameSettings(t *testing.T, want, got *Workflow) {
	t.Helper()
	a, b := *want, *got
	a.Warnings, b.Warnings, a.brokenHook, b.brokenHook = nil, nil, nil, nil
	wantEqual(t, &a, &b)
	wantEqual(t, []any{a.Team, a.OpenCode, a.Crews}, []any{b.Team, b.OpenCode, b.Crews})
}

func TestEachDialectComesToItsNativeForm(t *testing.T) {
	for name, c := range map[string]struct {
		text, native string
		dialect      Dialect
		environ      []string
	}{
		"flat Symphony": {
			text:    front("tracker: {kind: linear, project_slug: s, api_key: $TOKEN, assignee: me, active_states: 'Todo, In Review'}"),
			native:  "tracker: {kind: linear, provider: {project_slug: s, api_key: $TOKEN, assignee: me}, active_states: [Todo, In Review]}",
			dialect: Symphony,
		},
		"Contrabass on its board": {
			text: front("max_concurrency: 2\npoll_interval_ms: 5\nmax_retry_backoff_ms: 6\nmodel: openai/gpt\nchecks: make\n" +
				"codex: {binary_path: ./codex app-server, sandbox: none}\nhooks: {before_run: rm -r .}\nteam: {execution_mode: orchestrator}"),
			native: "tracker: {board_dir: .contrabass/board, issue_prefix: CB}\npolling: {interval_ms: 5}\nchecks: make\nteam: {execution_mode: single}\n" +
				"agent: {max_concurrent_agents: 2, max_retry_backoff_ms: 6, model: gpt, timeout_ms: 600000}\ncodex: {command: ./codex app-server, stall_timeout_ms: 120000}",
			dialect: Contrabass,
		},
		"Contrabass on GitHub, where variables beat the file": {
			text: front("agent_timeout_ms: 7\nstall_timeout_ms: 8\nmodel: a/m\nagent: {type: opencode}\ntracker: {type: github, owner: a, repo: b, labels: [x], assignee: bot, token: $DATA}"),
			native: "lifecycle: managed\ntracker: {kind: github, provider: {repo: a/other, labels: [x], assignee: bot, token: $GITHUB_TOKEN}}\n" +
				"agent: {kind: opencode, model: a/m, timeout_ms: 7}\ncodex: {stall_timeout_ms: 8}\nteam: {execution_mode: single}",
			dialect: Contrabass, environ: []string{"GITHUB_REPO=other", "GITHUB_TOKEN=t"},
		},
		"Contrabass on Linear": {
			text: front("project_url: u\ntracker: {type: linear, team_id: T, assignee_id: me}\nteam: {execution_mode: team}"),
			native: "lifecycle: managed\ntracker: {kind: linear, provider: {project_url: u, team: T, assignee: me}}\n" +
				"agent: {kind: codex, timeout_ms: 600000}\ncodex: {stall_timeout_ms: 120000}\nteam: {execution_mode: team}",
			dialect: Contrabass,
		},
		"gh-symphony's custom runtime": {
			text: front(ghProject + "agent: {max_failure_retries: 4}\ncodex: {read_timeout_ms: 1, turn_timeout_ms: 2}\ncontinuationGuidance: More\n" +
				"runtime: {kind: custom, command: run, args: [-x, 'a b', $X], auth: {env: KEY}, isolation: {inherit_environment: true}, timeouts: {read_timeout_ms: 3}}"),
			native: ghNative + "agent: {kind: command, command: run -x 'a b' '$X', env: KEY, inherit_environment: true, max_attempts: 4}\n" +
				"codex: {read_timeout_ms: 3, turn_timeout_ms: 2}\ncontinuation_guidance: More",
			dialect: GHSymphony,
		},
		"gh-symphony's Claude on Linear": {
			text: front("tracker: {kind: linear, active_states: [X], provider: {project_slug: s, api_key: 'env:TOKEN', active_states: [A, B]}}\n" +
				"repository: {repository: a/b, cloneUrl: /r, branch_template: 'x/{sanitized_issue_id}'}\nruntime: {kind: claude-print, isolation: {bare: true}}"),
			native: "tracker: {kind: linear, active_states: [A, B], provider: {project_slug: s, api_key: $TOKEN, blocker_check_states: [A]}}\n" +
				"repository: {slug: a/b, clone_url: /r, branch_template: 'x/{sanitized_issue_id}'}\nagent: {command: claude --bare, max_attempts: 10}",
			dialect: GHSymphony,
		},
		"gh-symphony's hooks are off": {
			text: front(ghProject + "hooks: {after_create: make.sh}"), native: ghNative + "agent: {kind: codex, max_attempts: 10}", dialect: GHSymphony,
		},
		"gh-symphony polls at least every five minutes": {
			text: front(ghProject + "codex: {read_timeout_ms: 7}\npolling: {interval_ms: 900000}"), dialect: GHSymphony,
			native: ghNative + "agent: {kind: codex, max_attempts: 10}\ncodex: {read_timeout_ms: 7}\npolling: {interval_ms: 300000}",
		},
		"gh-symphony's hooks are allowed": {
			text: front(ghProject + "hooks: {after_create: make.sh}"), native: ghNative + "agent: {kind: codex, max_attempts: 10}\nhooks: {after_create: ./make.sh}",
			dialect: GHSymphony, environ: []string{hookOptIn + "=TRUE"},
		},
		"symphony-dbcli's defaults": {text: fenced(dbcliRepo), native: dbcliNative, dialect: DBCLI},
		"symphony-dbcli's keys": {
			text: fenced(`checks = ["make"]
` + dbcliRepo + `auth_strategy = "token"
fallback_token_env = "TOKEN"
[labels]
todo = "Ready"
[workspace]
root = "/overridden"
base_branch = "dev"
branch_prefix = "bot"
[workers]
max_global = 5
max_per_repo = 2
retry_limit = 0
poll_interval_seconds = 2
max_runtime_seconds = 3
default_task_type = "code"
[codex]
command = "/bin/codex"
model = "m"
sandbox = "read-only"
[policy]
dry_run = false
[setup.steps]
deps = {command = ["uv", "sync", "a b"]}
lint.command = ["lint"]
lint.blocks_worker = false
never = {command = ["rm"], run = "manual"}`),
			native: `tracker:
  kind: github
  active_states: [Ready]
  terminal_states: ["symphony:done", closed]
  moves: {in_progress: "symphony:working", review: "symphony:review", parked: "symphony:blocked", cancelled: "symphony:blocked", done: "symphony:done"}
  provider:
    repo: a/b
    token: $TOKEN
    max_per_repo: 2
    state_labels: ["symphony:done", "symphony:blocked", ready, "symphony:review", "symphony:working"]
    type_labels: {code: "symphony:type:code", research: "symphony:type:research"}
checks: make
repository: {base_branch: dev, branch_template: "bot/{sanitized_issue_id}"}
workspace: {root: .symphony/worktrees, setup: [uv sync 'a b', lint || true]}
polling: {interval_ms: 2000}
agent: {command: /bin/codex app-server, model: m, max_concurrent_agents: 5, max_attempts: 1, timeout_ms: 3000}
codex: {approval_policy: never, thread_sandbox: read-only}
server: {port: 8765}`,
			dialect: DBCLI,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			got, want := loadText(t, dir, c.text, "", c.environ...), loadText(t, dir, front(c.native), "", c.environ...)
			wantEqual(t, []Dialect{c.dialect, Native}, []Dialect{got.Dialect(), want.Dialect()})
			wantSameSettings(t, want, got)
		})
	}
}

func TestDialectsRefuseByTheKeyThatTheFileHas(t *testing.T) {
	const edge = dbcliRepo + "[workflow.transitions.go]\nfrom_state = \"todo\"\nto_state = \"claimed\"\naction = \"github.apply_labels\"\n"
	for _, c := range []struct{ text, code, path, message string }{
		{front("max_concurrency: 0"), CodeValidation, "max_concurrency", ":2: max_concurrency: must be a whole number"},
		{front("max_concurrency: 1\nagent: {max_concurrent_agents: 9}"), CodeValidation, "max_concurrency", "contradicts agent.max_concurrent_agents"},
		{front("tracker: {type: local}\nagent_timout_ms: 1"), CodeValidation, "agent_timout_ms", `did you mean "agent_timeout_ms"?`},
		{front("tracker: {kind: board}\nmax_concurrency: 1"), CodeValidation, "max_concurrency", "would change what runs"},
		{front("tracker: {type: jira, labels: x}"), CodeTrackerKind, "tracker.type", `not "jira"`},
		{front("tracker: {type: github, repo: b}"), CodeValidation, "tracker.owner", "$GITHUB_OWNER"},
		{front("tracker: {type: internal, assignee: me}"), CodeValidation, "tracker.assignee", "for a hosted tracker"},
		{front("tracker: {kind: linear, project_slug: a, provider: {project_slug: b}}"), CodeValidation, "tracker.project_slug", "contradicts"},
		{front("tracker: {kind: linear, project_slug: a, exclude_labels: [x]}"), CodeValidation, "tracker.exclude_labels", "would change what runs"},
		{front(ghProject + "codex: {approval_policy: on-request}"), CodeValidation, "codex.approval_policy", "nobody is there"},
		{front(ghProject + "hooks: {before_run: npm ci}"), CodeValidation, "hooks.before_run", "path of a script"},
		{front(ghProject + "runtime: {kind: custom}"), CodeValidation, "runtime.command", "is needed"},
		{front(ghProject + "runtime: {kind: claude-print, isolation: {inherit_environment: true}}"), CodeValidation, "runtime.isolation.inherit_environment", "not for claude"},
		{front(ghProject + "runtime: {kind: custom, command: x, auth: {env: GH_TOKEN}}"), CodeValidation, "runtime.auth.env", "reserved"},
		{front(ghProject + "runtime: {timeouts: {turn_timeout: 1}}"), CodeValidation, "runtime.timeouts.turn_timeout", "turn_timeout_ms"},
		{front(ghProject + "continuation_guidance: '{{ issue.title }}'"), CodeValidation, "continuation_guidance", "no variables but"},
		{fenced("[tracker]\nkind = \"linear\""), CodeTrackerKind, "tracker.kind", `not "linear"`},
		{fenced("[workers]"), CodeValidation, "github.repos", "is needed"},
		{fenced(dbcliRepo + "[workers]\nmax_globl = 1"), CodeValidation, "workers.max_globl", `:7: workers.max_globl: unknown key; did you mean "max_global"?`},
		{fenced(dbcliRepo + "[policy]\ndry_run = \"maybe\""), CodeValidation, "policy.dry_run", "true or false"},
		{fenced(dbcliRepo + "[policy]\nopen_pull_requests = true"), CodeValidation, "policy.open_pull_requests", "only be false"},
		{fenced(dbcliRepo + "[labels]\ndone = \"Symphony:Todo\""), CodeValidation, "labels.done", "same label as labels.todo"},
		{fenced(dbcliRepo + "app_id_env = \"MINE\""), CodeValidation, "github.app_id_env", "SYMPHONY_GITHUB_APP_ID"},
		{fenced(dbcliRepo + "[review]\nhuman = false"), CodeValidation, "tracker.read_only", "review.human"},
		{fenced(dbcliRepo + "[profiles.local.workers]\nmax_global = 0"), CodeValidation, "profiles.local.workers.max_global", ":7: "},
		{fenced(dbcliRepo + "repos = [\"" + secret + "\"]"), CodeParse, "", "invalid TOML"},
		{fenced(dbcliRepo + "x = \"" + secret), CodeParse, "", ":6: invalid TOML"},
		{"```toml\n" + dbcliRepo, CodeParse, "", ":1: the toml block that starts here is never closed"},
		{fenced(edge), CodeStateGraph, "workflow.transitions", "lacks the transition from claimed"},
		{fenced(edge + `trigger = "human"`), CodeStateGraph, "workflow.transitions.go", "is new or changed"},
		{fenced(dbcliRepo + "[workflow.states.triage]"), CodeStateGraph, "workflow.states.triage", "of your own"},
		{fenced(dbcliRepo + "[workflow]\ninitial_state = \"review\""), CodeStateGraph, "workflow.initial_state", "built-in state graph"},
	} {
		t.Run(c.message, func(t *testing.T) {
			_, err := Load(sourceIn(newProject(t, files{FileName: c.text})))
			wantEqual(t, c.path, wantError(t, err, c.code, c.message))
		})
	}
}

func validated(t *testing.T, text string, environ ...string) *Report {
	t.Helper()
	report, err := Validate(Source{ProjectDir: newProject(t, files{FileName: text}), Environ: environ})
	must(t, err)
	return report
}

func warningsOf(report *Report) (warnings []string) {
	for _, warning := range report.Warnings {
		warnings = append(warnings, warning.Code+" "+warning.Path)
	}
	return warnings
}

func TestNoKeyIsDroppedInSilence(t *testing.T) {
	for text, want := range map[string][]string{
		front("tracker: {type: local, colour: red}\nproject_url: x\nhooks: {before_run: x}\ncodex: {model: m}"): {
			CodeIgnoredKey + " project_url", CodeIgnoredKey + " hooks", CodeIgnoredKey + " codex.model", CodeUnknownKey + " tracker.colour",
		},
		front(ghProject + "hooks: {after_run: x.sh}\nruntime: {kind: codex-app-server, colour: red}\nagent: {max_concurrent_agents_by_state: {Todo: x}}"): {
			CodeIgnoredKey + " hooks.after_run", CodeStateLimit + " agent.max_concurrent_agents_by_state.Todo", CodeUnknownKey + " runtime.colour",
		},
		fenced(dbcliRepo + "colour = 1\n[setup.steps.a]\ncommand = [\"a\"]\ntimeout_seconds = 5"): {
			CodeIgnoredKey + " setup.steps.a.timeout_seconds", CodeUnknownKey + " github.colour",
		},
	} {
		wantEqual(t, want, warningsOf(validated(t, text)))
	}
}

func TestFlatGHSymphonyKeysComeWithABlockToPaste(t *testing.T) {
	warning := validated(t, front("tracker: {kind: github-project, project_id: P, api_key: "+secret+", pickup_labels: {include: [a]}}")).Warnings[0]
	_, block, _ := strings.Cut(warning.Message, "\n")
	wantEqual(t, CodeDeprecatedKey, warning.Code)
	wantEqual(t, "tracker:\n  provider:\n    project_id: P\n    api_key: \"[redacted]\"\n    pickup_labels:\n      include: [a]", block)
}

func TestValidateNeedsNoVariableAndSaysWhereTimeoutsComeFrom(t *testing.T) {
	report := validated(t, front("tracker: {type: github, owner: $A, repo: b, endpoint: $B}\nworkspace: {root: $C/x}\nagent_timeout_ms: 5\n"+
		"max_concurrency: $D\nnotify: [{url: $E}]\nhours: $F\nprofile: p\nprofiles: {p: {hooks: null, codex: {read_timeout_ms: 6}}}"))
	wantEqual(t, 6, len(slices.DeleteFunc(report.Warnings, func(w model.Error) bool { return w.Code != CodeUnsetVariable })))
	wantEqual(t, []Timeout{
		{"agent.timeout_ms", 5, "agent_timeout_ms", 4}, {"codex.turn_timeout_ms", 3_600_000, "default", 0},
		{"codex.stall_timeout_ms", 120_000, "contrabass default", 0}, {"codex.read_timeout_ms", 6, "profiles.p.codex.read_timeout_ms", 9},
		{"hooks.timeout_ms", 60_000, "default", 0},
	}, report.Timeouts)

	_, err := Validate(sourceIn(newProject(t, files{FileName: front("profiles: {night: {agent: {max_turns: x}}}")})))
	wantEqual(t, "profiles.night.agent.max_turns", wantError(t, err, CodeValidation, "whole number"))
}

func TestProfiles(t *testing.T) {
	const defined = "agent: {max_turns: 1, max_runs: 7}\nprofiles: {local: {agent: {max_turns: 2}}, file: {agent: {max_turns: 3}}, env: {agent: {max_turns: 4}}, flag: {agent: {max_turns: 5}}}\n"
	dir := t.TempDir()
	for want, w := range map[string]*Workflow{
		"local 2 7": loadText(t, dir, front(defined), ""),
		"file 3 7":  loadText(t, dir, front(defined+"profile: file"), ""),
		"env 4 7":   loadText(t, dir, front(defined+"profile: file"), "", "SYMPHONY_PROFILE=env"),
		"flag 5 7":  loadText(t, dir, front(defined+"profile: file"), "flag", "PODIUM_PROFILE=env"),
		// The variable may be meant for another project.
		"local 20 10": loadText(t, dir, front(""), "", "PODIUM_PROFILE=env"),
	} {
		wantEqual(t, want, fmt.Sprint(w.Profile(), " ", w.Agent.MaxTurns, w.Agent.MaxRuns))
		wantSameSettings(t, w, loadText(t, dir, w.Text(), w.Profile()))
	}
	wantEqual(t, "0.0.0.0", loadText(t, dir, fenced(dbcliRepo), "prod").Server.Host)
	_, err := Load(Source{ProjectDir: dir, Text: front(defined), Environ: []string{"PODIUM_PROFILE=nihgt"}})
	wantError(t, err, CodeProfile, `no profile "nihgt"; define it under profiles, or choose one of local, file, env, flag`)
}

func TestDBCLIWorksOnItsReposAndNotOnTheOneThatHoldsTheFile(t *testing.T) {
	wantEqual(t, "https://github.com/a/b.git", loadWith(t, files{FileName: fenced(dbcliRepo), ".git/HEAD": ""}).Repository.CloneURL)
}

func TestAPromptThatShowsTOMLIsNoDBCLIFile(t *testing.T) {
	wantEqual(t, Native, mustLoad(t, fenced("[workspace]\nmembers = []\n[profile.release]")).Dialect())
}

func TestDBCLIGuidanceGoesByTheIssuesType(t *testing.T) {
	settings := dbcliRepo
	for i, e := range builtInEdges {
		settings += fmt.Sprintf("[workflow.transitions.t%d]\nfrom_state = %q\nto_state = %q\naction = %q\ncondition = %q\ntrigger = %q\nguidance = [\"{{%[4]s}}\"]\n",
			i, e.from, e.to, e.action, e.condition, map[bool]string{true: "human", false: "automatic"}[e.human])
	}
	w := mustLoad(t, fenced(settings)+workerInstructions+"\nBe brief.")
	for kind, guidance := range map[model.IssueType]string{
		model.Research: "For this answer:\n- {{codex.research_issue}}",
		model.Code:     "For this change:\n- {{codex.fix_issue}}\n\nFor feedback on its pull request:\n- {{codex.address_pr_feedback}}",
	} {
		got, err := w.Prompt(PromptData{Issue: &model.Issue{Identifier: "I", Title: "T", Type: kind}, Description: "D"})
		must(t, err)
		wantEqual(t, "Be brief.\n\n"+guidance+"\n\n# I: T\n\nD", got)
	}
}

func TestAReloadNeitherLiftsReadOnlyNorGrantsTheEnvironment(t *testing.T) {
	const settings = "lifecycle: managed\ntracker: {kind: github, provider: {repo: a/b}, read_only: %t}\nagent: {kind: command, command: x, inherit_environment: %t}"
	tight, loose := mustLoad(t, front(fmt.Sprintf(settings, true, false))), mustLoad(t, front(fmt.Sprintf(settings, false, true)))
	next, due := holdBack(tight, loose, environment{})
	wantSameSettings(t, tight, next)
	wantEqual(t, []string{"agent.inherit_environment", "tracker.read_only"}, due)
	next, _ = holdBack(loose, tight, environment{})
	wantSameSettings(t, tight, next)
}

// wantFaithfulMigration checks that the native form has the same settings under each profile, and the same prompts.
func wantFaithfulMigration(t *testing.T, dir, text string) {
	t.Helper()
	src := sourceIn(dir)
	src.Text = text
	migration, err := Migrate(src)
	must(t, err)
	l, err := load(src)
	must(t, err)
	for _, profile := range append(l.profiles.names, "") {
		want, got := loadText(t, dir, text, profile, hookOptIn+"=1"), loadText(t, dir, migration.Text, profile)
		wantEqual(t, Native, got.Dialect())
		wantSameSettings(t, want, got)
		wantEqual(t, promptsOf(t, want), promptsOf(t, got))
	}
}

func promptsOf(t *testing.T, w *Workflow) (prompts []string) {
	t.Helper()
	full, bare := w.Samples()
	for _, data := range []PromptData{full, bare} {
		prompt, err := w.Prompt(data)
		must(t, err)
		prompts = append(prompts, prompt)
	}
	return prompts
}

func TestMigrationKeepsSettingsProfilesAndPrompt(t *testing.T) {
	for _, text := range []string{
		front(ghProject+"hooks: {before_run: a.sh}\ncodex: {turn_sandbox_policy: {type: workspaceWrite, networkAccess: true}}") + "{{ pull_request_context.checkout_branch }}",
		front("tracker: {kind: linear, project_slug: '007'}\nhooks:\n  after_create: |\n    a: b\n\n      # c\n  before_run: ' x'"),
		front("max_concurrency: 2\nprofile: a\nprofiles: {a: {tracker: {type: github, owner: o, repo: r}}, b: {}}"),
		fenced(dbcliRepo) + workerInstructions + "\nPrint {{ this }} and {% that %}.",
	} {
		wantFaithfulMigration(t, t.TempDir(), text)
	}
}

// refusals has, for each real file that does not load, what its message must name.
var refusals = map[string]string{
	"cskwork__oh-my-symphony__1": `not "file"`, "cskwork__oh-my-symphony__2": `not "jira"`, "cskwork__oh-my-symphony__3": `not "file"`,
	"gannonh__kata__1": "prompts: names prompt files", "gannonh__kata__2": "kata_agent: sets up an agent",
	"hojinzs__github-symphony__2": "above any comment", "hojinzs__github-symphony__3": `not "file"`,
	"junhoyeo__contrabass__3": "{{ workspace.path }}: undefined variable", "kumanday__OpenSymphony__2": "openhands: sets up an agent",
	"openai__symphony__2": `not "memory"`, "sortie-ai__sortie__1": "is a Go template", "sortie-ai__sortie__2": `not "jira"`, "sortie-ai__sortie__3": `not "file"`,
}

func TestOtherPeoplesFiles(t *testing.T) {
	data := os.Getenv("PODIUM_TEST_DATA")
	if data == "" {
		t.Skip("set PODIUM_TEST_DATA to a folder whose workflows/ holds other people's files, which are not ours to copy here")
	}
	paths, _ := filepath.Glob(filepath.Join(data, "workflows", "*.md"))
	if len(paths) <= len(refusals) {
		t.Fatalf("%s/workflows has only %d files", data, len(paths))
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".md")
		t.Run(name, func(t *testing.T) {
			text, err := readText(path)
			must(t, err)
			dir, windows := t.TempDir(), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")
			for _, src := range []Source{{ProjectDir: dir, File: path}, {ProjectDir: dir, Text: windows}} {
				if _, err := Validate(src); (err == nil) != (refusals[name] == "") || err != nil && !strings.Contains(err.Error(), refusals[name]) {
					t.Fatalf("got the error %v, want one with %q", err, refusals[name])
				}
			}
			if refusals[name] != "" {
				return
			}
			plain, saved := loadText(t, dir, text, ""), loadText(t, dir, windows, "")
			wantEqual(t, plain, saved)
			prompts := promptsOf(t, saved)
			wantEqual(t, promptsOf(t, plain), prompts)
			if !strings.Contains(prompts[0], "ISSUE-2") && !strings.Contains(prompts[0], "Fix the login redirect") {
				t.Errorf("the prompt lacks the issue:\n%s", prompts[0])
			}
			wantFaithfulMigration(t, dir, text)
			migration, err := Migrate(Source{ProjectDir: dir, Text: text})
			must(t, err)
			unknown := slices.ContainsFunc(migration.Warnings, func(w model.Error) bool { return w.Code == CodeUnknownKey })
			if err := againstSchema(t, migration.Text); (err != nil) != unknown {
				t.Errorf("the schema says %v, and the warnings are %v", err, migration.Warnings)
			}
		})
	}
}

func FuzzDialects(f *testing.F) {
	f.Add(fenced(dbcliRepo + "[[routes]]\nlabels = ['a']\n[routes.agent]\nmodel = 'm'\n[setup.steps.a]\ncommand = ['a', 1]\n[workflow.transitions.a]\nguidance = ['x']"))
	f.Add(front(ghProject + "runtime: {kind: custom, command: x, args: [a]}\nhooks: {after_create: a}\nprofiles: {local: {runtime: null}}"))
	f.Add(front("tracker: {type: github, owner: $A, repo: b}\nmodel: m\nprofile: a\nprofiles: {a: {team: {execution_mode: agent}}}") + "{% for a in issue.labels %}{{ a.b | c: d }}{% endfor %}")
	f.Add(front("tracker: {kind: linear, project_slug: a, active_states: 'a, b'}"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		src := Source{ProjectDir: dir, Text: text + "\n"}
		migration, err := Migrate(src)
		if err != nil {
			if !strings.Contains(err.Error(), FileName) {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		settings, err := InForce(src, "")
		must(t, err)
		_, err = json.Marshal(settings)
		must(t, err)
		doc, err := splitDocument(FileName, migration.Text)
		must(t, err)
		_, err = doc.parse(FileName)
		must(t, err)
	})
}

func FuzzPlainTextSurvivesLiquid(f *testing.F) {
	f.Add("{{{% raw %}}} {{- x -}} {")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		compiled, err := compileTemplate(FileName, "a"+asLiquid(text)+"z", 1)
		must(t, err)
		got, err := compiled.render(PromptData{Issue: &model.Issue{}}, "")
		must(t, err)
		wantEqual(t, "a"+text+"z", got)
	})
}

func TestPastedSpaceInTOMLIsNamed(t *testing.T) {
	_, err := Load(sourceIn(newProject(t, files{FileName: fenced("[github]\nrepos =\u00a0['a/b']")})))
	wantError(t, err, CodeParse, ":5: the text here holds the invisible character U+00A0")
}
