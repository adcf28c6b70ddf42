package opencode

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"podium/internal/agent"
)

// reminder restarts a session that went idle just as a message reached it.
const reminder = "Go on with my last message."

// turn is the state of one call of Turn, guarded by the session's mu.
type turn struct {
	result agent.Result
	err    error
	// began says that the session has worked, or failed, since it got the first message.
	// An idle before that is left over from an earlier turn.
	began bool
	// stopped says that the outcome is settled, and whatever still works has been told to stop.
	stopped bool
	// declined is the session whose request ended the turn. It is left to come to rest
	// by itself, because an abort would lose the count of its last model request.
	declined string

	// unstored holds the marks of Podium's messages that are not in the conversation yet.
	unstored map[string]bool
	// order numbers the user's messages from 1. owed is the number of Podium's latest,
	// and answered that of the latest that the model was shown.
	order          map[string]int
	owed, answered int
	reminded       bool
	// restingSince is when nothing was first seen to be at work, or a request was declined.
	restingSince time.Time
}

func (t *turn) sawWork(own bool) {
	t.began = t.began || own && t.owed > 0
	if t.declined == "" {
		t.restingSince = time.Time{}
	}
}

func (t *turn) sawMessage(m message) {
	if m.Role == "user" && t.order[m.ID] == 0 {
		t.order[m.ID] = len(t.order) + 1
	}
	t.answered = max(t.answered, t.order[m.ParentID])
}

func (t *turn) sawOwn(mark, messageID string) {
	if t.unstored[mark] {
		delete(t.unstored, mark)
		t.sawMessage(message{ID: messageID, Role: "user"})
		t.owed = max(t.owed, t.order[messageID])
		t.sawWork(false)
	}
}

// rested returns how much longer the turn must rest to have done so for a period.
func (t *turn) rested(period time.Duration) (left time.Duration, enough bool) {
	if t.restingSince.IsZero() {
		t.restingSince = time.Now()
	}
	left = period - time.Since(t.restingSince)
	return left, left <= 0
}

func (s *session) Turn(ctx context.Context, message string) (agent.Result, error) {
	// An abort that is under way would hit the new message.
	if err := s.await(ctx, func() (bool, time.Duration) { return len(s.aborting) == 0, 0 }); err != nil {
		return agent.Result{}, err
	}
	if ctx.Err() != nil {
		return agent.Result{}, context.Cause(ctx)
	}
	t := &turn{unstored: map[string]bool{}, order: map[string]int{}}
	s.update(func() {
		s.turn = t
		s.say(message)
	})
	err := s.await(ctx, func() (done bool, again time.Duration) {
		// At once, lest a steering message be taken by a turn that is over.
		if done, again = s.concluded(); done {
			s.stop(t.err)
		}
		return done, again
	})
	if err != nil {
		s.update(func() { s.stop(err) })
	}
	grace, cancel := context.WithTimeout(context.Background(), agent.InterruptGrace)
	defer cancel()
	if s.await(grace, s.halted) != nil {
		s.Close()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = nil
	s.report.FinishTools()
	if s.hasPlugin {
		// The agent may have cleaned the workspace, and a checkpoint comes next.
		if err := ignorePluginFiles(s.launch.Workspace); err != nil && t.err == nil {
			t.err = err
		}
	}
	if t.err != nil {
		return agent.Result{}, t.err
	}
	return t.result, nil
}

// await returns nil once check, which runs under mu, is true. It is asked again
// after each change, and after the time that it names, if that is not zero.
func (s *session) await(ctx context.Context, check func() (done bool, again time.Duration)) error {
	for {
		ended := context.Cause(s.following)
		s.mu.Lock()
		done, again := check()
		s.mu.Unlock()
		if done {
			return nil
		}
		if ended != nil {
			return ended
		}
		var due <-chan time.Time
		if again > 0 {
			due = time.After(again)
		}
		select {
		case <-s.changed:
		case <-due:
		case <-s.following.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// concluded reports whether the turn's outcome is known.
func (s *session) concluded() (done bool, again time.Duration) {
	t := s.turn
	switch {
	case t.stopped:
		return true, 0
	case t.declined != "":
		left, enough := t.rested(agent.InterruptGrace)
		return enough || !s.busy[t.declined], left
	case !t.began || len(s.busy) > 0 || len(t.unstored) > 0:
		return false, 0
	case t.answered < t.owed:
		return s.remind()
	}
	if t.err = verdict(s.answers[s.id]); t.err != nil || !s.hasPlugin {
		return true, 0
	}
	return s.pluginFinished()
}

// verdict judges the message that a session went idle on. Idle alone says nothing.
func verdict(last message) error {
	switch {
	case last.Error != nil:
		return last.Error.failure()
	case last.Finish == "stop":
		return nil
	case last.Finish == "":
		return errors.New("the agent went idle without finishing its answer")
	default:
		return fmt.Errorf("the agent's last answer ended as %q", last.Finish)
	}
}

// remind deals with a message that is stored but unanswered. Mostly the session is about to take it up.
func (s *session) remind() (done bool, again time.Duration) {
	t := s.turn
	if left, enough := t.rested(s.launch.AnswerTimeout()); !enough {
		return false, left
	}
	if t.reminded {
		t.err = errors.New("the agent went idle without answering")
		return true, 0
	}
	t.reminded = true
	s.say(reminder)
	return false, 0
}

// halted reports whether nothing of the turn is left running.
func (s *session) halted() (bool, time.Duration) {
	return s.turn.began && len(s.busy)+len(s.aborting) == 0, 0
}

// stop ends the turn for a reason, unless it has an outcome already.
func (s *session) stop(reason error) {
	t := s.turn
	if t.stopped {
		return
	}
	if t.stopped = true; t.declined == "" {
		t.err = reason
	}
	for id := range s.busy {
		s.abort(id)
	}
}

// decline ends the turn over a request that only a person could grant or answer.
func (s *session) decline(id, question string, err error) {
	if t := s.turn; t != nil && !t.stopped && t.declined == "" {
		t.declined, t.result.Question, t.err, t.restingSince = id, question, err, time.Now()
	}
}

// compose makes a message that the turn then waits for. The caller holds mu.
func (s *session) compose(text string) (path string, body promptBody, mark string) {
	body, mark = s.prompt, rand.Text()
	body.Parts = []textPart{{Type: "text", Text: text, Metadata: metadata{mark}}}
	s.turn.unstored[mark] = true
	return "/session/" + url.PathEscape(s.id) + "/prompt_async", body, mark
}

// say sends a message without which the turn cannot go on.
func (s *session) say(text string) {
	t := s.turn
	path, body, _ := s.compose(text)
	s.post(path, body, func(err error) {
		if err != nil && t == s.turn {
			s.stop(agent.StartFault(err))
		}
	})
}

func (s *session) Steer(ctx context.Context, message string) error {
	s.mu.Lock()
	t := s.turn
	if t == nil || !t.began || t.stopped || t.declined != "" {
		s.mu.Unlock()
		return agent.ErrNotSteered
	}
	path, body, mark := s.compose(message)
	s.mu.Unlock()

	if err := s.server.call(ctx, http.MethodPost, path, body, nil); err != nil {
		s.update(func() { delete(t.unstored, mark) })
		return fmt.Errorf("%w: %w", agent.ErrNotSteered, err)
	}
	return nil
}
