package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Every text has one length and most edits come within a second, so that git cannot tell them by size or time.
func TestAReusedCheckoutIsTheBaseAndEachCheckpointItsFiles(t *testing.T) {
	base := map[string]string{"a": "base", "b": "base", "d/a": "base", "d/e/a": "base"}
	names := []string{"a", "b", "c", "a/x", "d", "d/a", "d/b", "d/e", "d/e/a"}
	repo, host := repoOf(t, base)
	ctx, root, random := t.Context(), t.TempDir(), rand.New(rand.NewPCG(1, 1))
	manager := NewManager(host, repo, "id")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	tip, err := repo.MustTip("main")
	must(err)
	for issue := range 40 {
		w, err := manager.Create(ctx, Place{Path: filepath.Join(root, fmt.Sprint("A-", issue)), Git: true}, tip, false)
		must(err)
		if got := filesIn(t, w.Path); !maps.Equal(got, base) {
			t.Fatalf("issue %d starts with %v", issue, got)
		}
		for range random.IntN(4) {
			for range random.IntN(4) {
				name := names[random.IntN(len(names))]
				if text := []string{"", "base", "this", "that"}[random.IntN(4)]; text == "" {
					_ = os.RemoveAll(filepath.Join(w.Path, name)) // It may lie beneath a file.
				} else {
					must(writeOver(w.Path, name, text))
				}
			}
			commit, err := w.Checkpoint(ctx, "Work")
			must(err)
			listing, err := repo.run(ctx, "grep", "-e", "", commit)
			if !saidNo(err) {
				must(err)
			}
			saved := map[string]string{}
			for line := range strings.FieldsSeq(listing) {
				parts := strings.Split(line, ":")
				saved[parts[1]] = parts[2]
			}
			if want := filesIn(t, w.Path); !maps.Equal(saved, want) {
				t.Fatalf("issue %d saved %v of %v", issue, saved, want)
			}
		}
		if what := w.Unsaved(ctx); what != "" {
			t.Fatalf("issue %d holds %s", issue, what)
		}
		must(w.Recycle(ctx, tip))
	}
	if spares := manager.Spares(root); spares != 1 {
		t.Errorf("it took %d checkouts", spares)
	}
}

// writeOver removes whatever is in the way of a file, but writes into one that is there.
func writeOver(dir, name, text string) (err error) {
	for part := name; part != "."; part = filepath.Dir(part) {
		if info, statErr := os.Stat(filepath.Join(dir, part)); statErr == nil && info.IsDir() == (part == name) {
			err = os.RemoveAll(filepath.Join(dir, part))
		}
	}
	path := filepath.Join(dir, name)
	return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
