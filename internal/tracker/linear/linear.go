// Package linear reads and writes Linear's issues.
package linear

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// Tracker is the issues of a project, of a team, or of both.
type Tracker struct {
	graph    tracker.GraphQL
	settings *workflow.Tracker

	// project, team and assignee are ids, where the workflow names them.
	project, team, assignee string
	states                  []state
	// scanned is when the last scan began.
	scanned time.Time
}

type node struct{ ID string }

type state struct {
	ID, Name, Type string
	Team           node
}

// New returns the tracker for tracker.kind: linear.
func New(settings *workflow.Tracker, token tracker.Token, gate *tracker.Gate) *Tracker {
	scheme := "" // A personal key goes bare.
	if strings.HasPrefix(settings.Token, "lin_oauth_") {
		scheme = "Bearer "
	}
	client := &tracker.Client{Name: "Linear", Scheme: scheme, Token: token, Gate: gate, Gauge: gauge}
	return &Tracker{graph: tracker.GraphQL{Client: client, URL: settings.URL}, settings: settings}
}

func gauge(r *tracker.Response) tracker.Reading {
	// The allowance refills all the time, though its reset is always an hour off, so that is not waited for.
	reading := tracker.Reading{Wait: r.RetryAfter(), Guess: 5 * time.Second}
	for _, name := range []string{"requests", "complexity"} {
		stem := "X-Ratelimit-" + name
		reading.Quotas = append(reading.Quotas, model.RateLimit{
			Name: name, Left: r.Number(stem + "-Remaining"), Limit: r.Number(stem + "-Limit"), ResetsAt: time.UnixMilli(r.Number(stem + "-Reset")),
		})
	}
	reading.Limited = r.Status == http.StatusTooManyRequests || slices.ContainsFunc(r.Problems(), func(p tracker.Problem) bool {
		return p.Extensions.Code == "RATELIMITED" || p.Extensions.Type == "ratelimited"
	})
	return reading
}

// filter is one of Linear's filter inputs, whose shape depends on what it compares.
type filter map[string]any

func is(field, comparison string, value any) filter { return filter{field: filter{comparison: value}} }

// Open implements tracker.Source.
func (t *Tracker) Open(ctx context.Context) (names []string, err error) {
	if t.project, err = t.findProject(ctx); err != nil {
		return nil, err
	}
	if t.team, err = t.find(ctx, "team", "teams", "TeamFilter", t.settings.Team, "key", "name"); err != nil {
		return nil, err
	}
	if t.assignee, err = t.findAssignee(ctx); err != nil {
		return nil, err
	}
	ofTeam := filter{}
	if t.team != "" {
		ofTeam["team"] = is("id", "eq", t.team)
	}
	t.states, err = tracker.All(func(after *string) (*tracker.Page[state], error) {
		var data struct{ WorkflowStates tracker.Page[state] }
		return &data.WorkflowStates, t.graph.Query(ctx, `query States($filter: WorkflowStateFilter, $after: String) {
			workflowStates(filter: $filter, first: 250, after: $after) { pageInfo { hasNextPage endCursor } nodes { id name type team { id } } } }`,
			tracker.Variables{"filter": ofTeam, "after": after}, &data)
	})
	for _, s := range t.states {
		if !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names, err
}

// findProject takes an address, a slug, the slug's tail or an id.
func (t *Tracker) findProject(ctx context.Context) (string, error) {
	slug := t.settings.Project
	if _, rest, isAddress := strings.Cut(slug, "/project/"); isAddress {
		slug, _, _ = strings.Cut(strings.NewReplacer("?", "/", "#", "/").Replace(rest), "/")
	}
	if uuid.Validate(slug) != nil {
		slug = slug[strings.LastIndexByte(slug, '-')+1:]
	}
	if slug == "" && t.settings.Project != "" {
		return "", tracker.Misconfigured("tracker.provider.project_slug", "%q is no project's address or slug", t.settings.Project)
	}
	return t.find(ctx, "project_slug", "projects", "ProjectFilter", slug, "slugId")
}

func (t *Tracker) findAssignee(ctx context.Context) (string, error) {
	if t.settings.Assignee != workflow.Me {
		return t.find(ctx, "assignee", "users", "UserFilter", t.settings.Assignee, "email", "displayName", "name")
	}
	var data struct{ Viewer node }
	if err := t.graph.Query(ctx, `query Viewer { viewer { id } }`, nil, &data); err != nil || data.Viewer.ID != "" {
		return data.Viewer.ID, err
	}
	return "", model.Errorf(tracker.CodeResponse, "Linear does not say whose token this is")
}

// find returns the id of the one thing in a list that has a name as its id or in one of some fields.
func (t *Tracker) find(ctx context.Context, key, list, filterType, name string, fields ...string) (string, error) {
	if name == "" {
		return "", nil
	}
	var choices []filter
	for _, field := range fields {
		choices = append(choices, is(field, "eqIgnoreCase", name))
	}
	if uuid.Validate(name) == nil {
		choices = []filter{is("id", "eq", name)}
	}
	var data struct{ Found tracker.Page[node] }
	query := `query Find($filter: ` + filterType + `) { found: ` + list + `(filter: $filter, first: 2) { nodes { id } } }`
	if err := t.graph.Query(ctx, query, tracker.Variables{"filter": filter{"or": choices}}, &data); err != nil {
		return "", err
	}
	if count := len(data.Found.Nodes); count != 1 {
		return "", tracker.Misconfigured("tracker.provider."+key, "%q must match exactly one of the %s that this token sees in Linear, and it matches %s",
			name, list, map[bool]string{true: "none", false: "several"}[count == 0])
	}
	return data.Found.Nodes[0].ID, nil
}

// Move implements tracker.Source.
func (t *Tracker) Move(ctx context.Context, ticket *model.Ticket, name string) error {
	at := slices.IndexFunc(t.states, func(s state) bool {
		return s.Team.ID == ticket.Ref["team_id"] && model.Fold(s.Name) == model.Fold(name)
	})
	if at < 0 {
		return tracker.Misconfigured("tracker.moves", "the team of %s has no state %q", ticket.Identifier, name)
	}
	return t.mutate(ctx, `mutation Move($id: String!, $state: String!) { result: issueUpdate(id: $id, input: {stateId: $state}) { success } }`,
		tracker.Variables{"id": ticket.ID, "state": t.states[at].ID})
}

func (t *Tracker) mutate(ctx context.Context, mutation string, variables tracker.Variables) error {
	var data struct{ Result struct{ Success bool } }
	if err := t.graph.Query(ctx, mutation, variables, &data); err != nil || data.Result.Success {
		return err
	}
	return model.Errorf(tracker.CodeResponse, "Linear says that the change did not succeed")
}

// Tools implements tracker.Source.
func (t *Tracker) Tools(ticket *model.Ticket, wrote func()) []agent.Tool {
	description := "Run one GraphQL operation on Linear. This ticket is " + ticket.Identifier + ", whose id is " + ticket.ID + "."
	return []agent.Tool{t.graph.Tool("linear_graphql", description, nil, wrote)}
}
