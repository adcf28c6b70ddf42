package acp

import (
	"context"
	"encoding/json"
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

	mu     sync.Mutex
	report agent.Reporter
	rpc    agent.RPC
	id     sdk.SessionId
	model  string
	usage  usage
	turn   *turn
}

func newSession(launch agent.Launch, own setup, conn *agent.Conn) *session {
	s := &session{launch: launch, own: own, conn: conn, report: agent.Reporter{Emit: launch.Emit}, usage: usage{costKnown: launch.Resume == ""}}
	s.rpc = agent.RPC{Conn: conn, Version: "2.0", Lock: &s.mu}
	return s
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

func (s *session) handleLine(line []byte) {
	var m agent.RPCMessage[json.RawMessage]
	if !agent.Decode(line, &m) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m.IsReply():
		s.rpc.HandleReply(m.ID, m.Result, m.Error)
	case m.IsRequest() && m.Method == sdk.ClientMethodSessionRequestPermission:
		s.rpc.Reply(m.ID, sdk.RequestPermissionResponse{Outcome: s.decide(m.Params)})
	case m.IsRequest():
		// Podium offers no files and no terminal: the agent uses its own, inside the sandbox.
		s.rpc.Refuse(m.ID)
	case m.Method == sdk.ClientMethodSessionUpdate:
		var n sdk.SessionNotification
		if agent.Decode(m.Params, &n) {
			s.handleUpdate(n)
		}
	}
}

// call makes one request of the handshake.
func (s *session) call(ctx context.Context, method string, params, answer any) error {
	// A reply that comes too late must not write to answer.
	var result json.RawMessage
	err := s.rpc.Call(ctx, method, params, s.launch.StartTimeout(), func(r json.RawMessage) error { result = r; return nil })
	if err == nil {
		agent.Decode(result, answer)
	}
	return err
}
