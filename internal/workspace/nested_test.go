package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestRepositoryIsFoundInAFolderThatWasReadBefore(t *testing.T) {
	dir := t.TempDir()
	deep := filepath.Join(dir, "a", "b")
	if err := os.MkdirAll(filepath.Join(deep, "c"), 0o700); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	w := &Workspace{Place: Place{Path: dir}, root: root}
	defer w.Close()
	// Only the passing of time makes a folder old enough to be remembered.
	for range time.Tick(fineTick) {
		if found := w.findNested(nil); found != "" {
			t.Fatalf("found %s", found)
		} else if w.folders["a/b"].stamp != (folderStamp{}) {
			break
		}
	}
	before, _ := os.Stat(deep)
	if err := errors.Join(os.Mkdir(filepath.Join(deep, ".git"), 0o700), os.Chtimes(deep, before.ModTime(), before.ModTime())); err != nil {
		t.Fatal(err)
	}
	if found := w.findNested(nil); found != "a/b" {
		t.Errorf("found %q", found)
	}
}
