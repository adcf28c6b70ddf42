// Package e2e drives the built binary as a person would: scripts in testdata,
// and Go tests where a scripted model or a signal is needed.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// binDir holds the binary under test.
var binDir string

// racing says that the tests were built with the race detector, as the binary then is.
var racing = func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()

func TestMain(m *testing.M) {
	flag.Parse()
	// The tests mostly wait, so more than one per core pays.
	if parallel := flag.Lookup("test.parallel"); parallel.Value.String() == parallel.DefValue {
		_ = parallel.Value.Set("4")
	}
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	if binDir, err = os.MkdirTemp("", "podium-bin"); err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	args := []string{"build", "-o", filepath.Join(binDir, "podium")}
	if racing {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "podium/cmd/podium")...).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("build podium: %w\n%s", err, out)
	}
	// One test runs it as another user.
	if err := os.Chmod(binDir, 0o755); err != nil {
		return 0, err
	}
	defer databases.Close()
	return m.Run(), nil
}
