// Package agents finds the real agent programs that package.json and slow/package.json pin.
package agents

import (
	"os"
	"path/filepath"
	"testing"
)

// BinDir returns the folder that holds codex and claude. Both are links into its
// parent, node_modules, which a sandbox must therefore let them read; codex also needs node on PATH.
func BinDir(t testing.TB) string {
	t.Helper()
	return binDir(t, "test/agents", "make test", "codex", "claude")
}

// SlowBinDir is as BinDir, for opencode, oh-my-opencode and gemini.
func SlowBinDir(t testing.TB) string {
	t.Helper()
	return binDir(t, "test/agents/slow", "make test-agents", "opencode", "oh-my-opencode", "gemini")
}

func binDir(t testing.TB, folder, installer string, programs ...string) string {
	t.Helper()
	// Tests run in their package's folder. The path of this source file would be lost to -trimpath.
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for !exists(filepath.Join(dir, "go.mod")) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	bin := filepath.Join(dir, folder, "node_modules", ".bin")
	for _, program := range programs {
		if !exists(filepath.Join(bin, program)) {
			t.Fatalf("%s is not installed in %s: run `%s`, which installs it", program, folder, installer)
		}
	}
	return bin
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
