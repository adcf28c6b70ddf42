package workflow

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"podium/internal/model"
)

// CodeTrackerKind is the error for a tracker that Podium does not have.
const CodeTrackerKind = "unsupported_tracker_kind"

func readTrackerKind(s *section) string {
	// This fault replaces any that a translation found, which has often followed from it.
	earlier := s.reader.err
	s.reader.err = nil
	name := oneOf(s.get("kind"), Board, Board, GitHub, GitHubProject, Linear)
	if fault, failed := errors.AsType[*model.Error](s.reader.err); failed {
		fault.Code = CodeTrackerKind
	} else {
		s.reader.err = earlier
	}
	return name
}

func readTracker(s *section, kind string, lifecycle Lifecycle) Tracker {
	t := Tracker{Kind: kind, RequiredLabels: listOf(s.get("required_labels"), value.label)}
	// Other orchestrators choose or narrow the issues with these.
	s.refuse("query_filter", "exclude_labels", "blocker_labels", "team_key")
	if kind == Board {
		s.forbid("is for a hosted tracker; set tracker.kind", "provider", "active_states", "terminal_states", "moves", "read_only")
		s.forbid("is for a hosted tracker; set tracker.kind", flatKeys...)
		t.BoardDir, t.IssuePrefix = s.get("board_dir").hostPath(), s.get("issue_prefix").verbatim()
		return t
	}
	s.forbid("is for the board", "board_dir", "issue_prefix")
	s.forbid("belongs under tracker.provider", flatKeys...)
	t.ReadOnly = s.get("read_only").boolean(false)
	provider := s.get("provider").section()
	provider.forbid("belongs directly under tracker", "active_states", "terminal_states")
	t.readFilters(provider)
	// Like the token, it is needed only where it is used.
	t.WebhookSecret = provider.get("webhook_secret").verbatim()
	if name, named := wholeVariable(t.WebhookSecret); named {
		t.WebhookSecret, _ = s.reader.env.lookup(name)
	}
	switch kind {
	case GitHub:
		t.readGitHubIssues(provider, lifecycle)
	case GitHubProject:
		t.readGitHubProject(provider, lifecycle)
	case Linear:
		t.readLinear(provider, lifecycle)
	}
	t.readStates(s, provider, lifecycle)
	return t
}

func (v value) label() string { return model.Fold(v.text()) }

// login reads a user's name, which people also write as a mention.
func (v value) login() string { return strings.TrimPrefix(v.text(), "@") }

func (t *Tracker) readFilters(provider *section) {
	pickup := provider.get("pickup_labels").section()
	t.Labels = listOf(provider.get("labels"), value.label)
	t.Include, t.Exclude = listOf(pickup.get("include"), value.label), listOf(pickup.get("exclude"), value.label)
	t.Assignee = provider.get("assignee").login()
	types := provider.get("type_labels").section()
	t.CodeLabel, t.ResearchLabel = types.get("code").label(), types.get("research").label()
	t.DefaultType = oneOf(provider.get("default_type"), model.Code, model.Code, model.Research)
}

// readStates replaces the kind's defaults with what the file gives.
func (t *Tracker) readStates(s, provider *section, lifecycle Lifecycle) {
	states := func(v value, into *States) {
		if v.isSet() {
			if v.node.kind == scalarNode && strings.Contains(v.node.text, ",") {
				v.fail("must be a list, such as [Todo, In Progress]")
			}
			*into = listOf(v, value.text)
		}
	}
	active := s.get("active_states")
	states(active, &t.Active)
	states(s.get("terminal_states"), &t.Terminal)
	if len(t.Active) == 0 {
		active.fail("is empty, so no ticket would ever start")
		return
	}
	if i := slices.IndexFunc(t.Active, t.Terminal.Has); i >= 0 {
		active.fail("has %q, which is a terminal state too", shorten(t.Active[i]))
	}
	if t.BlockerStates = t.Active; t.Kind == GitHubProject {
		t.BlockerStates = t.Active[:1]
	}
	states(provider.get("blocker_check_states"), &t.BlockerStates)
	states(provider.get("planning_states"), &t.Planning)

	if lifecycle == AgentLed {
		t.Moves = map[model.State]Move{}
	}
	moves := s.get("moves").section()
	for _, state := range []model.State{model.Backlog, model.Todo, model.InProgress, model.Review, model.Parked, model.Done, model.Cancelled} {
		if v := moves.get(string(state)); v.isSet() {
			t.Moves[state] = Move{To: v.text()}
		} else if v.isNull() {
			delete(t.Moves, state)
		}
	}
}

// useColumns sets the defaults of a tracker whose states are a team's own columns.
// Unless its agent moves it, a ticket that is in progress already is somebody else's.
func (t *Tracker) useColumns(lifecycle Lifecycle) {
	t.Active, t.Terminal = States{"Todo"}, States{"Done"}
	if lifecycle == AgentLed {
		t.Active = append(t.Active, "In Progress")
	}
	t.Moves = map[model.State]Move{
		model.InProgress: {"In Progress", true}, model.Review: {"In Review", true}, model.Parked: {"Blocked", true},
		model.Cancelled: {"Backlog", true}, model.Done: {To: "Done"},
	}
}

