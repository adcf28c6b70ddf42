// Package command makes an agent of any shell command. It runs once a turn with
// the prompt on its standard input; exit 0 is a good turn, and its output is its message.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/tail"
)

// maxMessage is how much of the end of a command's output is kept.
const maxMessage = 1 << 20

// promptVariable gives the prompt as gh-symphony's custom commands also get it. Linux starts no process with a variable past 128 KiB.
func promptVariable(prompt string) string {
	const limit, note = 120 << 10, "\n\nThis copy is cut short. The whole prompt is on standard input."
	if len(prompt) > limit {
		prompt = model.Clip(prompt, limit) + note
	}
	return "SYMPHONY_RENDERED_PROMPT=" + strings.ReplaceAll(prompt, "\x00", "")
}

// signOfLife is a writer that only tells of each write.
type signOfLife func()

func (tell signOfLife) Write(data []byte) (int, error) {
	tell()
	return len(data), nil
}

var errClosed = errors.New("the agent was stopped")

// Kind is the command agent.
type Kind struct{}

// Needs is empty: the workflow's agent.env names what a command gets.
func (Kind) Needs(agent.Host) agent.Needs { return agent.Needs{} }

// Start runs nothing yet. There is no conversation, so Launch.Resume is unknown.
func (Kind) Start(_ context.Context, launch agent.Launch) (agent.Session, error) {
	if strings.TrimSpace(launch.Command) == "" {
		return nil, &model.Fault{Cause: model.CauseMissing, Message: "agent.kind is command, so set agent.command"}
	}
	if launch.Resume != "" {
		return nil, agent.ErrNoConversation
	}
	s := &session{launch: launch, report: agent.Reporter{Emit: launch.Emit}}
	s.closed, s.markClosed = context.WithCancelCause(context.Background())
	return s, nil
}

type session struct {
	launch     agent.Launch
	report     agent.Reporter
	closed     context.Context
	markClosed context.CancelCauseFunc
	// running is held for the length of a turn.
	running sync.Mutex
}

func (s *session) Turn(ctx context.Context, message string) (agent.Result, error) {
	s.running.Lock()
	defer s.running.Unlock()
	if err := s.interruption(ctx); err != nil {
		return agent.Result{}, err
	}
	process, err := s.launch.Spawn(s.launch.Command, []string{promptVariable(message)})
	if err != nil {
		return agent.Result{}, agent.StartFault(err)
	}
	stop := sync.OnceFunc(process.Stop)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	defer context.AfterFunc(s.closed, stop)()

	go func() {
		// A command is free to ignore its prompt, so a broken pipe is no failure.
		_, _ = io.WriteString(process.Stdin(), message)
		_ = process.Stdin().Close()
	}()
	output := tail.New(maxMessage)
	if _, err := io.CopyBuffer(io.MultiWriter(output, signOfLife(s.report.Alive)), process.Stdout(), make([]byte, 4<<10)); err != nil {
		return agent.Result{}, fmt.Errorf("reading the agent's output: %w", err)
	}
	err = process.Wait()
	said := strings.TrimSpace(output.String())
	s.report.Said(said)

	if err := s.interruption(ctx); err != nil {
		return agent.Result{}, err
	}
	if exit, ok := errors.AsType[*agent.ExitError](err); ok && exit.Missing() {
		return agent.Result{}, agent.StartFault(err)
	}
	if err != nil {
		return agent.Result{}, fmt.Errorf("its command ended with %w", err)
	}
	return agent.Result{Message: said}, nil
}

// interruption says why the turn must not go on, if it must not.
func (s *session) interruption(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return context.Cause(s.closed)
}

func (*session) Steer(context.Context, string) error { return agent.ErrNotSteered }

func (*session) Conversation() string { return "" }

func (s *session) Close() {
	s.markClosed(errClosed)
	s.running.Lock()
	defer s.running.Unlock()
}
