package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"podium/internal/proc"
)

// Manager hands out workspaces and takes them back.
//
// Beside each root's workspaces is one hidden folder of Podium's own, so that
// everything moves by rename:
//
//	ROOT/KEY                    the workspace, the only part that an agent can reach
//	ROOT/.podium-ID/issues/KEY  its record: state, and Podium's own git folder and index
//	ROOT/.podium-ID/pool/NAME   a record with a clean checkout inside, ready for reuse
type Manager struct {
	host      *proc.Host
	repo      *Repo // nil outside a repository, where only directory workspaces work
	projectID string

	mu sync.Mutex
	// pools lists the spares of each root.
	pools map[string][]spare
}

// spare is a pooled checkout. Its commit is "" if an earlier process left it,
// in which case nothing is assumed of its files.
type spare struct {
	record       string
	commit, tree string
	origin       *origin
	folders      map[string]folder
}

// NewManager returns the manager of a project's workspaces.
func NewManager(host *proc.Host, repo *Repo, projectID string) *Manager {
	return &Manager{host: host, repo: repo, projectID: projectID, pools: map[string][]spare{}}
}

// Place says where a workspace is and how git may run in it.
type Place struct {
	// Path is ROOT/KEY.
	Path string
	// Git is false for a directory workspace.
	Git bool
	// Keep are the ignored paths that may pass from one issue to the next.
	Keep []string
	// Readable is what git may read beyond the workspace; nil runs it unconfined.
	Readable []string
}

func (m *Manager) own(root string) string { return filepath.Join(root, ".podium-"+m.projectID) }

func (m *Manager) at(place Place) *Workspace {
	key := filepath.Base(place.Path)
	return &Workspace{Place: place, manager: m, key: key, record: filepath.Join(m.own(filepath.Dir(place.Path)), "issues", key)}
}

// Find opens the workspace at a place, or returns nil if there is none that was
// ever made ready. It clears away one that was left half made.
func (m *Manager) Find(ctx context.Context, place Place) (*Workspace, error) {
	w := m.at(place)
	if err := w.lock(); errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // none is an ordinary answer
	} else if err != nil {
		return nil, err
	}
	ready, err := w.loadState()
	if err == nil && ready {
		if err = w.reopen(ctx); err == nil {
			return w, nil
		}
	}
	defer w.Close()
	if err != nil {
		return nil, err
	}
	return nil, w.remove()
}

// Create makes a workspace at a place where Find found none, with a commit's
// files unless it is a directory. With pristine, it holds no kept path that an
// agent may have written. It stays half made until Ready.
func (m *Manager) Create(ctx context.Context, place Place, commit string, pristine bool) (*Workspace, error) {
	w := m.at(place)
	if _, err := os.Lstat(w.Path); err == nil {
		return nil, fmt.Errorf("%s exists, and this project did not make it; move it away or change workspace.root", w.Path)
	}
	if err := m.makeRoot(filepath.Dir(w.Path)); err != nil {
		return nil, err
	}
	err := w.fill(ctx, commit, pristine)
	if err != nil {
		err = errors.Join(err, w.Discard())
		return nil, err
	}
	return w, nil
}

func (m *Manager) makeRoot(root string) error {
	own := m.own(root)
	if _, err := os.Stat(filepath.Join(own, "pool")); err == nil {
		return nil
	}
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		// The root may lie inside the project, whose `git status` must not change.
		if err := errors.Join(os.MkdirAll(root, 0o700), os.WriteFile(filepath.Join(root, ".gitignore"), []byte("*\n"), 0o600)); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(filepath.Join(own, "issues"), 0o700), os.MkdirAll(filepath.Join(own, "pool"), 0o700))
}

// pool must be called with mu held.
func (m *Manager) pool(root string) []spare {
	spares, known := m.pools[root]
	if !known {
		for _, record := range m.spareRecords(root) {
			spares = append(spares, spare{record: record})
		}
		m.pools[root] = spares
	}
	return spares
}

func (m *Manager) spareRecords(root string) []string {
	dir := filepath.Join(m.own(root), "pool")
	entries, _ := os.ReadDir(dir)
	var records []string
	for _, entry := range entries {
		records = append(records, filepath.Join(dir, entry.Name()))
	}
	return records
}

// takeSpare moves a spare's record to another place, preferring one at commit.
func (m *Manager) takeSpare(root, commit, to string) (spare, bool) {
	return m.take(root, to, func(spares []spare) int {
		if i := slices.IndexFunc(spares, func(s spare) bool { return s.commit == commit }); i >= 0 {
			return i
		}
		return len(spares) - 1
	})
}

// take moves the record of the spare whose index choose returns, unless that is negative.
func (m *Manager) take(root, to string, choose func([]spare) int) (spare, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for spares := m.pool(root); len(spares) > 0; spares = m.pools[root] {
		i := choose(spares)
		if i < 0 {
			break
		}
		taken := spares[i]
		m.pools[root] = slices.Delete(spares, i, i+1)
		// It is gone if `podium worktree gc` took it.
		if os.Rename(taken.record, to) == nil {
			return taken, true
		}
	}
	return spare{}, false
}

func (m *Manager) addSpare(root string, ready spare) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	spares := m.pool(root)
	pooled := filepath.Join(m.own(root), "pool", rand.Text()[:10])
	if err := os.Rename(ready.record, pooled); err != nil {
		return err
	}
	ready.record = pooled
	m.pools[root] = append(spares, ready)
	return nil
}

// Spares counts the checkouts that wait for reuse in a root.
func (m *Manager) Spares(root string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.pool(root))
}

// Warm makes sure that a root has a spare at commit, so that the next issue starts at once.
func (m *Manager) Warm(ctx context.Context, scratch Place, commit string) error {
	m.mu.Lock()
	warm := slices.ContainsFunc(m.pool(filepath.Dir(scratch.Path)), func(s spare) bool { return s.commit == commit })
	m.mu.Unlock()
	if warm {
		return nil
	}
	w, err := m.Create(ctx, scratch, commit, false)
	if err != nil {
		return err
	}
	return w.Recycle(ctx, commit)
}

// scratchPrefix starts the name of a workspace that belongs to no issue. No key starts so.
const scratchPrefix = ".scratch-"

// ScratchPath returns a new path for a workspace whose files are of no value.
func ScratchPath(root string) string { return filepath.Join(root, scratchPrefix+rand.Text()[:10]) }

// DropScratch removes the scratch workspaces that a crash left in a root.
func (m *Manager) DropScratch(root string) error {
	entries, _ := os.ReadDir(filepath.Join(m.own(root), "issues"))
	var err error
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) {
			err = errors.Join(err, m.at(Place{Path: filepath.Join(root, entry.Name()), Git: m.repo != nil}).Discard())
		}
	}
	return err
}

// DropSpares removes a root's pool.
func (m *Manager) DropSpares(root string) error {
	return m.dropSpares(root, func([]spare) int { return 0 })
}

func (m *Manager) dropSpares(root string, choose func([]spare) int) error {
	for {
		record := filepath.Join(m.own(root), "issues", filepath.Base(ScratchPath(root)))
		if _, taken := m.take(root, record, choose); !taken {
			return nil
		}
		if err := RemoveAll(record); err != nil {
			return err
		}
	}
}

// PoolPath is the folder that holds a root's spares.
func (m *Manager) PoolPath(root string) string { return filepath.Join(m.own(root), "pool") }
