// Package tools is what the host does for an agent. Each tool is written once,
// acts on one run's issue alone, and is offered to every kind of agent.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"podium/internal/agent"
	"podium/internal/model"
)

// An agent in a loop must not flood the board.
const (
	maxComments  = 50
	maxFollowUps = 10
	maxQuestion  = 16 << 10
)

// Run is the run that the tools act on.
type Run interface {
	Ask(question string)
	Comment(body string) error
	FollowUp(ctx context.Context, title, description string) (identifier string, err error)
	Move(state model.State)
}

// Arguments are those of all the tools; each reads its own.
type Arguments struct {
	Question    string `json:"question,omitempty"`
	Body        string `json:"body,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	State       string `json:"state,omitempty"`
}

// The tools' names.
const (
	Ask      = "ask"
	Comment  = "comment"
	FollowUp = "file_follow_up"
	Move     = "move"
)

// For returns the tools of a run. Only in the agent lifecycle may it move its issue.
func For(run Run, mayMove bool) []agent.Tool {
	var comments, followUps atomic.Int64
	set := []agent.Tool{
		define(Ask, "Ask the person a question that you cannot go on without. End your turn right after; the answer comes as the next message.",
			`{"question":{"type":"string"}}`, "question",
			func(_ context.Context, in Arguments) (string, error) {
				if strings.TrimSpace(in.Question) == "" || len(in.Question) > maxQuestion {
					return "", fmt.Errorf("give a question of at most %d bytes", maxQuestion)
				}
				run.Ask(strings.TrimSpace(in.Question))
				return "The question is recorded. End your turn now; the answer will be your next message.", nil
			}),
		define(Comment, "Leave a note on this issue for the person who reviews it.",
			`{"body":{"type":"string"}}`, "body",
			func(_ context.Context, in Arguments) (string, error) {
				if comments.Add(1) > maxComments {
					return "", fmt.Errorf("a run may leave at most %d comments", maxComments)
				}
				return "The comment is added.", run.Comment(in.Body)
			}),
		define(FollowUp, "File work that is outside this issue. It goes to the backlog, where a person decides on it.",
			`{"title":{"type":"string"},"description":{"type":"string"}}`, "title",
			func(ctx context.Context, in Arguments) (string, error) {
				if followUps.Add(1) > maxFollowUps {
					return "", fmt.Errorf("a run may file at most %d follow-ups", maxFollowUps)
				}
				identifier, err := run.FollowUp(ctx, in.Title, in.Description)
				return "Filed as " + identifier + ".", err
			}),
	}
	if !mayMove {
		return set
	}
	return append(set, define(Move, "Move this issue when your turn ends. Until you do, you get further turns.",
		`{"state":{"type":"string","enum":["review","done","backlog","cancelled"]}}`, "state",
		func(_ context.Context, in Arguments) (string, error) {
			state, _ := model.ParseState(in.State)
			if state != model.Review && state != model.Backlog && !state.Closed() {
				return "", errors.New("the state must be review, done, backlog or cancelled")
			}
			run.Move(state)
			return "The issue moves to " + string(state) + " when this turn ends.", nil
		}))
}

func define(name, description, properties, required string, call func(context.Context, Arguments) (string, error)) agent.Tool {
	return agent.Tool{
		Name:        name,
		Description: description,
		InputSchema: json.RawMessage(`{"type":"object","properties":` + properties + `,"required":["` + required + `"]}`),
		Call: func(ctx context.Context, raw json.RawMessage) (string, error) {
			var in Arguments
			if err := json.Unmarshal(raw, &in); err != nil {
				return "", fmt.Errorf("the arguments do not fit the tool's schema: %w", err)
			}
			return call(ctx, in)
		},
	}
}
