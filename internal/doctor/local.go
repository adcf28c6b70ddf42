package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"podium/internal/agent"
	"podium/internal/agent/kinds"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/sandbox"
	"podium/internal/scheduler"
	"podium/internal/setup"
	"podium/internal/workflow"
)

func (e *exam) checkWorkflow() {
	wf, err := e.project.Workflow()
	if err != nil {
		e.add(failed("workflow", err, "correct that in the file; `podium workflow validate` checks it, and nothing else is examined until it loads"))
		return
	}
	if e.wf = wf; wf.Path == "" {
		e.add(warning("workflow", "there is no "+workflow.FileName+", so the defaults apply", "run `podium setup`").with(e.runSetup(true)))
	}
	for _, text := range wf.Warnings {
		e.add(warning("workflow", text, "change that in "+filepath.Base(wf.Path)))
	}
	e.passUnless("workflow", fmt.Sprintf("%s loads: tracker %s, lifecycle %s", wf.Path, wf.Tracker.Kind, wf.Lifecycle))
}

func (e *exam) checkGit(ctx context.Context) {
	wf := cmp.Or(e.wf, workflow.Defaults())
	needed := e.wf != nil && wf.Workspace.Strategy == workflow.Git && wf.Repository.CloneURL == "" && !wf.RepoPerTicket()
	repo, err := e.project.Repo(ctx)
	if err == nil {
		if err = repo.RequireVersion(ctx); err == nil {
			e.onto, err = repo.BaseBranch(ctx, wf.Repository.BaseBranch)
		}
	}
	if err == nil {
		e.repo, err, needed = repo, e.project.RequireOwnWorkflow(ctx, wf, repo, e.onto), true
	}
	switch {
	case err == nil:
		e.add(passed("git", "the base branch of "+repo.Top+" is "+e.onto))
	case needed || sandbox.RequireProgram("", "git") != nil:
		e.add(failed("git", err, "repair the repository; `git status` there shows what git makes of it"))
	case e.wf != nil:
		e.add(passed("git", "git is installed, and the project needs no repository of its own"))
	}
}

func (e *exam) checkSandbox(ctx context.Context) {
	if !e.wf.Sandbox.Enabled {
		e.add(warning("sandbox", "it is off, so agents and checks have all your access", "remove `sandbox.enabled: false`, and grant what they need with sandbox.readable and sandbox.writable"))
	} else if err := e.site.Verify(ctx, e.project.Host, e.wf); err != nil {
		e.add(failed("sandbox", err, "do as that says, in the workflow or on this machine"))
		return
	}
	for _, note := range e.site.Withheld(e.wf) {
		cause, fix := split(note, "see sandbox.readable and agent.env")
		e.add(warning("sandbox", cause, fix))
	}
	e.passUnless("sandbox", "it confines processes on this machine")
}

func (e *exam) checkDisk(context.Context) {
	if hold := e.project.Shortage(e.wf); hold != nil {
		cause, fix := split(hold.Message, "end some programs, or lower agent.max_concurrent_agents")
		e.add(failure("disk", "no run starts while there is so little "+string(hold.Cause)+": "+cause, fix))
	}
	if root := e.wf.Workspace.Root; root != "" && (proc.Within(root, os.TempDir()) || proc.Within(root, "/tmp")) {
		e.add(warning("disk", "a reboot may delete unsaved work in "+root, "move workspace.root out of the temporary folder, or remove it"))
	}
	e.passUnless("disk", "there is enough disk and memory")
}

// checkHooks only reads them. But for after_create they may act on a real issue, so they are not tried.
func (e *exam) checkHooks(context.Context) {
	hooks, some := e.wf.Hooks, false
	for _, hook := range [][2]string{{"after_create", hooks.AfterCreate}, {"before_run", hooks.BeforeRun}, {"after_run", hooks.AfterRun}, {"before_remove", hooks.BeforeRemove}} {
		key, script := "hooks."+hook[0], hook[1]
		if script == "" {
			continue
		}
		some = true
		if _, err := syntax.NewParser().Parse(strings.NewReader(script), key); err != nil {
			e.add(failure("hooks", "the shell cannot read "+err.Error(), "correct "+key))
		}
		for _, file := range sandbox.FilesRunBy(script) {
			e.checkScript(key, script, file)
		}
	}
	if some {
		e.passUnless("hooks", "they parse, and the scripts that they run are there")
	}
}

