package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podium/internal/model"
	"podium/test/hosted/github"
	"podium/test/scripted"
)

// useOthersFile makes a real file of another tool's the workflow. settings are keys and values, which aim it at the rig.
func (r *rig) useOthersFile(name string, settings ...string) {
	r.Helper()
	data := os.Getenv("PODIUM_TEST_DATA")
	if data == "" {
		r.Skip("set PODIUM_TEST_DATA to a folder whose workflows/ holds other people's files, which are not ours to copy here")
	}
	text, err := os.ReadFile(filepath.Join(data, "workflows", name+".md"))
	r.must(err)
	r.write("WORKFLOW.md", string(text))
	for i := 0; i < len(settings); i += 2 {
		r.podium("config", "set", settings[i], settings[i+1])
	}
}

func firstMessages(server *scripted.Server) string {
	return strings.Join(server.Requests()[0].Messages, "\n")
}

var commitsAndFinishes = scripted.Steps(scripted.Shell("echo one >work && git add -A && git commit -qm Work"), scripted.CallTool("move", `{"state":"Done"}`))

func TestSymphonyFileRunsEndToEnd(t *testing.T) {
	r := newParallelRig(t, "linear")
	r.useOthersFile("renjiyun06__loom", "tracker.endpoint", r.linear.URL, "tracker.project_slug", r.linear.project.Slug(),
		"workspace.root", filepath.Join(r.root, "workspaces"), "hooks.after_create", "git clone -q "+r.cloneURL+" .")
	server, ticket := r.useModel(commitsAndFinishes), r.add("first")
	r.contains(r.podium("workflow", "preview", ticket.id), "- Title: first", "- Labels: bug")
	r.drain()
	r.shows(ticket, "Done")
	r.is(ticket.id, "done")
	r.contains(firstMessages(server), "You are working on Linear ticket `"+ticket.id+"`")
}

func TestGHSymphonyFileRunsEndToEnd(t *testing.T) {
	r := newParallelRig(t, "github-project")
	planning := r.hub.AddProject("acme", github.ProjectSpec{Statuses: []string{"Ready", "In progress", "Land", "Done"}})
	r.useOthersFile("hojinzs__github-symphony__1", "tracker.endpoint", r.hub.URL+"/graphql", "tracker.project_id", planning.ID())
	item := planning.AddItem(maintainer, r.shop.AddIssue(maintainer, github.IssueSpec{Title: "first"}), "Ready")
	server := r.useModel(commitsAndFinishes)
	r.drain()
	r.is("1", "done")
	r.contains(item.Status()+" "+r.onRemote("log -1 --format=%s symphony/project/acme-shop-1"), "Done Work")
	r.contains(firstMessages(server), `working on issue acme/shop#1: "first"`, "**Repository:** acme/shop")
}

func TestContrabassFileRunsEndToEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", contrabassBoard(".contrabass/board")...)
	r.useOthersFile("junhoyeo__contrabass__1")
	server := r.useModel(scripted.Steps(scripted.Shell("echo one >work")))
	r.podium("start", "--until-empty")
	r.podium("approve", "OLD-2")
	r.is("OLD-2", "done")
	r.contains(r.sh("cat work")+" "+server.Requests()[0].Model, "one gpt-5-codex")
	r.contains(firstMessages(server), "Issue title: Second")
}

func TestDBCLIFileRunsEndToEnd(t *testing.T) {
	r := newParallelRig(t, "github")
	r.shop.SetGitDir(r.remote)
	r.useOthersFile("amjith__symphony-dbcli__1", "github.api_base_url", r.hub.URL, "github.repos", "[acme/shop]", "dashboard.port", "0")
	issue := r.shop.AddIssue(maintainer, github.IssueSpec{Title: "first", Labels: []string{"symphony:todo", "symphony:type:code"}})
	r.shop.AddIssue(maintainer, github.IssueSpec{Title: "held", Labels: []string{"symphony:todo", "symphony:blocked"}})
	server := r.useModel(scripted.Steps(scripted.Shell("echo one >work")))
	r.drain()
	r.contains(strings.Join(issue.Labels(), " "), "symphony:review")
	r.podium("approve", "1")
	r.hasPulls(1)
	r.contains(r.onRemote("show symphony/acme-shop-1:work"), "one")
	r.contains(firstMessages(server), "Workers should be direct", "- Keep the code change focused", "# acme/shop#1: first")
	if cards := r.cards(); len(cards) != 1 {
		t.Errorf("the blocked ticket was taken:\n%s", r.podium("board", "list"))
	}
}

func TestDBCLIDryRunWorksAndWritesNothing(t *testing.T) {
	r := newParallelRig(t, "github")
	r.shop.SetGitDir(r.remote)
	r.write("WORKFLOW.md", "```toml\nagent = {kind = 'command', command = 'bash agent.sh'}\ndashboard.port = 0\nworkers.default_task_type = 'code'\n"+
		"[github]\nrepos = ['acme/shop']\napi_base_url = '"+r.hub.URL+"'\n```\n")
	issue := r.shop.AddIssue(maintainer, github.IssueSpec{Title: "first", Labels: []string{"symphony:todo"}})
	r.drain()
	r.contains(r.exits(1, "approve", "1"), "policy.dry_run")
	r.drain()
	if card := r.is("1", "review"); card.Attempts != 1 || strings.Join(issue.Labels(), " ") != "symphony:todo" || len(issue.Comments()) > 0 {
		t.Errorf("after %d runs the ticket has the labels %q and the comments %v", card.Attempts, issue.Labels(), issue.Comments())
	}
	r.contains(r.onRemote("for-each-ref --format='[%(refname)]' | tr -d '\n'")+".", "[refs/heads/main].")

	r.podium("config", "set", "policy.dry_run", "false")
	r.podium("approve", "1")
	r.hasPulls(1)
	r.podium("config", "set", "github.auth_strategy", "github_app")
	r.contains(r.exits(1, "start", "--dry-run"), "only a GitHub App")
}

