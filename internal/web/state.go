package web

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
)

// These routes have the fields of the Symphony specification and of Contrabass side
// by side. They need no token, so they hold nothing that an agent said or wrote.

type state struct {
	GeneratedAt time.Time              `json:"generated_at" doc:"When these figures were last worked out; they have not changed since"`
	Counts      counts                 `json:"counts"`
	Running     []runningRow           `json:"running"`
	Retrying    []retryRow             `json:"retrying"`
	Totals      tokenTotals            `json:"codex_totals" doc:"Since the scheduler started, for every kind of agent"`
	RateLimits  map[string]model.Quota `json:"rate_limits" doc:"Each kind of agent's subscription window, where it reports one"`
	Budget      control.Budget         `json:"budget"`
	Paused      bool                   `json:"paused"`
	Stats       stats                  `json:"stats"`
	Backoff     []retryRow             `json:"backoff"`
	Issues      map[string]brief       `json:"issues" doc:"Those that run or will retry, by id"`
}

type counts struct {
	Running  int `json:"running"`
	Retrying int `json:"retrying"`
	Queued   int `json:"queued"`
	Review   int `json:"review"`
	Parked   int `json:"parked"`
}

type stats struct {
	Running, MaxAgents            int
	TotalTokensIn, TotalTokensOut int64
	StartTime                     time.Time
	PollCount                     int64 `doc:"Whole reads of a hosted tracker; the board is not polled"`
}

type tokens struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Total  int64 `json:"total_tokens"`
}

func tokensOf(used model.Usage) tokens { return tokens{used.Input, used.Output, used.Tokens()} }

type tokenTotals struct {
	Input   int64   `json:"input_tokens"`
	Output  int64   `json:"output_tokens"`
	Total   int64   `json:"total_tokens"`
	Seconds float64 `json:"seconds_running"`
}

type runningRow struct {
	ID              string          `json:"issue_id"`
	IssueIdentifier string          `json:"issue_identifier"`
	Identifier      string          `json:"identifier"`
	URL             *string         `json:"issue_url"`
	State           string          `json:"state"`
	Attempt         int             `json:"attempt"`
	Phase           control.Phase   `json:"phase"`
	Pid             int             `json:"pid"`
	Session         string          `json:"session_id"`
	Workspace       string          `json:"workspace"`
	Turns           int             `json:"turn_count"`
	LastEvent       model.EventKind `json:"last_event"`
	LastMessage     string          `json:"last_message" doc:"Always empty: the transcript needs the token"`
	StartedAt       time.Time       `json:"started_at"`
	LastEventAt     time.Time       `json:"last_event_at"`
	Tokens          *tokens         `json:"tokens" doc:"The issue's, or null if its agent reports none"`
	TokensIn        int64           `json:"tokens_in"`
	TokensOut       int64           `json:"tokens_out"`
}

func rowOf(issue *model.Issue, run *control.Running) runningRow {
	row := runningRow{
		ID: issue.TrackerID(), IssueIdentifier: issue.Identifier, Identifier: issue.Identifier, URL: urlOf(issue), State: issue.TrackerState(),
		Attempt: issue.Attempts, Phase: run.Phase, Pid: run.Pid, Session: run.Session, Workspace: issue.Work.Workspace, Turns: run.Turns,
		LastEvent: run.Last.Kind, StartedAt: run.StartedAt, LastEventAt: run.Last.At, TokensIn: issue.Usage.Input, TokensOut: issue.Usage.Output,
	}
	if issue.Usage.Counted {
		row.Tokens = new(tokensOf(issue.Usage))
	}
	return row
}

type retryRow struct {
	ID         string    `json:"issue_id"`
	Identifier string    `json:"issue_identifier"`
	URL        *string   `json:"issue_url"`
	Attempt    int       `json:"attempt"`
	DueAt      time.Time `json:"due_at"`
	RetryAt    time.Time `json:"retry_at"`
	Error      string    `json:"error"`
}

