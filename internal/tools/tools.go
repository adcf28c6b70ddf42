// Package tools is what the host does for an agent. Each tool is written once,
// acts on one run's issue alone, and is offered to every kind of agent.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"podium/internal/agent"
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
	Push     = "push"
	Propose  = "pull_request"
)

// For returns the tools that every run has.
func For(run Run) []agent.Tool {
	var comments, followUps atomic.Int64
	return []agent.Tool{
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
}

// Moving is the tool of an agent that moves its own issue, to one of some states, or to any if they are nil.
func Moving(states []string, move func(state string) error) agent.Tool {
	property := []byte(`{"type":"string"}`)
	if states != nil {
		choices, _ := json.Marshal(states)
		property = fmt.Appendf(nil, `{"type":"string","enum":%s}`, choices)
	}
	return define(Move, "Move this issue. A move that ends your work takes effect when your turn ends; until then you get further turns.",
		`{"state":`+string(property)+`}`, "state",
		func(_ context.Context, in Arguments) (string, error) {
			state := strings.TrimSpace(in.State)
			if at := slices.IndexFunc(states, func(name string) bool { return strings.EqualFold(name, state) }); at >= 0 {
				state = states[at]
			} else if states != nil || state == "" {
				return "", errors.New("the state must be one of the tracker's: " + strings.Join(states, ", "))
			}
			return "The issue moves to " + state + ".", move(state)
		})
}

// Pushing is the tool of an agent that publishes its own branch.
func Pushing(branch string, push func(context.Context) (commit string, err error)) agent.Tool {
	return agent.Tool{
		Name: Push, Description: "Push what you have committed to the branch " + branch + ", the only one that you can push to.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{}}`),
		Call: func(ctx context.Context, _ json.RawMessage) (string, error) {
			commit, err := push(ctx)
			if commit == "" && err == nil {
				err = errors.New("there is no commit to push; commit your work first")
			}
			return "Pushed " + commit + " to " + branch + ".", err
		},
	}
}

// Proposing is the tool of an agent whose work is to become a pull request.
func Proposing(describe func(title, body string) (string, error)) agent.Tool {
	return define(Propose, "Give the title and the Markdown description of this change's pull request. Podium opens it, after a person's approval, and links the issue.",
		`{"title":{"type":"string"},"body":{"type":"string"}}`, "title",
		func(_ context.Context, in Arguments) (string, error) {
			return describe(in.Title, in.Body)
		})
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
