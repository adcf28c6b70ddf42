package project

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"
)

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
