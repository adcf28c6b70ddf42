package github

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

func TestTokenThatMayNotReadCheckRunsStillHearsTheRest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := `{"data":{"node":{"comments":{"nodes":[{"id":"C","body":"Shorter.","author":{"login":"ann"}}]}}}}`
		if query, _ := io.ReadAll(r.Body); strings.Contains(string(query), "contexts") {
			answer = `{"data":{"node":{"statusCheckRollup":{"contexts":{"nodes":[null]}}}},
				"errors":[{"type":"FORBIDDEN","message":"Resource not accessible by personal access token"}]}`
		}
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	token := func(context.Context) (string, error) { return "token", nil }
	pulls := NewPulls(&workflow.Tracker{URL: server.URL, Trusted: []string{"ann"}}, token, tracker.NewGate(time.Time{}))
	feedback, _, err := pulls.Feedback(t.Context(), &model.Pull{Checks: model.PullFailed})
	if err != nil || len(feedback) != 2 || feedback[0].ID != "C" || !feedback[1].Failure {
		t.Errorf("got %+v, %v", feedback, err)
	}
}

func TestPullRequestThatCannotBeSeenIsNotOneWithoutObjections(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"data":{"node":null},"errors":[{"type":"NOT_FOUND","message":"Could not resolve to a node"}]}`)
	}))
	defer server.Close()
	token := func(context.Context) (string, error) { return "token", nil }
	pulls := NewPulls(&workflow.Tracker{URL: server.URL}, token, tracker.NewGate(time.Time{}))
	if _, _, err := pulls.Feedback(t.Context(), &model.Pull{}); !model.HasCode(err, tracker.CodeResponse) {
		t.Errorf("got %v", err)
	}
}
