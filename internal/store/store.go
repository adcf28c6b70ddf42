// Package store holds all of Podium's SQL, which runs on SQLite and on PostgreSQL
// alike. Any process may write to it; each commit wakes the others.
//
// Calls take no context: transactions are short, and the ones that record a
// shutdown have to run after everything else is cancelled.
package store

import (
	"errors"
	"time"

	"podium/internal/secret"
)

// Store is a project's database.
type Store struct {
	db       database
	redactor *secret.Redactor
	backlog  backlog
	updates  updates
}

// Close writes the events that are still queued, and closes the database.
func (s *Store) Close() error {
	err := s.Flush()
	s.backlog.close()
	return errors.Join(err, s.db.close())
}

// Tx is a transaction. It must not be used after its function returns.
type Tx struct {
	store   *Store
	session session
	// Now is the time that everything written in the transaction carries.
	Now      time.Time
	revision int64
}

// View runs read in a transaction that sees one state of the database.
func (s *Store) View(read func(*Tx) error) error { return s.transact(false, false, read) }

// Get is View for a function that returns something.
func Get[T any](s *Store, read func(*Tx) (T, error)) (value T, err error) {
	err = s.View(func(tx *Tx) error {
		value, err = read(tx)
		return err
	})
	return value, err
}

func (s *Store) transact(writes, ring bool, work func(*Tx) error) error {
	session, err := s.db.begin(writes)
	if err != nil {
		return s.db.explain(err)
	}
	committed := false
	defer func() {
		// Also after a panic, which the HTTP server survives.
		if !committed {
			session.rollback()
		}
	}()
	if err = work(&Tx{store: s, session: session, Now: time.Now().Truncate(time.Millisecond)}); err == nil {
		err = session.commit(ring)
	}
	committed = err == nil
	return s.db.explain(err)
}
