package hosted

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

// Request is an entry of the log. A Matcher sees it without the outcome.
type Request struct {
	At     time.Time
	Method string
	// Path lacks GitHub Enterprise's prefix.
	Path   string
	Query  url.Values
	Header http.Header
	Body   string
	Token  string

	GraphQL bool
	// Operation is the GraphQL operation's name, or the OpenAPI operationId.
	Operation string
	// Fields are the top-level GraphQL fields.
	Fields []string
	Write  bool
	// Page counts from 1.
	Page int

	// Status is 0 if the connection was dropped.
	Status  int
	Charged bool
	// Cost is 1 for a charged REST request, or GraphQL points.
	Cost int
	// Early means that the request came while an injected limit told its token to wait.
	Early bool
}

func (r Request) String() string {
	target := url.URL{Path: r.Path, RawQuery: r.Query.Encode()}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s %s", r.Method, target.String(), r.Operation, strings.Join(r.Fields, ",")))
}

// Usage sums the log.
type Usage struct {
	// Requests counts them all, answered or not.
	Requests int
	// ChargedREST counts the REST requests that took from the quota.
	ChargedREST int
	// Points are GitHub's GraphQL points, or Linear's complexity.
	Points int
	// Early counts the requests that came while the client should have been waiting.
	Early int
}

// Requests returns the logged requests that satisfy all the matchers.
func (f *Front) Requests(matchers ...Matcher) []Request {
	f.mu.Lock()
	log := slices.Clone(f.log)
	f.mu.Unlock()
	return slices.DeleteFunc(log, func(r Request) bool { return !matchesAll(matchers, r) })
}

// Usage sums the log.
func (f *Front) Usage() Usage {
	var usage Usage
	for _, r := range f.Requests() {
		usage.Requests++
		if r.GraphQL {
			usage.Points += r.Cost
		} else {
			usage.ChargedREST += r.Cost
		}
		if r.Early {
			usage.Early++
		}
	}
	return usage
}

// ClearLog empties the log, and so zeroes Usage. It does not refill a quota.
func (f *Front) ClearLog() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = nil
}

func (f *Front) record(call Request) {
	f.mu.Lock()
	f.log = append(f.log, call)
	f.mu.Unlock()
	f.Changed()
}

// Changed wakes every Await.
func (f *Front) Changed() {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.changed)
	f.changed = make(chan struct{})
}

const (
	awaitLimit = time.Minute
	// awaitPoll backs the signal, for a condition that also reads something outside the server.
	awaitPoll = 100 * time.Millisecond
)

// Await returns once the condition holds, which it tries again after every request and change.
// After a minute it fails the test, and shows the last requests.
func (f *Front) Await(t testing.TB, condition func() bool) {
	t.Helper()
	deadline := time.After(awaitLimit)
	for {
		f.mu.Lock()
		changed := f.changed
		f.mu.Unlock()
		if condition() {
			return
		}
		select {
		case <-changed:
		case <-time.After(awaitPoll):
		case <-deadline:
			log := f.Requests()
			for _, r := range log[max(0, len(log)-20):] {
				t.Logf("%d %s", r.Status, r)
			}
			t.Fatalf("the condition did not hold within %s, after %d requests", awaitLimit, len(log))
		}
	}
}
