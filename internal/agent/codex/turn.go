package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"podium/internal/agent"
)

// turn is the state of one call of Turn. All but its channels are guarded by the session's mu.
type turn struct {
	id     string
	result agent.Result
	err    error

	// accepted is closed once the server has taken the turn, or it is over.
	accepted agent.Signal
	// ending is closed once the turn is over or has been told to stop.
	ending agent.Signal
	// done is closed once it is over and, if it was stopped, so are its commands.
	done agent.Signal
	// completed says that the server has ended the turn; stopped, that Podium wants it to.
	completed, stopped bool

	// unseen holds steering messages that are not in the conversation yet.
	unseen []string
	// questions holds the ids of the requests for input that await a reply.
	questions []json.RawMessage
	// loginFailures counts refusals of the credential since the model last answered.
	loginFailures int
	lastError     *turnError
}

func (s *session) Turn(ctx context.Context, message string) (agent.Result, error) {
	if ctx.Err() != nil {
		return agent.Result{}, context.Cause(ctx)
	}
	t := s.startTurn(message)
	err := s.conn.Await(ctx, t.accepted, s.launch.AnswerTimeout())
	if err == nil {
		err = s.conn.Await(ctx, t.ending, 0)
	}
	if errors.Is(err, agent.ErrNoAnswer) {
		// The turn may yet begin, with nobody watching it.
		s.conn.Close()
		err = agent.StartFault(fmt.Errorf("turn/start: %w", err))
	}
	if err != nil {
		s.mu.Lock()
		s.stop(err)
		s.settle()
		s.mu.Unlock()
	}
	s.conn.AwaitInterrupt(t.done)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = nil
	t.accepted.Raise()
	s.report.FinishTools()
	if t.err != nil {
		return agent.Result{}, t.err
	}
	return t.result, nil
}

func (s *session) startTurn(message string) *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &turn{accepted: make(agent.Signal), ending: make(agent.Signal), done: make(agent.Signal)}
	s.turn, s.halted = t, false
	params := turnParams{
		ThreadID:       s.threadID,
		Input:          userInput(message),
		Cwd:            s.launch.Workspace,
		Effort:         s.launch.Effort,
		ApprovalPolicy: approvalPolicy(s.launch.Codex),
		SandboxPolicy:  turnSandbox(s.launch),
	}
	s.rpc.Request("turn/start", params, func(result json.RawMessage, err error) {
		if s.turn != t || t.completed {
			return
		}
		if err != nil {
			s.complete(agent.StartFault(fmt.Errorf("turn/start: %w", err)))
			return
		}
		var started notification
		agent.Decode(result, &started)
		s.turnStarted(s.threadID, started.Turn.ID)
	})
	return t
}

// turnStarted learns of a turn, from the reply or the notification, in either order.
func (s *session) turnStarted(threadID, turnID string) {
	known := s.thread(threadID).liveTurn == turnID
	s.thread(threadID).liveTurn = turnID
	t := s.turn
	if t == nil {
		return
	}
	if threadID == s.threadID {
		t.id = turnID
		t.accepted.Raise()
	}
	if t.stopped && !known {
		s.interrupt(threadID)
	}
}

func (s *session) turnEnded(method string, n notification) {
	t, ended := s.turn, s.thread(n.ThreadID)
	if n.Turn.ID != "" && ended.liveTurn != "" && n.Turn.ID != ended.liveTurn {
		return // the end of an earlier turn
	}
	ended.liveTurn = ""
	if t == nil || t.completed || n.ThreadID != s.threadID {
		return
	}
	failure := cmp.Or(n.Turn.Error, n.Error, t.lastError)
	good := failure == nil
	if n.Turn.Status != nil {
		good = *n.Turn.Status == "completed"
	}
	switch {
	case good && method == "turn/completed":
		s.complete(nil)
	case failure != nil:
		s.complete(agent.Failure(failure.cause(), failure.String(), agent.ResetOf(s.quota)))
	case n.Turn.Status != nil:
		s.complete(fmt.Errorf("the agent's turn ended as %q", *n.Turn.Status))
	default:
		s.complete(fmt.Errorf("the agent's turn ended with %s", method))
	}
}

