package store

import (
	"errors"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"podium/internal/model"
)

// explainDamage says what to do about an error that shows a SQLite file to be damaged, and returns any other as it is.
func explainDamage(path string, err error) error {
	failure, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return err
	}
	// The low byte is the primary code. A database is given its name only with its tables, so one without has been emptied.
	code := failure.Code() & 0xff
	if code != codes.SQLITE_CORRUPT && code != codes.SQLITE_NOTADB && !strings.Contains(failure.Error(), "no such table: goose_db_version") {
		return err
	}
	return model.Errorf(model.CodeDatabase, "the database %s is damaged (%v). The work on the issues' branches is safe. Stop Podium and copy that folder; "+
		"then put back a backup, or save what can be read with the sqlite3 program's `.recover`, or move the file away to start an empty board", path, failure)
}
