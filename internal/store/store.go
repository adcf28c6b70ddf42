// Package store holds all of Podium's SQL. Any process may write to it; each
// commit wakes the others.
//
// Calls take no context: transactions are short, and the ones that record a
// shutdown have to run after everything else is cancelled.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	_ "modernc.org/sqlite" // the driver

	"podium/internal/secret"
)

const fileName = "podium.db"

// Store is a project's database.
type Store struct {
	db       *sql.DB
	redactor *secret.Redactor
	bell     *bell
	backlog  backlog

	// mu guards the one connection and its statements.
	mu         sync.Mutex
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// Open opens the database in dir, creating or upgrading it if need be.
func Open(dir string, redactor *secret.Redactor) (*Store, error) {
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := migrateFile(path); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	db, err := sql.Open("sqlite", source(path))
	if err != nil {
		return nil, err
	}
	s, err := connect(db, redactor, filepath.Join(dir, "bell"))
	if err == nil {
		if err = s.requireCurrent(path); err != nil {
			_ = s.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return s, nil
}

// Empty returns a store that lives in memory, for reading a project that has none yet.
func Empty(redactor *secret.Redactor) (*Store, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := migrate(db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return connect(db, redactor, "")
}

// source asks for a sync at every commit: what a command acknowledged must survive a power cut.
func source(path string) string {
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)"
}

func connect(db *sql.DB, redactor *secret.Redactor, bellDir string) (*Store, error) {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db: db, conn: conn, redactor: redactor, bell: &bell{dir: bellDir}, statements: map[string]*sql.Stmt{}}, nil
}

// Close writes the events that are still queued, and closes the database.
func (s *Store) Close() error {
	err := s.Flush()
	s.backlog.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, s.conn.Close(), s.db.Close())
}

// Tx is a transaction. It must not be used after its function returns.
type Tx struct {
	store *Store
	// Now is the time that everything written in the transaction carries.
	Now      time.Time
	revision int64
}

// View runs read in a transaction that sees one state of the database.
func (s *Store) View(read func(*Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transact("BEGIN", read)
}

// Get is View for a function that returns something.
func Get[T any](s *Store, read func(*Tx) (T, error)) (value T, err error) {
	err = s.View(func(tx *Tx) error {
		value, err = read(tx)
		return err
	})
	return value, err
}

// Update runs write in a transaction that excludes every other writer, and
// wakes the listeners if it commits. Queued events go first, to keep their order.
func (s *Store) Update(write func(*Tx) error) error {
	s.mu.Lock()
	queued := s.backlog.take()
	refused := false
	err := s.transact("BEGIN IMMEDIATE", func(tx *Tx) error {
		if err := tx.row(`UPDATE project SET revision = revision + 1 RETURNING revision`).Scan(&tx.revision); err != nil {
			return err
		}
		if err := tx.appendQueued(queued); err != nil {
			return err
		}
		err := write(tx)
		refused = err != nil
		return err
	})
	s.backlog.settle(queued, err == nil, refused)
	s.mu.Unlock()
	if err == nil {
		s.bell.ring()
	}
	return err
}

// Rehearse is Update, with everything that it wrote undone.
func (s *Store) Rehearse(write func(*Tx) error) error {
	rehearsed := errors.New("it was only rehearsed")
	err := s.Update(func(tx *Tx) error { return cmp.Or(write(tx), rehearsed) })
	if errors.Is(err, rehearsed) {
		return nil
	}
	return err
}

func (s *Store) transact(begin string, work func(*Tx) error) error {
	tx := &Tx{store: s}
	if err := tx.exec(begin); err != nil {
		return err
	}
	tx.Now = time.Now().Truncate(time.Millisecond)
	err := work(tx)
	if err == nil {
		err = tx.exec("COMMIT")
	}
	if err != nil {
		// SQLite has already rolled back after some errors, and then this fails.
		_ = tx.exec("ROLLBACK")
	}
	return err
}
