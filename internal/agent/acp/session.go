package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"podium/internal/agent"
)

// session is one conversation with one process. Replies and notifications are
// handled on the connection's goroutine under mu, so each sees all that came before it.
type session struct {
	launch agent.Launch
	own    setup
	conn   *agent.Conn

	mu      sync.Mutex
	report  agent.Reporter
	lastID  int
	awaited map[string]func(result json.RawMessage, err error)
	id      sdk.SessionId
	model   string
	usage   usage
	turn    *turn
}

// message is any of JSON-RPC's. Params and Result are raw when it is read.
type message[T any] struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  T               `json:"params,omitempty"`
	Result  T               `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

func newSession(launch agent.Launch, own setup, conn *agent.Conn) *session {
	return &session{
		launch: launch, own: own, conn: conn, report: agent.Reporter{Emit: launch.Emit},
		awaited: map[string]func(json.RawMessage, error){}, usage: usage{costKnown: launch.Resume == ""},
	}
}

func (s *session) Conversation() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.id)
}

// Steer always refuses: a second prompt would cancel the first in some agents.
func (*session) Steer(context.Context, string) error { return agent.ErrNotSteered }

func (s *session) Close() {
	s.conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endTurn()
}

func (s *session) send(m message[any]) {
	m.Version = "2.0"
	s.conn.Send(m)
}

func (s *session) handleLine(line []byte) {
	var m message[json.RawMessage]
	if !agent.Decode(line, &m) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The agent numbers its requests apart from ours, so only the method tells one from a reply.
	switch hasID := len(m.ID) > 0 && string(m.ID) != "null"; {
	case m.Method == "":
		s.handleReply(m)
	case hasID && m.Method == sdk.ClientMethodSessionRequestPermission:
		s.send(message[any]{ID: m.ID, Result: sdk.RequestPermissionResponse{Outcome: s.decide(m.Params)}})
	case hasID:
		// Podium offers no files and no terminal: the agent uses its own, inside the sandbox.
		s.send(message[any]{ID: m.ID, Error: &rpcError{Code: codeMethodNotFound, Message: "method not supported"}})
	case m.Method == sdk.ClientMethodSessionUpdate:
		var n sdk.SessionNotification
		if agent.Decode(m.Params, &n) {
			s.handleUpdate(n)
		}
	}
}

func (s *session) handleReply(m message[json.RawMessage]) {
	handle, ok := s.awaited[string(m.ID)]
	if !ok {
		return
	}
	delete(s.awaited, string(m.ID))
	if m.Error != nil {
		handle(nil, m.Error)
	} else {
		handle(m.Result, nil)
	}
}

// request sends a request whose reply goes to handle. The caller holds mu.
func (s *session) request(method string, params any, handle func(result json.RawMessage, err error)) {
	s.lastID++
	id := strconv.Itoa(s.lastID)
	s.awaited[id] = handle
	s.send(message[any]{ID: json.RawMessage(id), Method: method, Params: params})
}

// call makes one request of the handshake.
func (s *session) call(ctx context.Context, method string, params, answer any) error {
	var result json.RawMessage
	var refusal error
	answered := make(agent.Signal)
	s.mu.Lock()
	s.request(method, params, func(r json.RawMessage, err error) {
		result, refusal = r, err
		answered.Raise()
	})
	s.mu.Unlock()

	err := s.conn.Await(ctx, answered, s.launch.StartTimeout())
	if err == nil {
		err = refusal
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	agent.Decode(result, answer)
	return nil
}
