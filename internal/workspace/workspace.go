package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Workspace is one issue's private folder, held by one run.
type Workspace struct {
	Place
	manager *Manager
	key     string
	// record is Podium's own folder for the workspace, out of the agent's reach.
	record string
	held   *os.File
	root   *os.Root

	state state
	// tree is what Podium's index holds, or "" if that is not known.
	tree string
	// seen is the last scan of the files.
	seen status
	// origin is the last full checkout, if this process made it and it can be returned to.
	origin *origin
	// folders is what the last search for nested repositories read.
	folders map[string]folder
}

// state is what must be known of a workspace after a crash. Its file is also the
// mark that the workspace was made whole.
type state struct {
	// Head is the commit that the files were last saved as, or set to.
	Head string `json:"head,omitempty"`
	// AgentHead is the last commit of the agent's own repository that is saved.
	AgentHead string `json:"agent_head,omitempty"`
	// AgentRefs is the packed-refs file that Podium gave that repository.
	AgentRefs string `json:"agent_refs,omitempty"`
	// Provided are the ignored paths that set-up and hooks made. Furnished stamps the
	// others that they made or changed: those are no part of the agent's work
	// unless it changes them in turn.
	Provided  []string          `json:"provided,omitempty"`
	Furnished map[string]string `json:"furnished,omitempty"`
	// Pushed is the last commit of a directory workspace that Podium pushed.
	Pushed string `json:"pushed,omitempty"`
	// Lent says that all work is saved and something else, such as a check, has the files.
	Lent bool `json:"lent,omitempty"`
	// Furnishing says that all work is saved and set-up has the files.
	Furnishing bool `json:"furnishing,omitempty"`
}

const stateFile = "state.json"

func (w *Workspace) inRecord(name ...string) string {
	return filepath.Join(append([]string{w.record}, name...)...)
}

// lock keeps `podium worktree gc` and a run from holding one workspace at once.
func (w *Workspace) lock() error {
	held, err := os.Open(w.record)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(held.Fd()), syscall.LOCK_EX); err != nil {
		return errors.Join(err, held.Close())
	}
	w.held = held
	// Whoever had it may have removed it.
	if _, err := os.Stat(w.record); err != nil {
		w.Close()
		return err
	}
	return nil
}

// Close lets go of the workspace and leaves it as it is.
func (w *Workspace) Close() {
	if w.root != nil {
		_ = w.root.Close()
	}
	if w.held != nil {
		_ = w.held.Close()
	}
	w.root, w.held = nil, nil
}

func (w *Workspace) loadState() (ready bool, err error) {
	text, err := os.ReadFile(w.inRecord(stateFile))
	if err == nil {
		_, err = os.Lstat(w.Path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := json.Unmarshal(text, &w.state); err != nil {
		return false, fmt.Errorf("read %s: %w", w.inRecord(stateFile), err)
	}
	// The strategy that made it counts, not today's.
	w.Git = w.state.Head != ""
	return true, nil
}

// saveState does nothing for a workspace that is not ready, which the file would mark.
func (w *Workspace) saveState() error {
	if _, err := os.Stat(w.inRecord(stateFile)); err != nil {
		return nil //nolint:nilerr // see above
	}
	return w.Ready()
}

// Ready marks a new workspace as whole. Until then a later run makes it anew.
func (w *Workspace) Ready() error {
	text, err := json.Marshal(w.state)
	if err != nil {
		return err
	}
	file, err := os.Create(w.inRecord(stateFile + ".new"))
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), w.inRecord(stateFile))
}

// Head is the commit that the files were last saved as, or set to.
func (w *Workspace) Head() string { return w.state.Head }

func (w *Workspace) fill(ctx context.Context, commit string, pristine bool) (err error) {
	var taken spare
	reused := false
	if w.Git {
		taken, reused = w.manager.takeSpare(filepath.Dir(w.Path), commit, w.record)
	}
	if reused {
		err = os.Rename(w.inRecord("files"), w.Path)
	} else if err = os.Mkdir(w.record, 0o700); err == nil {
		err = os.Mkdir(w.Path, 0o777)
	}
	if err == nil {
		err = w.lock()
	}
	if err == nil {
		w.root, err = os.OpenRoot(w.Path)
	}
	if err != nil || !w.Git {
		return err
	}
	if taken.commit != commit {
		if err := w.manager.repo.pin(w.key, commit); err != nil {
			return err
		}
	}
	if w.folders = taken.folders; taken.commit == "" {
		err = w.writeOwnGit(commit)
	}
	if err == nil && taken.commit != commit {
		err = w.checkout(ctx, commit)
	} else if err == nil {
		w.state.Head, w.tree, w.origin = commit, taken.tree, taken.origin
	}
	pristine = pristine && len(w.Keep) > 0
	if err != nil || !reused || taken.commit != "" && !pristine {
		return err
	}
	if err := w.scan(ctx); err != nil {
		return err
	}
	if pristine {
		w.seen.untracked, w.seen.ignored = append(w.seen.untracked, w.seen.ignored...), nil
	}
	err = w.removeStrays()
	w.seen = status{}
	return err
}

