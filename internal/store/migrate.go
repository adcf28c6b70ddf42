package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// format is a version of the tables, with the migrations that lead to it.
type format struct {
	// version is the number of the last migration.
	version    int
	migrations fs.FS
}

var current = format{version: 1, migrations: migrations}

const selectVersion = `SELECT COALESCE(MAX(version_id), 0) FROM goose_db_version`

// require calls upgrade if the database is of an older format, or has none yet.
func (f format) require(s *Store, upgrade func() error) error {
	var version int
	err := s.View(func(tx *Tx) error { return tx.row(selectVersion).Scan(&version) })
	switch {
	case err != nil && !errors.Is(err, errNoTables):
		return err
	case version > f.version:
		return fmt.Errorf("it has format %d, and this Podium knows %d: upgrade Podium", version, f.version)
	case version < f.version:
		return upgrade()
	}
	return nil
}

// migrate takes a database that no other process is migrating. It first calls backUp if there is anything to lose.
func (f format) migrate(dialect goose.Dialect, db *sql.DB, backUp func(version int64) error) error {
	ctx := context.Background()
	files, err := fs.Sub(f.migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files)
	if err != nil {
		return err
	}
	version, last, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if 0 < version && version < last {
		if err := backUp(version); err != nil {
			return fmt.Errorf("it stays at format %d, because it cannot be backed up: %w", version, err)
		}
	}
	_, err = provider.Up(ctx)
	return err
}
