package web

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"podium/internal/board"
	"podium/internal/channel"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/review"
)

type (
	none      struct{}
	approvals struct {
		Issues []issueApproval `json:"issues" minItems:"1"`
	}
	issueApproval struct {
		Identifier string `json:"identifier"`
		Commit     string `json:"commit,omitempty" doc:"Approve only if the work is still at this commit"`
	}
	resumption struct {
		Seconds int64 `json:"for_seconds,omitempty" minimum:"1" maximum:"315360000" doc:"Pause again after this long"`
	}
	raise struct {
		model.Limits
		Seconds int64 `json:"for_seconds" minimum:"1" maximum:"315360000"`
	}
)

func (s *Server) projectRoutes(a *api) {
	p := s.desk.Project
	// statusAfter answers a control with the state of things that it leaves.
	statusAfter := func(err error) (*control.Status, error) {
		if err != nil {
			return nil, err
		}
		view, err := s.desk.View()
		if err != nil {
			return nil, err
		}
		return view.WithWaiting(view.Status), nil
	}
	route(a, "GET /api/v1/status", "Show what runs, what waits and why, and what it has cost", func(context.Context, *none) (*control.Status, error) {
		return statusAfter(nil)
	})
	route(a, "GET /api/v1/report", "Show what happened, sorted by what needs the person", func(ctx context.Context, in *struct {
		Since time.Time `query:"since"`
	}) (*review.Report, error) {
		view, err := s.desk.View()
		if err != nil {
			return nil, err
		}
		return review.ReportOn(ctx, p, view.Outlook, in.Since)
	})
	route(a, "GET /api/v1/budget", "Show the spend against each limit", func(context.Context, *none) (control.Budget, error) {
		view, err := s.desk.View()
		if err != nil {
			return control.Budget{}, err
		}
		return view.Budget(true), nil
	})
	route(a, "POST /api/v1/approve", "Approve several issues, all or none", func(ctx context.Context, in *struct{ Body approvals }) (cards []*board.Card, err error) {
		var chosen []review.Approval
		for _, issue := range in.Body.Issues {
			chosen = append(chosen, review.Approval{Name: issue.Identifier, Commit: issue.Commit})
		}
		approved, err := s.desk.Approve(ctx, chosen)
		for _, issue := range approved {
			cards = append(cards, board.CardOf(issue))
		}
		return cards, err
	})
	route(a, "POST /api/v1/pause", "Start no more runs", func(context.Context, *none) (*control.Status, error) { return statusAfter(control.Pause(p)) })
	route(a, "POST /api/v1/resume", "Lift a pause, and try every hold", func(_ context.Context, in *struct{ Body *resumption }) (*control.Status, error) {
		return statusAfter(control.Resume(p, time.Duration(cmp.Or(in.Body, &resumption{}).Seconds)*time.Second))
	})
	route(a, "POST /api/v1/stop", "Ask the scheduler to save its runs and end", func(context.Context, *none) (*control.Status, error) {
		return statusAfter(control.AskToStop(p))
	}, status(http.StatusAccepted))
	route(a, "POST /api/v1/budget/raise", "Raise limits for a while", func(_ context.Context, in *struct{ Body raise }) (*control.Status, error) {
		return statusAfter(control.Raise(p, in.Body.Limits, time.Duration(in.Body.Seconds)*time.Second))
	})
	route(a, "POST /api/v1/attempts/{id}/follow-up", "Queue a code issue that builds on a research attempt", func(ctx context.Context, in *struct {
		ID int64 `path:"id"`
	}) (*board.Card, error) {
		return cardOf(review.FollowUp(ctx, p, in.ID, s.desk.By))
	}, status(http.StatusCreated))
}

// InChannel is the path of every route for one channel.
type InChannel struct {
	Name string `path:"name"`
}

type (
	message struct {
		Text      string   `json:"text"`
		To        []string `json:"to,omitempty" doc:"Who it is for; none is everybody"`
		Interrupt bool     `json:"interrupt,omitempty" doc:"Stop the one recipient's turn"`
	}
	post struct {
		Action string `json:"action" enum:"opened,comment,status"`
		Thread string `json:"thread,omitempty"`
		Title  string `json:"title,omitempty"`
		Text   string `json:"text,omitempty"`
		Status string `json:"status,omitempty"`
	}
)

// inDirectory opens the channels for one request: a directory is not for concurrent use.
func inDirectory[T any](s *Server, use func(*channel.Directory) (T, error)) (T, error) {
	directory := &channel.Directory{Project: s.desk.Project}
	value, err := use(directory)
	return value, cmp.Or(err, directory.Close())
}

func (s *Server) channelRoutes(a *api) {
	const origin = "api"
	who := func(in InChannel) channel.Who { return channel.Who{Channel: in.Name, As: s.desk.By} }
	route(a, "GET /api/v1/channels", "List channels, the most recently active first", func(context.Context, *none) ([]channel.Summary, error) {
		return inDirectory(s, func(d *channel.Directory) ([]channel.Summary, error) {
			summaries, _, err := d.List(channel.ListOptions{})
			return summaries, err
		})
	})
	route(a, "GET /api/v1/channels/{name}/events", "Read a channel", func(ctx context.Context, in *struct {
		InChannel
		Since int64 `query:"since" minimum:"0"`
		Last  int   `query:"last" minimum:"0"`
	}) (*channel.Page, error) {
		return inDirectory(s, func(d *channel.Directory) (*channel.Page, error) {
			return d.Talker(origin).Read(ctx, channel.Query{Who: who(in.InChannel), Since: in.Since, Last: in.Last, Filter: channel.Filter{Progress: true}})
		})
	})
	route(a, "POST /api/v1/channels/{name}/messages", "Send a message", func(ctx context.Context, in *struct {
		InChannel
		Body message
	}) (*model.Event, error) {
		return inDirectory(s, func(d *channel.Directory) (*model.Event, error) {
			return d.Talker(origin).Send(ctx, channel.Message{Who: who(in.InChannel), Text: in.Body.Text, To: in.Body.To, Interrupt: in.Body.Interrupt})
		})
	}, status(http.StatusCreated))
	route(a, "POST /api/v1/channels/{name}/posts", "Open, comment on or change the status of a forum's thread", func(ctx context.Context, in *struct {
		InChannel
		Body post
	}) (*model.Event, error) {
		return inDirectory(s, func(d *channel.Directory) (*model.Event, error) {
			body := in.Body
			return d.Talker(origin).Post(ctx, channel.Post{Who: who(in.InChannel), Action: body.Action, Thread: body.Thread, Title: body.Title, Text: body.Text, Status: body.Status})
		})
	}, status(http.StatusCreated))
}
