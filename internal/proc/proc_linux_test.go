package proc

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"podium/internal/agent"
)

var system = []string{"/usr", "/bin", "/lib", "/lib64", "/etc"}

func script(text string) Spec {
	return Spec{Args: Shell(text), Env: []string{"PATH=/usr/bin:/bin"}, Dir: "/"}
}

func newHost(t *testing.T) *Host {
	t.Helper()
	host := NewHost()
	t.Cleanup(host.Close)
	return host
}

// startEscapee starts a script whose child leaves the session, clears its
// environment and ignores SIGTERM, and returns that child's pid.
func startEscapee(t *testing.T, group *Group, then string, linger bool) (*Process, int) {
	t.Helper()
	spec := script(`read pid < <(setsid env -i /bin/sh -c 'trap "" TERM; echo $$; exec sleep 600'); echo $pid; ` + then)
	spec.Linger = linger
	p, err := group.Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(p.Stdout()).ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	return p, pid
}

func TestNoDescendantSurvives(t *testing.T) {
	for name, finish := range map[string]func(*Host, *Process){
		"a stop":       func(_ *Host, p *Process) { p.Stop() },
		"a clean exit": func(_ *Host, p *Process) { _ = p.Stdin().Close(); _ = p.Wait() },
		"a sweep":      func(h *Host, _ *Process) { Sweep(h.ID()) },
		"the host's death": func(h *Host, _ *Process) {
			_ = watch(h.ID(), strings.NewReader("bb"), time.Hour)
		},
		"the host's silence": func(h *Host, p *Process) {
			beats, host := io.Pipe()
			defer host.Close()
			go func() { _ = watch(h.ID(), beats, time.Millisecond) }()
			_ = p.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := newHost(t)
			p, escapee := startEscapee(t, host.NewGroup(), "cat", false)
			bystander, err := newHost(t).Start(script("cat"))
			if err != nil {
				t.Fatal(err)
			}
			finish(host, p)
			if !isZombie(escapee) {
				t.Error("the escaped child is still alive")
			}
			if isZombie(bystander.Pid()) {
				t.Error("another host's process was ended")
			}
		})
	}
}

func TestLingeringServerLivesUntilItsGroupCloses(t *testing.T) {
	t.Parallel()
	group := newHost(t).NewGroup()
	p, server := startEscapee(t, group, "true", true)
	if _, err := io.ReadAll(p.Stdout()); err != nil || p.Wait() != nil || isZombie(server) {
		t.Fatalf("the hook should end and leave its server: %v, %v", err, p.Wait())
	}
	group.Close()
	if !isZombie(server) {
		t.Error("the server outlived its group")
	}
}

func TestFailureCarriesCodeAndStderr(t *testing.T) {
	var out strings.Builder
	err := newHost(t).NewGroup().Run(t.Context(), script("cat; echo oops >&2; exit 7"), strings.NewReader("last line"), &out)
	exit, ok := errors.AsType[*agent.ExitError](err)
	if !ok || exit.Code != 7 || exit.Message != "exit status 7: oops" || out.String() != "last line" {
		t.Errorf("got %#v and output %q", err, out.String())
	}
}

func TestSandboxAllowsOnlyItsGrants(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"work/a", "tools/bin", "tools/credentials", "home/key"} {
		if err := errors.Join(os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755), os.WriteFile(filepath.Join(dir, name), nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../home", filepath.Join(dir, "tools/link")); err != nil {
		t.Fatal(err)
	}
	host := newHost(t)
	neighbour, err := host.Start(script("cat"))
	if err != nil {
		t.Fatal(err)
	}
	tools := Around(filepath.Join(dir, "tools"), []string{filepath.Join(dir, "tools/credentials")})
	policy := &Policy{Read: slices.Concat(system, tools), Write: []string{filepath.Join(dir, "work")}}
	if err := host.Probe(t.Context(), policy, dir); err != nil {
		t.Fatal(err)
	}
	if host.Probe(t.Context(), policy, filepath.Join(dir, "work")) == nil {
		t.Error("the probe passed on a folder that is granted")
	}
	for command, allowed := range map[string]bool{
		"echo x >work/a && mkdir work/b && mv work/a work/b/": true,
		"cat tools/bin":           true,
		"echo x >tools/bin":       false,
		"cat tools/credentials":   false,
		"cat tools/link/key":      false,
		"ln home/key work/stolen": false,
		"touch home/new":          false,
		"cat /proc/" + strconv.Itoa(neighbour.Pid()) + "/environ": false,
	} {
		spec := script(command)
		spec.Dir, spec.Sandbox = dir, policy
		if err := host.NewGroup().Run(t.Context(), spec, nil, io.Discard); (err == nil) != allowed {
			t.Errorf("%s: allowed should be %v, got %v", command, allowed, err)
		}
	}
	if _, err := os.ReadFile(filepath.Join(dir, "home/key")); err != nil {
		t.Errorf("the host confined itself: %v", err)
	}
}