func TestGHSymphonyCustomRuntime(t *testing.T) {
	r := newParallelRig(t, "github-project")
	r.env = append(r.env, "STAGING=there", "COPY="+r.token, "SYMPHONY_ALLOW_WORKFLOW_HOOKS=1")
	r.write("hook.sh", "#!/bin/sh\nenv >hook.env")
	r.write("agent.sh", `if [ -e agent.env ]; then cat >second; "$PODIUM_BIN" tool move Done; else env >agent.env; echo Halfway; fi; git add -A; git commit -qm Work`)
	r.write("WORKFLOW.md", "---\ntracker: {kind: github-project, provider: {"+r.provider+"}}\nhooks: {before_run: hook.sh}\n"+
		"runtime: {kind: custom, command: bash, args: [agent.sh], isolation: {inherit_environment: true}}\n"+
		"continuation_guidance: 'After {{cumulativeTurnCount}}: {{ lastTurnSummary }}'\n---\n{{ issue.title }} has PR {{ issue.primary_pull_request.number }}")
	r.contains(r.exits(1, "workflow", "validate"), "guard it with")
	r.sh(`sed -i 's/{{ issue.primary.*/{% for pull in issue.linked_pull_requests %}{{ pull.identifier }}{% endfor %}/' WORKFLOW.md`)
	ticket := r.add("first")
	r.shop.AddPull(maintainer, github.IssueSpec{Title: "fix"}, ticket.issue())
	r.contains(r.podium("workflow", "preview", "--issue", "shop#1"), "first has PR acme/shop#2")
	r.contains(r.exits(1, "workflow", "preview", "9"), "no active ticket")
	r.drain()
	show := func(file string) string { return r.onRemote("show symphony/project/acme-shop-1:" + file) }
	r.contains(show("agent.env"), "STAGING=there", "SYMPHONY_RENDERED_PROMPT=first has PR acme/shop#2")
	r.contains(show("second"), "After 1: Halfway")
	if strings.Contains(show("agent.env"), r.token) || strings.Contains(show("hook.env"), "STAGING") {
		t.Errorf("the agent had the token, or the hook the host's variables:\n%s\n\n%s", show("agent.env"), show("hook.env"))
	}
}

func TestGHSymphonyClaudeRuntimeKeepsItsArguments(t *testing.T) {
	t.Parallel()
	r := newRig(t, "workspace: {root: .runtime/workspaces}\nruntime: {kind: claude-print, command: claude, args: "+
		"[-p, --output-format, stream-json, --input-format, stream-json, --include-partial-messages, --verbose, --permission-mode, bypassPermissions]}")
	r.useModel(scripted.Steps(scripted.Shell("echo one >work")))
	id := r.create("one")
	r.podium("start", "--until-empty")
	r.contains(r.podium("diff", id), "+one")
}

func TestPromptPastTheLimitOfAVariableStillReachesACommand(t *testing.T) {
	t.Parallel()
	r := newRig(t, `agent: {kind: command, command: 'test $(wc -c) -gt 200000 && printenv SYMPHONY_RENDERED_PROMPT | tail -n 1 >end'}`, "long", strings.Repeat("word ", 50_000))
	id := r.create("one", "--description-file", "long")
	r.podium("start", "--until-empty")
	r.contains(r.podium("diff", id), "The whole prompt is on standard input")
}

func contrabassBoard(dir string) []string {
	return []string{
		dir + "/manifest.json", `{"schema_version": "1", "issue_prefix": "OLD", "next_issue_number": 4}`,
		dir + "/issues/OLD-1.json", `{"id": "OLD-1", "identifier": "OLD-1", "title": "First", "state": "done"}`,
		dir + "/issues/OLD-2.json", `{"id": "OLD-2", "identifier": "OLD-2", "title": "Second", "state": "todo", "blocked_by": ["OLD-1"]}`,
	}
}

func TestContrabassUserKeepsTheirBoard(t *testing.T) {
	t.Parallel()
	const settings = "tracker: {type: internal, board_dir: tasks, issue_prefix: NEW}\nagent: {kind: command, command: 'true'}"
	r := newRig(t, settings, contrabassBoard("tasks")...)
	r.contains(r.sh("podium start --dry-run; test ! -e $HOME/.local/state/podium/projects"), "OLD-2")
	r.contains(r.sh("podium board list 2>&1"), "Imported 2 issues from", "The board now lives in "+r.stateDir(), "Second")
	r.podium("board", "move", "OLD-2", string(model.Backlog))
	if said := r.sh("podium board create --title Third 2>&1; git status --short"); said != "OLD-4" {
		t.Errorf("the next use said %q", said)
	}
	r.podium("board", "--dir", "tasks", "list")
	r.is("OLD-2", "backlog")

	r = newRig(t, settings)
	r.contains(r.create("one"), "NEW-1")

	r = newRig(t, "", append(contrabassBoard("elsewhere"), "elsewhere/issues/OLD-3.json", `{"id": "OLD-3", "title": "Begun", "state": "in_progress"}`)...)
	r.contains(r.sh("podium board list --dir nowhere 2>&1"), "no Contrabass board in nowhere")
	r.contains(r.sh("podium board show OLD-2 --dir elsewhere 2>&1"), "Second", "OLD-3.json) is held in the backlog")

	r = newRig(t, "max_concurrency: none", contrabassBoard(".contrabass/board")...)
	r.contains(r.exits(1, "board", "create", "--title", "one"), "max_concurrency: must be")
}
