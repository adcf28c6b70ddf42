package site

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"podium/internal/standin/graph"
)

func (r *Repo) visibleTo(user *account) bool { return r.role(user) >= Read }

func (r *Repo) object(v viewer) *graph.Object {
	return object("Repository", graph.Fields{
		"id": r.nodeID, "name": r.name, "nameWithOwner": r.FullName(), "owner": v.lazy(r.owner),
		"isPrivate": r.spec.Private, "url": r.webURL(),
		"defaultBranchRef": object("Ref", graph.Fields{"name": r.spec.DefaultBranch}),
		"pullRequests":     v.pullRequests(r),
		"viewerPermission": graph.OrNull(strings.ToUpper(strings.TrimPrefix(r.role(v.user).String(), None.String()))),
		"labels": func(args *graph.Args) (any, error) {
			return graph.List("Label", slices.Sorted(maps.Keys(r.labels)), func(key string) *graph.Object { return r.labels[key].object() })(args)
		},
		"issue": func(args *graph.Args) (any, error) {
			number := args.Int("number")
			if i := r.issue(number); i != nil && i.repo == r && i.number == number && !i.pull && !i.deleted {
				return i.object(v), nil
			}
			return nil, missing("an Issue with the number of %d", number)
		},
	})
}

func (l *label) object() *graph.Object {
	return object("Label", graph.Fields{"id": l.nodeID, "name": l.name, "color": labelColor, "description": nil})
}

func (i *Issue) object(v viewer) *graph.Object {
	fields := graph.Fields{
		"id": i.nodeID, "fullDatabaseId": strconv.FormatInt(i.id, 10), "number": i.number, "title": i.title, "body": i.body,
		"url": i.webURL(), "state": strings.ToUpper(i.state()), "closed": !i.isOpen(), "repository": v.lazy(i.repo),
		"createdAt": i.created, "updatedAt": i.updated, "closedAt": i.closed, "lastEditedAt": i.edited,
		"author": v.lazy(i.author), "editor": v.lazy(i.editor), "authorAssociation": i.repo.association(i.author),
		"assignees": list(v, "User", i.assignees),
		"comments":  list(v, "IssueComment", i.comments),
		"labels":    graph.List("Label", i.labels, (*label).object),
		"projectItems": func(args *graph.Args) (any, error) {
			archived := args.Bool("includeArchived")
			return v.items(i.items, args, func(it *Item) bool { return archived || !it.archived })
		},
	}
	if i.pull {
		maps.Copy(fields, graph.Fields{"merged": !i.merged.IsZero(), "mergedAt": i.merged, "isDraft": false})
		// One that was added with no branches still has their names.
		maps.Copy(fields, graph.Fields{"isCrossRepository": false, "headRefName": "patch-1", "baseRefName": "main"})
		if !i.merged.IsZero() {
			fields["state"] = "MERGED"
		}
		if i.branches != nil {
			maps.Copy(fields, i.branches.fields(v))
		}
		return object("PullRequest", fields)
	}
	d := i.dependencies()
	maps.Copy(fields, graph.Fields{
		"stateReason": func(args *graph.Args) (any, error) {
			if !args.Bool("enableDuplicate") && i.reason == Duplicate {
				return "NOT_PLANNED", nil
			}
			return graph.OrNull(strings.ToUpper(i.reason)), nil
		},
		"blockedBy": v.dependencies(i.blockedBy),
		"blocking":  v.dependencies(i.blocking),
		"issueDependenciesSummary": object("IssueDependenciesSummary", graph.Fields{
			"blockedBy": d.BlockedBy, "totalBlockedBy": d.TotalBlockedBy, "blocking": d.Blocking, "totalBlocking": d.TotalBlocking,
		}),
		"closedByPullRequestsReferences": func(args *graph.Args) (any, error) {
			closed := args.Bool("includeClosedPrs")
			pulls := filtered(visible(i.closers(), v.user), func(pull *Issue) bool { return closed || pull.isOpen() })
			return list(v, "PullRequest", pulls)(args)
		},
	})
	return object("Issue", fields)
}

// dependencies lists the latest added first.
func (v viewer) dependencies(issues []*Issue) graph.Resolver {
	issues = visible(issues, v.user)
	slices.Reverse(issues)
	return list(v, "Issue", issues)
}

func (c *Comment) visibleTo(user *account) bool { return c.issue.visibleTo(user) }

func (c *Comment) object(v viewer) *graph.Object {
	return object("IssueComment", graph.Fields{
		"id": c.nodeID, "fullDatabaseId": strconv.FormatInt(c.id, 10), "body": c.body, "url": c.webURL(),
		"createdAt": c.created, "updatedAt": c.updated, "lastEditedAt": c.edited,
		"author": v.lazy(c.author), "editor": v.lazy(c.editor), "authorAssociation": c.issue.repo.association(c.author),
		"viewerDidAuthor": c.author == v.user,
	})
}
