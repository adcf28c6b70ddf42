// Package agents finds the real agent programs that package.json pins.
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
	// Tests run in their package's folder. The path of this source file would be lost to -trimpath.
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		bin := filepath.Join(dir, "test", "agents", "node_modules", ".bin")
		if exists(filepath.Join(bin, "codex")) && exists(filepath.Join(bin, "claude")) {
			return bin
		}
		if exists(filepath.Join(dir, "go.mod")) || dir == filepath.Dir(dir) {
			t.Fatal("codex and claude are not installed in test/agents: run `make test`, which installs them")
		}
		dir = filepath.Dir(dir)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
