package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

// session is one thread of one app server. Replies and notifications are handled
// on the connection's goroutine under mu, so each sees all that came before it.
type session struct {
	launch agent.Launch
	conn   *agent.Conn

	mu       sync.Mutex
	report   agent.Reporter
	lastID   int
	awaited  map[string]func(result json.RawMessage, err error)
	threadID string
	model    string
	// threads holds ours and those of its sub-agents.
	threads map[string]*thread
	turn    *turn
	// halted outlasts a turn that was stopped: a command that was just starting may show up later.
	halted bool
	quota  model.Quota
	warned map[string]bool
}

// thread is what is known of one thread.
type thread struct {
	// liveTurn is the id of the turn in progress, if any.
	liveTurn string
	// commands holds the ids of those that are running.
	commands map[string]bool
	usage    usage
}

func newSession(launch agent.Launch, conn *agent.Conn) *session {
	return &session{
		launch:  launch,
		conn:    conn,
		report:  agent.Reporter{Emit: launch.Emit},
		awaited: map[string]func(json.RawMessage, error){},
		threads: map[string]*thread{},
		warned:  map[string]bool{},
	}
}

func (s *session) Conversation() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.threadID
}

func (s *session) Close() {
	s.conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.FinishTools()
}

func (s *session) thread(id string) *thread {
	if s.threads[id] == nil {
		s.threads[id] = &thread{commands: map[string]bool{}}
	}
	return s.threads[id]
}

func (s *session) handleLine(line []byte) {
	// Nearly every line is a notification, which this reads in one pass.
	var head struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
		Params notification    `json:"params"`
	}
	if !agent.Decode(line, &head) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The server numbers its requests apart from ours, so only the method tells one from a reply.
	switch hasID := len(head.ID) > 0 && string(head.ID) != "null"; {
	case head.Method == "":
		s.handleReply(decodeIncoming(line))
	case hasID:
		s.handleRequest(decodeIncoming(line))
	default:
		s.handleNotification(head.Method, head.Params)
	}
	s.settle()
}

func decodeIncoming(line []byte) (message incoming) {
	agent.Decode(line, &message)
	return message
}

func (s *session) handleReply(message incoming) {
	handle, ok := s.awaited[string(message.ID)]
	if !ok {
		return
	}
	delete(s.awaited, string(message.ID))
	if message.Error != nil {
		handle(nil, message.Error)
	} else {
		handle(message.Result, nil)
	}
}

// request sends a request whose reply goes to handle, which may be nil. The caller holds mu.
func (s *session) request(method string, params any, handle func(result json.RawMessage, err error)) {
	s.lastID++
	id := strconv.Itoa(s.lastID)
	if handle != nil {
		s.awaited[id] = handle
	}
	s.conn.Send(outgoing{ID: json.RawMessage(id), Method: method, Params: params})
}

// call sends a request and waits for its reply. accept, if not nil, reads a good one under mu.
func (s *session) call(ctx context.Context, method string, params any, timeout time.Duration, accept func(json.RawMessage) error) error {
	var refusal error
	answered := make(chan struct{})
	s.mu.Lock()
	s.request(method, params, func(result json.RawMessage, err error) {
		if refusal = err; err == nil && accept != nil {
			refusal = accept(result)
		}
		close(answered)
	})
	s.mu.Unlock()

	err := s.conn.Await(ctx, answered, timeout)
	if err == nil {
		err = refusal
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}
