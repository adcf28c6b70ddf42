package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"podium/internal/agent"
)

// turn is the state of one call of Turn. All but its channels are guarded by the session's mu.
type turn struct {
	result agent.Result
	err    error
	// ending is closed once the outcome is settled, and done once the agent has answered the prompt.
	ending, done agent.Signal
	// words is the message that is arriving in pieces.
	words strings.Builder
	// hasLastWord says that a message came after the last tool call began.
	hasLastWord bool
	calls       map[sdk.ToolCallId]*toolCall
}

func (s *session) Turn(ctx context.Context, text string) (agent.Result, error) {
	if ctx.Err() != nil {
		return agent.Result{}, context.Cause(ctx)
	}
	t := s.startTurn(text)
	if err := s.conn.Await(ctx, t.ending, 0); err != nil {
		s.mu.Lock()
		s.stop(t, err)
		s.mu.Unlock()
	}
	s.conn.AwaitInterrupt(t.done)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.endTurn()
	if t.err != nil {
		return agent.Result{}, t.err
	}
	return t.result, nil
}

func (s *session) startTurn(text string) *turn {
	// The agent would take it for one of its own commands, and the model might never see it.
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "/") || strings.HasPrefix(start, "$") {
		text = "Message: " + text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &turn{ending: make(agent.Signal), done: make(agent.Signal), calls: map[sdk.ToolCallId]*toolCall{}}
	s.turn = t
	prompt := sdk.PromptRequest{SessionId: s.id, Prompt: []sdk.ContentBlock{sdk.TextBlock(text)}}
	s.rpc.Request(sdk.AgentMethodSessionPrompt, prompt, func(result json.RawMessage, err error) {
		var response sdk.PromptResponse
		agent.Decode(result, &response)
		s.report.Used(s.usage.turnEnded(response.Usage), s.model)
		s.finishMessage(t)
		if !t.ending.Raised() {
			t.err = s.verdict(t, response.StopReason, err)
		}
		t.ending.Raise()
		t.done.Raise()
	})
	return t
}

func (s *session) verdict(t *turn, reason sdk.StopReason, err error) error {
	if refusal, refused := errors.AsType[*agent.RPCError](err); refused {
		return turnFailure(refusal)
	}
	if reason != sdk.StopReasonEndTurn {
		return fmt.Errorf("the agent's turn ended as %q", reason)
	}
	if s.own.hidesFailures && !t.hasLastWord {
		return errors.New("the agent's turn ended with no last word: the model's answer was empty, broken or blocked")
	}
	return nil
}

// stop cancels the turn. Podium's reason stands, whatever the agent then answers: some say end_turn.
func (s *session) stop(t *turn, reason error) {
	if t.ending.Raised() {
		return
	}
	t.err = reason
	t.ending.Raise()
	s.rpc.Notify(sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: s.id})
}

func (s *session) endTurn() {
	if s.turn != nil {
		s.finishMessage(s.turn)
	}
	s.turn = nil
	s.report.FinishTools()
}

// finishMessage reports the pieces so far as one message.
func (s *session) finishMessage(t *turn) {
	if text := strings.TrimSpace(t.words.String()); text != "" {
		t.result.Message, t.hasLastWord = text, true
		s.report.Said(text)
	}
	t.words.Reset()
}

func (s *session) handleUpdate(n sdk.SessionNotification) {
	t, update := s.turn, n.Update
	own := n.SessionId == s.id
	if update.UsageUpdate != nil && own {
		s.report.Used(s.usage.stated(update.UsageUpdate, t != nil), s.model)
	}
	// Outside a turn, this is the history of a session that is being loaded.
	if t == nil || t.done.Raised() {
		return
	}
	s.report.Alive()
	switch {
	case !own:
	case update.AgentMessageChunk != nil:
		if text := update.AgentMessageChunk.Content.Text; text != nil && t.words.Len() < agent.MaxLine {
			t.words.WriteString(text.Text)
		}
	case update.ToolCall != nil:
		c := update.ToolCall
		s.toolChanged(t, c.ToolCallId, toolCall{kind: c.Kind, status: c.Status, title: c.Title, input: c.RawInput, locations: c.Locations})
	case update.ToolCallUpdate != nil:
		c := update.ToolCallUpdate
		s.toolChanged(t, c.ToolCallId, changeOf(sdk.ToolCallUpdate{Kind: c.Kind, Status: c.Status, Title: c.Title, RawInput: c.RawInput, Locations: c.Locations}))
	}
}
