package store

import (
	"time"

	"podium/internal/model"
)

// Entry is what it takes to find an issue again: a small part of it, for keeping many in memory.
type Entry struct {
	ID                          int64
	Identifier, Title, Assignee string
	Labels                      []string
	State                       model.State
	Attempts                    int
	UpdatedAt                   time.Time
	Usage                       model.Usage
	// Work is the little of it that is needed. Member says that the issue works for a team.
	Work struct {
		Landed string `json:"landed"`
	}
	Member bool
}

// Revised lists the issues that were written after a revision, in the order that they were.
func (tx *Tx) Revised(after int64) ([]*Entry, error) {
	return all(tx, func(e *Entry) []any {
		return []any{&e.ID, &e.Identifier, &e.Title, &e.Assignee, asJSON{&e.Labels}, (*string)(&e.State), &e.Attempts, millis{&e.UpdatedAt},
			asJSON{&e.Usage}, asJSON{&e.Work}, &e.Member}
	}, `SELECT id, identifier, title, assignee, labels, state, attempts, updated_at, used, work, member <> 'null'
		FROM issues WHERE revision > $1 ORDER BY revision, id`, after)
}
