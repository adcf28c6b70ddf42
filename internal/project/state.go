package project

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"podium/internal/model"
	"podium/internal/workspace"
)

// The user state holds:
//
//	projects/NAME-ID/   one project's state, whose path never changes
//	paths/HASH          a link to it, named for the project folder's path

// identity is how a project's state is matched to its folder after a move.
type identity struct {
	Dir string `json:"dir"`
	// Folder is the same for a folder that was renamed, and not for a new one in its place.
	Folder string `json:"folder"`
}

const identityFile = "project.json"

func (p *Project) linkFor(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return filepath.Join(p.UserState, "paths", hex.EncodeToString(sum[:16]))
}

func (p *Project) linkedState() string {
	target, err := os.Readlink(p.linkFor(p.Dir))
	state := filepath.Join(p.UserState, "projects", filepath.Base(target))
	if _, statErr := os.Stat(state); err != nil || statErr != nil {
		return ""
	}
	return state
}

func (p *Project) findState(ctx context.Context, create bool) (string, error) {
	if state := p.linkedState(); state != "" {
		return state, nil
	}
	if !create && p.movedState(ctx) == "" {
		return "", nil
	}
	for _, dir := range []string{"projects", "paths"} {
		if err := os.MkdirAll(filepath.Join(p.UserState, dir), 0o700); err != nil {
			return "", err
		}
	}
	lock := flock.New(filepath.Join(p.UserState, "paths.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	if state := p.linkedState(); state != "" {
		return state, nil
	}
	state := p.movedState(ctx)
	if state != "" {
		_ = os.Remove(p.linkFor(readIdentity(state).Dir))
	} else {
		name, _, _ := strings.Cut(model.Clip(model.KeyOf(filepath.Base(p.Dir)), 24), "…")
		state = filepath.Join(p.UserState, "projects", name+"-"+newID())
	}
	return state, p.bind(state)
}

func (p *Project) bind(state string) error {
	text, err := json.Marshal(identity{Dir: p.Dir, Folder: folderID(p.Dir)})
	if err != nil {
		return err
	}
	link := p.linkFor(p.Dir)
	_ = os.Remove(link)
	return errors.Join(
		os.Chmod(p.UserState, 0o700),
		os.MkdirAll(filepath.Join(state, "logs"), 0o700),
		os.WriteFile(filepath.Join(state, identityFile), text, 0o600),
		os.Symlink(filepath.Join("..", "projects", filepath.Base(state)), link))
}

func readIdentity(state string) (id identity) {
	text, _ := os.ReadFile(filepath.Join(state, identityFile))
	_ = json.Unmarshal(text, &id)
	return id
}

// movedState finds the state of a project whose folder is now this one: it was
// renamed, or it is gone and this repository holds its checkpoints.
func (p *Project) movedState(ctx context.Context) string {
	entries, _ := os.ReadDir(filepath.Join(p.UserState, "projects"))
	here := folderID(p.Dir)
	for _, entry := range entries {
		other := Project{State: filepath.Join(p.UserState, "projects", entry.Name())}
		id := readIdentity(other.State)
		if here != "" && id.Folder == here {
			return other.State
		}
		_, err := os.Stat(id.Dir)
		if errors.Is(err, os.ErrNotExist) && id.Dir != "" && workspace.HasWorkOf(ctx, p.Host, p.Dir, other.ID()) {
			return other.State
		}
	}
	return ""
}

func newID() string { return strings.ToLower(rand.Text()[:8]) }

// UserState is the folder for all that Podium stores.
func UserState() (string, error) {
	if dir := os.Getenv("PODIUM_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "podium"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("neither HOME nor PODIUM_HOME is set; set one so that Podium has a place for its state")
	}
	return filepath.Join(home, ".local", "state", "podium"), nil
}
