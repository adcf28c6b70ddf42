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
}

// Revised lists the issues that were written after a revision, in the order that they were.
func (tx *Tx) Revised(after int64) ([]*Entry, error) {
	return all(tx, func(e *Entry) []any {
		return []any{&e.ID, &e.Identifier, &e.Title, &e.Assignee, asJSON{&e.Labels}, (*string)(&e.State), &e.Attempts, millis{&e.UpdatedAt}}
	}, `SELECT id, identifier, title, assignee, labels, state, attempts, updated_at FROM issues WHERE revision > $1 ORDER BY revision, id`, after)
}
