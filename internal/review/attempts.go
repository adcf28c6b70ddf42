package review

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/tail"
)

// Attempt is a run as it is shown.
type Attempt struct {
	ID         int64         `json:"id"`
	Identifier string        `json:"identifier"`
	Kind       model.RunKind `json:"kind"`
	Agent      string        `json:"agent,omitempty"`
	Host       string        `json:"host,omitempty"`
	// Workflow is its revision in `podium workflow history`.
	Workflow  int64     `json:"workflow_revision"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Outcome is "running" until it ends.
	Outcome model.Ending `json:"outcome"`
	Detail  string       `json:"detail"`
	board.Spend
}

func attemptOf(run *model.Run, issue *model.Issue) Attempt {
	attempt := Attempt{
		ID: run.ID, Identifier: issue.Identifier, Kind: run.Kind, Agent: run.Agent, Host: run.HostName, Workflow: run.Workflow, StartedAt: run.StartedAt, EndedAt: run.EndedAt,
		Outcome: run.Ending, Detail: run.Detail, Spend: board.SpendOf(run.Usage),
	}
	if run.EndedAt.IsZero() {
		attempt.Outcome = "running"
	}
	return attempt
}

// Attempts lists one issue's attempts, or with no name the newest of all issues, oldest first.
func Attempts(p *project.Project, name string, limit int) ([]Attempt, error) {
	return store.Get(p.Store, func(tx *store.Tx) ([]Attempt, error) {
		runs, err := runsOf(tx, name, limit)
		attempts := make([]Attempt, len(runs))
		for i, run := range runs {
			issue, err := tx.IssueByID(run.Issue)
			if err != nil {
				return nil, err
			}
			attempts[i] = attemptOf(run, issue)
		}
		return attempts, err
	})
}

func runsOf(tx *store.Tx, name string, limit int) ([]*model.Run, error) {
	if name == "" {
		return tx.RecentRuns(limit)
	}
	issue, err := tx.Issue(name)
	if err != nil {
		return nil, err
	}
	runs, err := tx.Runs(issue.ID)
	return runs[max(0, len(runs)-limit):], err
}

// AttemptDetail is one attempt in full, with all the checkpoints of its issue.
type AttemptDetail struct {
	Attempt
	Result      string              `json:"result"`
	Checkpoints []*model.Checkpoint `json:"checkpoints"`
	Logs        []string            `json:"logs"`
}

// ShowAttempt takes an attempt's number, or an issue for the last attempt of its agent.
func ShowAttempt(p *project.Project, name string) (*AttemptDetail, error) {
	return store.Get(p.Store, func(tx *store.Tx) (*AttemptDetail, error) {
		run, err := findRun(tx, name)
		if err != nil {
			return nil, err
		}
		issue, err := tx.IssueByID(run.Issue)
		if err != nil {
			return nil, err
		}
		detail := &AttemptDetail{Attempt: attemptOf(run, issue), Result: run.Result, Logs: []string{}}
		for _, log := range []string{project.AgentLog, project.CheckLog} {
			if _, err := os.Stat(p.LogOf(run.ID, log)); err == nil {
				detail.Logs = append(detail.Logs, p.LogOf(run.ID, log))
			}
		}
		detail.Checkpoints, err = tx.Checkpoints(issue.ID)
		return detail, err
	})
}

func findRun(tx *store.Tx, name string) (*model.Run, error) {
	if id, err := strconv.ParseInt(name, 10, 64); err == nil {
		return tx.Run(id)
	}
	issue, err := tx.Issue(name)
	if err != nil {
		return nil, err
	}
	runs, err := tx.Runs(issue.ID)
	for _, run := range slices.Backward(runs) {
		if run.Kind == model.WorkRun {
			return run, nil
		}
	}
	if err == nil {
		err = model.Errorf(model.CodeNotFound, "%s has had no attempt yet; see `podium why %s`", issue.Identifier, issue.Identifier)
	}
	return nil, err
}

// FollowUp queues a code issue that builds on a research attempt's result. For the
// attempt that made the current draft, that is the draft with the person's edits.
func FollowUp(ctx context.Context, p *project.Project, attempt int64, by string) (*model.Issue, error) {
	draft, err := store.Get(p.Store, func(tx *store.Tx) (draft board.Draft, err error) {
		run, err := tx.Run(attempt)
		if err != nil {
			return draft, err
		}
		issue, err := tx.IssueByID(run.Issue)
		if err != nil {
			return draft, err
		}
		if issue.Type != model.Research || run.Ending != model.Ready {
			return draft, model.Errorf(model.CodeWrongState, "attempt %d of %s is not finished research, so it has no result to build on; see `podium attempt list %s`",
				attempt, issue.Identifier, issue.Identifier)
		}
		texts, err := tx.Texts(issue.ID)
		if err != nil {
			return draft, err
		}
		runs, err := tx.Runs(issue.ID)
		result := run.Result
		if !slices.ContainsFunc(runs, func(later *model.Run) bool { return later.ID > run.ID && later.Ending == model.Ready }) {
			result = texts.Draft
		}
		draft.Issue = model.Issue{Title: issue.Title, Priority: issue.Priority, Labels: issue.Labels, Origin: issue.Identifier, Work: model.Work{Remote: issue.Work.Remote}}
		draft.Description = fmt.Sprintf("Make the code change that the research in %s calls for.\n\n## The original issue\n\n%s\n\n%s\n\n## The result of the research\n\n%s",
			issue.Identifier, issue.Title, texts.Description, result)
		return draft, err
	})
	if err != nil {
		return nil, err
	}
	return board.Create(ctx, p, draft, by)
}

// CheckLogOf returns the last limit bytes of an attempt's checks' output, or nothing if it ran none.
func CheckLogOf(p *project.Project, attempt int64, limit int) string {
	if file, err := os.Open(p.LogOf(attempt, project.CheckLog)); err == nil {
		defer file.Close()
		return p.Redactor.Redact(tail.Of(file, limit))
	}
	if !p.Store.Shared() {
		return ""
	}
	shared, _ := store.Get(p.Store, func(tx *store.Tx) (string, error) { return tx.CheckLog(attempt) })
	return tail.Of(strings.NewReader(shared), limit)
}
