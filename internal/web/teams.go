package web

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"podium/internal/model"
	"podium/internal/scheduler"
	"podium/internal/team"
)

// InTeam is the path of every route for one team. It and the two below are exported for the library.
type InTeam struct {
	Team string `path:"team" doc:"The team's name, or its issue's identifier"`
}

// OfTask is the path of the routes for one task.
type OfTask struct {
	InTeam
	Task string `path:"task" doc:"The task's id or identifier"`
}

// OfWorker is the path of the routes for one worker.
type OfWorker struct {
	InTeam
	Worker string `path:"worker"`
}

type (
	claim struct {
		Worker string `json:"worker"`
		Token  string `json:"claim_token,omitempty" doc:"Renew the lease that this holds"`
	}
	transition struct {
		To     model.TaskStatus `json:"to" enum:"completed,failed"`
		Token  string           `json:"claim_token"`
		Result string           `json:"result,omitempty"`
	}
	release struct {
		Token string `json:"claim_token"`
	}
	mail struct {
		From string `json:"from,omitempty" doc:"By default leader"`
		To   string `json:"to,omitempty" doc:"A worker, or leader; by default every worker"`
		Body string `json:"body"`
	}
	restart struct {
		Worker     string `json:"worker,omitempty" doc:"By default all that are dead"`
		GraceMS    int64  `json:"grace_ms,omitempty" minimum:"0" maximum:"86400000"`
		KeepState  *bool  `json:"keep_state,omitempty" doc:"Go on in the same conversation, as by default"`
		Reassign   bool   `json:"reassign,omitempty"`
		MaxRetries *int   `json:"max_retries,omitempty" minimum:"0"`
		SilenceMS  int64  `json:"max_silence_ms,omitempty" minimum:"0" maximum:"86400000"`
	}
	quarantine struct {
		Reason string `json:"reason,omitempty"`
	}
)

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func (s *Server) teamRoutes(a *api) {
	const one = " /api/v1/teams/{team}"
	p, by := s.desk.Project, s.desk.By
	shown := func(leader *model.Issue, err error) (*team.Status, error) {
		if err != nil {
			return nil, err
		}
		return team.Show(p, leader.Identifier)
	}

	route(a, "GET /api/v1/teams", "List the teams, newest first", func(context.Context, *none) ([]team.Heading, error) { return team.List(p) })
	route(a, "POST /api/v1/teams", "Make a team, for the scheduler to run", func(ctx context.Context, in *struct{ Body team.Order }) (*team.Status, error) {
		return shown(scheduler.FormTeam(ctx, p, in.Body, by))
	}, status(http.StatusCreated))
	route(a, "GET"+one, "Show a team's phase, tasks and workers", func(_ context.Context, in *InTeam) (*team.Status, error) { return team.Show(p, in.Team) })
	route(a, "POST"+one+"/cancel", "Close a team's issue and its tasks", func(_ context.Context, in *InTeam) (*team.Status, error) {
		return shown(team.Cancel(p, in.Team, by))
	})
	route(a, "GET"+one+"/events", "List a team's events, or wait for one", func(ctx context.Context, in *struct {
		InTeam
		Types   []string `query:"type"`
		Worker  string   `query:"worker"`
		Task    string   `query:"task"`
		After   int64    `query:"after" minimum:"0"`
		AwaitMS int64    `query:"await_ms" minimum:"0" maximum:"600000" doc:"Give the first such event alone, or none after so long"`
	}) ([]team.Event, error) {
		filter := team.Filter{Types: in.Types, Worker: in.Worker, Task: in.Task, After: in.After}
		if in.AwaitMS == 0 {
			return team.Events(p, in.Team, filter)
		}
		return team.Await(ctx, p, in.Team, filter, millis(in.AwaitMS))
	})
	s.taskRoutes(a, one+"/tasks")
	s.workerRoutes(a, one)
}

