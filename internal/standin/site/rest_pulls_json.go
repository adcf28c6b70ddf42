package site

import (
	"fmt"
	"strings"
	"time"
)

type linkJSON struct {
	Href string `json:"href"`
}

type branchJSON struct {
	Label string    `json:"label"`
	Ref   string    `json:"ref"`
	SHA   string    `json:"sha"`
	User  *userJSON `json:"user"`
	Repo  any       `json:"repo"`
}

// listedPullJSON has a few properties of an issue that GitHub's lacks.
type listedPullJSON struct {
	issueJSON
	Draft          bool                `json:"draft"`
	Head           branchJSON          `json:"head"`
	Base           branchJSON          `json:"base"`
	MergedAt       *time.Time          `json:"merged_at"`
	MergeCommit    *string             `json:"merge_commit_sha"`
	AutoMerge      *struct{}           `json:"auto_merge"`
	Links          map[string]linkJSON `json:"_links"`
	Diff           string              `json:"diff_url"`
	Patch          string              `json:"patch_url"`
	IssueURL       string              `json:"issue_url"`
	CommitsURL     string              `json:"commits_url"`
	StatusesURL    string              `json:"statuses_url"`
	ReviewComment  string              `json:"review_comment_url"`
	ReviewComments string              `json:"review_comments_url"`
}

func (c *call) listedPullJSON(p *PullRequest) listedPullJSON {
	r, issue := p.issue.repo, c.issueJSON(p.issue)
	side := func(b branch) branchJSON {
		return branchJSON{r.owner.login + ":" + b.name, b.name, b.commit, c.userJSON(r.owner), c.getRepo(r).body}
	}
	pull := issue.PullRequest
	j := listedPullJSON{
		issueJSON: issue, Draft: p.draft, Head: side(p.head), Base: side(p.base), MergedAt: pull.MergedAt, MergeCommit: nullable(p.mergeCommit),
		Diff: pull.Diff, Patch: pull.Patch, IssueURL: issue.URL, CommitsURL: pull.URL + "/commits", StatusesURL: issue.RepoURL + "/statuses/" + p.head.commit,
		ReviewComment: issue.RepoURL + "/pulls/comments{/number}", ReviewComments: pull.URL + "/comments",
	}
	j.URL, j.PullRequest = pull.URL, nil
	if j.MergeCommit == nil && p.trial != nil {
		j.MergeCommit = nullable(p.trial.commit)
	}
	j.Links = map[string]linkJSON{
		"self": {j.URL}, "html": {j.HTMLURL}, "issue": {j.IssueURL}, "comments": {j.CommentsURL}, "commits": {j.CommitsURL},
		"statuses": {j.StatusesURL}, "review_comment": {j.ReviewComment}, "review_comments": {j.ReviewComments},
	}
	return j
}

type fullPullJSON struct {
	listedPullJSON
	Merged              bool      `json:"merged"`
	MergedBy            *userJSON `json:"merged_by"`
	Mergeable           *bool     `json:"mergeable"`
	MergeableState      string    `json:"mergeable_state"`
	MaintainerCanModify bool      `json:"maintainer_can_modify"`
	InlineComments      int       `json:"review_comments"`
	Commits             int       `json:"commits"`
	Additions           int       `json:"additions"`
	Deletions           int       `json:"deletions"`
	ChangedFiles        int       `json:"changed_files"`
}

func (c *call) fullPullJSON(p *PullRequest, known *trial) fullPullJSON {
	git := p.issue.repo.git
	j := fullPullJSON{
		listedPullJSON: c.listedPullJSON(p), MergeableState: strings.ToLower(p.mergeState(known)), InlineComments: len(p.threads),
		Commits: len(strings.Fields(git.run("rev-list", p.base.commit+".."+p.head.commit))),
	}
	if known != nil {
		j.Mergeable = new(known.commit != "")
	}
	if p.mergedBy != nil {
		j.Merged, j.MergedBy = true, c.userJSON(p.mergedBy)
	}
	for line := range strings.Lines(git.run("diff", "--numstat", p.base.commit+"..."+p.head.commit)) {
		var added, deleted int
		_, _ = fmt.Sscan(line, &added, &deleted) // a binary file has no counts
		j.Additions, j.Deletions, j.ChangedFiles = j.Additions+added, j.Deletions+deleted, j.ChangedFiles+1
	}
	return j
}

type mergeJSON struct {
	SHA     string `json:"sha"`
	Merged  bool   `json:"merged"`
	Message string `json:"message"`
}

type reviewJSON struct {
	ID          int64               `json:"id"`
	NodeID      string              `json:"node_id"`
	User        *userJSON           `json:"user"`
	Association string              `json:"author_association"`
	Body        string              `json:"body"`
	State       string              `json:"state"`
	Commit      string              `json:"commit_id"`
	HTMLURL     string              `json:"html_url"`
	PullURL     string              `json:"pull_request_url"`
	Links       map[string]linkJSON `json:"_links"`
}

func (c *call) reviewJSON(p *PullRequest, r *review) reviewJSON {
	web, api := fmt.Sprintf("%s#pullrequestreview-%d", p.issue.webURL(), r.id), c.issueJSON(p.issue).PullRequest.URL
	return reviewJSON{
		r.id, r.nodeID, c.userJSON(r.author), p.issue.repo.association(r.author), r.body, r.state, r.commit, web, api,
		map[string]linkJSON{"html": {web}, "pull_request": {api}},
	}
}

type statusJSON struct {
	ID          int64     `json:"id"`
	NodeID      string    `json:"node_id"`
	URL         string    `json:"url"`
	Avatar      *string   `json:"avatar_url"`
	State       string    `json:"state"`
	Context     string    `json:"context"`
	Description *string   `json:"description"`
	TargetURL   *string   `json:"target_url"`
	Creator     *userJSON `json:"creator"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
}

func (c *call) statusJSON(r *Repo, s *check) statusJSON {
	return statusJSON{
		ID: s.id, NodeID: s.nodeID, URL: c.repoURL(r) + "/statuses/" + s.commit, State: strings.ToLower(s.outcome), Context: s.name,
		Description: nullable(s.text), TargetURL: nullable(s.targetURL), Creator: c.userJSON(c.viewer), CreatedAt: s.at, UpdatedAt: s.at,
	}
}
