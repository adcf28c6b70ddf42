package project

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podium/internal/model"
)

// Entry is a project as the user state knows it, without its store being opened.
type Entry struct {
	// ID is the name of its state folder.
	ID    string `json:"id"`
	Dir   string `json:"project"`
	State string `json:"state_dir"`
	// Missing says that the folder is gone, or has moved and has not been used since.
	Missing bool `json:"missing"`
	// Pid is its scheduler's, and Dashboard the address of one that is served now.
	Pid       int    `json:"pid,omitempty"`
	Dashboard string `json:"dashboard,omitempty"`
}

// Known lists every project that has state, by folder.
func Known() ([]Entry, error) {
	userState, err := UserState()
	if err != nil {
		return nil, err
	}
	states, err := os.ReadDir(filepath.Join(userState, "projects"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	known := []Entry{}
	for _, name := range states {
		state := filepath.Join(userState, "projects", name.Name())
		dir := readIdentity(state).Dir
		if dir == "" {
			continue // The global state, or one that is being made.
		}
		info, err := os.Stat(dir)
		known = append(known, Entry{ID: name.Name(), Dir: dir, State: state, Missing: err != nil || !info.IsDir(), Pid: Holder(dir), Dashboard: dashboardOf(state)})
	}
	slices.SortFunc(known, func(a, b Entry) int { return cmp.Compare(a.Dir, b.Dir) })
	return known, nil
}

// Find returns the folder of a known project, given its id or, if only one has that, the folder's name.
func Find(id string) (string, error) {
	known, err := Known()
	if err != nil {
		return "", err
	}
	var named []string
	for _, entry := range known {
		if entry.ID == id {
			return entry.Dir, nil
		}
		if filepath.Base(entry.Dir) == id {
			named = append(named, entry.Dir)
		}
	}
	switch len(named) {
	case 0:
		return "", model.Errorf(model.CodeNotFound, "there is no such project; `podium project list` shows the ids")
	case 1:
		return named[0], nil
	}
	return "", model.Errorf(model.CodeInvalid, "that is the name of %s; give an id from `podium project list`", strings.Join(named, " and "))
}
