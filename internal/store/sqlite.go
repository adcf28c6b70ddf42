package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"podium/internal/model"
	"podium/internal/secret"
)

// FileName is the database in a project's state folder.
const FileName = "podium.db"

// sqlite is one connection, and is its own session.
type sqlite struct {
	db *sql.DB
	// path is empty for a database in memory.
	path string
	*bell

	// mu is held for a transaction.
	mu         sync.Mutex
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// Open opens the database in dir, creating or upgrading it if need be.
func Open(dir string, redactor *secret.Redactor) (*Store, error) { return current.open(dir, redactor) }

func (f format) open(dir string, redactor *secret.Redactor) (*Store, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := f.migrateFile(path); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	db, err := sql.Open("sqlite", source(path))
	if err != nil {
		return nil, err
	}
	s, err := connect(db, redactor, path)
	if err == nil {
		if err = f.require(s, func() error { return f.migrateFile(path) }); err == nil {
			return s, nil
		}
		_ = s.Close()
	}
	if err = explainDamage(path, err); !model.HasCode(err, model.CodeDatabase) {
		err = model.Errorf(model.CodeDatabase, "cannot open %s: %v", path, err)
	}
	return nil, err
}

// Empty returns a store that lives in memory, for reading a project that has none yet.
func Empty(redactor *secret.Redactor) (*Store, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := current.migrate(goose.DialectSQLite3, db, nil); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return connect(db, redactor, "")
}

// source asks for a sync at every commit: what a command acknowledged must survive a power cut.
// The cache is small because the system has the file's pages too, and each of ours takes twice its size.
func source(path string) string {
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=cache_size(200)"
}

func connect(db *sql.DB, redactor *secret.Redactor, path string) (*Store, error) {
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db: &sqlite{db: db, conn: conn, path: path, bell: bellOf(path), statements: map[string]*sql.Stmt{}}, redactor: redactor}, nil
}

// migrateFile works under a lock, because SQLite fails concurrent first opens
// rather than make them wait. A new database gets its name only once it is whole.
func (f format) migrateFile(path string) error {
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()

	target := path
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		target = path + ".new"
	}
	db, err := sql.Open("sqlite", source(target)+"&_pragma=journal_mode(WAL)&_txlock=immediate")
	if err != nil {
		return err
	}
	backUp := func(version int64) error {
		// It gets its name once it is whole, so that a crash cannot spoil the one from an earlier try.
		backup := fmt.Sprintf("%s.format-%d", path, version)
		_ = os.Remove(backup + ".new")
		if _, err := db.Exec(`VACUUM INTO $1`, backup+".new"); err != nil {
			return err
		}
		return os.Rename(backup+".new", backup)
	}
	if err := errors.Join(f.migrate(goose.DialectSQLite3, db, backUp), db.Close()); err != nil {
		return err
	}
	return os.Rename(target, path)
}

func (s *sqlite) begin(writes bool) (session, error) {
	begin := "BEGIN"
	if writes {
		begin = "BEGIN IMMEDIATE"
	}
	s.mu.Lock()
	if err := s.exec(begin, nil); err != nil {
		s.mu.Unlock()
		return nil, err
	}
	return s, nil
}

func (s *sqlite) explain(err error) error { return explainDamage(s.path, err) }

func (s *sqlite) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := s.statements[query]; ok {
		return statement, nil
	}
	statement, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.statements[query] = statement
	}
	return statement, err
}

func (s *sqlite) exec(query string, args []any) error {
	statement, err := s.prepared(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

type sqliteRows struct{ *sql.Rows }

func (r sqliteRows) finish() error { return errors.Join(r.Err(), r.Close()) }

func (s *sqlite) query(query string, args []any) (rows, error) {
	statement, err := s.prepared(query)
	if err != nil {
		return nil, err
	}
	found, err := statement.Query(args...) //nolint:rowserrcheck // finish does
	return sqliteRows{found}, err
}

func (s *sqlite) commit(ring bool) error {
	if err := s.exec("COMMIT", nil); err != nil {
		return err
	}
	if s.mu.Unlock(); ring {
		s.ring()
	}
	return nil
}

func (s *sqlite) rollback() {
	// SQLite has already rolled back after some errors, and then this fails.
	_ = s.exec("ROLLBACK", nil)
	s.mu.Unlock()
}

func (s *sqlite) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, s.conn.Close(), s.db.Close())
}
