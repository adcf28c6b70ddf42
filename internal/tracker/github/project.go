package github

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// Project is the tracker of one project's items.
type Project struct {
	*api
	graph tracker.GraphQL
	// repos are those whose items count; empty is all.
	repos workflow.States

	id       string
	status   field
	priority workflow.Priority
	// filter leaves out the items that are finished.
	filter string
	// sweep is what the scans have listed since the first page, and after where the next goes on.
	sweep []tracker.Entry
	after *string
}

type field struct {
	ID      string
	Options []option
}

type option struct{ ID, Name string }

// NewProject returns the tracker for tracker.kind: github-project, limited to the items of some repositories.
func NewProject(settings *workflow.Tracker, token tracker.Token, gate *tracker.Gate, repos []string) *Project {
	a := newAPI(settings, token, gate)
	return &Project{api: a, repos: repos, graph: a.graphQL()}
}

const (
	projectFields = `fragment Project on ProjectV2 { id status: field(name: $status) { ...Options } priority: field(name: $priority) { ...Options } }
		fragment Options on ProjectV2SingleSelectField { id options { id name } }`
	projectByID     = `query ProjectByID($id: ID!, $status: String!, $priority: String!) { project: node(id: $id) { ...Project } }` + projectFields
	projectByNumber = `query ProjectByNumber($owner: String!, $number: Int!, $status: String!, $priority: String!) {
		owner: repositoryOwner(login: $owner) { ... on ProjectV2Owner { project: projectV2(number: $number) { ...Project } } } }` + projectFields
)

// Open implements tracker.Source.
func (p *Project) Open(ctx context.Context) (states []string, err error) {
	type project struct {
		ID               string
		Status, Priority field
	}
	var data struct {
		Project project
		Owner   struct{ Project project }
	}
	settings := p.settings
	query, variables := projectByID, tracker.Variables{"id": settings.Project}
	if address, err := url.Parse(settings.Project); err == nil && address.Host != "" {
		// The path is /orgs/OWNER/projects/N, or the same under /users, and may go on to a view.
		parts := append(strings.Split(address.Path, "/"), "", "", "", "")
		number, err := strconv.Atoi(parts[4])
		if err != nil || parts[3] != "projects" {
			return nil, tracker.Misconfigured("tracker.provider.project_url", "must look like %s/orgs/OWNER/projects/1", settings.WebURL())
		}
		query, variables = projectByNumber, tracker.Variables{"owner": parts[2], "number": number}
	}
	maps.Copy(variables, p.fieldNames())
	if err := p.graph.Query(ctx, query, variables, &data); err != nil {
		return nil, err
	}
	found := data.Project
	if found.ID == "" {
		found = data.Owner.Project
	}
	switch {
	case found.ID == "":
		return nil, p.missing()
	case found.Status.ID == "":
		return nil, tracker.Misconfigured("tracker.provider.state_field", "the project has no single-select field %q", settings.StateField)
	case found.Priority.ID == "":
		return nil, tracker.Misconfigured("tracker.provider.priority.field", "the project has no single-select field %q", settings.Priority.Field)
	}
	var ranked []string
	for _, o := range found.Priority.Options {
		ranked = append(ranked, o.Name)
	}
	p.id, p.status, p.priority = found.ID, found.Status, settings.Priority.Among(ranked)
	// An unknown name in a filter gives no items and no error, so it names only what exists.
	var finished []string
	for _, o := range p.status.Options {
		if states = append(states, o.Name); settings.Terminal.Has(o.Name) && !strings.ContainsAny(o.Name, `",\`) {
			finished = append(finished, `"`+o.Name+`"`)
		}
	}
	if name := model.Fold(settings.StateField); len(finished) > 0 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" {
		p.filter = "-" + name + ":" + strings.Join(finished, ",")
	}
	return states, p.open(ctx)
}

func (p *Project) fieldNames() tracker.Variables {
	return tracker.Variables{"status": p.settings.StateField, "priority": cmp.Or(p.settings.Priority.Field, p.settings.StateField)}
}

func (p *Project) missing() error {
	return tracker.Misconfigured("tracker.provider.project_id", "GitHub shows this token no project %s; it needs the project scope, and for a user's project a classic token", p.settings.Project)
}

const scanItems = `query ScanItems($id: ID!, $filter: String, $status: String!, $after: String) { project: node(id: $id) { ... on ProjectV2 { id
	items(first: 100, after: $after, query: $filter) { pageInfo { hasNextPage endCursor } nodes { id type updatedAt
		status: fieldValueByName(name: $status) { ... on ProjectV2ItemFieldSingleSelectValue { name } }
		content { ... on Issue { number updatedAt issueState: state repository { nameWithOwner } } ... on DraftIssue { updatedAt } } } } } } }`

// pagesPerScan bounds what a poll costs, at a point a page: GraphQL has no free way to
// learn that nothing has changed. A larger project is swept in several polls.
const pagesPerScan = 2

// Scan implements tracker.Source.
func (p *Project) Scan(ctx context.Context, whole bool) (tracker.Listing, error) {
	if whole {
		p.sweep, p.after = nil, nil
		p.age()
	}
	begun := len(p.sweep)
	for pages := 0; whole || pages < pagesPerScan; pages++ {
		var data struct {
			Project struct {
				ID    string
				Items tracker.Page[item]
			}
		}
		err := p.graph.Query(ctx, scanItems, tracker.Variables{"id": p.id, "filter": p.filter, "status": p.settings.StateField, "after": p.after}, &data)
		if err == nil && data.Project.ID == "" {
			err = p.missing()
		}
		if err == nil {
			p.after, err = data.Project.Items.Next(p.after)
		}
		if err != nil {
			return tracker.Listing{}, err
		}
		for _, i := range data.Project.Items.Nodes {
			p.sweep = append(p.sweep, tracker.Entry{
				ID: i.ID, Identifier: i.identifier(), Stamp: fmt.Sprint(i.UpdatedAt.Unix(), i.Content.UpdatedAt.Unix(), i.Status.Name, i.Content.IssueState),
				Candidate: p.covers(&i) && p.settings.Phase(i.Status.Name, "") == model.PhaseActive,
			})
		}
		if p.after == nil {
			listing := tracker.Listing{Entries: p.sweep, Complete: true}
			p.sweep = nil
			return listing, nil
		}
	}
	return tracker.Listing{Entries: p.sweep[begun:]}, nil
}

// covers leaves out pull requests, items that the token may not see, and other repositories' issues.
func (p *Project) covers(i *item) bool {
	return i.Type == "DRAFT_ISSUE" || i.Type == "ISSUE" && (len(p.repos) == 0 || p.repos.Has(i.Content.Repository.NameWithOwner))
}

const setStatus = `mutation SetStatus($project: ID!, $item: ID!, $field: ID!, $option: String!) {
	updateProjectV2ItemFieldValue(input: {projectId: $project, itemId: $item, fieldId: $field, value: {singleSelectOptionId: $option}}) { projectV2Item { id } } }`

// Move implements tracker.Source.
func (p *Project) Move(ctx context.Context, ticket *model.Ticket, state string) error {
	at := slices.IndexFunc(p.status.Options, func(o option) bool { return model.Fold(o.Name) == model.Fold(state) })
	if at < 0 {
		return tracker.Misconfigured("tracker.moves", "the project has no status %q", state)
	}
	return p.graph.Query(ctx, setStatus, tracker.Variables{"project": p.id, "item": ticket.ID, "field": p.status.ID, "option": p.status.Options[at].ID}, nil)
}
