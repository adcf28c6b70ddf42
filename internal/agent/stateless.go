package agent

import (
	"cmp"
	"context"
	"errors"
	"sync"
)

// ErrClosed ends a turn of a Stateless session that is closed.
var ErrClosed = errors.New("the agent was stopped")

// Stateless is the session of a kind that starts its program anew for each turn, so that it keeps no
// conversation and cannot be steered. The calls of turn never overlap, and each must return once its ctx ends.
func Stateless(turn func(ctx context.Context, message string) (Result, error)) Session {
	s := &stateless{turn: turn}
	s.closed, s.markClosed = context.WithCancel(context.Background())
	return s
}

type stateless struct {
	turn       func(context.Context, string) (Result, error)
	closed     context.Context
	markClosed context.CancelFunc
	// running is held for the length of a turn.
	running sync.Mutex
}

func (s *stateless) Turn(ctx context.Context, message string) (Result, error) {
	s.running.Lock()
	defer s.running.Unlock()
	if ctx.Err() != nil || s.closed.Err() != nil {
		return Result{}, cmp.Or(context.Cause(ctx), ErrClosed)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.closed, func() { cancel(ErrClosed) })()

	result, err := s.turn(ctx, message)
	if cause := context.Cause(ctx); cause != nil {
		return Result{}, cause
	}
	return result, err
}

func (*stateless) Steer(context.Context, string) error { return ErrNotSteered }

func (*stateless) Conversation() string { return "" }

func (s *stateless) Close() {
	s.markClosed()
	s.running.Lock()
	defer s.running.Unlock()
}
