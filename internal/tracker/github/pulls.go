package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// Pulls is the pull requests of any repositories. It reads by GraphQL, where a hundred cost one point:
// over REST each holds its repository's figures, and so is charged again after any push there.
type Pulls struct{ *api }

// NewPulls sends nothing yet.
func NewPulls(settings *workflow.Tracker, token tracker.Token, gate *tracker.Gate) *Pulls {
	return &Pulls{newAPI(settings, token, gate)}
}

const (
	pullFields = `fragment Pull on PullRequest { id number url state isDraft headRefName headRefOid baseRefName mergeCommit { oid }
		mergeable mergeStateStatus reviewDecision updatedAt isCrossRepository author { login __typename } repository { nameWithOwner }
		statusCheckRollup { state } comments(last: 1) { nodes { id } } reviews(last: 1) { nodes { id state } } }`
	pullsByID     = `query PullsByID($ids: [ID!]!) { nodes(ids: $ids) { ...Pull } }` + pullFields
	pullsOfBranch = `query PullsOfBranch($owner: String!, $name: String!, $branch: String!) {
		repository(owner: $owner, name: $name) { pulls: pullRequests(headRefName: $branch, last: 20) { nodes { ...Pull } } } }` + pullFields
	pullsOfIssue = `query PullsOfIssue($owner: String!, $name: String!, $number: Int!) {
		repository(owner: $owner, name: $name) { issue(number: $number) { pulls: closedByPullRequestsReferences(first: 20) {
			nodes { ...Pull closes: closingIssuesReferences(first: 2) { nodes { id } } } } } } }` + pullFields
	markReady = `mutation MarkReady($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
)

type nodes[T any] struct{ Nodes []T }

type actor struct {
	Login string
	Kind  string `json:"__typename"`
}

// name is as REST has it, with the mark that tells an app from a user of the same login.
func (a actor) name() string {
	if a.Kind == "Bot" {
		return a.Login + "[bot]"
	}
	return a.Login
}

type pull struct {
	ID, URL, State                              string
	Number                                      int
	IsDraft, IsCrossRepository                  bool
	HeadRefName, HeadRefOid, BaseRefName        string
	Mergeable, MergeStateStatus, ReviewDecision string
	UpdatedAt                                   string
	MergeCommit                                 struct{ Oid string }
	Author                                      actor
	Repository                                  struct{ NameWithOwner string }
	StatusCheckRollup                           struct{ State string }
	Comments, Reviews                           nodes[struct{ ID, State string }]
}

func (p *pull) plain() model.Pull {
	plain := model.Pull{
		ID: p.ID, Repo: p.Repository.NameWithOwner, Number: p.Number, URL: p.URL, State: model.PullState(strings.ToLower(p.State)), Draft: p.IsDraft,
		Branch: p.HeadRefName, Head: p.HeadRefOid, Base: p.BaseRefName, MergeCommit: p.MergeCommit.Oid, Checks: model.PullPending,
	}
	switch p.StatusCheckRollup.State {
	case "":
		plain.Checks = model.PullUnchecked
	case "SUCCESS":
		plain.Checks = model.PullPassed
	case "FAILURE", "ERROR":
		plain.Checks = model.PullFailed
	}
	switch status := p.MergeStateStatus; {
	case p.Mergeable == "CONFLICTING":
		plain.Merging = model.MergeConflicts
	case p.Mergeable == "UNKNOWN" || status == "UNKNOWN":
	case status == "BEHIND":
		plain.Merging = model.MergeBehind
	case (status == "CLEAN" || status == "HAS_HOOKS") && (p.ReviewDecision == "" || p.ReviewDecision == "APPROVED"):
		plain.Merging = model.MergeAllowed
	default:
		plain.Merging = model.MergeBlocked
	}
	// Its time is too coarse alone, and a check leaves that as it is.
	if len(p.Comments.Nodes)+len(p.Reviews.Nodes) > 0 || plain.Checks == model.PullFailed {
		plain.Stamp = fmt.Sprint(p.UpdatedAt, p.HeadRefOid, plain.Checks, p.Comments.Nodes, p.Reviews.Nodes)
	}
	return plain
}

// Get reads pull requests by their ids, and leaves out those that the token cannot see.
func (s *Pulls) Get(ctx context.Context, ids ...string) (map[string]model.Pull, error) {
	// With more, GitHub may run out of time as it works out whether each can be merged.
	const atOnce = 50
	found := map[string]model.Pull{}
	for batch := range slices.Chunk(ids, atOnce) {
		var data nodes[*pull]
		if err := s.graphQL().Query(ctx, pullsByID, tracker.Variables{"ids": batch}, &data); err != nil {
			return nil, err
		}
		for _, p := range data.Nodes {
			if p != nil {
				found[p.ID] = p.plain()
			}
		}
	}
	return found, nil
}

func repoVariables(repo string) tracker.Variables {
	owner, name, _ := strings.Cut(repo, "/")
	return tracker.Variables{"owner": owner, "name": name}
}

// OfBranch lists the newest pull requests of one of a repository's own branches, open or not.
func (s *Pulls) OfBranch(ctx context.Context, repo, branch string) (found []model.Pull, err error) {
	var data struct{ Repository *struct{ Pulls nodes[pull] } }
	variables := repoVariables(repo)
	variables["branch"] = branch
	if err := s.graphQL().Query(ctx, pullsOfBranch, variables, &data); err != nil {
		return nil, err
	}
	if data.Repository == nil {
		return nil, noRepository("repository.slug", repo)
	}
	for _, p := range data.Repository.Pulls.Nodes {
		if !p.IsCrossRepository {
			found = append(found, p.plain())
		}
	}
	return found, nil
}

// Closing lists the open pull requests from a repository's own branches that would close a ticket and no other.
// One that closes several, as a release does, is no one issue's.
func (s *Pulls) Closing(ctx context.Context, repo string, ticket *model.Ticket) (found []model.Pull, err error) {
	type closer struct {
		pull
		Closes nodes[struct{}]
	}
	var data struct {
		Repository struct{ Issue struct{ Pulls nodes[closer] } }
	}
	variables := repoVariables(ticket.Repo)
	variables["number"] = ticket.Number
	if err := s.graphQL().Query(ctx, pullsOfIssue, variables, &data); err != nil {
		return nil, err
	}
	for _, p := range data.Repository.Issue.Pulls.Nodes {
		if p.IsCrossRepository || p.State != "OPEN" || len(p.Closes.Nodes) > 1 || !strings.EqualFold(p.Repository.NameWithOwner, repo) {
			continue
		}
		// Anybody can open one between two of its branches.
		if trusted, err := s.mayWrite(ctx, repo, p.Author.name()); err != nil {
			return nil, err
		} else if trusted {
			found = append(found, p.plain())
		}
	}
	return found, nil
}

// Proposal is a pull request to be opened.
type Proposal struct {
	Title  string `json:"title"`
	Body   string `json:"body"`
	Branch string `json:"head"`
	Base   string `json:"base"`
	Draft  bool   `json:"draft"`
}

// Create opens a pull request. Its Head is left empty.
func (s *Pulls) Create(ctx context.Context, repo string, proposal Proposal) (model.Pull, error) {
	var made struct {
		ID     string `json:"node_id"`
		URL    string `json:"html_url"`
		Number int
	}
	err := s.write(ctx, http.MethodPost, s.repoURL(repo)+"/pulls", proposal, &made)
	return model.Pull{
		ID: made.ID, Repo: repo, Number: made.Number, URL: made.URL, State: model.PullOpen, Draft: proposal.Draft, Branch: proposal.Branch, Base: proposal.Base,
	}, err
}

func (s *Pulls) pullURL(p *model.Pull) string {
	return s.repoURL(p.Repo) + "/pulls/" + strconv.Itoa(p.Number)
}

// Retarget gives a pull request another base.
func (s *Pulls) Retarget(ctx context.Context, p *model.Pull, base string) error {
	return s.write(ctx, http.MethodPatch, s.pullURL(p), map[string]string{"base": base}, nil)
}

// MarkReady makes a pull request no draft.
func (s *Pulls) MarkReady(ctx context.Context, p *model.Pull) error {
	return s.graphQL().Query(ctx, markReady, tracker.Variables{"id": p.ID}, nil)
}

// Merge is refused unless the pull request is still at its Head.
func (s *Pulls) Merge(ctx context.Context, p *model.Pull, method string) error {
	return s.write(ctx, http.MethodPut, s.pullURL(p)+"/merge", map[string]string{"sha": p.Head, "merge_method": method}, nil)
}