// complete records the server's verdict on the turn. If Podium stopped it, Podium's reason stands.
func (s *session) complete(err error) {
	t := s.turn
	t.completed = true
	if t.stopped {
		s.killCommands(s.threadID)
	} else {
		t.err = err
	}
	s.dismissQuestions()
	t.accepted.Raise()
	t.ending.Raise()
}

// stop interrupts the turn and its sub-agents. The turn's error is reason, which is nil for a question.
func (s *session) stop(reason error) {
	t := s.turn
	if t == nil || t.stopped || t.completed {
		return
	}
	s.halted, t.stopped, t.err = true, true, reason
	t.ending.Raise()
	for id := range s.threads {
		s.interrupt(id)
	}
}

func (s *session) interrupt(threadID string) {
	turnID := s.thread(threadID).liveTurn
	if turnID == "" {
		s.killCommands(threadID)
		return
	}
	s.rpc.Request("turn/interrupt", target{ThreadID: threadID, TurnID: turnID}, func(json.RawMessage, error) {
		s.killCommands(threadID)
	})
}

// killCommands ends a thread's commands, which an interrupt leaves running.
func (s *session) killCommands(threadID string) {
	s.rpc.Request("thread/backgroundTerminals/clean", target{ThreadID: threadID}, nil)
}

// settle lets Turn return, if nothing is left to wait for.
func (s *session) settle() {
	t := s.turn
	if t == nil || !t.completed {
		return
	}
	for _, thread := range s.threads {
		if t.stopped && (thread.liveTurn != "" || len(thread.commands) > 0) {
			return
		}
	}
	t.done.Raise()
}

// ask ends the turn with a question for the person.
func (s *session) ask(questions []agent.Question) {
	if t := s.turn; t != nil && !t.stopped && !t.completed {
		t.result.Question = agent.QuestionText(questions)
		s.stopIfAsked()
	}
}

// stopIfAsked holds back while there is a steering message that an interrupt would discard.
func (s *session) stopIfAsked() {
	if t := s.turn; t.result.Question != "" && len(t.unseen) == 0 {
		s.stop(nil)
	}
}

// dismissQuestions replies with no answers. Doing so before the turn has ended would let the model go on.
func (s *session) dismissQuestions() {
	for _, id := range s.turn.questions {
		s.rpc.Reply(id, noAnswers)
	}
	s.turn.questions = nil
}

func (s *session) Steer(ctx context.Context, message string) error {
	s.mu.Lock()
	t := s.turn
	s.mu.Unlock()
	if t == nil || s.conn.Await(ctx, t.accepted, 0) != nil {
		return agent.ErrNotSteered
	}

	s.mu.Lock()
	taking := s.turn == t && !t.completed && !t.stopped && t.result.Question == ""
	if taking {
		t.unseen = append(t.unseen, message)
	}
	params := steerParams{ThreadID: s.threadID, ExpectedTurnID: t.id, Input: userInput(message)}
	s.mu.Unlock()
	if !taking {
		return agent.ErrNotSteered
	}

	if err := s.rpc.Call(ctx, "turn/steer", params, s.launch.AnswerTimeout(), nil); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.turn == t {
			s.forgetSteer(message)
		}
		return fmt.Errorf("%w: %w", agent.ErrNotSteered, err)
	}
	return nil
}

// forgetSteer stops waiting for a steering message, which was either seen or refused.
func (s *session) forgetSteer(message string) {
	if i := slices.Index(s.turn.unseen, message); i >= 0 {
		s.turn.unseen = slices.Delete(s.turn.unseen, i, i+1)
		s.stopIfAsked()
	}
}
