package scripted

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	"podium/internal/model"
)

// What the model reports for every request that it answers.
const (
	freshTokens      = 700
	cacheWriteTokens = 200
	cacheReadTokens  = 400
	outputTokens     = 100
	// reasoningTokens are part of outputTokens.
	reasoningTokens = 30

	// TokensPerRequest is what one answered request counts against a budget.
	TokensPerRequest = freshTokens + cacheWriteTokens + outputTokens
)

// Server is a scripted model on loopback.
type Server struct {
	script Script
	http   *httptest.Server
	closed chan struct{}
	ids    atomic.Int64

	mu       sync.Mutex
	requests []Request
	usage    model.Usage
}

// dialect is one wire API.
type dialect interface {
	parse(r *http.Request, body []byte) (Request, error)
	// answer writes a good response; id is unique to it.
	answer(w http.ResponseWriter, request Request, reply Reply, id int64)
	// refuse writes a Fail or OutOfQuota reply.
	refuse(w http.ResponseWriter, reply Reply)
}

// Start serves the script until Close.
func Start(script Script) *Server {
	s := &Server{script: script, closed: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/responses", s.handler(responsesAPI{}))
	mux.Handle("POST /v1/messages", s.handler(messagesAPI{}))
	mux.Handle("POST /v1/chat/completions", s.handler(chatAPI{}))
	mux.Handle("POST /v1beta/models/{call}", s.handler(geminiAPI{}))
	s.http = httptest.NewServer(mux)
	return s
}

// URL is where the server listens.
func (s *Server) URL() string { return s.http.URL }

// Close stops the server, after which connections are refused. Only the first call counts.
func (s *Server) Close() {
	s.mu.Lock()
	select {
	case <-s.closed:
	default:
		close(s.closed)
	}
	s.mu.Unlock()
	s.http.Close()
}

// Requests returns every request so far, answered or not.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Request(nil), s.requests...)
}

// Usage is the sum of the tokens that the model has reported.
func (s *Server) Usage() model.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usage
}

func (s *Server) handler(api dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the agent has gone
		}
		if r.Header.Get("Authorization") != "Bearer "+Key && r.Header.Get("X-Api-Key") != Key && r.Header.Get("X-Goog-Api-Key") != Key {
			api.refuse(w, Fail(http.StatusUnauthorized))
			return
		}
		request, err := api.parse(r, body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()

		switch reply := s.script(request); reply.action {
		case fail, outOfQuota:
			api.refuse(w, reply)
		case cut:
			startStream(w)
			panic(http.ErrAbortHandler)
		case hang:
			select {
			case <-r.Context().Done():
			case <-s.closed:
			}
		default:
			if r.Context().Err() != nil {
				return // nobody is left to be told of the tokens
			}
			s.count(request)
			api.answer(w, request, reply, s.ids.Add(1))
		}
	}
}

func (s *Server) count(request Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage = s.usage.Add(model.Usage{
		Input: freshTokens + cacheWriteTokens, Cached: cacheReadTokens + request.history, Output: outputTokens, Counted: true,
	})
}

// The writers below drop their errors: an agent that has hung up needs no answer.

func startStream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	_ = http.NewResponseController(w).Flush()
}

// sendEvent writes a server-sent event. fields is the rest of its JSON object.
func sendEvent(w io.Writer, name, fields string) {
	if fields != "" {
		fields = "," + fields
	}
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fields)
}

// sendData writes a server-sent event that has no name.
func sendData(w io.Writer, data string) { _, _ = fmt.Fprintf(w, "data: %s\n\n", data) }

func sendJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// encode renders strings, and structures of them, which cannot fail.
func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
