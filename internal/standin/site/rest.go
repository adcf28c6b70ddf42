package site

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// EnterprisePrefix is where GitHub Enterprise Server has its REST API.
const EnterprisePrefix = "/api/v3"

const issuePath = "/repos/{owner}/{repo}/issues/{number}"

// route is a handler with the query parameters that it implements.
type route struct {
	pattern string
	params  string
	handle  func(*call) reply
}

var routes = []route{
	{"GET /user", "", asPerson((*call).getUser)},
	{"GET /repos/{owner}/{repo}", "", inRepo((*call).getRepo)},
	{"GET /repos/{owner}/{repo}/collaborators/{user}/permission", "", inRepo((*call).getPermission)},
	{"GET /repos/{owner}/{repo}/issues", "state labels assignee creator since sort direction per_page page", inRepo((*call).listIssues)},
	{"GET " + issuePath, "", onIssue((*call).getIssue)},
	{"PATCH " + issuePath, "", onIssue((*call).updateIssue)},
	{"POST " + issuePath + "/labels", "", onIssue((*call).addLabels)},
	{"DELETE " + issuePath + "/labels/{name}", "", onIssue((*call).removeLabel)},
	{"GET " + issuePath + "/comments", "since per_page page", onIssue((*call).listComments)},
	{"POST " + issuePath + "/comments", "", onIssue((*call).addComment)},
	{"GET " + issuePath + "/events", "per_page page", onIssue((*call).listEvents)},
	{"GET " + issuePath + "/dependencies/blocked_by", "per_page page", onIssue((*call).listBlockers)},
}

// call is a REST request in progress, during which the site is locked.
type call struct {
	*http.Request
	site   *Site
	viewer *account
	query  url.Values
	// api is the base URL that the request came by.
	api string
	// header is the response's.
	header http.Header
}

type reply struct {
	status int
	body   any
}

// Problem is the body of a REST error.
type Problem struct {
	Message string `json:"message"`
	Errors  []flaw `json:"errors,omitempty"`
	Docs    string `json:"documentation_url"`
	Status  string `json:"status"`
}

type flaw struct {
	Code    string `json:"code"`
	Field   string `json:"field"`
	Message string `json:"message"`
}

// NewProblem builds the body of an error.
func NewProblem(status int, message string) Problem {
	return Problem{Message: message, Docs: "https://docs.github.com/rest", Status: strconv.Itoa(status)}
}

func refusal(status int, message string) reply { return reply{status, NewProblem(status, message)} }

func unprocessable(field, message string) reply {
	problem := NewProblem(http.StatusUnprocessableEntity, "Validation Failed")
	problem.Errors = []flaw{{"unprocessable", field, message}}
	return reply{http.StatusUnprocessableEntity, problem}
}

func unimplemented(what string) reply {
	return refusal(http.StatusNotImplemented, what+": the test server does not implement it")
}

var (
	notFound  = refusal(http.StatusNotFound, "Not Found")
	forbidden = refusal(http.StatusForbidden, "Resource not accessible by personal access token")
)

// REST returns the handler of the REST API, at the root and under EnterprisePrefix. It answers 501 to what it does not implement.
func (s *Site) REST() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", s.handler("", "", func(*call) reply { return unimplemented("this route") }))
	for _, route := range slices.Concat(routes, pullRoutes) {
		method, path, _ := strings.Cut(route.pattern, " ")
		for _, prefix := range []string{"", EnterprisePrefix} {
			mux.Handle(method+" "+prefix+path, s.handler(prefix, route.params, route.handle))
		}
	}
	for _, route := range appRoutes {
		method, path, _ := strings.Cut(route.pattern, " ")
		for _, prefix := range []string{"", EnterprisePrefix} {
			mux.Handle(method+" "+prefix+path, s.appHandler(prefix, route.handle))
		}
	}
	return mux
}

// handler adds what every route has: authentication, the quota and ETags.
func (s *Site) handler(prefix, params string, handle func(*call) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, site: s, query: r.URL.Query(), api: s.url + prefix, header: w.Header()}
		status, body := c.answer(strings.Fields(params), handle)
		if body != nil {
			w.Header().Set("Content-Type", "application/json; charset=utf-8")
		}
		w.WriteHeader(status)
		_, _ = w.Write(body) // a client that has hung up needs no answer
	}
}

func (c *call) answer(params []string, handle func(*call) reply) (int, []byte) {
	defer c.site.read()()
	token := Token(c.Header.Get("Authorization"))
	if c.viewer = c.site.holder(token); c.viewer == nil {
		return refusal(http.StatusUnauthorized, "Bad credentials").encode()
	}
	if scopes, classic := c.site.scopes[token]; classic {
		c.header.Set("X-OAuth-Scopes", scopes)
	}
	quota := c.site.quota(c.viewer, ResourceREST)
	defer func() { quota.SetHeaders(c.header) }()
	if quota.Remaining() == 0 {
		return refusal(http.StatusForbidden, fmt.Sprintf("API rate limit exceeded for user ID %d.", c.viewer.id)).encode()
	}
	for name := range c.query {
		if !slices.Contains(params, name) {
			return unimplemented("this route with the parameter " + name).encode()
		}
	}
	status, body := handle(c).encode()
	if c.Method == http.MethodGet && status == http.StatusOK {
		tag := fmt.Sprintf(`"%x"`, sha256.Sum256(append([]byte(token), body...)))
		c.header.Set("ETag", "W/"+tag)
		if strings.Contains(c.Header.Get("If-None-Match"), tag) {
			// The tag covers the body alone, so an unchanged page says nothing of whether another follows it.
			c.header.Del("Link")
			return http.StatusNotModified, nil
		}
	}
	quota.Used++
	return status, body
}

func (r reply) encode() (int, []byte) {
	body, err := json.Marshal(r.body)
	if err != nil {
		panic(err)
	}
	return cmp.Or(r.status, http.StatusOK), body
}

// decode reads a request's body into a struct of the properties that are implemented.
func (c *call) decode(into any) error {
	decoder := json.NewDecoder(c.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func inRepo(handle func(*call, *Repo) reply) func(*call) reply {
	return func(c *call) reply {
		repo := c.site.repos[strings.ToLower(c.PathValue("owner")+"/"+c.PathValue("repo"))]
		if repo == nil || repo.role(c.viewer) < Read {
			return notFound
		}
		return handle(c, repo)
	}
}

func onIssue(handle func(*call, *Issue) reply) func(*call) reply {
	return inRepo(func(c *call, repo *Repo) reply {
		number, err := strconv.Atoi(c.PathValue("number"))
		if err != nil {
			return unimplemented("this route") // such as /issues/comments
		}
		issue := repo.issue(number)
		switch {
		case issue == nil || issue.repo.role(c.viewer) < Read:
			return notFound
		case issue.deleted:
			return refusal(http.StatusGone, "This issue was deleted")
		case issue.repo != repo || issue.number != number:
			_, tail, _ := strings.Cut(c.URL.RequestURI(), "/issues/"+c.PathValue("number"))
			c.header.Set("Location", c.issueURL(issue)+tail)
			return refusal(http.StatusMovedPermanently, "Moved Permanently")
		}
		return handle(c, issue)
	})
}
