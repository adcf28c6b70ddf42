package site

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"podium/internal/standin/graph"
)

// Why Graph may not run an operation.
var (
	ErrBadCredentials = errors.New("bad credentials")
	ErrQuotaSpent     = errors.New("the quota is spent")
)

const maxNodeIDs = 100

// Price is what a GraphQL operation costs.
type Price struct{ Points, Nodes int }

// Graph charges a token's user, and calls run with the root objects as that user sees them.
// They are good only during the call, for which the site is locked.
func (s *Site) Graph(token string, price Price, run func(query, mutation *graph.Object)) (Quota, error) {
	defer s.read()()
	v := viewer{s, s.holder(token)}
	if v.user == nil {
		return Quota{}, ErrBadCredentials
	}
	quota := s.quota(v.user, ResourceGraphQL)
	if quota.Remaining() < price.Points {
		return *quota, ErrQuotaSpent
	}
	quota.Used += price.Points
	s.noticePushes()
	run(v.query(*quota, price), v.mutation())
	return *quota, nil
}

// viewer resolves for one user.
type viewer struct {
	site *Site
	user *account
}

// node is a record that has a GraphQL id.
type node interface {
	visibleTo(*account) bool
	object(viewer) *graph.Object
}

func object(kind string, fields graph.Fields) *graph.Object {
	return &graph.Object{Type: kind, Fields: fields}
}

// lazy puts off building a record's object, which would otherwise never end: records refer to each other.
func (v viewer) lazy(record node) func() *graph.Object {
	return func() *graph.Object { return record.object(v) }
}

func list[T node](v viewer, kind string, records []T) graph.Resolver {
	return graph.List(kind, records, func(record T) *graph.Object { return record.object(v) })
}

func missing(format string, args ...any) error {
	return &graph.Error{Type: "NOT_FOUND", Message: "Could not resolve to " + fmt.Sprintf(format, args...) + "."}
}

// lookup finds a record of one type by its id.
func lookup[T node](v viewer, id string) (T, error) {
	record, ok := v.site.nodes[id].(T)
	if !ok || !record.visibleTo(v.user) {
		return record, missing("a node with the global id of '%s'", id)
	}
	return record, nil
}

func (v viewer) query(quota Quota, price Price) *graph.Object {
	return object("Query", graph.Fields{
		"viewer": func() *graph.Object {
			self := v.user.object(v)
			self.Type, self.Fields["login"] = "User", v.user.login // even for an app
			self.Fields["organizations"] = list(v, "Organization", v.organizations())
			return self
		},
		"rateLimit": object("RateLimit", graph.Fields{
			"cost": price.Points, "nodeCount": price.Nodes,
			"limit": quota.Limit, "used": quota.Used, "remaining": quota.Remaining(), "resetAt": quota.Reset,
		}),
		"node":         func(args *graph.Args) (any, error) { return v.node(args.String("id")), nil },
		"nodes":        v.nodes,
		"organization": v.accountOf("Organization", "an"),
		"user":         v.accountOf("User", "a"),
		"repositoryOwner": func(args *graph.Args) (any, error) {
			return v.site.accounts[strings.ToLower(args.String("login"))].object(v), nil
		},
		"repository": func(args *graph.Args) (any, error) {
			name := args.String("owner") + "/" + args.String("name")
			if repo := v.site.repos[strings.ToLower(name)]; repo != nil && repo.visibleTo(v.user) {
				return repo.object(v), nil
			}
			return nil, missing("a Repository with the name '%s'", name)
		},
	})
}

// node returns an object or an error.
func (v viewer) node(id string) any {
	record, err := lookup[node](v, id)
	if err != nil {
		return err
	}
	return record.object(v)
}

func (v viewer) nodes(args *graph.Args) (any, error) {
	ids := args.Strings("ids")
	if len(ids) > maxNodeIDs {
		message := fmt.Sprintf("You may not provide more than %d node ids; you provided %d.", maxNodeIDs, len(ids))
		return nil, &graph.Error{Type: "ARGUMENT_LIMIT", Message: message}
	}
	return mapped(ids, v.node), nil
}

func (v viewer) accountOf(kind, article string) graph.Resolver {
	return func(args *graph.Args) (any, error) {
		if a := v.site.accounts[strings.ToLower(args.String("login"))]; a != nil && a.kind() == kind {
			return a.object(v), nil
		}
		return nil, missing("%s %s with the login of '%s'", article, kind, args.String("login"))
	}
}

// organizations are all that there are: everyone is a member of each.
func (v viewer) organizations() []*account {
	all := slices.SortedFunc(maps.Values(v.site.accounts), func(a, b *account) int { return cmp.Compare(a.id, b.id) })
	return filtered(all, func(a *account) bool { return a.organization })
}

func (*account) visibleTo(*account) bool { return true }

func (a *account) object(v viewer) *graph.Object {
	if a == nil {
		return nil
	}
	return object(a.kind(), graph.Fields{
		// Unlike REST, GraphQL gives an app's login without its suffix.
		"id": a.nodeID, "login": strings.TrimSuffix(a.login, "[bot]"), "name": nil, "url": v.site.url + "/" + a.login,
		"projectsV2": list(v, "ProjectV2", filtered(v.site.projects, func(p *Project) bool { return p.owner == a && p.visibleTo(v.user) })),
		"projectV2": func(args *graph.Args) (any, error) {
			number := args.Int("number")
			if p := find(v.site.projects, func(p *Project) bool { return p.owner == a && p.number == number }); p != nil && p.visibleTo(v.user) {
				return p.object(v), nil
			}
			return nil, missing("a ProjectV2 with the number %d", number)
		},
	})
}
