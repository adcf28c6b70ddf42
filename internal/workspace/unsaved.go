package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Unsaved names work that would be lost with the workspace, or returns "". For
// a git workspace it must follow a checkpoint.
func (w *Workspace) Unsaved(ctx context.Context) string {
	if !w.Git {
		return w.unsavedInDirectory(ctx)
	}
	if what := w.unsavedInAgentRepo(ctx); what != "" {
		return what
	}
	entries, _ := os.ReadDir(w.record)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), retiredPrefix) {
			return "an earlier repository with unsaved commits, in " + w.inRecord(entry.Name())
		}
	}
	if dir := w.UsedSubmodule(ctx); dir != "" {
		return "files in the submodule " + dir
	}
	skipped := map[string]bool{}
	for _, name := range slices.Concat(w.seen.ignored, w.seen.untracked) {
		skipped[strings.TrimSuffix(name, "/")] = true
	}
	if dir := w.findNested(skipped); dir != "" {
		return "a nested repository in " + dir
	}
	return ""
}

// UsedSubmodule finds files in a submodule's folder, which no checkpoint holds.
func (w *Workspace) UsedSubmodule(ctx context.Context) string {
	if stampOf(w.root, ".gitmodules") == "absent" {
		return ""
	}
	out, _ := w.ownGit().run(ctx, "ls-files", "--stage", "-z")
	for _, entry := range splitNUL(out) {
		if _, dir, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") && len(list(w.root, dir)) > 0 {
			return dir
		}
	}
	return ""
}

// unsavedInDirectory allows only repositories, at the top or just beneath, whose work is all pushed.
func (w *Workspace) unsavedInDirectory(ctx context.Context) string {
	repos := []string{"."}
	if stampOf(w.root, ".git") == "absent" {
		repos = nil
		for _, entry := range list(w.root, ".") {
			if !entry.IsDir() || stampOf(w.root, entry.Name()+"/.git") == "absent" {
				return "files that are in no repository"
			}
			repos = append(repos, entry.Name())
		}
	}
	for _, dir := range repos {
		g := w.agentGit(filepath.Join(w.Path, dir))
		if out, err := g.run(ctx, "status", "--porcelain", "--untracked-files=normal"); err != nil || out != "" {
			return "uncommitted changes"
		}
		unpushed := append([]string{"rev-list", "-1", "--ignore-missing", "--all", "--not", "--remotes", "--tags"}, strings.Fields(w.state.Pushed)...)
		if out, err := g.run(ctx, unpushed...); err != nil || out != "" {
			return "commits that were never pushed"
		}
	}
	return ""
}

// Fingerprint changes whenever the work does. For a git workspace it must follow a checkpoint.
func (w *Workspace) Fingerprint() string {
	if w.Git {
		return w.state.Head
	}
	var stamps []string
	var walk func(dir string)
	walk = func(dir string) {
		for _, entry := range list(w.root, dir) {
			name := path.Join(dir, entry.Name())
			switch {
			case entry.Name() == ".git":
				stamps = append(stamps, name+stampOf(w.root, name+"/logs/HEAD"))
			case entry.IsDir():
				walk(name)
			default:
				stamps = append(stamps, name+stampOf(w.root, name))
			}
		}
	}
	walk(".")
	slices.Sort(stamps)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(stamps, "\n"))))
}

// Edited reports whether the files differ from the last checkpoint, without making one.
func (w *Workspace) Edited(ctx context.Context) (bool, error) {
	if err := w.scan(ctx); err != nil {
		return false, err
	}
	changed, untracked := w.edits()
	return len(changed)+len(untracked) > 0, nil
}
