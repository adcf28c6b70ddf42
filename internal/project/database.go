package project

import (
	"errors"
	"os"
	"path/filepath"

	"podium/internal/model"
	"podium/internal/store"
)

// addressFile keeps, in a project's state, the URL of the database that it last used. It is
// how the board is still found while the workflow file is broken, or from another project.
const addressFile = "database-url"

// DatabaseVariable holds a URL that has a password.
const DatabaseVariable = "PODIUM_DATABASE_URL"

func lastAddress(state string) string {
	address, _ := os.ReadFile(filepath.Join(state, addressFile))
	return string(address)
}

// databaseURL is the project's, or "" for SQLite.
func (p *Project) databaseURL() (string, error) {
	if !p.Source.MayNameDatabase() {
		return "", nil
	}
	wf, err := p.Workflow()
	if err == nil {
		return wf.Database.URL, nil
	}
	if state := p.linkedState(); state != "" && lastAddress(state) != "" {
		return lastAddress(state), nil
	}
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Path == "database.url" {
		return "", err
	}
	return "", nil // Whatever needs the workflow says what is wrong with it.
}

// openStore opens the store that the workflow names. It never lets one board pass for another.
func (p *Project) openStore(address string) (err error) {
	last := lastAddress(p.State)
	switch {
	case p.State == "":
		p.Store, err = store.Empty(p.Redactor)
		return err
	case address == "" && last != "":
		return &model.Error{Code: model.CodeDatabase, Path: "database.url", Message: "this project's board is in PostgreSQL, and the workflow has no database.url; " +
			"put that back, or to begin an empty board here remove " + filepath.Join(p.State, addressFile)}
	case address == "":
		p.Store, err = store.Open(p.State, p.Redactor)
		return err
	}
	if last == "" && p.hasLocalBoard() {
		return &model.Error{Code: model.CodeDatabase, Path: "database.url", Message: "this project's board is still in SQLite; `podium database move` takes it to the database"}
	}
	if p.Store, err = store.Connect(address, p.Redactor); err != nil || address == last {
		return err
	}
	return p.NoteDatabase(address)
}

// NoteDatabase records that the project's board is in a shared database.
func (p *Project) NoteDatabase(address string) error {
	return os.WriteFile(filepath.Join(p.State, addressFile), []byte(address), 0o600)
}

func (p *Project) hasLocalBoard() bool {
	if _, err := os.Stat(filepath.Join(p.State, store.FileName)); err != nil {
		return false
	}
	local, err := store.Open(p.State, p.Redactor)
	if err != nil {
		return true
	}
	empty, err := store.Get(local, (*store.Tx).IsEmpty)
	return errors.Join(err, local.Close()) != nil || !empty
}