func (t *Tracker) readGitHubIssues(provider *section, lifecycle Lifecycle) {
	t.readGitHub(provider)
	if len(t.Repos) == 0 {
		provider.get("repo").fail("is needed: the repository whose issues to work on, as owner/name")
	}
	t.Active, t.Terminal, t.Moves = States{Open}, States{Closed}, map[model.State]Move{model.Done: {To: Closed}}
	t.StateLabels = listOf(provider.get("state_labels"), value.label)
	prefix := provider.get("state_label_prefix").label()
	if prefix == "" {
		return
	}
	t.Active, t.Terminal = States{prefix + "todo"}, States{prefix + "done", Closed}
	if lifecycle == AgentLed {
		t.Active = append(t.Active, prefix+"working")
	}
	t.Moves = map[model.State]Move{
		model.InProgress: {To: prefix + "working"}, model.Review: {To: prefix + "review"}, model.Parked: {To: prefix + "blocked"},
		model.Cancelled: {To: prefix + "blocked"}, model.Done: {To: prefix + "done"},
	}
	t.StateLabels = append(t.StateLabels, prefix+"done", prefix+"blocked", prefix+"todo", prefix+"review", prefix+"working")
	t.CodeLabel, t.ResearchLabel = cmp.Or(t.CodeLabel, prefix+"type:code"), cmp.Or(t.ResearchLabel, prefix+"type:research")
}

func (t *Tracker) readGitHubProject(provider *section, lifecycle Lifecycle) {
	t.readGitHub(provider)
	t.useColumns(lifecycle)
	t.StateField = cmp.Or(provider.get("state_field").text(), "Status")
	if t.Project = cmp.Or(provider.get("project_id").text(), provider.get("project_url").text()); t.Project == "" {
		provider.get("project_id").fail("is needed, or project_url: the project whose items to work on")
	}
}

const gitHubAPI = "https://api.github.com"

func (t *Tracker) readGitHub(provider *section) {
	t.readGitHubAccess(provider)
	t.Repos = slices.Concat(listOf(provider.get("repo"), value.slug), listOf(provider.get("repos"), value.slug))
	appOnly := provider.get("require_app")
	if t.AppOnly = appOnly.boolean(false); t.AppOnly && t.NamesToken() {
		appOnly.fail("contradicts the token; keep one of them")
	}
	t.MaxPerRepo = provider.get("max_per_repo").count(0, 1)
	t.Priority = readPriority(provider.get("priority").section(), t.Kind)
}

func (t *Tracker) readGitHubAccess(provider *section) {
	t.URL = strings.TrimSuffix(readEndpoint(provider, gitHubAPI), "/graphql")
	variables := []string{"GITHUB_GRAPHQL_TOKEN", "SYMPHONY_GITHUB_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"}
	if address, err := url.Parse(t.URL); err == nil && t.URL != gitHubAPI {
		variables = append([]string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}, variables...)
		// GitHub Enterprise Server has its API under a path, and GitHub's own hosts under a name.
		if address.Host == "github.com" {
			t.URL, variables = gitHubAPI, variables[2:]
		} else if !strings.HasPrefix(address.Host, "api.") && (address.Path == "" || address.Path == "/api") {
			t.URL = address.Scheme + "://" + address.Host + "/api/v3"
		}
	}
	t.readToken(provider, variables...)
	t.Trusted = listOf(provider.get("trusted_users"), func(v value) string { return model.Fold(v.login()) })
}

// WebURL is where GitHub's repositories are.
func (t *Tracker) WebURL() string {
	if !t.OnGitHub() {
		return "https://github.com"
	}
	return strings.TrimSuffix(strings.Replace(t.URL, "://api.", "://", 1), "/api/v3")
}

func (t *Tracker) cloneURL(slug string) string { return t.WebURL() + "/" + slug + ".git" }

func (t *Tracker) readLinear(provider *section, lifecycle Lifecycle) {
	t.URL = readEndpoint(provider, "https://api.linear.app/graphql")
	t.readToken(provider, "LINEAR_API_KEY")
	t.useColumns(lifecycle)
	t.Assignee = cmp.Or(t.Assignee, provider.reader.env.ambient("LINEAR_ASSIGNEE"))
	t.Team = provider.get("team").text()
	if t.Project = cmp.Or(provider.get("project_slug").text(), provider.get("project_url").text()); t.Project == "" && t.Team == "" {
		provider.get("project_slug").fail("is needed, or project_url or team: whose issues to work on")
	}
}

