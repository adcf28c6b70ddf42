package project

import (
	"errors"
	"os"
	"path/filepath"
)

// globalState is the name, among the projects, of the state that holds global channels.
const globalState = "_global"

// IsGlobal reports whether this is the state that belongs to no project.
func (p *Project) IsGlobal() bool { return filepath.Base(p.State) == globalState }

// Global opens the state that all projects share. Unless create is set, it is nil if there is none.
func (p *Project) Global(create bool) (*Project, error) {
	state := filepath.Join(p.UserState, "projects", globalState)
	if _, err := os.Stat(state); err != nil && !create {
		return nil, nil
	}
	if err := os.MkdirAll(state, 0o700); err != nil {
		return nil, err
	}
	return p.other(state)
}

func (p *Project) other(state string) (other *Project, err error) {
	other = &Project{Dir: readIdentity(state).Dir, UserState: p.UserState, State: state, Host: p.Host, Redactor: p.Redactor}
	return other, other.openStore(lastAddress(state))
}

// Each opens the state of every project in turn, the global one included.
func (p *Project) Each(visit func(*Project) error) error {
	entries, _ := os.ReadDir(filepath.Join(p.UserState, "projects"))
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		other, err := p.other(filepath.Join(p.UserState, "projects", entry.Name()))
		if err != nil {
			return err
		}
		if err := errors.Join(visit(other), other.Close()); err != nil {
			return err
		}
	}
	return nil
}
