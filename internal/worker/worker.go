// Package worker binds one live agent to a channel: messages in, events out.
package worker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

// maxSummary is how much of a tool's input is logged; the raw log has the rest.
const maxSummary = 2 << 10

// Config describes a worker.
type Config struct {
	// Name is who the worker's events are by.
	Name string
	Kind agent.Kind
	// Launch's Emit is set by the worker.
	Launch agent.Launch
	// Post adds an event to the channel.
	Post func(model.Event)
	// Observe sees each of the agent's events, with the conversation that it is in.
	Observe func(event agent.Event, conversation string)
	// Input returns the number of the last message that the agent was given, if it is set.
	Input func() int64
	// Inbox may be nil for a worker that cannot be steered.
	Inbox Inbox
	// Silence is allowed at any time, and Stall while no tool runs. Zero is no limit.
	Silence, Stall time.Duration
}

// Inbox is the messages that people address to a worker.
type Inbox interface {
	// Rung receives when there may be more.
	Rung() <-chan struct{}
	// Offer gives the unread messages to deliver, and counts them read if it succeeds.
	// They are urgent if one is an interrupt.
	Offer(deliver func(text string, urgent bool) error) error
}

// ErrRedirected ends a turn that a person interrupted. Their message is still to be delivered.
var ErrRedirected = errors.New("the turn was interrupted with a new instruction")

// Worker is a live agent.
type Worker struct {
	config  Config
	session agent.Session
	// Resumed says that the agent remembers an earlier conversation.
	Resumed bool

	mu           sync.Mutex
	conversation string
	toolsRunning int
	lastSign     time.Time
	cost         float64
}

// Start launches the agent. If it has lost the conversation to resume, it begins a new one.
func Start(ctx context.Context, config Config) (*Worker, error) {
	w := &Worker{config: config}
	launch := config.Launch
	launch.Emit = w.record
	session, err := config.Kind.Start(ctx, launch)
	if errors.Is(err, agent.ErrNoConversation) {
		w.warn("the earlier conversation could not be resumed, so a new one begins")
		launch.Resume = ""
		session, err = config.Kind.Start(ctx, launch)
	}
	if err != nil {
		return nil, err
	}
	// Not under mu: the session holds its own lock while it calls record.
	conversation := session.Conversation()
	w.mu.Lock()
	w.session, w.Resumed, w.conversation = session, launch.Resume != "", conversation
	w.mu.Unlock()
	return w, nil
}

// Conversation is the id to resume from, if the agent keeps one.
func (w *Worker) Conversation() string { return w.conversation }

// Remembers reports whether the agent carries one turn over to the next.
func (w *Worker) Remembers() bool { return w.conversation != "" }

// Examine says how the agent is logged in, or "" for a kind that cannot tell without a turn.
func (w *Worker) Examine(ctx context.Context) (login string, err error) {
	if examiner, can := w.session.(agent.Examiner); can {
		return examiner.Examine(ctx)
	}
	return "", nil
}

// Stop ends the agent and all that it started.
func (w *Worker) Stop() { w.session.Close() }

// Turn gives the agent a message and returns when it has finished with it.
// Meanwhile it passes on what people send, and interrupts an agent that falls silent.
func (w *Worker) Turn(ctx context.Context, message string) (agent.Result, error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	w.mu.Lock()
	began := time.Now()
	w.toolsRunning, w.lastSign, w.cost = 0, began, 0
	w.mu.Unlock()
	w.post(model.EventTurnStarted, model.Payload{Text: model.Clip(message, model.MaxMessage)})

	var watching sync.WaitGroup
	watching.Go(func() { w.watchSilence(ctx, interrupt) })
	if w.config.Inbox != nil {
		watching.Go(func() { w.passOnMessages(ctx, interrupt) })
	}
	result, err := w.session.Turn(ctx, message)
	_, interrupted := errors.AsType[*model.Outcome](err)
	interrupt(nil)
	watching.Wait()

	if result.Question != "" {
		w.post(model.EventMessage, model.Payload{Text: result.Question})
	}
	outcome := "done"
	switch {
	case err == nil:
		w.mu.Lock()
		cost := w.cost
		w.mu.Unlock()
		w.post(model.EventDone, model.Payload{Life: &model.Life{Duration: max(1, time.Since(began).Milliseconds()), Cost: cost}})
	case errors.Is(err, ErrRedirected):
		outcome = "aborted"
		w.post(model.EventInterrupted, model.Payload{Reason: "user", Outcome: "interrupted", Life: &model.Life{Method: "stdin"}})
	case interrupted:
		outcome = "aborted"
	default:
		outcome = "error"
		w.post(model.EventError, model.Payload{Message: err.Error()})
	}
	w.post(model.EventTurnFinished, model.Payload{Outcome: outcome})
	return result, err
}