func retryOf(issue *model.Issue) retryRow {
	return retryRow{
		ID: issue.TrackerID(), Identifier: issue.Identifier, URL: urlOf(issue), Attempt: issue.Attempts, DueAt: issue.RetryAt, RetryAt: issue.RetryAt,
		Error: failureGist(issue),
	}
}

// failureGist is the start of a failure, before any output that it quotes.
func failureGist(issue *model.Issue) string {
	if issue.State == model.Parked {
		return plan.ExplainReason(issue.Reason)
	}
	gist, _, _ := strings.Cut(model.FirstLine(issue.Detail), ": ")
	return model.Clip(gist, 120)
}

func urlOf(issue *model.Issue) *string {
	if issue.Ticket == nil {
		return nil
	}
	return board.OrNull(issue.Ticket.URL)
}

type brief struct {
	ID         string  `json:"id"`
	Identifier string  `json:"identifier"`
	Title      string  `json:"title"`
	URL        *string `json:"url"`
	State      string  `json:"state"`
}

func briefOf(issue *model.Issue) brief {
	return brief{issue.TrackerID(), issue.Identifier, issue.Title, urlOf(issue), issue.TrackerState()}
}

// totals is a tally that requests share.
type totals struct {
	mu sync.Mutex
	control.Tally
}

type stateKey struct{}

func (s *Server) stateOf(view *desk.View) (*state, error) {
	return desk.PerView(view, stateKey{}, func() (*state, error) {
		now, controls := time.Now(), &view.Snapshot.Controls
		s.totals.mu.Lock()
		used, running, err := s.totals.Since(s.desk.Project, controls.Scheduler.StartedAt, now)
		s.totals.mu.Unlock()
		byState := view.Status.Counts
		st := &state{
			GeneratedAt: now.UTC(), Running: []runningRow{}, Retrying: []retryRow{}, Issues: map[string]brief{},
			Counts: counts{len(view.Status.Running), byState[model.Retry], byState[model.Todo], byState[model.Review], byState[model.Parked]},
			Totals: tokenTotals{used.Input, used.Output, used.Tokens(), running.Seconds()}, RateLimits: view.Status.Quotas, Budget: view.Status.Budget, Paused: view.Status.Paused,
			Stats: stats{len(view.Status.Running), view.Workflow.Agent.MaxConcurrent, used.Input, used.Output, controls.Scheduler.StartedAt, controls.Sync.Reads},
		}
		for i := range view.Status.Running {
			run := &view.Status.Running[i]
			issue := view.Snapshot.Issues[run.Identifier]
			st.Running, st.Issues[issue.TrackerID()] = append(st.Running, rowOf(issue, run)), briefOf(issue)
		}
		for _, issue := range view.ByState[model.Retry] {
			st.Retrying, st.Issues[issue.TrackerID()] = append(st.Retrying, retryOf(issue)), briefOf(issue)
		}
		st.Backoff = st.Retrying
		return st, err
	})
}

type issueState struct {
	ID              string        `json:"id"`
	IssueID         string        `json:"issue_id"`
	Identifier      string        `json:"identifier"`
	IssueIdentifier string        `json:"issue_identifier"`
	Title           string        `json:"title"`
	Description     string        `json:"description"`
	URL             *string       `json:"url"`
	State           string        `json:"state" doc:"The ticket's, on a hosted tracker"`
	Status          string        `json:"status" doc:"running, retrying, or else the issue's state"`
	Reason          *model.Reason `json:"reason"`
	WaitsFor        plan.WaitKind `json:"waits_for,omitempty"`
	Workspace       struct {
		Path string `json:"path"`
	} `json:"workspace"`
	Attempts struct {
		Restarts int `json:"restart_count"`
		Retry    int `json:"current_retry_attempt"`
	} `json:"attempts"`
	Running *runningRow `json:"running"`
	Retry   *retryRow   `json:"retry"`
	Logs    struct {
		Sessions []logFile `json:"codex_session_logs"`
	} `json:"logs"`
	Recent    []recentEvent `json:"recent_events"`
	LastError *string       `json:"last_error"`
	Tracked   board.Spend   `json:"tracked"`
}

