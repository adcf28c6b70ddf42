package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"podium/internal/proc"
)

// Podium reads and sets a workspace's files through a git folder of its own, in
// the record. Nothing that the agent does to its .git, such as a filter, a hook
// or skip-worktree, can run code there or hide an edit. That git writes objects
// straight into the project's repository, so no fetch is needed.

// carried are the project's settings that decide how files become objects.
// Filters other than LFS are left out: they may run the workspace's scripts.
var carried = []string{
	"core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode", "core.sharedrepository",
	"filter.lfs.clean", "filter.lfs.smudge", "filter.lfs.process", "filter.lfs.required",
}

// configText is the start of the config of both git folders of a workspace.
func (r *Repo) configText() string {
	var text strings.Builder
	text.WriteString("[core]\nrepositoryformatversion = 1\nbare = false\n")
	if r.objectFormat != "sha1" {
		text.WriteString(configEntry("extensions.objectformat", r.objectFormat))
	}
	for _, key := range carried {
		if value, set := r.config[key]; set {
			text.WriteString(configEntry(key, value))
		}
	}
	return text.String()
}

func configEntry(key, value string) string {
	last := strings.LastIndexByte(key, '.')
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
	return fmt.Sprintf("[%s]\n%s = \"%s\"\n", key[:last], key[last+1:], escaped)
}

// excludes is the repository's own list of ignored files, then the person's.
func (r *Repo) excludes() []byte {
	home, _ := os.UserHomeDir()
	personal := filepath.Join(home, ".config", "git", "ignore")
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		personal = filepath.Join(dir, "git", "ignore")
	}
	if file, set := r.config["core.excludesfile"]; set {
		personal = strings.Replace(file, "~/", home+"/", 1)
	}
	theirs, _ := os.ReadFile(personal)
	own, _ := os.ReadFile(filepath.Join(r.common, "info", "exclude"))
	return slices.Concat(theirs, []byte("\n"), own)
}

func (r *Repo) lfsStorage() string { return filepath.Join(r.common, "lfs") }

func (w *Workspace) writeOwnGit(head string) error {
	repo, dir := w.manager.repo, w.inRecord("git")
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "refs"), 0o700), os.MkdirAll(filepath.Join(dir, "info"), 0o700)); err != nil {
		return err
	}
	// Threads only add to the cost when several workspaces are scanned at once.
	config := repo.configText() + configEntry("lfs.storage", repo.lfsStorage()) + configEntry("core.preloadindex", "false")
	shallow, err := os.ReadFile(filepath.Join(repo.common, "shallow"))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "shallow"), shallow, 0o600)
	} else {
		err = os.RemoveAll(filepath.Join(dir, "shallow"))
	}
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(dir, "info", "exclude"), repo.excludes(), 0o600),
		w.setHead(head))
}

