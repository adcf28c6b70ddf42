package proc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Policy is an allowlist: a confined process reaches these paths, all that is
// beneath them, and nothing else. Paths that do not exist are skipped.
type Policy struct {
	// Read also allows running programs.
	Read  []string
	Write []string
	// Bubblewrap is the program to confine with instead of Landlock, for an agent
	// that builds a sandbox of its own, which Landlock would not let it mount.
	Bubblewrap string
}

// devices are what programs expect of /dev. /dev/pts is left out: it holds the
// terminals that the person types passwords into.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/shm"}

// Within reports whether path is dir or lies beneath it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Around returns paths that together cover dir except for the hidden ones.
// A grant cannot be taken back further down, so the way to each hidden path is
// granted entry by entry. All arguments must be free of symbolic links.
func Around(dir string, hidden []string) []string {
	if slices.Contains(hidden, dir) {
		return nil
	}
	if !slices.ContainsFunc(hidden, func(h string) bool { return Within(h, dir) }) {
		return []string{dir}
	}
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		// Granting a link would grant its target, which may be anywhere.
		if entry.Type()&os.ModeSymlink == 0 {
			paths = append(paths, Around(filepath.Join(dir, entry.Name()), hidden)...)
		}
	}
	return paths
}

// Probe proves that policy confines on this machine: a shell under it must run,
// and must fail to open a path that we can open and that policy does not grant.
func (h *Host) Probe(ctx context.Context, policy *Policy, denied string) error {
	control, err := os.Open(denied)
	if err != nil {
		return err
	}
	_ = control.Close()
	var said strings.Builder
	script := `if (: <"$0") 2>/dev/null; then echo open; else echo confined; fi`
	spec := Spec{Args: []string{"/bin/sh", "-c", script, denied}, Dir: "/", Sandbox: policy}
	if err := h.Own().Run(ctx, spec, nil, &said); err != nil {
		return err
	}
	if strings.TrimSpace(said.String()) != "confined" {
		return fmt.Errorf("a confined process could still read %s", denied)
	}
	return nil
}
