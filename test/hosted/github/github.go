// Package github is a GitHub for tests: package site on loopback, behind injectable faults,
// with every request and response checked against GitHub's published schemas.
package github

import (
	"net/http"
	"strings"
	"testing"

	"podium/internal/standin/site"
	"podium/test/contracts"
	"podium/test/hosted"
)

// Server is a GitHub host. Site sets up and reads back its contents; Front has the faults, the log and the clock.
type Server struct {
	*hosted.Front
	*site.Site
	// URL is the base of the REST API, which is also under /api/v3. GraphQL is at /graphql and /api/graphql.
	URL string
}

// The site's types, so that a test needs one import.
//
//nolint:revive // package site documents each
type (
	Repo        = site.Repo
	RepoSpec    = site.RepoSpec
	Role        = site.Role
	Issue       = site.Issue
	IssueSpec   = site.IssueSpec
	IssueView   = site.IssueView
	Comment     = site.Comment
	CommentView = site.CommentView
	Project     = site.Project
	ProjectSpec = site.ProjectSpec
	Item        = site.Item
)

// Roles, and reasons for closing an issue.
const (
	None     = site.None
	Read     = site.Read
	Triage   = site.Triage
	Write    = site.Write
	Maintain = site.Maintain
	Admin    = site.Admin

	Completed  = site.Completed
	NotPlanned = site.NotPlanned
	Duplicate  = site.Duplicate
)

// New serves an empty GitHub until the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	contracts.NeedGitHub(t)
	front, url := hosted.Listen(t)
	s := &Server{Front: front, Site: site.New(url, front.Now, front.Changed), URL: url}
	front.Serve(&vendor{site: s.Site, rest: s.REST()})
	return s
}

type vendor struct {
	site  *site.Site
	rest  http.Handler
	valid validRecords
}

func (v *vendor) Read(r *http.Request, call *hosted.Request) hosted.Exchange {
	call.Token = site.Token(r.Header.Get("Authorization"))
	if r.Method == http.MethodPost && strings.TrimPrefix(r.URL.Path, "/api") == "/graphql" {
		return v.readGraphQL(call)
	}
	if strings.HasPrefix(r.URL.Path, site.LogPrefix) {
		return v.readLog(r, call)
	}
	if strings.HasSuffix(r.URL.Path, site.AppFormPath) {
		return v.readAppForm(r, call)
	}
	return v.readREST(r, call)
}

func (*vendor) Unauthorized() hosted.Response {
	return problem(http.StatusUnauthorized, "Bad credentials")
}

func problem(status int, message string) hosted.Response {
	return hosted.JSON(status, site.NewProblem(status, message))
}
