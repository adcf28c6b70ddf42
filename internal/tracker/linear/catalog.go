package linear

import (
	"cmp"
	"context"
	"slices"

	"podium/internal/tracker"
)

type listed struct{ ID, Name, Key, URL string }

// list reads all of one of the workspace's lists.
func (t *Tracker) list(ctx context.Context, name, fields string) ([]listed, error) {
	query := `query List($after: String) { found: ` + name + `(first: 250, after: $after) { pageInfo { hasNextPage endCursor } nodes { ` + fields + ` } } }`
	return tracker.All(func(after *string) (*tracker.Page[listed], error) {
		var data struct{ Found tracker.Page[listed] }
		return &data.Found, t.graph.Query(ctx, query, tracker.Variables{"after": after}, &data)
	})
}

// Places lists the workspace's projects, and then its teams. The tracker need not be open.
func (t *Tracker) Places(ctx context.Context) (places []tracker.Place, err error) {
	projects, err := t.list(ctx, "projects", "name url")
	if err != nil {
		return nil, err
	}
	for _, project := range projects {
		places = append(places, tracker.Place{Key: "project_url", Ref: project.URL, Title: project.Name})
	}
	teams, err := t.list(ctx, "teams", "name key")
	for _, team := range teams {
		places = append(places, tracker.Place{Key: "team", Ref: team.Key, Title: "All of the team " + team.Name})
	}
	return places, err
}

// stateTypes are in the order of a board.
var stateTypes = []string{"triage", "backlog", "unstarted", "started", "completed", "canceled", "duplicate"}

// Catalog implements tracker.Cataloguer.
func (t *Tracker) Catalog(ctx context.Context) (*tracker.Catalog, error) {
	states := slices.Clone(t.states)
	if t.project != "" {
		var data struct {
			Project struct{ Teams tracker.Page[node] }
		}
		err := t.graph.Query(ctx, `query ProjectTeams($id: String!) { project(id: $id) { teams(first: 100) { nodes { id } } } }`, tracker.Variables{"id": t.project}, &data)
		if err != nil {
			return nil, err
		}
		states = slices.DeleteFunc(states, func(s state) bool { return !slices.Contains(data.Project.Teams.Nodes, s.Team) })
	}
	slices.SortFunc(states, func(a, b state) int {
		return cmp.Or(cmp.Compare(slices.Index(stateTypes, a.Type), slices.Index(stateTypes, b.Type)), cmp.Compare(a.Name, b.Name))
	})
	catalog := &tracker.Catalog{Labels: []string{}}
	for _, s := range states {
		if !slices.ContainsFunc(catalog.Columns, func(c tracker.Column) bool { return c.Name == s.Name }) {
			catalog.Columns = append(catalog.Columns, tracker.Column{Name: s.Name, Phase: phaseOfType[s.Type]})
		}
	}
	labels, err := t.list(ctx, "issueLabels", "name")
	for _, label := range labels {
		catalog.Labels = append(catalog.Labels, label.Name)
	}
	return catalog, err
}
