package github

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"podium/internal/tracker"
	"podium/internal/workflow"
)

// Account is what a token can see of GitHub, whatever a workflow names.
type Account struct{ *api }

// NewAccount uses only the address in settings.
func NewAccount(settings *workflow.Tracker, token tracker.Token, gate *tracker.Gate) Account {
	return Account{newAPI(settings, token, gate)}
}

// Scopes are those of a classic or OAuth token. Any other has none to tell, and known is false.
func (a Account) Scopes(ctx context.Context) (scopes []string, known bool, err error) {
	response, err := a.Do(ctx, tracker.Request{Method: http.MethodGet, URL: a.settings.URL + "/user"})
	if err != nil {
		return nil, false, err
	}
	if response.Status != http.StatusForbidden { // as it is for an App, which is no user
		err = a.Decode(response, nil)
	}
	header := response.Header.Values("X-Oauth-Scopes")
	return strings.Fields(strings.ReplaceAll(strings.Join(header, " "), ",", " ")), header != nil, err
}

const (
	projectPage   = `projectsV2(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { title url closed } }`
	ownProjects   = `query OwnProjects($after: String) { owner: viewer { login ` + projectPage + ` } }`
	theirProjects = `query TheirProjects($login: String!, $after: String) { owner: organization(login: $login) { login ` + projectPage + ` } }`
	organizations = `query Organizations($after: String) { viewer { organizations(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { login } } } }`
)

// Projects lists the open projects of the token's user and of their organizations. An organization
// may keep a token out, so what could not be read is returned beside the rest.
func (a Account) Projects(ctx context.Context) (places []tracker.Place, missed []error, err error) {
	if places, err = a.projectsOf(ctx, ownProjects, tracker.Variables{}); err != nil {
		return nil, nil, err
	}
	owners, err := tracker.All(func(after *string) (*tracker.Page[user], error) {
		var data struct {
			Viewer struct{ Organizations tracker.Page[user] }
		}
		return &data.Viewer.Organizations, a.graphQL().Query(ctx, organizations, tracker.Variables{"after": after}, &data)
	})
	if err != nil {
		missed = append(missed, err)
	}
	for _, owner := range owners {
		theirs, err := a.projectsOf(ctx, theirProjects, tracker.Variables{"login": owner.Login})
		if places = append(places, theirs...); err != nil {
			missed = append(missed, err)
		}
	}
	return places, missed, context.Cause(ctx)
}

func (a Account) projectsOf(ctx context.Context, query string, variables tracker.Variables) (places []tracker.Place, err error) {
	type project struct {
		Title, URL string
		Closed     bool
	}
	type owner struct {
		Login      string
		ProjectsV2 tracker.Page[project]
	}
	var data struct{ Owner owner }
	projects, err := tracker.All(func(after *string) (*tracker.Page[project], error) {
		data.Owner, variables["after"] = owner{}, after
		return &data.Owner.ProjectsV2, a.graphQL().Query(ctx, query, variables, &data)
	})
	for _, p := range projects {
		if !p.Closed && p.URL != "" {
			places = append(places, tracker.Place{Key: "project_url", Ref: p.URL, Title: data.Owner.Login + ": " + p.Title})
		}
	}
	return places, err
}

// Catalog implements tracker.Cataloguer.
func (s *Issues) Catalog(ctx context.Context) (*tracker.Catalog, error) {
	return s.catalogOf(ctx, s.settings.Repos)
}

// Catalog implements tracker.Cataloguer.
func (p *Project) Catalog(ctx context.Context) (*tracker.Catalog, error) {
	catalog, err := p.catalogOf(ctx, p.repos)
	if err != nil {
		return nil, err
	}
	var data struct {
		Project struct {
			ViewerCanUpdate bool
			Priority        field
		}
	}
	err = p.graph.Query(ctx, `query ProjectAccess($id: ID!, $priority: String!) { project: node(id: $id) { ... on ProjectV2 { viewerCanUpdate
		priority: field(name: $priority) { ... on ProjectV2SingleSelectField { options { name } } } } } }`,
		tracker.Variables{"id": p.id, "priority": p.fieldNames()["priority"]}, &data)
	if !data.Project.ViewerCanUpdate {
		catalog.ReadOnly = append(catalog.ReadOnly, "the project")
	}
	for _, o := range p.status.Options {
		catalog.Columns = append(catalog.Columns, tracker.Column{Name: o.Name})
	}
	if p.settings.Priority.Field != "" {
		for _, o := range data.Project.Priority.Options {
			catalog.Priorities = append(catalog.Priorities, o.Name)
		}
	}
	return catalog, err
}

const repositoryLabels = `query RepositoryLabels($owner: String!, $name: String!, $after: String) { repository(owner: $owner, name: $name) {
	viewerPermission labels(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { name } } } }`

func (a *api) catalogOf(ctx context.Context, repos []string) (*tracker.Catalog, error) {
	catalog := new(tracker.Catalog)
	if len(repos) > 0 {
		catalog.Labels = []string{}
	}
	for _, repo := range repos {
		if _, err := a.repository(ctx, repo, lately); err != nil {
			return nil, err
		}
		variables := repoVariables(repo)
		var permission string
		labels, err := tracker.All(func(after *string) (*tracker.Page[named], error) {
			var data struct {
				Repository struct {
					ViewerPermission string
					Labels           tracker.Page[named]
				}
			}
			variables["after"] = after
			err := a.graphQL().Query(ctx, repositoryLabels, variables, &data)
			permission = data.Repository.ViewerPermission
			return &data.Repository.Labels, err
		})
		if err != nil {
			return nil, err
		}
		catalog.Labels = append(catalog.Labels, labelsOf(labels)...)
		// An App has no permission to tell.
		if slices.Contains([]string{"READ", "TRIAGE"}, permission) {
			catalog.ReadOnly = append(catalog.ReadOnly, repo)
		}
	}
	return catalog, nil
}