func (s *Server) taskRoutes(a *api, tasks string) {
	p := s.desk.Project
	route(a, "GET"+tasks, "List a team's tasks", func(_ context.Context, in *struct {
		InTeam
		Status model.TaskStatus `query:"status"`
		Worker string           `query:"worker"`
	}) ([]*team.Task, error) {
		return team.Tasks(p, in.Team, in.Status, in.Worker)
	})
	route(a, "POST"+tasks, "Add a task", func(ctx context.Context, in *struct {
		InTeam
		Body team.Spec
	}) (*team.Task, error) {
		return team.CreateTask(ctx, p, in.Team, in.Body, s.desk.By)
	}, status(http.StatusCreated))
	route(a, "POST"+tasks+"/{task}/claim", "Take a task for the length of a lease", func(ctx context.Context, in *struct {
		OfTask
		Body claim
	}) (*team.Claimed, error) {
		return team.Claim(ctx, p, in.Team, in.Task, in.Body.Worker, in.Body.Token)
	})
	route(a, "POST"+tasks+"/{task}/transition", "End a claim as completed or failed", func(_ context.Context, in *struct {
		OfTask
		Body transition
	}) (*team.Task, error) {
		return team.Transition(p, in.Team, in.Task, in.Body.Token, in.Body.To, in.Body.Result)
	})
	route(a, "POST"+tasks+"/{task}/release", "Give a claimed task back", func(_ context.Context, in *struct {
		OfTask
		Body release
	}) (*team.Task, error) {
		return team.Release(p, in.Team, in.Task, in.Body.Token)
	})
}

func (s *Server) workerRoutes(a *api, one string) {
	p, by, worker := s.desk.Project, s.desk.By, one+"/workers/{worker}"
	route(a, "POST"+one+"/messages", "Leave a message for one worker, or all", func(_ context.Context, in *struct {
		InTeam
		Body mail
	}) ([]team.Message, error) {
		return team.Send(p, in.Team, cmp.Or(in.Body.From, model.ByLeader), in.Body.To, in.Body.Body)
	})
	route(a, "GET"+worker+"/messages", "List the messages that wait for a worker", func(_ context.Context, in *struct {
		OfWorker
		All bool `query:"all" doc:"List those that were delivered too"`
	}) ([]team.Message, error) {
		return team.Mailbox(p, in.Team, in.Worker, in.All)
	})
	route(a, "POST"+worker+"/messages/{id}/delivered", "Record that a worker has a message", func(_ context.Context, in *struct {
		OfWorker
		ID int64 `path:"id"`
	}) (*team.Message, error) {
		return team.MarkDelivered(p, in.Team, in.Worker, in.ID)
	})
	route(a, "GET"+one+"/health", "Report on a team's workers", func(_ context.Context, in *struct {
		InTeam
		Worker    string `query:"worker"`
		SilenceMS int64  `query:"max_silence_ms" minimum:"0" maximum:"86400000" doc:"Also count a worker as dead whose task has logged nothing for so long"`
	}) (*team.Health, error) {
		return team.HealthOf(p, in.Team, in.Worker, millis(in.SilenceMS))
	})
	route(a, "POST"+one+"/restart", "Take workers off their tasks, and lift their quarantine", func(_ context.Context, in *struct {
		InTeam
		Body *restart
	}) ([]team.Restarted, error) {
		r := cmp.Or(in.Body, &restart{})
		return team.RestartWorkers(p, in.Team, team.Restart{
			Worker: r.Worker, Silence: millis(r.SilenceMS), Grace: millis(r.GraceMS), Forget: r.KeepState != nil && !*r.KeepState,
			Reassign: r.Reassign, MaxRetries: *cmp.Or(r.MaxRetries, new(team.DefaultRetries)),
		}, by)
	})
	route(a, "POST"+worker+"/quarantine", "Give a worker no more tasks", func(_ context.Context, in *struct {
		OfWorker
		Body *quarantine
	}) (*team.Health, error) {
		return team.Quarantine(p, in.Team, in.Worker, cmp.Or(in.Body, &quarantine{}).Reason, by)
	})
}
