package github

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// A post that was given up on could be stored after the next try had looked for it, and so appear twice.
func TestCommentThatIsUnderWayAtShutdownFinishes(t *testing.T) {
	ctx, shutDown := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := `[]`
		if r.Method == http.MethodPost {
			shutDown()
			answer = `{"id":7}`
		}
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	token := func(context.Context) (string, error) { return "token", nil }
	github := newAPI(&workflow.Tracker{URL: server.URL}, token, tracker.NewGate(time.Time{}))
	if id, err := github.Comment(ctx, &model.Ticket{Repo: "acme/app", Number: 1}, "key", "Hello"); id != "7" || err != nil {
		t.Errorf("got %q, %v", id, err)
	}
}
