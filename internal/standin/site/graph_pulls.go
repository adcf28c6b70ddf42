package site

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"podium/internal/standin/graph"
)

func (v viewer) pullRequests(r *Repo) graph.Resolver {
	return func(args *graph.Args) (any, error) {
		head, states := args.String("headRefName"), args.Strings("states")
		pulls := filtered(r.pulls, func(p *PullRequest) bool {
			return (head == "" || head == p.head.name) && (len(states) == 0 || slices.Contains(states, strings.ToUpper(p.state())))
		})
		return list(v, "PullRequest", mapped(pulls, (*PullRequest).Issue))(args)
	}
}

// fields are those that a pull request has beyond an issue's.
func (p *PullRequest) fields(v viewer) graph.Fields {
	asked := sync.OnceValue(p.askMergeable) // the two fields that ask must agree
	reviews := filtered(p.reviews, func(r *review) bool { return r.visibleTo(v.user) })
	threads := filtered(p.threads, func(t *thread) bool { return t.review.visibleTo(v.user) })
	return graph.Fields{
		"isDraft": p.draft, "isCrossRepository": false, "mergeCommit": commitObject(p.mergeCommit),
		"headRefName": p.head.name, "headRefOid": p.head.commit, "baseRefName": p.base.name, "baseRefOid": p.base.commit,
		"mergeable": func(*graph.Args) (any, error) {
			switch t := asked(); {
			case t == nil:
				return "UNKNOWN", nil
			case t.commit == "":
				return "CONFLICTING", nil
			}
			return "MERGEABLE", nil
		},
		"closingIssuesReferences": func(args *graph.Args) (any, error) { return list(v, "Issue", p.closes())(args) },
		"mergeStateStatus":        func(*graph.Args) (any, error) { return p.mergeState(asked()), nil },
		"reviewDecision":          graph.OrNull(p.reviewDecision()),
		"statusCheckRollup":       p.rollupObject,
		"reviews": graph.List("PullRequestReview", reviews, func(r *review) *graph.Object {
			return object("PullRequestReview", graph.Fields{
				"id": r.nodeID, "state": r.state, "body": r.body, "author": v.lazy(r.author), "createdAt": r.at, "commit": commitObject(r.commit),
			})
		}),
		"reviewThreads": graph.List("PullRequestReviewThread", threads, func(t *thread) *graph.Object { return p.threadObject(v, t) }),
	}
}

func commitObject(oid string) *graph.Object {
	if oid == "" {
		return nil
	}
	return object("Commit", graph.Fields{"oid": oid})
}

func (p *PullRequest) threadObject(v viewer, t *thread) *graph.Object {
	fields := graph.Fields{
		"id": t.nodeID, "isResolved": t.resolved, "isOutdated": false, "path": t.Path, "line": t.Line, "originalLine": t.Line,
		"comments": graph.List("PullRequestReviewComment", []*thread{t}, func(t *thread) *graph.Object {
			state := "SUBMITTED"
			if t.review.state == Pending {
				state = Pending
			}
			return object("PullRequestReviewComment", graph.Fields{
				"id": t.commentID, "body": t.Body, "author": v.lazy(t.review.author), "diffHunk": t.hunk, "state": state, "createdAt": t.review.at,
			})
		}),
	}
	if p.outdated(t) {
		fields["isOutdated"], fields["line"] = true, nil
	}
	return object("PullRequestReviewThread", fields)
}

func (p *PullRequest) rollupObject() *graph.Object {
	checks := p.checks()
	if len(checks) == 0 {
		return nil
	}
	return object("StatusCheckRollup", graph.Fields{
		"state": rollup(checks), "contexts": graph.List("StatusCheckRollupContext", checks, p.issue.repo.checkObject),
	})
}

func (r *Repo) checkObject(c *check) *graph.Object {
	if c.isStatus {
		return object("StatusContext", graph.Fields{
			"id": c.nodeID, "context": c.name, "state": c.outcome, "description": graph.OrNull(c.text),
			"targetUrl": graph.OrNull(c.targetURL), "createdAt": c.at,
		})
	}
	status := "COMPLETED"
	if c.running() {
		status = "IN_PROGRESS"
	}
	return object("CheckRun", graph.Fields{
		"id": c.nodeID, "databaseId": int(c.id), "name": c.name, "status": status, "conclusion": graph.OrNull(c.outcome),
		// Actions leaves a job's output empty: only its log tells what went wrong.
		"title": nil, "summary": nil, "text": nil,
		"detailsUrl": fmt.Sprintf("%s/actions/runs/1/job/%d", r.webURL(), c.id),
		"checkSuite": object("CheckSuite", graph.Fields{"app": object("App", graph.Fields{"slug": "github-actions"})}),
	})
}

func (v viewer) markReady(args *graph.Args) (any, error) {
	var input struct{ PullRequestID, ClientMutationID string }
	if err := args.Decode("input", &input); err != nil {
		return nil, err
	}
	issue, err := lookup[*Issue](v, input.PullRequestID)
	switch {
	case err != nil:
		return nil, err
	case issue.branches == nil:
		return nil, missing("a PullRequest with the global id of '%s'", input.PullRequestID)
	case !issue.branches.editableBy(v.user):
		return nil, errForbidden
	}
	issue.branches.markReady(v.user)
	return object("MarkPullRequestReadyForReviewPayload", graph.Fields{
		"clientMutationId": graph.OrNull(input.ClientMutationID), "pullRequest": v.lazy(issue),
	}), nil
}