// setHead also sets the own git folder's HEAD, which only makes `git status` fast.
func (w *Workspace) setHead(commit string) error {
	w.state.Head = commit
	// Every id is as long as the last, and truncating would make ext4 flush the file.
	file, err := os.OpenFile(w.inRecord("git", "HEAD"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(commit + "\n")
	return errors.Join(err, file.Close())
}

// confinedTimeout bounds a git that reads an agent's files, any of which may be a pipe.
const confinedTimeout = 10 * time.Minute

// confined returns git, without the host's settings or credentials, on some git folder.
func (w *Workspace) confined(gitDir, workTree string, write ...string) git {
	g := git{group: w.manager.host.Own(), dir: workTree, timeout: confinedTimeout, env: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + workTree,
	}}
	if w.Readable != nil {
		g.sandbox = &proc.Policy{Read: append(slices.Clip(w.Readable), w.Path), Write: write}
	}
	return g
}

func (w *Workspace) ownGit() git {
	repo := w.manager.repo
	objects := filepath.Join(repo.common, "objects")
	g := w.confined(w.inRecord("git"), w.Path, w.Path, w.inRecord("git"), objects, repo.lfsStorage())
	// A scan that had to compare files by content saves that in the index, or the next command would do it again.
	g.env = append(g.env, "GIT_OBJECT_DIRECTORY="+objects, "GIT_OPTIONAL_LOCKS=1")
	return g
}

// status is how the files differ from the index. A folder ends in a slash.
type status struct {
	changed   []string
	untracked []string
	ignored   []string
	// emptied are folders with nothing in them, which git does not report. Unsaved finds them.
	emptied []string
}

// scan is the one pass over all files that a checkpoint needs. It never enters
// a nested repository, whose config is the agent's.
func (w *Workspace) scan(ctx context.Context) error {
	out, err := w.ownGit().run(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames", "--ignore-submodules=dirty")
	if err != nil {
		return err
	}
	w.seen = status{}
	for _, entry := range splitNUL(out) {
		if len(entry) < 4 {
			return fmt.Errorf("git status printed %q", entry)
		}
		switch name := entry[3:]; entry[1] {
		case ' ':
		case '?':
			w.seen.untracked = append(w.seen.untracked, name)
		case '!':
			w.seen.ignored = append(w.seen.ignored, name)
		default:
			w.seen.changed = append(w.seen.changed, name)
		}
	}
	return nil
}

// isFurnishing reports whether a path is as set-up left it.
func (w *Workspace) isFurnishing(name string) bool {
	stamp, furnished := w.state.Furnished[name]
	return furnished && stamp == stampOf(w.root, name)
}

// edits splits the last scan: it returns the paths that are not furnishings, and leaves the rest.
func (w *Workspace) edits() (changed, untracked []string) {
	split := func(all *[]string) (edits []string) {
		*all = slices.DeleteFunc(*all, func(name string) bool {
			if w.isFurnishing(name) {
				return false
			}
			edits = append(edits, name)
			return true
		})
		return edits
	}
	return split(&w.seen.changed), split(&w.seen.untracked)
}

func (w *Workspace) stage(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	w.tree = ""
	w.leaveOrigin()
	_, err := w.ownGit().feed(ctx, joinNUL(names), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}

// snapshot puts the files into the index and returns its tree.
func (w *Workspace) snapshot(ctx context.Context) (tree string, err error) {
	var changed, untracked []string
	for entered := true; entered; {
		if err := w.scan(ctx); err != nil {
			return "", err
		}
		changed, untracked = w.edits()
		if entered, err = w.enterNested(ctx, untracked); err != nil {
			return "", err
		}
	}
	w.origin.note(changed, untracked)
	if err := w.stage(ctx, w.stageable(changed, untracked)); err != nil {
		return "", err
	}
	if w.tree == "" {
		w.tree, err = w.ownGit().run(ctx, "write-tree")
	}
	return w.tree, err
}

// stageable drops the paths that update-index refuses because a file or link now
// stands where their folder was; staging that file removes them.
func (w *Workspace) stageable(changed, untracked []string) []string {
	added := make(map[string]bool, len(untracked))
	for i, name := range untracked {
		untracked[i] = strings.TrimSuffix(name, "/")
		added[untracked[i]] = true
	}
	return append(slices.DeleteFunc(changed, func(name string) bool {
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			if added[dir] {
				return true
			}
		}
		return false
	}), untracked...)
}

// enterNested makes git see the files of new repositories inside the workspace,
// such as `cargo new` leaves; it would otherwise save none of them. Git enters
// any folder of which the index has a file, and the next scan drops that file.
// A submodule, whose .git is a file, is left to be saved as one.
func (w *Workspace) enterNested(ctx context.Context, untracked []string) (bool, error) {
	var entries strings.Builder
	for _, name := range untracked {
		if !strings.HasSuffix(name, "/") {
			continue
		}
		if info, err := w.root.Lstat(name + ".git"); err == nil && info.IsDir() {
			fmt.Fprintf(&entries, "100644 %s\t%s.podium-placeholder\x00", w.state.Head, name)
		}
	}
	if entries.Len() == 0 {
		return false, nil
	}
	w.tree, w.origin = "", nil
	_, err := w.ownGit().feed(ctx, entries.String(), "update-index", "--add", "--replace", "-z", "--index-info")
	return err == nil, err
}