// reopen undoes what a crash, or a move of the project, did to a workspace.
func (w *Workspace) reopen(ctx context.Context) (err error) {
	if w.root, err = os.OpenRoot(w.Path); err != nil || !w.Git {
		return err
	}
	if w.manager.repo == nil {
		return fmt.Errorf("%s is a git workspace, but the project is no longer in a repository", w.Path)
	}
	if w.manager.repo.Lacks(w.state.Head) {
		return fmt.Errorf("the repository no longer has the commits of %s, as when it is cloned anew; move that folder away, keeping what you want of it, and the issue starts afresh", w.Path)
	}
	_ = os.Remove(w.inRecord("git", "index.lock"))
	_ = w.root.Remove(".git/index.lock")
	if err := w.writeOwnGit(w.state.Head); err != nil {
		return err
	}
	w.relink()
	switch {
	case w.state.Lent:
		return w.Reclaim(ctx)
	case w.state.Furnishing:
		return w.noteFurnishings(ctx)
	}
	return nil
}

// Discard removes a workspace whose files are of no value, or are saved.
func (w *Workspace) Discard() error {
	defer w.Close()
	return errors.Join(w.remove(), w.unpinScratch())
}

func (w *Workspace) unpinScratch() error {
	if !w.Git || !strings.HasPrefix(w.key, scratchPrefix) {
		return nil
	}
	return w.manager.repo.unpin(w.key)
}

// remove takes the mark away first and the record last, so that a crash in
// between leaves something that is known to be Podium's and half made.
func (w *Workspace) remove() error {
	if err := os.Remove(w.inRecord(stateFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := RemoveAll(w.Path); err != nil {
		return err
	}
	return RemoveAll(w.record)
}

// Recycle puts a git workspace whose work is saved, and whose processes have
// ended, into the pool with a commit's files. If that fails, it is removed.
func (w *Workspace) Recycle(ctx context.Context, commit string) error {
	if err := w.recycle(ctx, commit); err != nil {
		return errors.Join(err, w.Discard())
	}
	w.Close()
	return w.unpinScratch()
}

func (w *Workspace) recycle(ctx context.Context, commit string) error {
	if err := os.Remove(w.inRecord(stateFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := errors.Join(removeIn(w.root, ".git"), w.removeStrays()); err != nil {
		return err
	}
	err := errors.Join(w.manager.repo.borrow(commit), w.reset(ctx, commit))
	if err == nil {
		err = os.Rename(w.Path, w.inRecord("files"))
	}
	if err != nil {
		return err
	}
	return w.manager.addSpare(filepath.Dir(w.Path), spare{record: w.record, commit: commit, tree: w.tree, origin: w.origin, folders: w.folders})
}

// removeStrays removes what the last scan found outside the index, but for what is kept.
func (w *Workspace) removeStrays() (err error) {
	for _, name := range w.seen.untracked {
		err = errors.Join(err, removeIn(w.root, name))
		w.removeEmptyParents(name)
	}
	for _, name := range w.seen.ignored {
		err = errors.Join(err, w.removeUnkept(name))
		w.removeEmptyParents(name)
	}
	for _, dir := range w.seen.emptied {
		_ = w.root.Remove(dir)
		w.removeEmptyParents(dir)
	}
	return err
}

func (w *Workspace) removeUnkept(name string) (err error) {
	name = strings.TrimSuffix(name, "/")
	if matchesAny(w.Keep, name) {
		return nil
	}
	if !w.holdsKept(name) {
		return removeIn(w.root, name)
	}
	for _, entry := range list(w.root, name) {
		err = errors.Join(err, w.removeUnkept(name+"/"+entry.Name()))
	}
	return err
}

func (w *Workspace) holdsKept(dir string) bool {
	for _, pattern := range w.Keep {
		if strings.HasPrefix(pattern, strings.TrimSuffix(dir, "/")+"/") {
			info, err := w.root.Lstat(dir)
			return err == nil && info.IsDir()
		}
	}
	return false
}

func (w *Workspace) removeEmptyParents(name string) {
	for dir := filepath.Dir(strings.TrimSuffix(name, "/")); dir != "." && w.root.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
}
