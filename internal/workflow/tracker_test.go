package workflow

import (
	"testing"

	"podium/internal/model"
)

func loadWith(t *testing.T, content files, environ ...string) *Workflow {
	t.Helper()
	w, err := Load(Source{ProjectDir: newProject(t, content), Environ: environ})
	must(t, err)
	return w
}

func TestUnknownTrackerIsRefusedByName(t *testing.T) {
	_, err := Load(sourceIn(newProject(t, files{FileName: front("tracker: {kind: jira}")})))
	wantEqual(t, "tracker.kind", wantError(t, err, CodeTrackerKind, `one of board, github, github-project, linear, not "jira"`))
}

func TestHostedTrackerIsAgentLedUnlessTheFileAsksForChecksReviewOrDelivery(t *testing.T) {
	const tracker = "tracker: {kind: linear, provider: {team: A}}\n"
	led, managed := mustLoad(t, front(tracker)), mustLoad(t, front(tracker+"delivery: {mode: merge}"))
	wantEqual(t, []Lifecycle{AgentLed, Managed}, []Lifecycle{led.Lifecycle, managed.Lifecycle})
	wantEqual(t, []States{{"Todo", "In Progress"}, {"Todo"}}, []States{led.Tracker.Active, managed.Tracker.Active})
	wantEqual(t, 0, len(led.Tracker.Moves))
	wantEqual(t, Move{To: "Done"}, managed.Tracker.Moves[model.Done])
}

func TestGitHubAddresses(t *testing.T) {
	for given, want := range map[string][2]string{
		"https://api.github.com/graphql":      {"https://api.github.com", "https://github.com"},
		"https://github.com/":                 {"https://api.github.com", "https://github.com"},
		"https://git.example.com":             {"https://git.example.com/api/v3", "https://git.example.com"},
		"https://git.example.com/api/v3/":     {"https://git.example.com/api/v3", "https://git.example.com"},
		"https://git.example.com/api/graphql": {"https://git.example.com/api/v3", "https://git.example.com"},
		"https://api.acme.ghe.com":            {"https://api.acme.ghe.com", "https://acme.ghe.com"},
	} {
		w := mustLoad(t, front("tracker: {kind: github, provider: {repo: 'git@host:a/b.git', api_url: '"+given+"'}}\nrepository: {slug: a/b}"))
		wantEqual(t, []string{want[0], want[1] + "/a/b.git", "a/b"}, []string{w.Tracker.URL, w.Repository.CloneURL, w.Tracker.Repos[0]})
	}
}

func TestTokenComesFromTheUsualVariablesAndNeverFromAnApplicationsDotEnv(t *testing.T) {
	usual, named := front("tracker: {kind: github, provider: {repo: a/b}}"), front("tracker: {kind: github, provider: {repo: a/b, token: $MINE}}")
	for _, name := range []string{"GITHUB_GRAPHQL_TOKEN", "SYMPHONY_GITHUB_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"} {
		wantEqual(t, secret, loadWith(t, files{FileName: usual}, name+"="+secret).Tracker.Token)
	}
	wantEqual(t, secret, loadWith(t, files{FileName: usual, ".env": "GH_TOKEN=" + secret}).Tracker.Token)
	wantEqual(t, "", loadWith(t, files{FileName: usual, ".env": "GH_TOKEN=" + secret, ".git/HEAD": ""}).Tracker.Token)
	wantEqual(t, secret, loadWith(t, files{FileName: named, ".env": "MINE=" + secret, ".git/HEAD": ""}).Tracker.Token)
	// A variable that is named and unset is missing: no other token stands in.
	wantEqual(t, "", loadWith(t, files{FileName: named}, "GH_TOKEN=other").Tracker.Token)
}

func TestTicketsFieldsReachThePrompt(t *testing.T) {
	w := mustLoad(t, front("tracker: {kind: github-project, provider: {project_id: P, planning_states: [' PLAN ']}}")+
		"{{ issue.id }} {{ issue.identifier }} {{ issue.state }} {{ issue.repository }} {{ issue.number }} {{ issue.url }} "+
		"{{ issue.native_ref.issue_id }} {{ issue.blocked_by }} {{ execution_phase }}")
	ticket := &model.Ticket{
		ID: "item", Identifier: "a/b#2", State: "Plan", Repo: "a/b", Number: 2, URL: "url",
		Ref: map[string]string{"issue_id": "node"}, Blockers: []model.Blocker{{Identifier: "a/b#1"}},
	}
	got, err := w.Prompt(PromptData{Issue: &model.Issue{Ticket: ticket}})
	must(t, err)
	wantEqual(t, "item a/b#2 Plan a/b 2 url node a/b#1 planning", got)
}

func TestBranchTemplate(t *testing.T) {
	w := mustLoad(t, front("repository: {branch_template: 'work/{project_slug}/{sanitized_issue_id}'}"))
	wantEqual(t, "work/my-app/a-b.js-12", w.Repository.Branch("my app", "a/b.js#12"))
}

func TestUsersMayBeWrittenAsMentions(t *testing.T) {
	tracker := mustLoad(t, front("tracker: {kind: github, provider: {repo: a/b, assignee: '@me', trusted_users: ['@Ann', bo]}}")).Tracker
	wantEqual(t, []string{Me, "ann", "bo"}, append([]string{tracker.Assignee}, tracker.Trusted...))
}
