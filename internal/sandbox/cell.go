package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podium/internal/agent"
	"podium/internal/proc"
	"podium/internal/workflow"
)

// Cell is the part of the machine that belongs to one run.
type Cell struct {
	Site     *Site
	Workflow *workflow.Workflow
	// Homes is private to the issue, and Temp to the run. Homes holds one home for
	// the agent and hooks, and one for set-up and checks: a setting that the agent
	// leaves in its own must not make a check pass.
	Workspace, Homes, Temp string
	// Clean says that no agent works in the cell. It then has caches that no agent can write.
	Clean bool
	// ReadOnly keeps the workspace from being written.
	ReadOnly bool
	// Variables describe the run, as NAME=value.
	Variables []string
}

// Home is the agent's.
func (c *Cell) Home() string { return filepath.Join(c.Homes, "agent") }

func (c *Cell) checksHome() string { return filepath.Join(c.Homes, "checks") }

func (c *Cell) cache() string {
	if c.Clean {
		return filepath.Join(c.Site.Cache(), "clean")
	}
	return filepath.Join(c.Site.Cache(), "agents")
}

// Writable is what the run may write beside its workspace and home.
func (c *Cell) Writable() []string {
	return append([]string{c.Temp, c.cache()}, c.Workflow.Sandbox.Writable...)
}

// Prepare makes the cell's homes and temporary folder.
func (c *Cell) Prepare() error {
	err := errors.Join(os.MkdirAll(c.cache(), 0o700), os.Mkdir(c.Temp, 0o700), c.prepareHome(c.Home()))
	hasUserPackages := slices.ContainsFunc(c.Site.toolchains, func(t toolchain) bool { return strings.HasSuffix(t.root, "/.local/lib") })
	if len(c.Workflow.Checks)+len(c.Workflow.Workspace.Setup) > 0 || hasUserPackages {
		err = errors.Join(err, c.prepareHome(c.checksHome()))
	}
	return err
}

// prepareHome links granted paths under the real home into a private one, where tools look for them.
func (c *Cell) prepareHome(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	home, err := os.OpenRoot(dir)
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
		if _, wasCopied := c.Site.censored[inHome]; wasCopied {
			_ = home.Remove(inHome)
		}
		_ = home.Symlink(path, inHome)
		linked = append(linked, path)
	}
	for name, text := range c.Site.censored {
		if !covered(filepath.Join(c.Site.Host.Home, name), linked) {
			_, _ = home.MkdirAll(filepath.Dir(name), 0o700), home.Remove(name)
			_ = home.WriteFile(name, []byte(text), 0o600)
		}
	}
	return nil
}

func (c *Cell) policy(home string, files []string) *proc.Policy {
	if !c.Workflow.Sandbox.Enabled {
		return nil
	}
	site, extra := c.Site, c.Workflow.Sandbox
	policy := &proc.Policy{
		Read:  slices.Concat(site.system, site.Objects, []string{site.self, c.checksHome()}, extra.Readable),
		Write: append(c.Writable(), home),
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
func (c *Cell) spec(home, text string, files, named []string) proc.Spec {
	own := []string{"HOME=" + home, "TMPDIR=" + c.Temp, "PWD=" + c.Workspace, "PODIUM_BIN=" + c.Site.self}
	own = append(own, pathVariable(c.programDirs()))
	// The agent needs what set-up installs with `pip install --user`.
	own = append(own, "PYTHONUSERBASE="+filepath.Join(c.checksHome(), ".local"))
	for _, cache := range caches {
		own = append(own, cache[0]+"="+filepath.Join(c.cache(), cache[1]))
	}
	return proc.Spec{
		Args:    proc.Shell(text),
		Dir:     c.Workspace,
		Env:     slices.Concat(c.Site.withoutToken(c.Workflow, slices.Concat(named, c.Site.basics, c.Site.passed(c.Workflow))), own, c.Variables),
		Sandbox: c.policy(home, files),
	}
}

func (c *Cell) programDirs() []string {
	return append(filepath.SplitList(c.Site.Host.Getenv("PATH")), filepath.Dir(c.Site.self))
}

func pathVariable(dirs []string) string {
	return "PATH=" + strings.Join(dirs, string(filepath.ListSeparator))
}

// Command is how a check or a set-up command runs: on the workspace's own files alone.
func (c *Cell) Command(command string) proc.Spec {
	text, files := parse(command).inProject(c.Site.Project, func(string) bool { return false })
	return c.spec(c.checksHome(), text, files, c.Site.harmless(command))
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
	return c.spec(c.Home(), text, files, c.Site.harmless(hook))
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
	needs = needs.Of(command)
	text, files := c.withProjectScripts(command)
	named := slices.Concat(c.Site.lookUp(needs.Env, nil), c.Site.lookUp(workflow.VariablesIn(command), c.Workflow.DotEnv))
	spec := c.spec(c.Home(), text, files, append(c.Site.inherited(c.Workflow, kind), named...))
	spec.Env = append(spec.Env, env...)
	if spec.Sandbox != nil {
		spec.Sandbox.Write = append(spec.Sandbox.Write, needs.LoginFiles...)
		if kind == "codex" && codexConfinesItself(c.Workflow) {
			spec.Sandbox.Bubblewrap = c.Site.bubblewrap(c.Workflow)
			// Its new root has what is granted, but not the links on the way there.
			dirs := c.programDirs()
			for i, dir := range dirs {
				if filepath.IsAbs(dir) {
					dirs[i] = resolved(dir)
				}
			}
			spec.Env = append(spec.Env, pathVariable(dirs))
			return spec
		}
	}
	spec.Direct = direct(text, spec.Env)
	return spec
}
