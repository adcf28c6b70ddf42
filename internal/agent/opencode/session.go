package opencode

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"podium/internal/agent"
	"podium/internal/model"
)

// session is one conversation. The server is the run's own, so every other
// session in it is a sub-agent's. Events are handled in order under mu.
type session struct {
	launch    agent.Launch
	server    *server
	hasPlugin bool
	// prompt is what every message is sent with. It is fixed once the session is open.
	prompt promptBody
	// following is done once the last event has been handled; its cause says why there are no more.
	following context.Context
	end       context.CancelCauseFunc
	working   sync.WaitGroup
	// changed wakes a turn to look at the state again.
	changed model.Bell

	mu     sync.Mutex
	report agent.Reporter
	id     string
	// busy holds the sessions that are at work, and aborting those that are being told to stop.
	busy, aborting map[string]bool
	// answers holds each session's latest assistant message.
	answers map[string]message
	// reported holds the parts that were said or counted, because an event may be repeated.
	reported  map[string]bool
	openTodos int
	turn      *turn
}

func newSession(launch agent.Launch, server *server, hasPlugin bool) *session {
	s := &session{
		launch: launch, server: server, hasPlugin: hasPlugin, report: agent.Reporter{Emit: launch.Emit}, changed: model.NewBell(),
		busy: map[string]bool{}, aborting: map[string]bool{}, answers: map[string]message{}, reported: map[string]bool{},
	}
	s.following, s.end = context.WithCancelCause(context.Background())
	return s
}

// listen returns once events flow: a turn can be over in milliseconds.
func (s *session) listen(ctx context.Context) error {
	connected := make(agent.Signal)
	s.working.Go(func() {
		s.end(s.server.stream(s.server.conn.Context(), func(e event) {
			connected.Raise()
			s.update(func() { s.handle(e) })
		}))
		// Nobody would see what it spent from here on.
		s.server.conn.Close()
	})
	if err := s.server.conn.Await(ctx, connected, s.server.timeout); err != nil {
		if cause := context.Cause(s.following); cause != nil {
			return cause
		}
		return err
	}
	return nil
}

// update changes the state under mu, and tells the turn.
func (s *session) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Ring()
}

// post makes a request without holding up the events, and gives its outcome to done under mu.
// The caller holds mu.
func (s *session) post(path string, body any, done func(error)) {
	if s.following.Err() != nil {
		return
	}
	s.working.Go(func() {
		err := s.server.call(s.following, http.MethodPost, path, body, nil)
		s.update(func() { done(err) })
	})
}

// abort stops a session, with the command that it is running.
func (s *session) abort(id string) {
	if s.aborting[id] {
		return
	}
	s.aborting[id] = true
	s.post("/session/"+url.PathEscape(id)+"/abort", nil, func(err error) {
		delete(s.aborting, id)
		if err != nil {
			s.end(fmt.Errorf("the agent could not be interrupted: %w", err))
			go s.server.conn.Close()
		}
	})
}

func (s *session) Conversation() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.id
}

func (s *session) Close() {
	s.server.conn.Close()
	// Under mu, so that no request begins after the wait has.
	s.update(func() { s.end(context.Cause(s.server.conn.Context())) })
	s.working.Wait()
	s.update(s.report.FinishTools)
}
