package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"podium/internal/proc"
)

func repoOf(t *testing.T, files map[string]string) (*Repo, *proc.Host) {
	t.Helper()
	dir, host := t.TempDir(), proc.NewHost()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for name, text := range files {
		if err := writeOver(dir, name, text); err != nil {
			t.Fatal(err)
		}
	}
	if err := Init(t.Context(), host, dir, "Start"); err != nil {
		t.Fatal(err)
	}
	repo, err := OpenRepo(t.Context(), host, dir, "id")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repo.Close)
	return repo, host
}

func TestARefWaitsForAnotherWriterOfIt(t *testing.T) {
	repo, _ := repoOf(t, map[string]string{"file": ""})
	tip, err := repo.MustTip("main")
	lock := filepath.Join(repo.common, repo.namespace, "aside", tip+".lock")
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(lock), 0o700), os.WriteFile(lock, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	// The other's sync takes longer than the tenth of a second that git waits by itself.
	defer time.AfterFunc(500*time.Millisecond, func() { _ = os.Remove(lock) }).Stop()
	if err := repo.SetAside(tip); err != nil {
		t.Error(err)
	}
}
