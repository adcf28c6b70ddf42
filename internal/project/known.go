package project

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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

// dashboards has a file for each, which holds its address. The file is locked for as long as it is
// served, so that nobody is sent to a port that another program has taken since.
const dashboards = "dashboards"

// Announce tells other processes where this one serves the dashboard, until withdraw.
func (p *Project) Announce(address string) (withdraw func(), err error) {
	path := filepath.Join(p.State, dashboards, rand.Text())
	left, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	for _, file := range left {
		// That of a process which was killed. A new one may be about to be locked.
		if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) > time.Minute && Holder(file) == 0 {
			_ = os.Remove(file)
		}
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(address), 0o600)); err != nil {
		return nil, err
	}
	release, err := Hold(path)
	if err != nil {
		return nil, err
	}
	return func() { _ = os.Remove(path); release() }, nil
}

// Dashboard is the address at which some process serves the project's dashboard, or "".
func (p *Project) Dashboard() string { return dashboardOf(p.State) }

func dashboardOf(state string) string {
	if state == "" {
		return ""
	}
	files, _ := os.ReadDir(filepath.Join(state, dashboards))
	for _, file := range files {
		if path := filepath.Join(state, dashboards, file.Name()); Holder(path) != 0 {
			address, _ := os.ReadFile(path)
			return string(address)
		}
	}
	return ""
}

// DaemonLog is where a scheduler in the background writes its log.
func (p *Project) DaemonLog() string { return filepath.Join(p.State, "logs", "scheduler.log") }

// EnvDigest changes whenever a variable of a standalone project's .env does, and tells nothing else.
// It is "" for any other project, whose .env is its application's.
func (p *Project) EnvDigest() string {
	wf, err := p.Workflow()
	if err != nil || !wf.Standalone || len(wf.DotEnv) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(wf.DotEnv)) {
		_, _ = fmt.Fprintf(sum, "%q=%q\n", name, wf.DotEnv[name])
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
