package project

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/sandbox"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// Watched lists the files whose change a person must notice, by their paths in the repository.
func (p *Project) Watched(wf *workflow.Workflow, repo *workspace.Repo) (watched workspace.Watched) {
	add := func(list *[]string, files ...string) {
		for _, file := range files {
			if !filepath.IsAbs(file) {
				*list = append(*list, filepath.Clean(file))
				file = filepath.Join(p.Dir, file)
			}
			target, _ := filepath.EvalSymlinks(file)
			for _, path := range []string{file, target} {
				if inRepo, err := filepath.Rel(repo.Top, path); err == nil && filepath.IsLocal(inRepo) {
					*list = append(*list, inRepo)
				}
			}
		}
	}
	scripts := []string{wf.Hooks.AfterCreate, wf.Hooks.BeforeRun, wf.Hooks.AfterRun, wf.Hooks.BeforeRemove}
	for _, target := range wf.Notify {
		scripts = append(scripts, target.Command)
	}
	for _, choice := range wf.Whole().Choices() {
		scripts = append(scripts, choice.Command)
	}
	add(&watched.Workflow, cmp.Or(wf.Path, workflow.FileName), workflow.FileName, ".env")
	add(&watched.Workflow, sandbox.FilesRunBy(scripts...)...)
	add(&watched.Checks, sandbox.FilesRunBy(slices.Concat(wf.Checks, wf.Workspace.Setup)...)...)
	return watched
}

// RequireOwnWorkflow refuses a checkout whose workflow is not the base branch's.
// Otherwise a look at an old branch would drop the checks, and a look at an
// agent's would put in force whatever the agent wrote. Uncommitted edits are the
// person's own, and so is a file that they name with --config.
func (p *Project) RequireOwnWorkflow(ctx context.Context, wf *workflow.Workflow, repo *workspace.Repo, onto string) error {
	if repo.Remote != "" {
		return nil // The workflow does not come from a mirror.
	}
	branch := repo.CurrentBranch(ctx)
	stem, _, _ := strings.Cut(p.BranchOf(wf, &model.Issue{Identifier: "PLACEHOLDER"}), "PLACEHOLDER")
	byAgent := branch == "" || stem != "" && strings.HasPrefix(branch, stem) || strings.HasPrefix(branch, workspace.BranchPrefix)
	if branch == onto || onto == "" || !byAgent && p.Source.File != "" {
		return nil
	}
	for _, file := range p.Watched(wf, repo).Workflow {
		here, err := repo.Resolve("HEAD:" + file)
		if err != nil {
			return err
		}
		there, err := repo.Resolve("refs/heads/" + onto + ":" + file)
		if err != nil {
			return err
		}
		if here == there || !byAgent && (there == "" || filepath.Base(file) != workflow.FileName) {
			continue
		}
		way := "switch to " + onto
		if !byAgent {
			way += ", or choose a file with --config"
		}
		return model.Errorf(model.CodeWrongState, "%s differs between the base branch and what is checked out (%s), so it is not used; %s",
			file, cmp.Or(branch, "a detached commit"), way)
	}
	return nil
}
