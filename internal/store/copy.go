package store

import (
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"

	"podium/internal/model"
)

// tables lists all that hold a project's data, each after those that it refers to.
var tables = []string{
	"project", "channels", "workers", "requests", "events", "issues", "issue_texts", "imports", "tickets", "comments",
	"runs", "deliveries", "workflows", "checkpoints", "spend", "outbox",
}

// IsEmpty reports whether the store has no issue or channel.
func (tx *Tx) IsEmpty() (empty bool, err error) {
	err = tx.row(`SELECT NOT EXISTS (SELECT 1 FROM channels)`).Scan(&empty)
	return empty, err
}

// CopyInto copies all of a SQLite store into an empty shared one, lets adjust change the copy, and
// counts the rows of each table. It copies all or nothing, and nobody can write to the source meanwhile.
func (s *Store) CopyInto(shared *Store, adjust func(*Tx) error) (counts map[string]int64, err error) {
	counts = map[string]int64{}
	return counts, s.Rehearse(func(from *Tx) error {
		return shared.Update(func(to *Tx) error {
			if empty, err := to.IsEmpty(); err != nil || !empty {
				return errors.Join(err, model.Errorf(model.CodeWrongState, "the database has issues or channels already, and nothing is merged into those; use an empty one"))
			}
			for _, table := range []string{"project", "workflows", "spend", "outbox"} {
				if err := to.exec(`DELETE FROM ` + table); err != nil {
					return err
				}
			}
			for _, table := range tables {
				if counts[table], err = copyTable(from, to, table); err != nil {
					return fmt.Errorf("copy the table %s: %w", table, err)
				}
			}
			if err := to.row(`SELECT revision FROM project`).Scan(&to.revision); err != nil {
				return err
			}
			return adjust(to)
		})
	})
}

func copyTable(from, to *Tx, table string) (copied int64, err error) {
	found, err := from.session.query(`SELECT * FROM `+table, nil)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, found.finish()) }()
	columns, err := found.(sqliteRows).Columns()
	if err != nil {
		return 0, err
	}
	ctx, underlying := to.Underlying()
	return underlying.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if to.Underlying(); !found.Next() { // Each row is a sign of life.
			return nil, nil
		}
		values, into := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			into[i] = &values[i]
		}
		err := found.Scan(into...)
		for i, value := range values {
			if text, is := value.(string); is {
				values[i] = model.ValidText(text)
			}
		}
		return values, err
	}))
}

// SetRemote changes the repository of an issue's work, and nothing else of the issue, not even its time.
func (tx *Tx) SetRemote(id int64, remote string) error {
	issue, err := tx.IssueByID(id)
	if err != nil {
		return err
	}
	issue.Work.Remote = remote
	return tx.exec(`UPDATE issues SET work = $2 WHERE id = $1`, id, asJSON{&issue.Work})
}

// Backup writes a SQLite store, whole, to a new file.
func (s *Store) Backup(path string) error {
	db := s.db.(*sqlite)
	db.mu.Lock()
	defer db.mu.Unlock()
	_ = os.Remove(path) // It refuses one that is there.
	return db.exec(`VACUUM INTO $1`, []any{path})
}