type logFile struct {
	Label string  `json:"label"`
	Path  string  `json:"path"`
	URL   *string `json:"url"`
}

type recentEvent struct {
	At      time.Time       `json:"at"`
	Event   model.EventKind `json:"event"`
	Message string          `json:"message" doc:"A new state or a check's verdict, and otherwise empty"`
}

const codeNoIssue = "issue_not_found"

func (s *Server) issueStateOf(name string) (*issueState, error) {
	issue, standing, err := s.desk.Find(name)
	if model.HasCode(err, model.CodeNotFound) {
		return nil, &model.Error{Code: codeNoIssue, Message: err.Error()}
	} else if err != nil {
		return nil, err
	}
	view, err := s.desk.View()
	if err != nil {
		return nil, err
	}
	card, err := board.Show(s.desk.Project, name)
	if err != nil {
		return nil, err
	}
	events, err := control.Transcript(s.desk.Project, name, 0, 0, 20)
	st := &issueState{
		ID: issue.TrackerID(), IssueID: issue.TrackerID(), Identifier: issue.Identifier, IssueIdentifier: issue.Identifier, Title: issue.Title, Description: card.Description,
		URL: urlOf(issue), State: issue.TrackerState(), Status: string(issue.State), Reason: card.Reason, WaitsFor: standing.WaitsFor, Tracked: card.Spend,
	}
	st.Workspace.Path, st.Attempts.Restarts, st.Attempts.Retry, st.Logs.Sessions = issue.Work.Workspace, max(0, issue.Attempts-1), issue.Allowance.Failures, []logFile{}
	if at := slices.IndexFunc(view.Status.Running, func(r control.Running) bool { return r.Run == issue.LiveRun }); at >= 0 {
		st.Status, st.Running = "running", new(rowOf(issue, &view.Status.Running[at]))
		st.Logs.Sessions = []logFile{{Label: "latest", Path: s.desk.Project.LogOf(issue.LiveRun, project.AgentLog)}}
	}
	if issue.State == model.Retry {
		st.Status, st.Retry = "retrying", new(retryOf(issue))
	}
	if issue.State == model.Retry || issue.State == model.Parked {
		st.LastError = new(failureGist(issue))
	}
	for _, event := range events {
		st.Recent = append(st.Recent, recentEvent{event.At, event.Kind, cmp.Or(event.Detail, &model.Progress{}).Status})
	}
	return st, err
}

type refreshed struct {
	Queued      bool      `json:"queued" doc:"False if no scheduler is running"`
	Coalesced   bool      `json:"coalesced"`
	RequestedAt time.Time `json:"requested_at"`
	Operations  []string  `json:"operations"`
}

type health struct {
	Status    string `json:"status"`
	Scheduler bool   `json:"scheduler"`
}

func (s *Server) stateRoutes(a *api) {
	a.stream(http.MethodGet, "/api/v1/state", "Show what runs and what will retry", "application/json", s.serveState(a)).Schema = a.schemaOf(reflect.TypeFor[state]())
	route(a, "GET /api/v1/{identifier}", "Show where an issue's work stands", func(_ context.Context, in *Named) (*issueState, error) {
		return s.issueStateOf(in.Identifier)
	}, public)
	route(a, "POST /api/v1/refresh", "Have the tracker read now", func(context.Context, *none) (refreshed, error) {
		coalesced, err := control.Refresh(s.desk.Project)
		return refreshed{s.desk.Project.SchedulerPid() != 0, coalesced, time.Now().UTC(), []string{"poll", "reconcile"}}, err
	}, public, status(http.StatusAccepted))
	route(a, "GET /healthz", "Show that the store can be read", func(context.Context, *none) (health, error) {
		stage, err := s.desk.Stage()
		return health{"ok", stage.Pid != 0}, err
	}, public)
}
