package codex

import (
	"sync"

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
	rpc      agent.RPC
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
	s := &session{
		launch:  launch,
		conn:    conn,
		report:  agent.Reporter{Emit: launch.Emit},
		threads: map[string]*thread{},
		warned:  map[string]bool{},
	}
	s.rpc = agent.RPC{Conn: conn, Lock: &s.mu}
	return s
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
	var m agent.RPCMessage[notification]
	if !agent.Decode(line, &m) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m.IsReply():
		s.rpc.HandleReply(m.ID, m.Result, m.Error)
	case m.IsRequest():
		s.handleRequest(line)
	default:
		s.handleNotification(m.Method, m.Params)
	}
	s.settle()
}