func (e *exam) checkScript(key, script, file string) {
	path := file
	if !filepath.IsAbs(file) {
		path = filepath.Join(e.project.Dir, file)
	}
	alone := strings.HasPrefix(strings.TrimSpace(script), file)
	// A workspace of another repository, or one that earlier commands have filled, may have what the project lacks.
	mayBeThere := !filepath.IsAbs(file) && (!alone || key != "hooks.after_create" && (e.repo == nil || e.wf.Repository.CloneURL != ""))
	switch info, err := os.Stat(path); {
	case err != nil && mayBeThere:
		e.add(skipped("hooks", key+" runs "+file+", which the project's folder lacks, so it is left to each workspace", "see that the repository has it"))
	case err != nil && path == filepath.Join(e.project.Dir, setup.CloneHook):
		e.add(failure("hooks", key+" runs "+path+", which is not there", "run `podium setup`, which writes it").with(e.runSetup(false)))
	case err != nil || info.IsDir():
		e.add(failure("hooks", key+" runs "+path+", which is no file", "create it, or correct "+key))
	case alone && info.Mode()&0o100 == 0:
		e.add(failure("hooks", key+" runs "+path+", which is not executable", "chmod +x "+path+", and commit that if git tracks it").with(chmod(path, info.Mode()|0o111)))
	}
}

// checkFiles looks at what a standalone project has beside its workflow.
func (e *exam) checkFiles(context.Context) {
	dotEnv := filepath.Join(e.project.Dir, ".env")
	if info, err := os.Stat(dotEnv); e.wf.Standalone && err == nil && info.Mode().IsRegular() {
		if e.wf.DotEnv == nil {
			e.add(failure("files", dotEnv+" cannot be read as NAME=value lines, so none of it is used", "correct it; a quote that is not closed is the usual cause"))
		}
		if info.Mode()&0o044 != 0 {
			e.add(warning("files", "other users can read "+dotEnv, "chmod 600 "+dotEnv).with(chmod(dotEnv, 0o600)))
		}
	}
	_, err := os.Stat(filepath.Join(e.project.Dir, project.ServersFile))
	kind, known := kinds.Lookup(e.wf.Agent.Kind)
	if _, takes := kind.(agent.ServerTaker); e.wf.Standalone && err == nil && known && !takes {
		e.add(warning("files", e.wf.Agent.Kind+" does not get the servers in "+project.ServersFile, "use codex or claude, or remove the file"))
	}
}

// checkStart has the scheduler itself say whether it would start, so that nothing which it refuses passes here.
func (e *exam) checkStart(ctx context.Context) {
	// After one of these, it could only say the same again.
	if e.hasFailed("state", "git", "sandbox", "token", "tracker", "statuses") {
		return
	}
	var err error
	if e.snapshot, err = scheduler.Rehearse(ctx, e.project, quiet); err != nil && !model.HasCode(err, model.CodeAgentMissing) { // checkRuns names each of those.
		e.add(failed("start", err, "correct that; `podium start --dry-run` tries it again"))
	}
}

// checkCopy finds a workflow that is an old copy of the repository's. One that was never there is the person's own policy.
func (e *exam) checkCopy(ctx context.Context) {
	const check = "workflow copy"
	address, repo, onto := e.wf.Repository.CloneURL, e.repo, e.onto
	if sample := e.sample(); sample.Ticket != nil {
		address = e.wf.RemoteOf(sample)
	}
	if info, err := os.Lstat(e.wf.Path); err != nil || !info.Mode().IsRegular() || e.hasFailed("workspace") ||
		address == "" && (repo == nil || e.wf.Path == filepath.Join(repo.Top, workflow.FileName)) {
		return
	}
	text, err := os.ReadFile(e.wf.Path)
	if err == nil && address != "" {
		if repo, err = e.project.RepoAt(ctx, address); err == nil {
			onto, err = repo.Freshen(ctx, e.project.GitLogin(ctx, e.wf), e.wf.Repository.BaseBranch)
		}
	}
	behind, exists := 0, false
	if err == nil {
		behind, exists, err = repo.RevisionsBehind(ctx, onto, workflow.FileName, string(text))
	}
	switch {
	case err != nil:
		e.add(warning(check, "it cannot be compared with the repository's: "+err.Error(), "see that git can read the repository"))
	case behind > 0:
		e.add(warning(check, fmt.Sprintf("%s is %s behind the %s on %s", e.wf.Path, model.Count(behind, "revision"), workflow.FileName, onto),
			"copy the repository's over it, or make it a link to that in a checkout"))
	case behind == 0:
		e.add(passed(check, "it is the same as the repository's"))
	case exists:
		e.add(passed(check, "it is a policy of its own, which the repository never had"))
	}
}

func chmod(path string, mode fs.FileMode) *remedy {
	return &remedy{what: fmt.Sprintf("chmod %o %s", mode.Perm(), path), apply: func(context.Context) error { return os.Chmod(path, mode) }}
}

// runSetup never replaces what a person wrote. With asks, it puts the wizard's questions.
func (e *exam) runSetup(asks bool) *remedy {
	return &remedy{what: "podium setup", attended: asks, apply: func(ctx context.Context) error {
		place, request := e.Place, setup.Request{}
		if place.ReadOnly = true; asks {
			request.Asker = e.Asker
		}
		p, err := project.Open(ctx, place)
		if err != nil {
			return err
		}
		_, err = setup.Run(ctx, p, request)
		return errors.Join(err, p.Close())
	}}
}
