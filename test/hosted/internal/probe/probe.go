// Package probe is the bare client with which the test servers are themselves tested.
package probe

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Spy stands in for a test, and collects the failures that a server reports. Any left uncollected fail the test.
type Spy struct {
	testing.TB
	mu       sync.Mutex
	failures []string
}

// NewSpy wraps a test.
func NewSpy(t testing.TB) *Spy {
	s := &Spy{TB: t}
	t.Cleanup(func() {
		for _, failure := range s.take() {
			t.Error(failure)
		}
	})
	return s
}

// Errorf collects a failure.
func (s *Spy) Errorf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, fmt.Sprintf(format, args...))
}

// Failure checks that there has been one failure since the last call, and that it contains text.
func (s *Spy) Failure(text string) {
	s.Helper()
	if failures := s.take(); len(failures) != 1 || !strings.Contains(failures[0], text) {
		s.TB.Errorf("want one failure with %q, got %q", text, failures)
	}
}

func (s *Spy) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	failures := s.failures
	s.failures = nil
	return failures
}

// Answer is a response. Its Status is 0 if the connection was dropped.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Send makes one request, with headers as pairs of name and value, and follows no redirect.
func Send(t testing.TB, method, url, body string, headers ...string) Answer {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return Answer{}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return Answer{response.StatusCode, response.Header, string(data)}
}

// Query is the body of a GraphQL request, with variables as pairs of name and value.
func Query(text string, variables ...any) string {
	named := map[string]any{}
	for i := 0; i < len(variables); i += 2 {
		named[variables[i].(string)] = variables[i+1]
	}
	body, err := json.Marshal(map[string]any{"query": text, "variables": named})
	if err != nil {
		panic(err)
	}
	return string(body)
}

// At returns the values at a dotted path in the body, joined by spaces. A list stands for each of its elements.
func (a Answer) At(path string) string {
	var root any
	if err := json.Unmarshal([]byte(a.Body), &root); err != nil {
		return err.Error()
	}
	return strings.Join(walk(root, strings.Split(path, ".")), " ")
}

func walk(value any, path []string) (found []string) {
	switch v := value.(type) {
	case nil:
		return []string{"null"}
	case []any:
		for _, item := range v {
			found = append(found, walk(item, path)...)
		}
		return found
	case map[string]any:
		if len(path) > 0 {
			return walk(v[path[0]], path[1:])
		}
	}
	return []string{fmt.Sprint(value)}
}

// Equal fails the test unless the two are the same.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
