package crew

import (
	"context"
	"errors"
	"sync"

	"podium/internal/agent"
)

var errClosed = errors.New("the agent was stopped")

type session struct {
	kind    Kind
	launch  agent.Launch
	workers []worker
	// env is what the workers' programs need.
	env    []string
	report agent.Reporter

	closed     context.Context
	markClosed context.CancelCauseFunc
	// running is held for the length of a turn, and guards what follows.
	running sync.Mutex
	noticed map[string]bool
}

func newSession(kind Kind, launch agent.Launch, workers []worker) *session {
	s := &session{kind: kind, launch: launch, workers: workers, report: agent.Reporter{Emit: launch.Emit}, noticed: map[string]bool{}}
	s.closed, s.markClosed = context.WithCancelCause(context.Background())
	return s
}

func (s *session) Turn(ctx context.Context, message string) (agent.Result, error) {
	s.running.Lock()
	defer s.running.Unlock()
	if err := context.Cause(s.closed); err != nil {
		return agent.Result{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.closed, func() { cancel(errClosed) })()

	result, err := s.runTeam(ctx, message)
	if cause := context.Cause(ctx); cause != nil {
		return agent.Result{}, cause
	}
	return result, err
}

func (s *session) runTeam(ctx context.Context, message string) (agent.Result, error) {
	if err := s.writeFolder(message); err != nil {
		return agent.Result{}, agent.StartFault(err)
	}
	leader, err := s.spawnLeader()
	if err != nil {
		return agent.Result{}, agent.StartFault(err)
	}
	defer s.report.FinishTools()
	defer s.shareLogins()
	defer leader.stop()

	t := &team{session: s, leader: leader}
	if err := t.start(ctx); err != nil {
		return agent.Result{}, agent.StartFault(err)
	}
	return t.follow(ctx)
}

func (s *session) shareLogins() {
	for _, w := range s.workers {
		if w.shareLogin == nil {
			continue
		}
		if err := w.shareLogin(s.launch); err != nil {
			s.noticeOnce(err.Error())
		}
	}
}

func (s *session) noticeOnce(text string) {
	if !s.noticed[text] {
		s.noticed[text] = true
		s.report.Notice(text)
	}
}

func (*session) Steer(context.Context, string) error { return agent.ErrNotSteered }

func (*session) Conversation() string { return "" }

func (s *session) Close() {
	s.markClosed(errClosed)
	s.running.Lock()
	defer s.running.Unlock()
}
