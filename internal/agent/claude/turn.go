package claude

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"podium/internal/agent"
)

// turn is the state of one call of Turn, which may span several of Claude Code's
// own: a message that comes too late to join one gets the next. All but its
// channels are guarded by the session's mu.
type turn struct {
	// unanswered holds the ids of our messages that no result has covered.
	unanswered map[string]bool
	result     agent.Result
	err        error

	// ending is closed once the turn is over or has been told to stop, and done once it is over.
	ending, done agent.Signal

	// failure is the name that the agent gave to its last failed request.
	failure string
	// retryWait is the waiting that failed requests have caused since the last good one.
	retryWait time.Duration
}

func (s *session) Turn(ctx context.Context, message string) (agent.Result, error) {
	if ctx.Err() != nil {
		return agent.Result{}, context.Cause(ctx)
	}
	t := &turn{unanswered: map[string]bool{}, ending: make(agent.Signal), done: make(agent.Signal)}
	s.mu.Lock()
	s.turn = t
	s.send(message)
	s.mu.Unlock()

	if err := s.conn.Await(ctx, t.ending, 0); err != nil {
		s.mu.Lock()
		s.stop(err)
		s.mu.Unlock()
	}
	s.conn.AwaitInterrupt(t.done)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = nil
	s.report.FinishTools()
	if t.err != nil {
		return agent.Result{}, t.err
	}
	return t.result, nil
}

func (s *session) Steer(_ context.Context, message string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.turn; t == nil || t.ending.Raised() || t.result.Question != "" {
		return agent.ErrNotSteered
	}
	s.send(message)
	return nil
}

func (s *session) send(text string) {
	// Only where needed: a verbatim message also goes without the list of skills.
	line := userLine{Type: "user", UUID: uuid.NewString(), Verbatim: strings.HasPrefix(strings.TrimSpace(text), "/")}
	line.Message.Role, line.Message.Content = "user", text
	s.turn.unanswered[line.UUID] = true
	s.conn.Send(line)
}

// stop fails the turn with reason, and interrupts whatever is left of it.
func (s *session) stop(reason error) {
	t := s.turn
	if t.ending.Raised() {
		return
	}
	t.err = reason
	t.ending.Raise()
	if len(t.unanswered) > 0 {
		s.request(controlRequest{Subtype: "interrupt", CancelQueued: true}, func(a answer, _ error) {
			t.cover(a.Cancelled)
			t.settle()
		})
	}
}

// cover marks messages as dealt with, and reports whether any was this turn's.
func (t *turn) cover(ids []string) bool {
	before := len(t.unanswered)
	for _, id := range ids {
		delete(t.unanswered, id)
	}
	return len(t.unanswered) < before
}

func (t *turn) settle() {
	if len(t.unanswered) == 0 {
		t.ending.Raise()
		t.done.Raise()
	}
}

func (s *session) handleResult(line *incoming) {
	t := s.turn
	if t == nil {
		s.startFailure = line.problem()
		return
	}
	switch {
	case len(line.Answers) > 0:
		if !t.cover(line.Answers) {
			return
		}
	case line.Origin.Kind != "" && line.Origin.Kind != "human":
		return // a turn that the agent started by itself
	default:
		clear(t.unanswered)
	}

	// A failed turn can have the subtype "success" too.
	good := line.Subtype == "success" && !line.IsError && cmp.Or(line.TerminalReason, "completed") == "completed"
	askedAndStopped := t.result.Question != "" && strings.HasPrefix(line.TerminalReason, "aborted")
	switch {
	case good:
		t.result.Message = cmp.Or(line.Text, t.result.Message)
	case !askedAndStopped:
		s.stop(agent.Failure(resultCause(&line.result, t.failure), line.problem(), s.quotaReset()))
	}
	t.settle()
}

// problem says why a result is not a good one.
func (line *incoming) problem() string {
	return cmp.Or(line.Text, strings.Join(line.Errors, "; "),
		"the agent's turn ended as "+cmp.Or(line.TerminalReason, line.Subtype, "a failure"))
}
