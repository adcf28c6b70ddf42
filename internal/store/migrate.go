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

// schemaVersion is the number of the last migration.
const schemaVersion = 1

// requireCurrent calls upgrade if the database is of an older format, or has none yet.
func (s *Store) requireCurrent(upgrade func() error) error {
	var version int
	err := s.View(func(tx *Tx) error {
		return tx.row(`SELECT COALESCE(MAX(version_id), 0) FROM goose_db_version`).Scan(&version)
	})
	switch {
	case err != nil && !errors.Is(err, errNoTables):
		return err
	case version > schemaVersion:
		return fmt.Errorf("it has format %d, and this Podium knows %d: upgrade Podium", version, schemaVersion)
	case version < schemaVersion:
		return upgrade()
	}
	return nil
}

func migrate(dialect goose.Dialect, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files)
	if err != nil {
		return err
	}
	_, err = provider.Up(context.Background())
	return err
}
