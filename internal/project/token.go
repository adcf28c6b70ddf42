package project

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
)

// Token is the secret that opens the project's API and dashboard. It is made when
// first asked for, and kept in the state, where no agent can read it.
func (p *Project) Token() (string, error) {
	path := filepath.Join(p.State, "token")
	if _, err := os.Stat(path); err != nil {
		// A link gives it its name whole, and fails if another process was first.
		draft := path + "." + rand.Text()
		if err := os.WriteFile(draft, []byte(rand.Text()+rand.Text()), 0o600); err != nil {
			return "", err
		}
		_, _ = os.Link(draft, path), os.Remove(draft)
	}
	text, err := os.ReadFile(path)
	if err == nil && len(text) == 0 {
		err = errors.New(path + " is empty; remove it, and a new token is made")
	}
	return string(text), err
}
