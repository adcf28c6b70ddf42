package github

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"podium/test/hosted"
	"podium/test/hosted/internal/probe"
)

const issues = "/repos/acme/app/issues"

type rig struct {
	*Server
	spy   *probe.Spy
	repo  *Repo
	token string
}

// newRig has a stopped clock, and a repository with so many issues.
func newRig(t *testing.T, count int) *rig {
	spy := probe.NewSpy(t)
	s := New(spy)
	s.SetClock(func() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) })
	r := &rig{s, spy, s.AddRepo("acme/app", RepoSpec{}), s.AddToken("maintainer")}
	r.repo.Grant("maintainer", Maintain)
	for n := range count {
		r.repo.AddIssue("maintainer", IssueSpec{Title: fmt.Sprint("Task ", n+1), Labels: []string{"ready"}})
	}
	return r
}

func (r *rig) send(method, path, body string, headers ...string) probe.Answer {
	return probe.Send(r.spy, method, r.URL+path, body, append([]string{"Authorization", "Bearer " + r.token}, headers...)...)
}

func (r *rig) get(path string, headers ...string) probe.Answer {
	return r.send(http.MethodGet, path, "", headers...)
}

var nextLink = regexp.MustCompile(`<http://[^/]+([^>]+)>; rel="next"`)

// numbers follows the links from a first page.
func (r *rig) numbers(path string) (pages []string) {
	for {
		answer := r.get(path)
		pages = append(pages, answer.At("number"))
		next := nextLink.FindStringSubmatch(answer.Header.Get("Link"))
		if next == nil {
			return pages
		}
		path = next[1]
	}
}

func TestRESTViolationsFailTheTest(t *testing.T) {
	r := newRig(t, 1)
	for _, c := range [][4]string{
		{"GET", issues + "?state=shut", "", "state"},
		{"GET", issues + "?label=ready", "", "no parameter label"},
		{"GET", "/repos/acme/app/tickets", "", "no path"},
		{"POST", issues + "/1/comments", `{"text":"x"}`, `"body" is missing`},
		{"GET", issues + "?milestone=1", "", "does not implement"},
		{"GET", "/repos/acme/app/releases", "", "does not implement"},
		{"PATCH", issues + "/1", `{"milestone":1}`, "does not implement"},
	} {
		r.send(c[0], c[1], c[2])
		r.spy.Failure(c[3])
	}
	r.ExpectInvalid(1)
	probe.Equal(t, r.get(issues+"?state=shut").Status, 422)

	r.repo.Issue(1).CloseAs("maintainer", "whim")
	r.get(issues + "?state=all")
	r.spy.Failure("/state_reason")
}

func TestTokensAndETags(t *testing.T) {
	r := newRig(t, 1)
	probe.Equal(t, r.get("/api/v3/user", "Authorization", "token "+r.token).At("login"), "maintainer")
	probe.Equal(t, r.get("/user", "Authorization", r.token).Status, 401)

	tag := r.get(issues).Header.Get("ETag")
	again := r.get(issues, "If-None-Match", tag)
	probe.Equal(t, again.Status, 304)
	probe.Equal(t, again.Header.Get("X-RateLimit-Remaining"), "4998")
	probe.Equal(t, r.Usage(), hosted.Usage{Requests: 4, ChargedREST: 2})
	probe.Equal(t, r.get(issues, "If-None-Match", tag, "Authorization", "Bearer "+r.AddToken("maintainer")).Status, 200)

	r.SetHourlyLimit(3)
	probe.Equal(t, r.get(issues).Status, 403)
	r.Advance(time.Hour)
	probe.Equal(t, r.get(issues).Status, 200)
	r.RevokeToken(r.token)
	probe.Equal(t, r.get(issues, "If-None-Match", tag).Status, 401)
}

func TestListing(t *testing.T) {
	r := newRig(t, 4)
	r.repo.AddPull("stranger", IssueSpec{Title: "A fix"})
	r.repo.Issue(2).AddBlocker(r.repo.Issue(1))
	r.Advance(time.Minute)
	r.repo.Issue(1).Close("maintainer")
	r.repo.Issue(3).Assign("maintainer", "maintainer")

	probe.Equal(t, r.numbers("/api/v3"+issues+"?per_page=3"), []string{"5 4 3", "2"})
	probe.Equal(t, r.numbers(issues+"?labels=READY&assignee=none"), []string{"4 2"})
	probe.Equal(t, r.numbers(issues+"?state=all&sort=updated&direction=asc&since=2030-01-01T00:01:00Z"), []string{"1 3"})
	probe.Equal(t, r.get(issues+"/2").At("issue_dependencies_summary.blocked_by"), "0")
	probe.Equal(t, r.get(issues+"/2/dependencies/blocked_by").At("state"), "closed")

	r.repo.Issue(3).Delete()
	r.repo.Issue(4).Transfer("maintainer", r.AddRepo("acme/other", RepoSpec{}))
	probe.Equal(t, r.numbers(issues), []string{"5 2"})
	probe.Equal(t, r.get(issues+"/3").Status, 410)
	probe.Equal(t, r.get(issues+"/4").Header.Get("Location"), r.URL+"/repos/acme/other/issues/1")
	probe.Equal(t, r.get(issues+"/9").Status, 404)
}

func TestWritesAndPermissions(t *testing.T) {
	r := newRig(t, 1)
	probe.Equal(t, r.send("POST", issues+"/1/labels", `{"labels":["area/a b"]}`).At("name"), "ready area/a b")
	probe.Equal(t, r.send("DELETE", issues+"/1/labels/area%2Fa%20b", "").At("name"), "ready")
	probe.Equal(t, r.send("DELETE", issues+"/1/labels/absent", "").Status, 404)
	probe.Equal(t, r.send("PATCH", issues+"/1", `{"title":"New","assignees":["maintainer"],"state":"closed"}`).At("state_reason"), "completed")
	r.repo.Issue(1).Reopen("dependabot[bot]")
	probe.Equal(t, r.get(issues+"/1/events").At("event"), "labeled labeled unlabeled renamed assigned closed reopened")

	probe.Equal(t, r.send("POST", issues+"/1/comments", `{"body":"`+strings.Repeat("x", 262_145)+`"}`).Status, 422)
	probe.Equal(t, r.send("POST", issues+"/1/comments", `{"body":"Done"}`).At("author_association"), "NONE")
	probe.Equal(t, r.get(issues+"/1/comments").At("body"), "Done")
	probe.Equal(t, r.get("/repos/acme/app/collaborators/maintainer/permission").At("permission"), "write")
	probe.Equal(t, r.get("/repos/acme/app").At("permissions.push"), "true")

	r.token = r.AddToken("stranger")
	probe.Equal(t, r.send("POST", issues+"/1/labels", `{"labels":["x"]}`).Status, 403)
	r.repo.SetPrivate(true)
	probe.Equal(t, r.get("/repos/acme/app").Status, 404)
}

func TestAnIdlePollOfAThousandIssuesIsFree(t *testing.T) {
	r := newRig(t, 1000)
	probe.Equal(t, len(r.numbers(issues+"?per_page=500")), 10)
	for page := range 10 {
		path := fmt.Sprintf("%s?per_page=100&page=%d", issues, page+1)
		tag := r.get(path).Header.Get("ETag")
		r.ClearLog()
		r.get(path, "If-None-Match", tag)
		probe.Equal(t, r.Usage(), hosted.Usage{Requests: 1})
	}
}
