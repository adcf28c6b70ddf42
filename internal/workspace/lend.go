package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Lend makes the files exactly the last checkpoint and what set-up provided, for
// the checks or a reviewer. It returns the ignored paths that it had to hide: a
// check that passed thanks to one would fail on the commit anywhere else.
func (w *Workspace) Lend() (hidden []string, err error) {
	w.state.Lent = true
	if err := w.saveState(); err != nil {
		return nil, err
	}
	hidden = w.unprovided()
	return hidden, w.hideIgnored(hidden)
}

// Reclaim undoes whatever was done to the files since Lend.
func (w *Workspace) Reclaim(ctx context.Context) error {
	if err := w.scan(ctx); err != nil {
		return err
	}
	changed, untracked := w.edits()
	for _, name := range untracked {
		if _, furnished := w.state.Furnished[name]; furnished {
			w.state.Furnished[name] = stampOf(w.root, name)
			w.seen.untracked = append(w.seen.untracked, name)
			continue
		}
		if err := removeIn(w.root, name); err != nil {
			return err
		}
		w.removeEmptyParents(name)
	}
	if err := w.restore(ctx, changed); err != nil {
		return err
	}
	if err := w.unhideIgnored(keepOld); err != nil {
		return err
	}
	w.state.Lent = false
	return w.saveState()
}

// unprovided lists the ignored paths of the last scan that are the agent's own doing.
// A cache that says it is one, as Cargo's target folder does, changes no result.
func (w *Workspace) unprovided() []string {
	provided := make(map[string]bool, len(w.state.Provided))
	for _, name := range w.state.Provided {
		provided[name] = true
	}
	return slices.DeleteFunc(slices.Clone(w.seen.ignored), func(name string) bool {
		return provided[name] || matchesAny(w.Keep, name) || w.holdsKept(name) || stampOf(w.root, path.Join(name, "CACHEDIR.TAG")) != "absent"
	})
}

// hideIgnored moves paths into the record. Each goes into a numbered folder
// beside a file that holds its name, so that a crash loses nothing.
func (w *Workspace) hideIgnored(names []string) error {
	for i, name := range names {
		name = strings.TrimSuffix(name, "/")
		dir := w.inRecord("hidden", strconv.Itoa(i))
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "name"), []byte(name), 0o600)); err != nil {
			return err
		}
		err := w.inParent(name, func(parent int, base string) error {
			return unix.Renameat(parent, base, unix.AT_FDCWD, filepath.Join(dir, "content"))
		})
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("hide %s: %w", name, err)
		}
	}
	return nil
}

// A clash says which stays when a hidden path was made again while it was away.
type clash bool

const (
	keepOld clash = false
	keepNew clash = true
)

func (w *Workspace) unhideIgnored(winner clash) error {
	entries, _ := os.ReadDir(w.inRecord("hidden"))
	for _, entry := range entries {
		content := w.inRecord("hidden", entry.Name(), "content")
		text, _ := os.ReadFile(w.inRecord("hidden", entry.Name(), "name"))
		name := string(text)
		if _, err := os.Lstat(content); err != nil || name == "" || winner == keepNew && stampOf(w.root, name) != "absent" {
			continue
		}
		err := errors.Join(removeIn(w.root, name), w.root.MkdirAll(path.Dir(name), 0o777))
		if err == nil {
			err = w.inParent(name, func(parent int, base string) error { return unix.Renameat(unix.AT_FDCWD, content, parent, base) })
		}
		if err != nil {
			return fmt.Errorf("put back %s: %w", name, err)
		}
		w.seen.ignored = append(w.seen.ignored, name)
	}
	if len(entries) == 0 {
		return nil
	}
	return RemoveAll(w.inRecord("hidden"))
}

// inParent hands use the folder that holds a path, opened without leaving the workspace.
func (w *Workspace) inParent(name string, use func(parent int, base string) error) error {
	parent, err := w.root.OpenFile(path.Dir(name), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer parent.Close()
	return use(int(parent.Fd()), path.Base(name))
}
