// Package linear is a Linear workspace for tests: on loopback, behind injectable faults,
// with every request and response checked against Linear's published schema.
//
// Every exported method is safe for concurrent use. A person is named, and exists from the first mention.
// The methods panic on a state that the team lacks.
package linear

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"podium/internal/standin/graph"
	"podium/test/contracts"
	"podium/test/hosted"
	"podium/test/hosted/graphql"
)

// Server is one workspace. Front has the faults, the log and the clock.
type Server struct {
	*hosted.Front
	// URL is the GraphQL endpoint.
	URL string

	mu          sync.Mutex
	serial      int64
	credentials map[string]credential
	buckets     map[credential]*quota
	users       []*user
	teams       []*Team
	projects    []*Project
	labels      []*label
	issues      []*Issue
	comments    []*Comment
}

const endpoint = "/graphql"

var api = &graphql.API{Schema: contracts.Linear, MaxPage: 250, TimeLayout: "2006-01-02T15:04:05.000Z"}

// New serves an empty workspace until the test ends. It skips the test if Linear's schema is not at hand.
func New(t testing.TB) *Server {
	t.Helper()
	contracts.NeedLinear(t)
	front, url := hosted.Listen(t)
	s := &Server{Front: front, URL: url + endpoint, credentials: map[string]credential{}, buckets: map[credential]*quota{}}
	front.Serve(vendor{s})
	return s
}

// change locks the workspace, and returns what unlocks it and tells of the change.
func (s *Server) change() func() {
	s.mu.Lock()
	return func() {
		s.mu.Unlock()
		s.Changed()
	}
}

// read locks the workspace, and returns what unlocks it.
func (s *Server) read() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) now() time.Time { return s.Now().UTC().Truncate(time.Millisecond) }

type vendor struct{ *Server }

func (v vendor) Read(r *http.Request, call *hosted.Request) hosted.Exchange {
	op, invalid := api.Prepare([]byte(call.Body))
	token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	call.GraphQL, call.Token = true, token
	call.Operation, call.Fields, call.Write, call.Page = op.Name, op.Fields(), op.Mutation, op.Page

	cost := complexity(op.Selections)
	switch {
	case r.Method != http.MethodPost || r.URL.Path != endpoint || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		invalid = fmt.Errorf("the API takes only a POST of application/json to %s", endpoint)
	case cost > maxComplexity:
		invalid = fmt.Errorf("query too complex: complexity %d, maximum allowed %d", cost, maxComplexity)
	}
	return hosted.Exchange{Invalid: invalid, Answer: func(twist graphql.Twist) hosted.Response {
		defer v.read()()
		caller, known := v.credentials[token]
		switch {
		case !known || caller.oauth && !bearer:
			return v.Unauthorized()
		case bearer && !caller.oauth:
			return refusal(http.StatusBadRequest, inputError(
				"It looks like you're trying to use an API key as a Bearer token. Remove the Bearer prefix from the Authorization header."))
		case invalid != nil:
			return refusal(http.StatusBadRequest, problem("GRAPHQL_VALIDATION_FAILED", "graphql error", invalid.Error()))
		}
		return v.run(caller, op, cost, twist)
	}}
}

func (v vendor) run(caller credential, op *graphql.Operation, cost int, twist graphql.Twist) hosted.Response {
	quota, response := v.quota(caller), refusal(http.StatusBadRequest, rateLimited)
	if quota.take(cost) {
		view := viewer{v.Server, caller.user}
		root := view.query()
		if op.Mutation {
			root = view.mutation()
		}
		result := op.Execute(root, twist)
		response = hosted.JSON(http.StatusOK, result)
		response.Cost, response.Violations = cost, result.Violations
	}
	quota.setHeaders(response.Header, cost)
	return response
}

func (vendor) Unauthorized() hosted.Response {
	return refusal(http.StatusUnauthorized,
		problem("AUTHENTICATION_ERROR", "authentication error", "Authentication required, not authenticated"))
}

func problem(code, kind, message string) *graph.Error {
	return &graph.Error{Message: message, Extensions: map[string]string{"code": code, "type": kind}}
}

func inputError(message string) *graph.Error { return problem("INPUT_ERROR", "invalid input", message) }

func missing(kind string) error { return inputError("Entity not found: " + kind) }

func refusal(status int, err *graph.Error) hosted.Response {
	return hosted.JSON(status, map[string][]*graph.Error{"errors": {err}})
}
