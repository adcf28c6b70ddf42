package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// schemaVersion is the number of the last migration.
const schemaVersion = 1

func (s *Store) requireCurrent(path string) error {
	var version int
	err := s.View(func(tx *Tx) error {
		return tx.row(`SELECT MAX(version_id) FROM goose_db_version`).Scan(&version)
	})
	switch {
	case err != nil:
		return err
	case version > schemaVersion:
		return fmt.Errorf("it has format %d, and this Podium knows %d: upgrade Podium", version, schemaVersion)
	case version < schemaVersion:
		return migrateFile(path)
	}
	return nil
}

// migrateFile works under a lock, because SQLite fails concurrent first opens
// rather than make them wait. A new database gets its name only once it is whole.
func migrateFile(path string) error {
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
	if err := errors.Join(migrate(db), db.Close()); err != nil {
		return err
	}
	return os.Rename(target, path)
}

func migrate(db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	_, err = provider.Up(context.Background())
	return err
}
