package linear

import (
	"slices"
	"strings"

	"podium/internal/standin/graph"
)

// viewer resolves for one user, while the workspace is locked.
type viewer struct {
	server *Server
	user   *user
}

type entity interface {
	base() *record
	object(viewer) *graph.Object
}

// lazy puts off building an entity's object, which would otherwise never end: entities refer to each other.
func (v viewer) lazy(e entity) func() *graph.Object {
	return func() *graph.Object { return e.object(v) }
}

func (v viewer) query() *graph.Object {
	s := v.server
	var states []*state
	for _, team := range s.teams {
		states = append(states, team.states...)
	}
	return &graph.Object{Type: "Query", Fields: graph.Fields{
		"viewer":         v.lazy(v.user),
		"users":          connection(v, "User", s.users),
		"teams":          connection(v, "Team", s.teams),
		"workflowStates": connection(v, "WorkflowState", states),
		"issueLabels":    connection(v, "IssueLabel", s.labels),
		"projects":       connection(v, "Project", s.projects),
		"issues":         connection(v, "Issue", s.issues),
		"comments":       connection(v, "Comment", s.comments),

		"issue":   single(v, "Issue", s.issues, (*Issue).answersTo),
		"comment": single(v, "Comment", s.comments, func(c *Comment, id string) bool { return id == c.id }),
		"team":    single(v, "Team", s.teams, func(t *Team, id string) bool { return id == t.id || strings.EqualFold(id, t.key) }),
		"project": single(v, "Project", s.projects, func(p *Project, id string) bool {
			return id == p.id || id == p.Slug() || id == p.SlugID()
		}),
	}}
}

func (i *Issue) answersTo(id string) bool {
	return id == i.id || strings.EqualFold(id, i.identifier()) || slices.Contains(i.former, strings.ToUpper(id))
}

// single looks an entity up, archived or not.
func single[T entity](v viewer, kind string, entities []T, answersTo func(T, string) bool) graph.Resolver {
	return func(args *graph.Args) (any, error) {
		id := args.String("id")
		for _, e := range entities {
			if answersTo(e, id) {
				return e.object(v), nil
			}
		}
		return nil, missing(kind)
	}
}

// connection filters entities, and lists the most recently created or updated first.
func connection[T entity](v viewer, kind string, entities []T) graph.Resolver {
	return func(args *graph.Args) (any, error) {
		filter, _ := args.Get("filter").(map[string]any)
		archived, byUpdate := args.Bool("includeArchived"), args.String("orderBy") == "updatedAt"
		var entries []graph.Entry
		for _, e := range entities {
			r := e.base()
			if !archived && !r.archived.IsZero() {
				continue
			}
			if len(filter) > 0 {
				ok, err := matches(e.object(v), filter)
				if err != nil {
					return nil, err
				}
				if !ok {
					continue
				}
			}
			at := r.created
			if byUpdate {
				at = r.updated
			}
			entries = append(entries, graph.Entry{Rank: graph.Rank{-at.UnixMilli(), -r.serial}, Node: v.lazy(e)})
		}
		return graph.Connection(kind, entries, args)
	}
}