func readEndpoint(provider *section, usual string) string {
	v := provider.either("api_url", "endpoint")
	text := strings.TrimRight(cmp.Or(v.text(), usual), "/")
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && (address.Scheme != "http" || !isLoopback(address.Hostname())) {
		v.fail("must be an https:// address with no login in it, because the token is sent there")
	}
	return text
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// readToken does not fail on a missing one: most commands need none.
func (t *Tracker) readToken(provider *section, usual ...string) {
	v, env := provider.either("token", "api_key"), provider.reader.env
	if name, named := wholeVariable(v.verbatim()); named {
		t.TokenVariable = name
		t.Token, _ = env.lookup(name)
	} else if t.Token = v.verbatim(); t.Token != "" {
		t.TokenWritten = true
		v.warn("is written out, where any agent that can read this file finds it; use $NAME")
	} else {
		for _, name := range usual {
			t.Token = cmp.Or(t.Token, env.ambient(name))
		}
	}
	t.Token = strings.TrimSpace(t.Token)
}

// slug reads owner/name, which people also give as the repository's address.
func (v value) slug() string {
	slug := SlugOf(v.text())
	if slug == "" && v.isSet() {
		v.mustBe("a repository, as owner/name")
	}
	return slug
}

// SlugOf returns the owner/name that is, or ends, a repository's address, or "".
func SlugOf(address string) string {
	parts := strings.FieldsFunc(strings.TrimSuffix(strings.TrimRight(address, "/"), ".git"), func(r rune) bool { return r == '/' || r == ':' })
	if len(parts) < 2 || len(parts) > 2 && !strings.Contains(address, ":") {
		return ""
	}
	parts = parts[len(parts)-2:]
	for _, part := range parts {
		if strings.Trim(part, ".") == "" || strings.ContainsFunc(part, func(r rune) bool { return !isNameCharacter(r) && r != '-' && r != '.' }) {
			return ""
		}
	}
	return strings.Join(parts, "/")
}

// The sources of a ticket's priority.
const (
	byField  = "project-field"
	byOrder  = "field-order"
	byLabels = "labels"
	disabled = "disabled"
)

func readPriority(s *section, kind string) (priority Priority) {
	source := s.get("source")
	keys := map[string][]string{byField: {"values", "field"}, byOrder: {"field"}, byLabels: {"labels"}}[oneOf(source, disabled, byField, byOrder, byLabels, disabled)]
	for _, key := range []string{"values", "field", "labels"} {
		if v := s.get(key); v.node.isEmpty() == slices.Contains(keys, key) {
			v.fail("does not fit the source: project-field takes field and values, field-order takes field, and labels takes labels; each source needs its own keys alone")
		}
	}
	if len(keys) == 0 {
		return priority
	}
	priority.Field = s.get("field").text()
	if priority.Field != "" && kind != GitHubProject {
		source.fail("must be labels: only a project has fields")
	}
	if keys[0] == "field" {
		return priority
	}
	priority.Values = map[string]int{}
	for name, number := range s.get(keys[0]).pairs() {
		priority.Values[model.Fold(name)] = number.count(0, 0)
	}
	return priority
}

// The placeholders of repository.branch_template.
const (
	projectPlaceholder = "{project_slug}"
	issuePlaceholder   = "{sanitized_issue_id}"
)

func readRepository(s *section, tracker *Tracker) Repository {
	base, address, template := s.get("base_branch"), s.get("clone_url"), s.get("branch_template")
	r := Repository{BaseBranch: base.text(), Slug: s.get("slug").slug(), CloneURL: address.text(), BranchTemplate: template.text()}
	if !isBranchName(r.BaseBranch) {
		base.mustBe("the name of a branch")
	}
	if name := r.Branch("project", "1"); r.BranchTemplate != "" && (!isBranchName(name) || strings.Contains(name, "{") || !strings.Contains(r.BranchTemplate, issuePlaceholder)) {
		template.mustBe("the name of a branch, with " + issuePlaceholder + " and no other placeholder but " + projectPlaceholder)
	}
	if len(tracker.Repos) > 1 && r.Slug+r.CloneURL != "" {
		s.fail("names one repository, and the tracker several; leave out slug and clone_url, and each ticket is worked on in its own")
	}
	parsed, _ := url.Parse(r.CloneURL)
	switch {
	case r.CloneURL == "" && r.Slug != "":
		r.CloneURL = tracker.cloneURL(r.Slug)
	case r.CloneURL == "":
	case parsed != nil && parsed.User != nil && strings.HasPrefix(parsed.Scheme, "http"):
		address.fail("must hold no login, because it is stored and shown; use a git credential helper, or the tracker's token")
	case strings.HasPrefix(r.CloneURL, "-") || strings.Contains(r.CloneURL, "::"):
		address.mustBe("a repository's address or path")
	case !strings.Contains(r.CloneURL, ":"):
		r.CloneURL = address.hostPath()
	}
	return r
}

func isBranchName(name string) bool {
	return !strings.HasPrefix(name, "-") && !strings.ContainsAny(name, " \t\n~^:?*[\\") && !strings.Contains(name, "..")
}

// Branch fills in the template, or returns "" if there is none.
func (r Repository) Branch(project, identifier string) string {
	plain := func(text string) string {
		words := strings.FieldsFunc(text, func(r rune) bool { return !isNameCharacter(r) && r != '-' && r != '.' })
		return strings.Trim(strings.ReplaceAll(strings.Join(words, "-"), "..", "-"), ".")
	}
	return strings.NewReplacer(projectPlaceholder, plain(project), issuePlaceholder, plain(identifier)).Replace(r.BranchTemplate)
}
