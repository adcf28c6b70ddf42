package claude

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"podium/internal/agent"
	"podium/internal/model"
)

var errRefused = errors.New("the agent refused")

// session is one Claude Code process. Its lines are handled on the connection's goroutine, under mu.
type session struct {
	launch       agent.Launch
	conn         *agent.Conn
	conversation string
	account      account
	closeOnce    sync.Once

	mu      sync.Mutex
	report  agent.Reporter
	lastID  int
	awaited map[string]func(answer, error)
	turn    *turn
	usage   usage
	// windows holds the last word on each of a subscription's limits.
	windows map[string]model.Quota
	// startFailure is what a result said when no turn was running.
	startFailure string
}

func newSession(launch agent.Launch, conn *agent.Conn, conversation string) *session {
	return &session{
		launch:       launch,
		conn:         conn,
		conversation: conversation,
		report:       agent.Reporter{Emit: launch.Emit},
		awaited:      map[string]func(answer, error){},
		windows:      map[string]model.Quota{},
	}
}

func (s *session) Conversation() string { return s.conversation }

func (s *session) Close() {
	s.closeOnce.Do(func() {
		s.conn.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.report.FinishTools()
		s.returnLogin()
	})
}

func (s *session) handleLine(data []byte) {
	var line incoming
	if !agent.Decode(data, &line) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch line.Type {
	case "control_request":
		s.handleRequest(&line)
	case "control_response":
		s.handleResponse(&line)
	case "stream_event":
		s.handleStream(&line)
	case "assistant":
		s.handleAssistant(&line)
	case "user":
		s.handleToolResults(&line)
	case "system":
		s.handleSystem(&line)
	case "rate_limit_event":
		s.handleRateLimit(line.RateLimit)
	case "result":
		s.returnLogin()
		s.countResult(&line.result)
		s.handleResult(&line)
	}
}

func (s *session) handleResponse(line *incoming) {
	response := line.Response
	handle, ok := s.awaited[response.RequestID]
	if !ok {
		return
	}
	delete(s.awaited, response.RequestID)
	if response.Subtype == "error" {
		handle(answer{}, fmt.Errorf("%w: %s", errRefused, response.Error))
	} else {
		handle(response.Response, nil)
	}
}

// request sends a control request whose answer goes to handle. The caller holds mu.
func (s *session) request(request controlRequest, handle func(answer, error)) {
	s.lastID++
	id := "podium-" + strconv.Itoa(s.lastID)
	s.awaited[id] = handle
	s.conn.Send(requestLine{Type: "control_request", RequestID: id, Request: request})
}

// call is one step of the handshake.
func (s *session) call(ctx context.Context, request controlRequest) (answer, error) {
	var got answer
	var refusal error
	answered := make(chan struct{})
	s.mu.Lock()
	s.request(request, func(a answer, err error) {
		got, refusal = a, err
		close(answered)
	})
	s.mu.Unlock()

	if err := s.conn.Await(ctx, answered, s.launch.StartTimeout()); err != nil {
		return answer{}, fmt.Errorf("%s: %w", request.Subtype, err)
	}
	return got, refusal
}
