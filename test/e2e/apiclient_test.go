package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// apiClient holds every response to what the server says of itself at /openapi.json.
type apiClient struct {
	*rig
	server     *daemon
	url, token string
	// routes finds a request's operation, and untried holds those that have yet to succeed.
	routes     *http.ServeMux
	operations map[string]*openapi3.Operation
	untried    map[string]bool
}

// lineWatcher sends the first match in what is written to it.
type lineWatcher struct {
	pattern *regexp.Regexp
	text    []byte
	found   chan []string
}

func (w *lineWatcher) Write(data []byte) (int, error) {
	if w.pattern != nil {
		w.text = append(w.text, data...)
		if match := w.pattern.FindStringSubmatch(string(w.text)); match != nil {
			w.pattern = nil
			w.found <- match
		}
	}
	return len(data), nil
}

// serveAPI runs a command that serves, on a free port.
func (r *rig) serveAPI(args ...string) *apiClient {
	r.Helper()
	link := &lineWatcher{pattern: regexp.MustCompile(`Dashboard: (\S+)/\?token=(\S+)\n`), found: make(chan []string, 1)}
	c := &apiClient{rig: r, routes: http.NewServeMux(), operations: map[string]*openapi3.Operation{}, untried: map[string]bool{}}
	c.server = r.watched(link, append(args, "--port", "0")...)
	select {
	case match := <-link.found:
		c.url, c.token = match[1], match[2]
	case <-r.lasting().Done():
		r.Fatal("no link was printed")
	}
	text, err := io.ReadAll(c.open("GET /openapi.json", "").Body)
	r.must(err)
	description, err := openapi3.NewLoader().LoadFromData(text)
	r.must(err)
	r.must(description.Validate(r.Context()))
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			pattern := method + " " + path
			c.routes.Handle(pattern, http.NotFoundHandler())
			c.operations[pattern], c.untried[pattern] = operation, true
		}
	}
	return c
}

// open sends "METHOD /path" with the token. Headers are names and values, and an empty value removes one.
func (c *apiClient) open(target, body string, headers ...string) http.Response {
	c.Helper()
	method, path, _ := strings.Cut(target, " ")
	request, err := http.NewRequestWithContext(c.lasting(), method, c.url+path, strings.NewReader(body))
	c.must(err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Del(headers[i]); headers[i+1] != "" {
			request.Header.Set(headers[i], headers[i+1])
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	c.must(err)
	c.Cleanup(func() { _ = response.Body.Close() })
	return *response
}

// gives checks a response's status and its form, and returns its body.
func (c *apiClient) gives(status int, target, body string, headers ...string) string {
	c.Helper()
	response := c.open(target, body, headers...)
	text, err := io.ReadAll(response.Body)
	c.must(err)
	if response.StatusCode != status {
		c.Fatalf("%s: want %d, got %s: %s", target, status, response.Status, text)
	}
	method, path, _ := strings.Cut(target, " ")
	_, pattern := c.routes.Handler(httptest.NewRequestWithContext(c.Context(), method, path, nil))
	operation := c.operations[pattern]
	if operation == nil {
		return string(text)
	}
	declared := operation.Responses.Default()
	if status < 300 {
		declared = operation.Responses.Status(status)
		delete(c.untried, pattern)
	}
	if declared == nil || declared.Value.Content.Get(response.Header.Get("Content-Type")) == nil {
		c.Fatalf("%s: a %d of type %s is not described", target, status, response.Header.Get("Content-Type"))
	}
	if schema := declared.Value.Content.Get(response.Header.Get("Content-Type")).Schema; schema != nil {
		if err := schema.Value.VisitJSON(parsed[any](c.rig, string(text)), openapi3.EnableJSONSchema2020()); err != nil {
			c.Errorf("%s does not match its description: %v\n%s", target, err, text)
		}
	}
	return string(text)
}

func (c *apiClient) ok(target, body string) string {
	c.Helper()
	return c.gives(http.StatusOK, target, body)
}

func parsed[T any](r *rig, text string) (value T) {
	r.Helper()
	r.must(json.Unmarshal([]byte(text), &value))
	return value
}

// streamedEvent is one message of /api/v1/events.
type streamedEvent struct {
	id         string
	Type       string
	Identifier string `json:"issue_identifier"`
	Payload    struct{ State, Outcome string }
}

// milestones returns a function that waits for a stream's next event with an id.
func (c *apiClient) milestones(query string, headers ...string) func() streamedEvent {
	lines := bufio.NewScanner(c.open("GET /api/v1/events"+query, "", headers...).Body)
	delete(c.untried, "GET /api/v1/events")
	return func() streamedEvent {
		c.Helper()
		for id := ""; lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); {
			case field == "id":
				id = value
			case field == "data" && id != "":
				event := parsed[streamedEvent](c.rig, value)
				event.id = id
				return event
			default:
				id = ""
			}
		}
		c.Fatalf("the stream ended: %v", lines.Err())
		return streamedEvent{}
	}
}
