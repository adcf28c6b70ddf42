package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"podium/internal/model"
	"podium/internal/secret"
)

// nextFormat is today's with one more migration.
func nextFormat(t *testing.T, statements string) format {
	files := fstest.MapFS{}
	entries, err := migrations.ReadDir("migrations")
	must(t, err)
	for _, entry := range entries {
		text, err := migrations.ReadFile("migrations/" + entry.Name())
		must(t, err)
		files["migrations/"+entry.Name()] = &fstest.MapFile{Data: text}
	}
	files[fmt.Sprintf("migrations/%04d_next.sql", current.version+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + statements + "\n")}
	return format{version: current.version + 1, migrations: files}
}

const retitle = `UPDATE issues SET title = 'migrated';`

func titleIn(t *testing.T, s *Store, table string) string {
	t.Helper()
	title, err := Get(s, func(tx *Tx) (title string, err error) {
		err = tx.row(`SELECT title FROM ` + table).Scan(&title)
		return title, err
	})
	must(t, err)
	return title
}

func openIn(f format, dir string) place {
	return func() (*Store, error) { return f.open(dir, new(secret.Redactor)) }
}

// closedDatabase returns the file of a store with one issue.
func closedDatabase(t *testing.T, f format) string {
	dir := t.TempDir()
	s, err := openIn(f, dir)()
	must(t, err)
	file(t, s, model.Issue{Identifier: "A-1", Title: "original"})
	must(t, s.Close())
	return filepath.Join(dir, FileName)
}

func TestMigrationFollowsABackup(t *testing.T) {
	next := nextFormat(t, retitle)
	t.Run("SQLite", func(t *testing.T) {
		path, restored := closedDatabase(t, current), t.TempDir()
		migrated := openIn(next, filepath.Dir(path)).open(t)
		must(t, os.Rename(fmt.Sprintf("%s.format-%d", path, current.version), filepath.Join(restored, FileName)))
		if now, before := titleIn(t, migrated, "issues"), titleIn(t, openIn(current, restored).open(t), "issues"); now != "migrated" || before != "original" {
			t.Errorf("the database has %q, and its backup %q", now, before)
		}
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		address := server.Database(t)
		connect := func(f format) *Store {
			return place(func() (*Store, error) { return f.connect(address, new(secret.Redactor)) }).open(t)
		}
		file(t, connect(current), model.Issue{Identifier: "A-1", Title: "original"})
		migrated := connect(next)
		if now, before := titleIn(t, migrated, "issues"), titleIn(t, migrated, fmt.Sprint("issues_format_", current.version)); now != "migrated" || before != "original" {
			t.Errorf("the database has %q, and its backup %q", now, before)
		}
	})
}

func TestDatabaseThatCannotBeMigratedStaysAsItWas(t *testing.T) {
	for name, prepare := range map[string]func(path string) format{
		"no_such_table": func(string) format { return nextFormat(t, retitle+"\nDELETE FROM no_such_table;") },
		"cannot be backed up": func(path string) format {
			must(t, os.MkdirAll(fmt.Sprintf("%s.format-%d/in-the-way", path, current.version), 0o700))
			return nextFormat(t, retitle)
		},
	} {
		path := closedDatabase(t, current)
		if _, err := openIn(prepare(path), filepath.Dir(path))(); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
		if title := titleIn(t, openIn(current, filepath.Dir(path)).open(t), "issues"); title != "original" {
			t.Errorf("%s: the title is %q", name, title)
		}
	}
}

func TestNewerOrDamagedFileIsRefusedUntouched(t *testing.T) {
	const page = 4096
	for name, c := range map[string]struct {
		format format
		damage func([]byte) []byte
		want   string
	}{
		"newer":       {nextFormat(t, retitle), func(whole []byte) []byte { return whole }, "upgrade Podium"},
		"emptied":     {current, func([]byte) []byte { return nil }, "is damaged"},
		"cut short":   {current, func(whole []byte) []byte { return whole[:2*page] }, "is damaged"},
		"overwritten": {current, func([]byte) []byte { return bytes.Repeat([]byte("text\n"), page) }, "is damaged"},
		"one bad page": {current, func(whole []byte) []byte {
			clear(whole[bytes.LastIndex(whole, []byte("originalnull"))/page*page:][:page])
			return whole
		}, "is damaged"},
	} {
		path := closedDatabase(t, c.format)
		whole, err := os.ReadFile(path)
		must(t, err)
		before := c.damage(whole)
		must(t, os.WriteFile(path, before, 0o600))
		s, err := openIn(current, filepath.Dir(path))()
		if err == nil {
			_, err = Get(s, func(tx *Tx) ([]*model.Issue, error) { return tx.Issues("") })
			must(t, s.Close())
		}
		if !model.HasCode(err, model.CodeDatabase) || !strings.Contains(err.Error(), c.want) || strings.Count(err.Error(), path) != 1 {
			t.Errorf("%s: got %v", name, err)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, before) {
			t.Errorf("%s: the file was changed", name)
		}
	}
}
