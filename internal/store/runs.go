package store

import (
	"database/sql"
	"errors"
	"time"

	"podium/internal/model"
)

// ErrSuperseded is returned for a write from a run that no longer holds its issue.
var ErrSuperseded = errors.New("the run no longer holds its issue")

const runColumns = `id, issue, kind, host, agent, started_at, ended_at, ending, detail, used, result, after_seq, workflow, host_name`

const selectRuns = `SELECT ` + runColumns + ` FROM runs `

func runFields(r *model.Run) []any {
	return []any{&r.ID, &r.Issue, &r.Kind, &r.Host, &r.Agent, millis{&r.StartedAt}, millis{&r.EndedAt}, &r.Ending, &r.Detail, asJSON{&r.Usage}, &r.Result, &r.After, &r.Workflow, &r.HostName}
}

// BeginRun records a live run of an issue and sets its ID. The caller saves the issue.
func (tx *Tx) BeginRun(issue *model.Issue, run *model.Run) error {
	if err := tx.row(`UPDATE project SET last_run = last_run + 1 RETURNING last_run, (SELECT last_seq FROM channels WHERE id = $1)`, issue.ID).Scan(&run.ID, &run.After); err != nil {
		return err
	}
	run.Issue, run.StartedAt = issue.ID, tx.Now
	issue.LiveRun, issue.LiveFrom, issue.LiveOn = run.ID, issue.State, run.HostName
	return tx.exec(`INSERT INTO runs (`+runColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`, runFields(run)...)
}

// Held reads the issue of a run, or returns ErrSuperseded. Every write by a run starts here.
func (tx *Tx) Held(run *model.Run) (*model.Issue, error) {
	issue, err := tx.IssueByID(run.Issue)
	if err == nil && issue.LiveRun != run.ID {
		return nil, ErrSuperseded
	}
	return issue, err
}

// EndRun closes a run and frees its issue, which the caller saves.
func (tx *Tx) EndRun(issue *model.Issue, run *model.Run, outcome *model.Outcome) error {
	issue.LiveRun, issue.LiveFrom, issue.LiveOn = 0, "", ""
	ended := model.Payload{Run: run.ID, Detail: &model.Progress{Kind: model.ProgressRun, Status: string(outcome.Ending)}}
	if err := tx.milestone(issue, model.Event{Kind: model.EventProgress, By: model.ByPodium, Payload: ended}); err != nil {
		return err
	}
	detail, result := outcome.Detail, run.Result
	tx.redact(&detail, &result)
	return tx.exec(`UPDATE runs SET ended_at = $2, ending = $3, detail = $4, result = CASE WHEN $5 = '' THEN result ELSE $5 END WHERE id = $1`,
		run.ID, millis{&tx.Now}, outcome.Ending, detail, result)
}

// Run reads one run.
func (tx *Tx) Run(id int64) (*model.Run, error) {
	run := new(model.Run)
	err := tx.row(selectRuns+`WHERE id = $1`, id).Scan(runFields(run)...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, model.Errorf(model.CodeNotFound, "there is no attempt %d; `podium attempt list` shows them all", id)
	}
	return run, err
}

// Runs lists an issue's runs, oldest first.
func (tx *Tx) Runs(issue int64) ([]*model.Run, error) {
	return all(tx, runFields, selectRuns+`WHERE issue = $1 ORDER BY id`, issue)
}

// RecentRuns lists the newest runs of all issues, oldest first.
func (tx *Tx) RecentRuns(limit int) ([]*model.Run, error) {
	return all(tx, runFields, selectRuns+`WHERE id > (SELECT last_run FROM project) - $1 ORDER BY id`, limit)
}

// selectBriefRuns leaves out each run's long texts.
const selectBriefRuns = `SELECT id, issue, kind, host, agent, started_at, ended_at, ending, '', used, '', after_seq, workflow, host_name FROM runs `

// RunsSince lists the runs that were live at or after a time, oldest first. limit bounds how far back it looks.
func (tx *Tx) RunsSince(since time.Time, limit int) ([]*model.Run, error) {
	return all(tx, runFields, selectBriefRuns+`WHERE id > (SELECT last_run FROM project) - $2 AND (ended_at = 0 OR ended_at >= $1) ORDER BY id`, millis{&since}, limit)
}

// RunsChanged lists the runs that began at or after a time, of the issues that were written after a revision.
func (tx *Tx) RunsChanged(after int64, since time.Time) ([]*model.Run, error) {
	return all(tx, runFields, selectBriefRuns+`WHERE issue IN (SELECT id FROM issues WHERE revision > $1) AND started_at >= $2`, after, millis{&since})
}

// LiveEdges gives the number of the last event of each issue that has a live run.
func (tx *Tx) LiveEdges() (map[int64]int64, error) {
	type edge struct{ issue, seq int64 }
	found, err := all(tx, func(e *edge) []any { return []any{&e.issue, &e.seq} },
		`SELECT issue, last_seq FROM runs JOIN channels ON channels.id = issue WHERE ended_at = 0`)
	edges := make(map[int64]int64, len(found))
	for _, e := range found {
		edges[e.issue] = e.seq
	}
	return edges, err
}

// AddCheckpoint records a saved state of a run's issue.
func (tx *Tx) AddCheckpoint(run *model.Run, commit, base, note string) error {
	return tx.exec(`INSERT INTO checkpoints (issue, number, run, commit_id, base_id, note, created_at)
		VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM checkpoints WHERE issue = $1), $2, $3, $4, $5, $6)`,
		run.Issue, run.ID, commit, base, note, millis{&tx.Now})
}

// Checkpoints lists an issue's checkpoints, oldest first.
func (tx *Tx) Checkpoints(issue int64) ([]*model.Checkpoint, error) {
	return all(tx, func(c *model.Checkpoint) []any {
		return []any{&c.Number, &c.Run, &c.Commit, &c.Base, &c.Note, millis{&c.CreatedAt}}
	}, `SELECT number, run, commit_id, base_id, note, created_at FROM checkpoints WHERE issue = $1 ORDER BY number`, issue)
}
