// Package sandbox decides what a run's processes may reach and which variables
// they get. Package proc enforces it.
package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/workflow"
)

// Places are the folders that the policy is built around.
type Places struct {
	// UserState holds every project's state, and State this one's.
	UserState, State string
	Project          string
	// Checkout is the top of the project's repository, and Objects what workspaces borrow from it.
	Checkout string
	Objects  []string
}

// Site is what this machine offers to every run. Surveying it takes some
// milliseconds, so it is done once.
type Site struct {
	Places
	Host agent.Host

	// private are the folders that no automatic grant may contain.
	private    []string
	system     []string
	toolchains []toolchain
	// plainBins are the folders on PATH that belong to no installation.
	plainBins []string
	// git is the little that git needs, which keeps its many starts cheap.
	git    []string
	basics []string
	self   string
	// censored maps files in the home to their text without credentials.
	censored map[string]string
}

// Survey looks at the machine.
func Survey(places Places, workspaceRoot string) *Site {
	home, _ := os.UserHomeDir()
	s := &Site{Places: places, Host: agent.Host{Home: home, Environ: os.Environ()}}
	s.self, _ = os.Executable()
	for _, dir := range []string{home, places.UserState, places.Project, places.Checkout, workspaceRoot} {
		if dir != "" && dir != "/" {
			s.private = append(s.private, resolved(dir))
		}
	}
	hidden := slices.Concat(s.private, rootSecrets())
	for _, dir := range systemDirs {
		if _, err := os.Stat(dir); err != nil {
			continue
		}
		if actual := resolved(dir); actual == dir || !covered(actual, systemDirs) {
			s.system = append(s.system, proc.Around(actual, hidden)...)
		}
	}
	// It often links out of /etc.
	s.system = append(s.system, resolved("/etc/resolv.conf"))
	s.findToolchains()
	s.carryRegistries()
	s.basics = s.basicEnv()

	s.git = slices.DeleteFunc(slices.Clone(s.system), func(path string) bool { return proc.Within(path, "/etc") })
	s.git = slices.Concat(s.git, []string{"/etc/ld.so.cache", "/etc/alternatives"})
	for _, name := range []string{"git", "git-lfs"} {
		if program, err := exec.LookPath(name); err == nil {
			s.git = append(s.git, s.programGrants(program)...)
		}
	}
	return s
}

var systemDirs = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/snap", "/gnu/store", "/home/linuxbrew/.linuxbrew",
	"/var/lib/ca-certificates", "/System", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app", "/var/db/timezone", "/var/select",
}

// rootSecrets lists what only root may read in /etc, such as password hashes and
// host keys. For anyone else, file modes already hide them.
func rootSecrets() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	var secrets []string
	_ = filepath.WalkDir(resolved("/etc"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return nil //nolint:nilerr // what cannot be read is no leak
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			if secrets = append(secrets, path); entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return secrets
}

// resolved follows links as far as the path exists.
func resolved(path string) string {
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return actual
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

func covered(path string, grants []string) bool {
	return slices.ContainsFunc(grants, func(dir string) bool { return proc.Within(path, dir) })
}

// GitReadable is what git in a workspace may read, or nil if nothing is confined.
func (s *Site) GitReadable(wf *workflow.Workflow) []string {
	if !wf.Sandbox.Enabled {
		return nil
	}
	return slices.Concat(s.git, s.Objects)
}

// Borrowing is the site for runs whose workspaces borrow another repository's objects.
func (s *Site) Borrowing(objects []string) *Site {
	other := *s
	other.Objects = objects
	return &other
}

// Verify refuses a workflow whose grants would give away the home or Podium's
// state, and proves that the sandbox confines on this machine.
func (s *Site) Verify(ctx context.Context, host *proc.Host, wf *workflow.Workflow) error {
	if !wf.Sandbox.Enabled {
		return nil
	}
	for key, grants := range map[string][]string{"sandbox.readable": wf.Sandbox.Readable, "sandbox.writable": wf.Sandbox.Writable} {
		for _, grant := range grants {
			if err := s.RequireGrantable(key, grant); err != nil {
				return err
			}
		}
	}
	policies := []*proc.Policy{{Read: s.system}}
	if usesCodex(wf) && codexConfinesItself(wf) {
		bubblewrap := s.bubblewrap(wf)
		if bubblewrap == "" {
			return noBubblewrap("none was found")
		}
		policies = append(policies, &proc.Policy{Read: s.system, Bubblewrap: bubblewrap})
	}
	for _, policy := range policies {
		if err := host.Probe(ctx, policy, s.Project); err != nil && policy.Bubblewrap != "" {
			return noBubblewrap(err.Error())
		} else if err != nil {
			return &model.Error{Code: model.CodeSandbox, Path: "sandbox.enabled", Message: fmt.Sprintf(
				"the sandbox does not work here: %v. Use Linux 6.2 or later with Landlock on, or set `sandbox: {enabled: false}` to run agents with all your access", err)}
		}
	}
	return nil
}

// RequireGrantable refuses a folder that would give away the home or Podium's state. key is where it was given.
func (s *Site) RequireGrantable(key, grant string) error {
	state, actual := resolved(s.UserState), resolved(grant)
	if proc.Within(state, actual) || proc.Within(actual, state) || s.Host.Home != "" && proc.Within(resolved(s.Host.Home), actual) {
		return &model.Error{Code: model.CodeSandbox, Path: key, Message: fmt.Sprintf(
			"%s: %s would give agents your home folder or Podium's state (%s); name the folders that they need instead", key, grant, s.UserState)}
	}
	return nil
}

// Bare is the sandbox of a program that needs nothing of a project's, or nil if the workflow has none.
func (s *Site) Bare(wf *workflow.Workflow, program string, writable ...string) *proc.Policy {
	if !wf.Sandbox.Enabled {
		return nil
	}
	path, _ := exec.LookPath(program)
	return &proc.Policy{Read: slices.Concat(s.system, s.programGrants(path)), Write: writable}
}

// Works reports whether the sandbox can keep a process out of a folder on this machine.
func Works(ctx context.Context, host *proc.Host, dir string) bool {
	return host.Probe(ctx, &proc.Policy{Read: Survey(Places{Project: dir}, "").system}, dir) == nil
}
