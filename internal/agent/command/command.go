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
	return agent.Stateless(func(ctx context.Context, message string) (agent.Result, error) { return run(ctx, launch, message) }), nil
}

func run(ctx context.Context, launch agent.Launch, message string) (agent.Result, error) {
	process, err := launch.Spawn(launch.Command, []string{promptVariable(message)})
	if err != nil {
		return agent.Result{}, agent.StartFault(err)
	}
	stop := sync.OnceFunc(process.Stop)
	defer stop()
	defer context.AfterFunc(ctx, stop)()

	go func() {
		// A command is free to ignore its prompt, so a broken pipe is no failure.
		_, _ = io.WriteString(process.Stdin(), message)
		_ = process.Stdin().Close()
	}()
	report, output := agent.Reporter{Emit: launch.Emit}, tail.New(maxMessage)
	if _, err := io.CopyBuffer(io.MultiWriter(output, signOfLife(report.Alive)), process.Stdout(), make([]byte, 4<<10)); err != nil {
		return agent.Result{}, fmt.Errorf("reading the agent's output: %w", err)
	}
	err = process.Wait()
	said := strings.TrimSpace(output.String())
	report.Said(said)

	if exit, ok := errors.AsType[*agent.ExitError](err); ok && exit.Missing() {
		return agent.Result{}, agent.StartFault(err)
	}
	if err != nil {
		return agent.Result{}, fmt.Errorf("its command ended with %w", err)
	}
	return agent.Result{Message: said}, nil
}
