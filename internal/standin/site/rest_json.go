package site

import (
	"cmp"
	"fmt"
	"net/url"
	"time"
)

const labelColor = "ededed"

// ghost stands in REST for a deleted account, which GraphQL gives as null.
var ghost = &account{identity: identity{10137, "U_ghost"}, login: "ghost"}

type userJSON struct {
	Login          string `json:"login"`
	ID             int64  `json:"id"`
	NodeID         string `json:"node_id"`
	Type           string `json:"type"`
	SiteAdmin      bool   `json:"site_admin"`
	GravatarID     string `json:"gravatar_id"`
	URL            string `json:"url"`
	HTML           string `json:"html_url"`
	Avatar         string `json:"avatar_url"`
	Followers      string `json:"followers_url"`
	Following      string `json:"following_url"`
	Gists          string `json:"gists_url"`
	Starred        string `json:"starred_url"`
	Subscriptions  string `json:"subscriptions_url"`
	Organizations  string `json:"organizations_url"`
	Repos          string `json:"repos_url"`
	Events         string `json:"events_url"`
	ReceivedEvents string `json:"received_events_url"`
}

func (c *call) userJSON(a *account) *userJSON {
	a = cmp.Or(a, ghost)
	api, web := c.api+"/users/"+url.PathEscape(a.login), c.site.url+"/"+url.PathEscape(a.login)
	return &userJSON{
		Login: a.login, ID: a.id, NodeID: a.nodeID, Type: a.kind(), URL: api, HTML: web, Avatar: web + ".png",
		Followers: api + "/followers", Following: api + "/following", Gists: api + "/gists", Starred: api + "/starred",
		Subscriptions: api + "/subscriptions", Organizations: api + "/orgs", Repos: api + "/repos",
		Events: api + "/events", ReceivedEvents: api + "/received_events",
	}
}

type labelJSON struct {
	ID          int64      `json:"id"`
	NodeID      string     `json:"node_id"`
	URL         string     `json:"url"`
	Name        string     `json:"name"`
	Color       string     `json:"color"`
	Default     bool       `json:"default"`
	Description *string    `json:"description"`
	ArchivedAt  *time.Time `json:"archived_at"`
	ArchivedBy  *userJSON  `json:"archived_by"`
}

func (c *call) labelsJSON(i *Issue) []labelJSON {
	return mapped(i.labels, func(l *label) labelJSON {
		address := c.repoURL(i.repo) + "/labels/" + url.PathEscape(l.name)
		return labelJSON{ID: l.id, NodeID: l.nodeID, URL: address, Name: l.name, Color: labelColor}
	})
}

type issueJSON struct {
	ID           int64             `json:"id"`
	NodeID       string            `json:"node_id"`
	Number       int               `json:"number"`
	Title        string            `json:"title"`
	Body         *string           `json:"body"`
	State        string            `json:"state"`
	StateReason  *string           `json:"state_reason"`
	User         *userJSON         `json:"user"`
	Association  string            `json:"author_association"`
	Labels       []labelJSON       `json:"labels"`
	Assignee     *userJSON         `json:"assignee"`
	Assignees    []*userJSON       `json:"assignees"`
	Milestone    *struct{}         `json:"milestone"`
	Locked       bool              `json:"locked"`
	Comments     int               `json:"comments"`
	CreatedAt    time.Time         `json:"created_at"`
	UpdatedAt    time.Time         `json:"updated_at"`
	ClosedAt     *time.Time        `json:"closed_at"`
	PullRequest  *pullJSON         `json:"pull_request,omitempty"`
	Dependencies *dependenciesJSON `json:"issue_dependencies_summary,omitempty"`
	URL          string            `json:"url"`
	HTMLURL      string            `json:"html_url"`
	RepoURL      string            `json:"repository_url"`
	LabelsURL    string            `json:"labels_url"`
	CommentsURL  string            `json:"comments_url"`
	EventsURL    string            `json:"events_url"`
}

type pullJSON struct {
	URL      string     `json:"url"`
	HTML     string     `json:"html_url"`
	Diff     string     `json:"diff_url"`
	Patch    string     `json:"patch_url"`
	MergedAt *time.Time `json:"merged_at"`
}

