package linear

import (
	"slices"
	"strings"

	"podium/internal/standin/graph"
)

const color = "#bec2c8"

// with adds the fields that every entity has.
func (r *record) with(kind string, fields graph.Fields) *graph.Object {
	fields["id"], fields["createdAt"], fields["updatedAt"], fields["archivedAt"] = r.id, r.created, r.updated, r.archived
	return &graph.Object{Type: kind, Fields: fields}
}

func (u *user) object(v viewer) *graph.Object {
	if u == nil {
		return nil
	}
	return u.with("User", graph.Fields{
		"name": u.name, "displayName": u.name, "email": u.name + "@example.com", "isMe": u == v.user,
		"active": true, "admin": false, "guest": false, "app": false,
	})
}

func (t *Team) object(v viewer) *graph.Object {
	if t == nil {
		return nil
	}
	return t.with("Team", graph.Fields{
		"key": t.key, "name": t.name, "states": connection(v, "WorkflowState", t.states),
		"labels": func(args *graph.Args) (any, error) {
			return connection(v, "IssueLabel", filtered(v.server.labels, func(l *label) bool { return l.usableIn(t) }))(args)
		},
		"issues": v.issuesWhere(func(i *Issue) bool { return i.team == t }),
	})
}

func (s *state) object(v viewer) *graph.Object {
	return s.with("WorkflowState", graph.Fields{
		"name": s.Name, "type": s.Type, "color": color, "position": slices.Index(s.team.states, s), "team": v.lazy(s.team),
	})
}

func (l *label) object(v viewer) *graph.Object {
	return l.with("IssueLabel", graph.Fields{"name": l.name, "color": color, "isGroup": false, "team": v.lazy(l.team)})
}

func (p *Project) object(v viewer) *graph.Object {
	if p == nil {
		return nil
	}
	return p.with("Project", graph.Fields{
		"name": p.name, "slugId": p.SlugID(), "url": p.URL(), "teams": connection(v, "Team", p.teams),
		"issues": v.issuesWhere(func(i *Issue) bool { return i.project == p }),
	})
}

func (v viewer) issuesWhere(keep func(*Issue) bool) graph.Resolver {
	return func(args *graph.Args) (any, error) {
		return connection(v, "Issue", filtered(v.server.issues, keep))(args)
	}
}

func (i *Issue) object(v viewer) *graph.Object {
	var trashed any // null until it is true
	if i.trashed {
		trashed = true
	}
	return i.with("Issue", graph.Fields{
		"identifier": i.identifier(), "previousIdentifiers": i.former, "number": i.number, "title": i.title,
		"description": graph.OrNull(i.description), "priority": i.priority, "trashed": trashed,
		"url": func(*graph.Args) (any, error) { return i.url(), nil },
		"branchName": func(*graph.Args) (any, error) {
			return strings.ToLower(v.user.name) + "/" + slug(i.identifier()+" "+i.title), nil
		},
		"state": v.lazy(i.state), "team": v.lazy(i.team), "project": v.lazy(i.project),
		"assignee": v.lazy(i.assignee), "creator": v.lazy(i.creator),
		"labels":           connection(v, "IssueLabel", i.labels),
		"comments":         connection(v, "Comment", i.comments),
		"relations":        connection(v, "IssueRelation", i.relations),
		"inverseRelations": connection(v, "IssueRelation", i.inverse),
	})
}

func (r *relation) object(v viewer) *graph.Object {
	return r.with("IssueRelation", graph.Fields{"type": r.kind, "issue": v.lazy(r.issue), "relatedIssue": v.lazy(r.related)})
}

func (c *Comment) object(v viewer) *graph.Object {
	var bot, external *graph.Object
	if c.bot != "" {
		bot = &graph.Object{Type: "ActorBot", Fields: graph.Fields{"id": nil, "name": c.bot, "type": "integration"}}
	}
	if c.external != "" {
		external = c.with("ExternalUser", graph.Fields{"name": c.external, "displayName": c.external})
	}
	return c.with("Comment", graph.Fields{
		"body": c.body, "url": c.issue.url() + "#comment-" + c.id[:8], "issue": v.lazy(c.issue), "issueId": c.issue.id,
		"user": v.lazy(c.user), "botActor": bot, "externalUser": external,
	})
}
