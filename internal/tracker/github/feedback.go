package github

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/tracker"
)

const pullFeedback = `query PullFeedback($id: ID!) { node(id: $id) { ... on PullRequest {
	reviews(last: 100) { nodes { id state body author { login __typename } } }
	comments(last: 100) { nodes { id body author { login __typename } } }
	reviewThreads(last: 100) { nodes { isResolved path line comments(last: 50) { nodes { id state body diffHunk author { login __typename } } } } } } } }`

// pullChecks is a query of its own, since GitHub refuses it to some tokens that can read all the rest.
const pullChecks = `query PullChecks($id: ID!, $after: String) { node(id: $id) { ... on PullRequest {
	statusCheckRollup { contexts(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes {
		... on CheckRun { id databaseId name conclusion title summary detailsUrl checkSuite { app { slug } } }
		... on StatusContext { id context state description targetUrl } } } } } } }`

// remark is a review, or a comment of either kind.
type remark struct {
	ID, State, Body, DiffHunk string
	Author                    actor
}

type thread struct {
	IsResolved bool
	Path       string
	Line       int
	Comments   nodes[remark]
}

// check is a check run or a commit status.
type check struct {
	ID                                           string
	DatabaseID                                   int64
	Name, Conclusion, Title, Summary, DetailsURL string
	CheckSuite                                   struct{ App struct{ Slug string } }
	Context, State, Description, TargetURL       string
}

const (
	// maxRemark bounds one remark or check's summary, and maxLogs how many failed jobs come with theirs.
	maxRemark = 8 << 10
	maxLogs   = 5
)

// Feedback reads a pull request's failed checks, and what people with write access have said that has
// not been heard. It also names those whose last verdict is a request for changes.
// It clears p.Stamp if more may come that would not change that.
func (s *Pulls) Feedback(ctx context.Context, p *model.Pull) (feedback []model.Feedback, objectors []string, err error) {
	var data struct {
		Node *struct {
			Reviews, Comments nodes[remark]
			ReviewThreads     nodes[thread]
		}
	}
	if err := s.graphQL().Query(ctx, pullFeedback, tracker.Variables{"id": p.ID}, &data); err != nil {
		return nil, nil, err
	}
	if data.Node == nil {
		return nil, nil, model.Errorf(tracker.CodeResponse, "GitHub no longer shows this token %s", p.URL)
	}
	// The first failure ends the reading, since a remark that was passed over would count as heard.
	counts := func(r remark) (trusted bool) {
		if err == nil && r.State != "PENDING" {
			trusted, err = s.mayWrite(ctx, p.Repo, r.Author.name())
		}
		return trusted
	}
	add := func(r remark, heading string) {
		if !slices.Contains(p.Heard, r.ID) && strings.TrimSpace(r.Body) != "" && counts(r) {
			feedback = append(feedback, model.Feedback{ID: r.ID, Text: r.Author.name() + " " + heading + "\n" + model.Clip(r.Body, maxRemark)})
		}
	}
	objects := map[string]bool{}
	for _, review := range data.Node.Reviews.Nodes {
		switch review.State {
		case "CHANGES_REQUESTED":
			objects[review.Author.name()] = counts(review)
			add(review, "requested changes:")
		case "COMMENTED":
			add(review, "wrote:")
		case "APPROVED", "DISMISSED":
			objects[review.Author.name()] = false
		}
	}
	for _, t := range data.Node.ReviewThreads.Nodes {
		for _, comment := range t.Comments.Nodes {
			if !t.IsResolved {
				add(comment, "wrote on "+t.place(comment))
			}
		}
	}
	for _, comment := range data.Node.Comments.Nodes {
		add(comment, "wrote:")
	}
	if err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(objects, func(_ string, still bool) bool { return !still })
	failures, err := s.failures(ctx, p)
	return append(feedback, failures...), slices.Sorted(maps.Keys(objects)), err
}

// place names a comment's line and quotes it. A hunk ends with that line.
func (t *thread) place(comment remark) string {
	where := t.Path
	if t.Line > 0 {
		where += fmt.Sprint(", line ", t.Line)
	}
	if at := strings.LastIndexByte(comment.DiffHunk, '\n'); at >= 0 {
		return where + ":\n> " + model.Clip(comment.DiffHunk[at+1:], 300)
	}
	return where + ":"
}

// failures leaves out a check that was cancelled or waits for a person, which no change mends.
func (s *Pulls) failures(ctx context.Context, p *model.Pull) (failures []model.Feedback, err error) {
	if p.Checks != model.PullFailed {
		return nil, nil
	}
	checks, err := tracker.All(func(after *string) (*tracker.Page[check], error) {
		var data struct {
			Node struct {
				StatusCheckRollup *struct{ Contexts tracker.Page[check] }
			}
		}
		err := s.graphQL().Query(ctx, pullChecks, tracker.Variables{"id": p.ID, "after": after}, &data)
		if data.Node.StatusCheckRollup == nil {
			return &tracker.Page[check]{Nodes: []check{}}, err
		}
		return &data.Node.StatusCheckRollup.Contexts, err
	})
	// A fine-grained token cannot be given access to check runs.
	if err != nil && strings.Contains(err.Error(), "Resource not accessible") {
		return []model.Feedback{{ID: "checks " + p.Head, Text: "A check failed, and Podium's token may not read which\n" + p.URL + "/checks", Failure: true}}, nil
	}
	logs := 0
	for _, c := range checks {
		if outcome := cmp.Or(c.Conclusion, c.State); outcome == "" || outcome == "PENDING" {
			p.Stamp = "" // Their sum is a failure already, whatever becomes of this one.
		}
		if !slices.Contains([]string{"FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"}, cmp.Or(c.Conclusion, c.State)) {
			continue
		}
		parts := []string{"The check " + cmp.Or(c.Name, c.Context) + " failed", cmp.Or(c.DetailsURL, c.TargetURL), cmp.Or(c.Title, c.Description), model.Clip(c.Summary, maxRemark)}
		if c.CheckSuite.App.Slug == "github-actions" && !slices.Contains(p.Heard, c.ID) && logs < maxLogs {
			logs++
			parts = append(parts, s.jobLog(ctx, p.Repo, c.DatabaseID))
		}
		text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
		failures = append(failures, model.Feedback{ID: c.ID, Text: text, Failure: true})
	}
	return failures, err
}