type dependenciesJSON struct {
	BlockedBy      int `json:"blocked_by"`
	TotalBlockedBy int `json:"total_blocked_by"`
	Blocking       int `json:"blocking"`
	TotalBlocking  int `json:"total_blocking"`
}

func (i *Issue) dependencies() *dependenciesJSON {
	var d dependenciesJSON
	d.BlockedBy, d.TotalBlockedBy = tally(i.blockedBy)
	d.Blocking, d.TotalBlocking = tally(i.blocking)
	return &d
}

func (c *call) issueJSON(i *Issue) issueJSON {
	api, web := c.issueURL(i), i.webURL()
	j := issueJSON{
		ID: i.id, NodeID: i.nodeID, Number: i.number, Title: i.title, Body: nullable(i.body),
		State: i.state(), StateReason: nullable(i.reason), User: c.userJSON(i.author), Association: i.repo.association(i.author),
		Labels: c.labelsJSON(i), Assignees: mapped(i.assignees, c.userJSON), Comments: len(i.comments),
		CreatedAt: i.created, UpdatedAt: i.updated, ClosedAt: nullable(i.closed),
		URL: api, HTMLURL: web, RepoURL: c.repoURL(i.repo),
		LabelsURL: api + "/labels{/name}", CommentsURL: api + "/comments", EventsURL: api + "/events",
	}
	if len(j.Assignees) > 0 {
		j.Assignee = j.Assignees[0]
	}
	if i.pull {
		j.PullRequest = &pullJSON{fmt.Sprintf("%s/pulls/%d", j.RepoURL, i.number), web, web + ".diff", web + ".patch", nullable(i.merged)}
	} else {
		j.Dependencies = i.dependencies()
	}
	return j
}

type commentJSON struct {
	ID          int64     `json:"id"`
	NodeID      string    `json:"node_id"`
	Body        string    `json:"body"`
	User        *userJSON `json:"user"`
	Association string    `json:"author_association"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	URL         string    `json:"url"`
	HTMLURL     string    `json:"html_url"`
	IssueURL    string    `json:"issue_url"`
}

func (c *call) commentJSON(comment *Comment) commentJSON {
	repo := comment.issue.repo
	return commentJSON{
		ID: comment.id, NodeID: comment.nodeID, Body: comment.body, User: c.userJSON(comment.author),
		Association: repo.association(comment.author), CreatedAt: comment.created, UpdatedAt: comment.updated,
		URL:     fmt.Sprintf("%s/issues/comments/%d", c.repoURL(repo), comment.id),
		HTMLURL: comment.webURL(), IssueURL: c.issueURL(comment.issue),
	}
}

type eventJSON struct {
	ID        int64           `json:"id"`
	NodeID    string          `json:"node_id"`
	URL       string          `json:"url"`
	Event     string          `json:"event"`
	Actor     *userJSON       `json:"actor"`
	CreatedAt time.Time       `json:"created_at"`
	CommitID  *string         `json:"commit_id"`
	CommitURL *string         `json:"commit_url"`
	App       *struct{}       `json:"performed_via_github_app"`
	Label     *eventLabelJSON `json:"label,omitempty"`
	Assignee  *userJSON       `json:"assignee,omitempty"`
	Assigner  *userJSON       `json:"assigner,omitempty"`
	Rename    *renameJSON     `json:"rename,omitempty"`
}

type eventLabelJSON struct {
	Name  string `json:"name"`
	Color string `json:"color"`
}

type renameJSON struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (c *call) eventJSON(i *Issue, e event) eventJSON {
	j := eventJSON{
		ID: e.id, NodeID: e.nodeID, URL: fmt.Sprintf("%s/issues/events/%d", c.repoURL(i.repo), e.id),
		Event: e.kind, Actor: c.userJSON(e.actor), CreatedAt: e.at,
	}
	switch {
	case e.label != nil:
		j.Label = &eventLabelJSON{e.label.name, labelColor}
	case e.assignee != nil:
		j.Assignee, j.Assigner = c.userJSON(e.assignee), j.Actor
	case e.from != e.to:
		j.Rename = &renameJSON{e.from, e.to}
	}
	return j
}

func (c *call) repoURL(r *Repo) string { return c.api + "/repos/" + r.FullName() }

func (c *call) issueURL(i *Issue) string {
	return fmt.Sprintf("%s/issues/%d", c.repoURL(i.repo), i.number)
}

func nullable[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
