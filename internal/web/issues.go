package web

import (
	"cmp"
	"context"
	"net/http"
	"reflect"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/review"
)

// Named is the path of every route for one issue. The library reads only exported fields.
type Named struct {
	Identifier string `path:"identifier" doc:"The issue's identifier, escaped, or its key"`
}

// with is a request to one issue, with a body.
type with[Body any] struct {
	Named
	Body Body
}

// issueFields are an issue's own. Those that are left out stay as they are.
type issueFields struct {
	Title       *string          `json:"title,omitempty"`
	Description *string          `json:"description,omitempty"`
	Type        *model.IssueType `json:"type,omitempty" enum:"code,research"`
	Priority    *int             `json:"priority,omitempty" minimum:"-1" maximum:"2147483647" doc:"Lower goes first; -1 is none"`
	Labels      *[]string        `json:"labels,omitempty"`
	Assignee    *string          `json:"assignee,omitempty"`
	Parent      *string          `json:"parent,omitempty"`
	BlockedBy   *[]string        `json:"blocked_by,omitempty"`
}

func (f *issueFields) apply(draft *board.Draft) {
	set(&draft.Title, f.Title)
	set(&draft.Description, f.Description)
	set(&draft.Type, f.Type)
	set(&draft.Labels, f.Labels)
	set(&draft.Assignee, f.Assignee)
	set(&draft.Parent, f.Parent)
	set(&draft.BlockedBy, f.BlockedBy)
	if f.Priority != nil {
		if draft.Priority = f.Priority; *f.Priority < 0 {
			draft.Priority = nil
		}
	}
}

func set[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

type (
	text struct {
		Text string `json:"text"`
	}
	approval struct {
		Commit string `json:"commit,omitempty" doc:"Approve only if the work is still at this commit"`
	}
	rework struct {
		Message  string          `json:"message,omitempty"`
		Comments []review.Remark `json:"comments,omitempty" doc:"Comments on lines of the diff"`
		From     string          `json:"from,omitempty" doc:"A checkpoint to go on from"`
	}
	rejection struct {
		Message string `json:"message,omitempty"`
	}
	move struct {
		State string `json:"state"`
	}
	shownIssue struct {
		board.Card
		Standing control.Standing `json:"standing"`
	}
)

func cardOf(issue *model.Issue, err error) (*board.Card, error) {
	if err != nil {
		return nil, err
	}
	return board.CardOf(issue), nil
}

func onlyCardOf(issues []*model.Issue, err error) (*board.Card, error) {
	return cardOf(append(issues, nil)[0], err)
}

func (s *Server) issueRoutes(a *api) {
	const one = " /api/v1/issues/{identifier}"
	p, by := s.desk.Project, s.desk.By

	route(a, "GET /api/v1/issues", "List issues, oldest first", func(_ context.Context, in *struct {
		State string `query:"state"`
	}) (cards []*board.Card, err error) {
		var state model.State
		if in.State != "" {
			if state, err = model.ParseState(in.State); err != nil {
				return nil, err
			}
		}
		return board.List(p, state, false)
	})
	route(a, "POST /api/v1/issues", "File an issue", func(ctx context.Context, in *struct{ Body issueFields }) (*board.Card, error) {
		var draft board.Draft
		in.Body.apply(&draft)
		return cardOf(board.Create(ctx, p, draft, by))
	}, status(http.StatusCreated))
	route(a, "GET"+one, "Show an issue, and why it stands where it does", func(_ context.Context, in *Named) (*shownIssue, error) {
		card, err := board.Show(p, in.Identifier)
		if err != nil {
			return nil, err
		}
		_, standing, err := s.desk.Find(in.Identifier)
		if err != nil {
			return nil, err
		}
		return &shownIssue{*card, *standing}, nil
	})
	route(a, "PATCH"+one, "Edit an issue", func(_ context.Context, in *with[issueFields]) (*board.Card, error) {
		return cardOf(board.Edit(p, in.Identifier, by, in.Body.apply))
	})
	route(a, "GET"+one+"/diff", "Show an issue's own change", s.streamDiff, a.answersWith(reflect.TypeFor[shownDiff]()))
	route(a, "GET"+one+"/events", "Read an issue's transcript; by default its end", func(_ context.Context, in *struct {
		Named
		After  int64 `query:"after" minimum:"0"`
		Before int64 `query:"before" minimum:"0"`
		Limit  int   `query:"limit" minimum:"1" maximum:"1000" default:"200"`
	}) ([]*model.Event, error) {
		return control.Transcript(p, in.Identifier, in.After, in.Before, in.Limit)
	})
	route(a, "GET"+one+"/attempts", "List an issue's attempts", func(_ context.Context, in *Named) ([]review.Attempt, error) {
		return review.Attempts(p, in.Identifier, 1000)
	})

	route(a, "POST"+one+"/approve", "Approve an issue's work, and land it", func(ctx context.Context, in *with[*approval]) (*board.Card, error) {
		return onlyCardOf(s.desk.Approve(ctx, []review.Approval{{Name: in.Identifier, Commit: cmp.Or(in.Body, &approval{}).Commit}}))
	})
	route(a, "POST"+one+"/rework", "Send an issue back to its agent", func(_ context.Context, in *with[rework]) (*board.Card, error) {
		return onlyCardOf(review.Rework(p, []string{in.Identifier}, review.WithRemarks(in.Body.Message, in.Body.Comments), in.Body.From, by))
	})
	route(a, "POST"+one+"/reject", "Close an issue without delivering it", func(_ context.Context, in *with[*rejection]) (*board.Card, error) {
		return onlyCardOf(review.Reject(p, []string{in.Identifier}, cmp.Or(in.Body, &rejection{}).Message, by))
	})
	route(a, "POST"+one+"/move", "Move an issue", func(_ context.Context, in *with[move]) (*board.Card, error) {
		state, err := model.ParseState(in.Body.State)
		if err != nil {
			return nil, err
		}
		return cardOf(board.Move(p, in.Identifier, state, by))
	})
	route(a, "POST"+one+"/retry", "Queue an issue now, with a fresh allowance", func(_ context.Context, in *Named) (*board.Card, error) {
		return cardOf(control.Retry(p, in.Identifier, by))
	})
	route(a, "POST"+one+"/cancel", "Close an issue, and stop its run", func(_ context.Context, in *Named) (*board.Card, error) {
		return cardOf(control.Cancel(p, in.Identifier, by))
	})
	route(a, "POST"+one+"/answer", "Answer a parked issue's agent", func(_ context.Context, in *with[text]) (*board.Card, error) {
		return cardOf(control.Answer(p, in.Identifier, by, in.Body.Text))
	})
	route(a, "POST"+one+"/steer", "Send a message to an issue's agent", func(_ context.Context, in *with[text]) (*board.Card, error) {
		return cardOf(control.Steer(p, in.Identifier, by, in.Body.Text))
	})
	route(a, "POST"+one+"/comment", "Comment on an issue", func(_ context.Context, in *with[text]) (*board.Card, error) {
		return cardOf(board.Comment(p, in.Identifier, by, in.Body.Text))
	})
	route(a, "PUT"+one+"/draft", "Replace a research issue's draft", func(_ context.Context, in *with[text]) (*board.Card, error) {
		return cardOf(review.SetDraft(p, in.Identifier, in.Body.Text, by))
	})
}