// steerRetry is the wait before offering again a message that the turn was not ready for.
const steerRetry = 200 * time.Millisecond

func (w *Worker) passOnMessages(ctx context.Context, interrupt context.CancelCauseFunc) {
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.config.Inbox.Rung():
		case <-again:
		}
		again = nil
		err := w.config.Inbox.Offer(func(text string, urgent bool) error {
			if urgent {
				interrupt(ErrRedirected)
				return ErrRedirected
			}
			return w.session.Steer(ctx, text)
		})
		if err != nil && w.Remembers() {
			again = time.After(steerRetry)
		}
	}
}

func (w *Worker) watchSilence(ctx context.Context, interrupt context.CancelCauseFunc) {
	for {
		w.mu.Lock()
		silent, idle := time.Since(w.lastSign), w.toolsRunning == 0
		w.mu.Unlock()
		limit, key := w.config.Silence, "codex.turn_timeout_ms"
		if stall := w.config.Stall; idle && stall > 0 && (limit == 0 || stall < limit) {
			limit, key = stall, "codex.stall_timeout_ms"
		}
		if limit > 0 && silent >= limit {
			interrupt(fmt.Errorf("the agent was silent for %s (%s)", limit, key))
			return
		}
		// Look again in time for the shorter limit, which applies once a tool has finished.
		wait := time.Hour
		for _, next := range []time.Duration{limit - silent, w.config.Stall} {
			if next > 0 {
				wait = min(wait, next)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (w *Worker) record(event agent.Event) {
	w.mu.Lock()
	if event.Kind != agent.Notice {
		w.lastSign = time.Now()
	}
	switch event.Kind {
	case agent.Used:
		w.cost += event.Usage.USD
	case agent.ToolStarted:
		w.toolsRunning++
	case agent.ToolFinished:
		w.toolsRunning = max(0, w.toolsRunning-1)
	default:
	}
	conversation := w.conversation
	w.mu.Unlock()

	switch event.Kind {
	case agent.Alive:
		return
	case agent.Said:
		w.post(model.EventMessage, model.Payload{Text: model.Clip(event.Text, model.MaxMessage)})
	case agent.ToolStarted:
		detail := &model.Progress{Kind: model.ProgressTool, Tool: event.Tool, Input: model.Clip(event.Text, maxSummary)}
		if event.Tool == agent.ToolShell {
			detail.Command, detail.Input = detail.Input, ""
		}
		w.post(model.EventProgress, model.Payload{Detail: detail})
	case agent.Notice:
		w.warn(event.Text)
	default:
	}
	w.config.Observe(event, conversation)
}

func (w *Worker) warn(text string) {
	w.post(model.EventProgress, model.Payload{Detail: &model.Progress{Kind: model.ProgressWarning, Text: model.Clip(text, maxSummary)}})
}

func (w *Worker) post(kind model.EventKind, payload model.Payload) {
	if w.config.Input != nil && kind != model.EventProgress {
		payload.Worker, payload.InputSeq = w.config.Name, w.config.Input()
		payload.TurnID = "msg:" + strconv.FormatInt(payload.InputSeq, 10)
	}
	w.config.Post(model.Event{Kind: kind, By: w.config.Name, Payload: payload})
}
