package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"podium/internal/agent"
	"podium/internal/proc"
	"podium/internal/workflow"
)

// Cell is the part of the machine that belongs to one run.
type Cell struct {
	Site     *Site
	Workflow *workflow.Workflow
	// Home is private to the issue, and Temp to the run.
	Workspace, Home, Temp string
	// ReadOnly keeps the workspace from being written.
	ReadOnly bool
	// Variables describe the run, as NAME=value.
	Variables []string
}

// Prepare makes the cell's home and temporary folder. Granted paths under the
// real home are linked into the private one, where tools look for them.
func (c *Cell) Prepare() error {
	if err := errors.Join(os.MkdirAll(c.Home, 0o700), os.MkdirAll(c.Site.Cache(), 0o700), os.Mkdir(c.Temp, 0o700)); err != nil {
		return err
	}
	home, err := os.OpenRoot(c.Home)
	if err != nil {
		return err
	}
	defer home.Close()
	granted := slices.Concat(c.Workflow.Sandbox.Writable, c.Workflow.Sandbox.Readable)
	for _, t := range c.Site.toolchains {
		granted = append(granted, t.root)
	}
	// A folder sorts before what is in it, which then needs no link of its own.
	slices.Sort(granted)
	var linked []string
	for _, path := range granted {
		inHome, err := filepath.Rel(c.Site.Host.Home, path)
		if err != nil || inHome == "." || !filepath.IsLocal(inHome) || covered(path, linked) {
			continue
		}
		// It is there already after the first run.
		_ = home.MkdirAll(filepath.Dir(inHome), 0o700)
		_ = home.Symlink(path, inHome)
		linked = append(linked, path)
	}
	return nil
}

func (c *Cell) policy(files []string) *proc.Policy {
	if !c.Workflow.Sandbox.Enabled {
		return nil
	}
	site, extra := c.Site, c.Workflow.Sandbox
	policy := &proc.Policy{
		Read:  slices.Concat(site.system, site.Objects, []string{site.self}, extra.Readable),
		Write: slices.Concat([]string{c.Home, c.Temp, site.Cache()}, extra.Writable),
	}
	for _, t := range site.toolchains {
		policy.Read = append(policy.Read, t.grants...)
	}
	for _, file := range files {
		policy.Read = append(policy.Read, site.programGrants(file)...)
	}
	if c.ReadOnly {
		policy.Read = append(policy.Read, c.Workspace)
	} else {
		policy.Write = append(policy.Write, c.Workspace)
	}
	return policy
}

// spec puts the cell's own variables after those that a script names, so that
// naming $HOME does not bring back the real one.
func (c *Cell) spec(text string, files, named []string) proc.Spec {
	own := []string{"HOME=" + c.Home, "TMPDIR=" + c.Temp, "PWD=" + c.Workspace, "PODIUM_BIN=" + c.Site.self}
	return proc.Spec{
		Args:    proc.Shell(text),
		Dir:     c.Workspace,
		Env:     slices.Concat(named, c.Site.basics, c.Site.passed(c.Workflow), own, c.Variables),
		Sandbox: c.policy(files),
	}
}

// Command is how a check or a set-up command runs: on the workspace's own files alone.
func (c *Cell) Command(command string) proc.Spec {
	text, files := parse(command).inProject(c.Site.Project, func(string) bool { return false })
	return c.spec(text, files, c.Site.harmless(command))
}

// withProjectScripts falls back on the project for a script that the workspace lacks.
func (c *Cell) withProjectScripts(command string) (text string, files []string) {
	return parse(command).inProject(c.Site.Project, func(file string) bool {
		return !isRegular(filepath.Join(c.Workspace, file)) && isRegular(filepath.Join(c.Site.Project, file))
	})
}

// Hook is how a hook runs in the sandbox.
func (c *Cell) Hook(hook string) proc.Spec {
	text, files := c.withProjectScripts(hook)
	return c.spec(text, files, c.Site.harmless(hook))
}

// HostHook is how a hook runs on the host. A script file that the project has is
// taken from there, never from the workspace, where an agent may have changed it.
func (c *Cell) HostHook(hook string) proc.Spec {
	text, _ := parse(hook).inProject(c.Site.Project, func(file string) bool { return isRegular(filepath.Join(c.Site.Project, file)) })
	named := c.Site.lookUp(workflow.VariablesIn(hook), c.Workflow.DotEnv)
	env := slices.Concat(c.Site.Host.Environ, named, c.Site.passed(c.Workflow), []string{"PWD=" + c.Workspace}, c.Variables)
	return proc.Spec{Args: proc.Shell(text), Dir: c.Workspace, Env: env}
}

// Agent is how an agent of a kind runs: with its login, and the variables that
// the workflow's command for it names. The adapter adds env.
func (c *Cell) Agent(kind, command string, needs agent.Needs, env []string) proc.Spec {
	text, files := c.withProjectScripts(command)
	named := slices.Concat(c.Site.lookUp(needs.Env, nil), c.Site.lookUp(workflow.VariablesIn(command), c.Workflow.DotEnv))
	spec := c.spec(text, files, named)
	spec.Env = append(spec.Env, env...)
	if spec.Sandbox != nil {
		spec.Sandbox.Write = append(spec.Sandbox.Write, needs.LoginFiles...)
		if kind == "codex" && OwnSandbox(c.Workflow) {
			spec.Sandbox.Bubblewrap = c.Site.bubblewrap(c.Workflow)
		}
	}
	return spec
}

var (
	denial = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)^.*(permission denied|operation not permitted|EACCES).*$`)
	})
	absolutePath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s'"‘(=])(/[\w.@+/-]+)`) })
)

// Explain adds, to output that shows the sandbox denying something, the key that allows it.
func (c *Cell) Explain(output string) string {
	policy := c.policy(nil)
	if policy == nil {
		return output
	}
	for _, line := range denial().FindAllString(output, 20) {
		paths := absolutePath().FindAllStringSubmatch(line, -1)
		// The first path on a line is often the program that complains.
		for _, match := range slices.Backward(paths) {
			path := resolved(match[1])
			if covered(path, policy.Write) || proc.Within(path, "/proc") {
				continue
			}
			key := "sandbox.readable (to read) or sandbox.writable (to write)"
			if covered(path, policy.Read) {
				key = "sandbox.writable"
			}
			if len(paths) == 1 && isRegular(path) && slices.Contains(interpreters, filepath.Base(match[1])) {
				continue
			}
			return fmt.Sprintf("%s\nThe sandbox denies %s. To allow it, add it to %s in WORKFLOW.md and restart.", output, path, key)
		}
	}
	return output
}
