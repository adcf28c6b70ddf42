// Package person offers the board and the channels to a person's own agent. Approval is left to the person.
package person

import (
	"context"
	"time"

	"podium/internal/agent"
	"podium/internal/board"
	"podium/internal/channel"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/tools"
)

type issueRequest struct {
	ID string `json:"id" jsonschema:"the issue's identifier"`
}

type textRequest struct {
	issueRequest
	Text string `json:"text"`
}

type stateRequest struct {
	State string `json:"state,omitempty" jsonschema:"backlog, todo, in_progress, retry, review, landing, parked, done or cancelled"`
}

type draftRequest struct {
	Title       string          `json:"title"`
	Description string          `json:"description,omitempty"`
	Type        model.IssueType `json:"type,omitempty" jsonschema:"code or research"`
	Priority    *int            `json:"priority,omitempty" jsonschema:"lower goes first"`
	Labels      []string        `json:"labels,omitempty"`
	BlockedBy   []string        `json:"blocked_by,omitempty"`
}

type channelRequest struct {
	Channel string `json:"channel"`
}

// Tools returns the tools, whose changes to the board are signed with by.
func Tools(p *project.Project, channels *channel.Directory, by string) []agent.Tool {
	changed := func(issue *model.Issue, err error) (*board.Card, error) {
		if err != nil {
			return nil, err
		}
		return board.Show(p, issue.Identifier)
	}
	return append(tools.ForChannels(channels.Talker("api")),
		tools.Typed("board_create", "File an issue for an agent to work on.", func(ctx context.Context, r draftRequest) (*board.Card, error) {
			draft := board.Draft{Issue: model.Issue{Title: r.Title, Type: r.Type, Priority: r.Priority, Labels: r.Labels, BlockedBy: r.BlockedBy}, Description: r.Description}
			// The review is then at least that of an issue with no labels, whatever the routes are or become.
			draft.Overrides.Routed = &model.Routing{State: string(model.Todo)}
			return changed(board.Create(ctx, p, draft, by))
		}),
		tools.Typed("board_list", "List issues, all or in one state.", func(_ context.Context, r stateRequest) ([]*board.Card, error) {
			state, err := model.ParseState(r.State)
			if err != nil && r.State != "" {
				return nil, err
			}
			return board.List(p, state, false)
		}),
		tools.Typed("board_show", "Show an issue in full.", func(_ context.Context, r issueRequest) (*board.Card, error) { return board.Show(p, r.ID) }),
		tools.Typed("board_move", "Move an issue to another state.", func(_ context.Context, r struct {
			issueRequest
			stateRequest
		}) (*board.Card, error) {
			state, err := model.ParseState(r.State)
			if err != nil {
				return nil, err
			}
			return changed(board.Move(p, r.ID, state, by))
		}),
		tools.Typed("board_comment", "Comment on an issue.", func(_ context.Context, r textRequest) (*board.Card, error) {
			return changed(board.Comment(p, r.ID, by, r.Text))
		}),
		tools.Typed("board_answer", "Answer the question of a parked issue's agent.", func(_ context.Context, r textRequest) (*board.Card, error) {
			return changed(control.Answer(p, r.ID, by, r.Text))
		}),
		tools.Typed("board_report", "Say what is ready, what failed, and why the rest waits.", func(ctx context.Context, _ struct{}) (*review.Report, error) {
			return review.MakeReport(ctx, p, time.Time{})
		}),
		tools.Typed("channel_create", "Make a channel.", func(_ context.Context, r struct {
			channelRequest
			Type model.ChannelType `json:"type,omitempty" jsonschema:"chat or forum"`
		}) (channelRequest, error) {
			_, err := channels.Create(r.Channel, "main", model.Topic{Type: r.Type}, false)
			return r.channelRequest, err
		}),
		tools.Typed("channel_list", "List channels.", func(_ context.Context, r channel.ListOptions) ([]channel.Summary, error) {
			summaries, _, err := channels.List(r)
			return summaries, err
		}),
		tools.Typed("channel_spawn", "Start a worker agent on a channel. It acts on the messages sent to it.",
			func(_ context.Context, r channel.Spawn) (*channel.Spawned, error) { return channels.Spawn(r) }),
		tools.Typed("channel_kill", "End the worker named by as.", func(_ context.Context, r channel.Who) (channel.Who, error) {
			c, err := channels.Open(r.Channel)
			if err != nil {
				return r, err
			}
			return r, c.Kill(r.As, false)
		}),
		tools.Typed("channel_forum", "List a forum's threads.", func(_ context.Context, r channelRequest) ([]*channel.Thread, error) {
			c, err := channels.Open(r.Channel)
			if err != nil {
				return nil, err
			}
			return c.Threads("")
		}),
	)
}
