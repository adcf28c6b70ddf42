package site

import (
	"net/http"
	"strings"
	"time"
)

func (c *call) getUser() reply {
	return reply{body: struct {
		*userJSON
		Name        *string   `json:"name"`
		Company     *string   `json:"company"`
		Blog        *string   `json:"blog"`
		Location    *string   `json:"location"`
		Email       *string   `json:"email"`
		Hireable    *bool     `json:"hireable"`
		Bio         *string   `json:"bio"`
		PublicRepos int       `json:"public_repos"`
		PublicGists int       `json:"public_gists"`
		Followers   int       `json:"followers"`
		Following   int       `json:"following"`
		ViewType    string    `json:"user_view_type"`
		CreatedAt   time.Time `json:"created_at"`
		UpdatedAt   time.Time `json:"updated_at"`
	}{userJSON: c.userJSON(c.viewer), ViewType: "public", CreatedAt: c.viewer.created, UpdatedAt: c.viewer.created}}
}

type permissionsJSON struct {
	Pull     bool `json:"pull"`
	Triage   bool `json:"triage"`
	Push     bool `json:"push"`
	Maintain bool `json:"maintain"`
	Admin    bool `json:"admin"`
}

func (r Role) permissions() permissionsJSON {
	return permissionsJSON{r >= Read, r >= Triage, r >= Write, r >= Maintain, r >= Admin}
}

// The schema requires some sixty properties of a repository that mean nothing here, which is why it is not a struct.
const (
	repoLinks = `archive assignees blobs branches collaborators comments commits compare contents contributors deployments
		downloads events forks git_commits git_refs git_tags git issue_comment issue_events issues keys labels languages merges
		milestones notifications pulls releases ssh stargazers statuses subscribers subscription tags teams trees hooks svn`
	repoNulls  = "description mirror_url homepage language license"
	repoZeroes = "forks forks_count stargazers_count watchers watchers_count size subscribers_count network_count"
	repoFalses = "fork has_downloads has_wiki has_pages has_discussions archived disabled"
)

func (c *call) getRepo(r *Repo) reply {
	open, _ := tally(r.issues())
	visibility := "public"
	if r.spec.Private {
		visibility = "private"
	}
	body := map[string]any{
		"id": r.id, "node_id": r.nodeID, "name": r.name, "full_name": r.FullName(), "owner": c.userJSON(r.owner),
		"private": r.spec.Private, "visibility": visibility, "permissions": r.role(c.viewer).permissions(),
		"url": c.repoURL(r), "html_url": r.webURL(), "clone_url": r.spec.CloneURL, "default_branch": r.spec.DefaultBranch,
		"has_issues": true, "has_projects": true, "open_issues": open, "open_issues_count": open,
		"created_at": r.created, "updated_at": r.created, "pushed_at": r.created,
	}
	for name := range strings.FieldsSeq(repoLinks) {
		body[name+"_url"] = c.repoURL(r) + "/" + name
	}
	for names, value := range map[string]any{repoNulls: nil, repoZeroes: 0, repoFalses: false} {
		for name := range strings.FieldsSeq(names) {
			body[name] = value
		}
	}
	return reply{body: body}
}

func (c *call) getPermission(r *Repo) reply {
	if r.role(c.viewer) < Write {
		return refusal(http.StatusForbidden, "Must have push access to view collaborator permission.")
	}
	user := c.site.accounts[strings.ToLower(c.PathValue("user"))]
	if user == nil || user.organization {
		return refusal(http.StatusNotFound, c.PathValue("user")+" is not a user")
	}
	role := r.role(user)
	if c.site.app(func(a *App) bool { return a.bot == user }) != nil {
		role = None // An installation makes no collaborator.
	}
	legacy := role
	if role == Triage || role == Maintain {
		legacy--
	}
	type collaborator struct {
		*userJSON
		Permissions permissionsJSON `json:"permissions"`
		RoleName    string          `json:"role_name"`
	}
	return reply{body: struct {
		Permission string       `json:"permission"`
		RoleName   string       `json:"role_name"`
		User       collaborator `json:"user"`
	}{legacy.String(), role.String(), collaborator{c.userJSON(user), role.permissions(), role.String()}}}
}
