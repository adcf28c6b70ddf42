// Package setup gives a folder a workflow, with the files that go with it.
package setup

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/workflow"
)

// Options are the answers that were given beforehand. Any other is asked for.
type Options struct {
	Agent, Tracker string
	Lifecycle      workflow.Lifecycle
	// Project is a GitHub Project, or a project or team in Linear.
	Project string
	// Repo is the repository, as owner/name, an address or a path.
	Repo   string
	APIURL string
	// Active and Terminal are columns. The rest wait.
	Active, Terminal []string
	Labels           []string
	AssignedOnly     bool
	Checks           []string
}

// Request is one run of the set-up.
type Request struct {
	Options
	// Output is the workflow file, or "" for the project's own.
	Output string
	DryRun bool
	// Force replaces a workflow that a person wrote or edited, and keeps a copy of that.
	Force bool
	// Asker is nil if nobody is there, and every question then gets its default.
	Asker Asker
}

// Result is what was written, or with DryRun what would be.
type Result struct {
	Project string `json:"project"`
	DryRun  bool   `json:"dry_run"`
	// Files has the workflow first.
	Files []File   `json:"files"`
	Notes []string `json:"notes"`
	// Tracker and Checks are the workflow's.
	Tracker string   `json:"tracker"`
	Checks  []string `json:"checks"`
}

// Run asks what it must, and then writes. It writes nothing unless the workflow loads.
func Run(ctx context.Context, p *project.Project, request Request) (*Result, error) {
	path, err := filepath.Abs(cmp.Or(request.Output, p.Source.File, filepath.Join(p.Dir, workflow.FileName)))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, model.Errorf(model.CodeInvalid, "%s is a folder; give --output a file, such as %s", path, filepath.Join(path, workflow.FileName))
	}
	w := &wizard{project: p, path: path, given: request.Options, asker: request.Asker, notes: []string{}}
	main, wf, err := w.settle(ctx, request.Force)
	if err != nil {
		return nil, err
	}
	files, err := companions(p.Dir, wf)
	if err != nil {
		return nil, err
	}
	result := &Result{
		Project: p.Dir, DryRun: request.DryRun, Files: append([]File{main}, files...), Notes: w.notes,
		Tracker: wf.Tracker.Kind, Checks: append([]string{}, wf.Checks...),
	}
	for i := 0; i < len(result.Files) && !request.DryRun; i++ {
		if err := result.Files[i].write(); err != nil {
			return nil, err
		}
	}
	return result, nil
}
