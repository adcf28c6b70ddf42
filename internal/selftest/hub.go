package selftest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"podium/internal/tracker"
)

// hub is one repository on GitHub, as the person and their CI use it.
type hub struct {
	CloneURL      string `json:"clone_url"`
	DefaultBranch string `json:"default_branch"`

	graph  tracker.GraphQL
	url    string
	gitEnv []string
}

type ticket struct {
	Number int
	URL    string `json:"html_url"`
	State  string
}

type pullRequest struct {
	ticket
	NodeID      string `json:"node_id"`
	Title, Body string
	Draft       bool
	Head        struct{ Ref, SHA string }
}

type comment struct {
	Body string `json:"body"`
}

func connect(ctx context.Context, api, repo, token string) (*hub, error) {
	client := &tracker.Client{
		Name: "GitHub", Header: http.Header{"Accept": {"application/vnd.github+json"}}, Scheme: "Bearer ", Gate: tracker.NewGate(time.Time{}),
		Token: func(context.Context) (string, error) { return token, nil },
		// A rate limit fails the step, like any other refusal.
		Gauge: func(*tracker.Response) tracker.Reading { return tracker.Reading{} },
	}
	h := &hub{graph: tracker.GraphQL{Client: client, URL: strings.TrimSuffix(api, "/v3") + "/graphql"}, url: api + "/repos/" + repo}
	return h, h.send(ctx, http.MethodGet, "", nil, h)
}

func (h *hub) send(ctx context.Context, method, path string, body, into any) error {
	response, err := h.graph.Do(ctx, tracker.Request{Method: method, URL: h.url + path, Body: body, Writes: method != http.MethodGet})
	if err != nil {
		return err
	}
	return h.graph.Decode(response, into)
}

func get[T any](ctx context.Context, h *hub, format string, args ...any) (value T, err error) {
	err = h.send(ctx, http.MethodGet, fmt.Sprintf(format, args...), nil, &value)
	return value, err
}

func (h *hub) fileIssue(ctx context.Context, title, body string, labels ...string) (filed ticket, err error) {
	err = h.send(ctx, http.MethodPost, "/issues", struct {
		Title  string   `json:"title"`
		Body   string   `json:"body"`
		Labels []string `json:"labels"`
	}{title, body, labels}, &filed)
	return filed, err
}

func (h *hub) comment(ctx context.Context, number int, body string) error {
	return h.send(ctx, http.MethodPost, fmt.Sprintf("/issues/%d/comments", number), comment{body}, nil)
}

// review only comments: GitHub lets nobody request changes on a pull request that their own token opened.
func (h *hub) review(ctx context.Context, number int, body, path, onFirstLine string) error {
	type inline struct {
		comment
		Path string `json:"path"`
		Line int    `json:"line"`
	}
	return h.send(ctx, http.MethodPost, fmt.Sprintf("/pulls/%d/reviews", number), struct {
		comment
		Event    string   `json:"event"`
		Comments []inline `json:"comments"`
	}{comment{body}, "COMMENT", []inline{{comment{onFirstLine}, path, 1}}}, nil)
}

func (h *hub) setStatus(ctx context.Context, commit, state, description string) error {
	return h.send(ctx, http.MethodPost, "/statuses/"+commit, struct {
		Context     string `json:"context"`
		State       string `json:"state"`
		Description string `json:"description"`
	}{ciName, state, description}, nil)
}

func (h *hub) markReady(ctx context.Context, pull pullRequest) error {
	const mutation = `mutation MarkReady($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
	return h.graph.Query(ctx, mutation, tracker.Variables{"id": pull.NodeID}, nil)
}

func (h *hub) squash(ctx context.Context, pull pullRequest) error {
	return h.send(ctx, http.MethodPut, fmt.Sprintf("/pulls/%d/merge", pull.Number), struct {
		SHA    string `json:"sha"`
		Method string `json:"merge_method"`
	}{pull.Head.SHA, "squash"}, nil)
}
