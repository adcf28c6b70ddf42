package control

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/runner"
	"podium/internal/store"
	"podium/internal/workspace"
)

// Folder is something that Podium keeps on disk.
type Folder struct {
	// Kind is workspace, home, pool, mirror or cache.
	Kind       string      `json:"kind"`
	Identifier string      `json:"identifier,omitempty"`
	State      model.State `json:"state,omitempty"`
	Path       string      `json:"path"`
	Bytes      int64       `json:"bytes"`
	// Kept says why a clean-up leaves it, and is empty if a clean-up removes it.
	Kept string `json:"kept,omitempty"`
}

// Folders lists what the project keeps on disk. With remove, it removes all that is not to be kept:
// the workspaces and homes of closed issues once their work is saved, and, while
// no scheduler runs, the pool and the build caches. Branches and checkpoints stay.
func Folders(ctx context.Context, p *project.Project, remove bool, log *slog.Logger) ([]Folder, error) {
	wf, err := p.Workflow()
	if err != nil || p.State == "" {
		return []Folder{}, err
	}
	repo, _ := p.Repo(ctx)
	r := runner.New(runner.Runner{Project: p, Repo: repo, Site: p.Survey(wf, repo), Log: log})
	issues, err := store.Get(p.Store, (*store.Tx).Worked)
	if err != nil {
		return nil, err
	}
	folders := []Folder{}
	// visit lists a folder if it exists. discard removes it, unless it finds a reason not to.
	visit := func(folder Folder, discard func() (kept string, err error)) {
		if _, statErr := os.Stat(folder.Path); statErr != nil {
			return
		}
		if folder.Bytes = workspace.Size(folder.Path); folder.Kept == "" {
			var discardErr error
			if folder.Kept, discardErr = discard(); discardErr != nil {
				folder.Kept, err = discardErr.Error(), errors.Join(err, discardErr)
			}
		}
		if folder.Bytes > 0 || folder.Kind == "workspace" {
			folders = append(folders, folder)
		}
	}
	simply := func(discard func() error) func() (string, error) {
		return func() (string, error) {
			if !remove {
				return "", nil
			}
			return "", discard()
		}
	}
	for _, issue := range issues {
		folder := Folder{Kind: "workspace", Identifier: issue.Identifier, State: issue.State, Path: issue.Work.Workspace}
		if !issue.State.Closed() || issue.LiveRun != 0 {
			folder.Kept = "the issue is open"
		}
		visit(folder, func() (string, error) {
			kept, err := r.Collect(ctx, wf, issue, !remove)
			if kept != "" {
				kept = "it holds " + kept
			}
			return kept, err
		})
		folder.Kind, folder.Path = "home", p.HomeOf(issue.Key())
		visit(folder, simply(func() error { return workspace.RemoveAll(folder.Path) }))
	}

	inUse := ""
	if p.SchedulerPid() != 0 {
		inUse = "the scheduler uses it"
	}
	root := p.WorkspaceRoot(wf)
	remotes := map[string]bool{"": true}
	for _, issue := range issues {
		remotes[issue.Work.Remote] = true
	}
	for _, remote := range slices.Sorted(maps.Keys(remotes)) {
		in, err := r.In(ctx, remote)
		if err != nil {
			return nil, err
		}
		visit(Folder{Kind: "pool", Path: in.Workspaces.PoolPath(root), Kept: inUse}, simply(func() error { return in.Workspaces.DropSpares(root) }))
		if remote != "" {
			visit(Folder{Kind: "mirror", Path: in.Repo.Top, Kept: "it holds the branches and checkpoints for " + remote}, nil)
		}
	}
	visit(Folder{Kind: "cache", Path: r.Site.Cache(), Kept: inUse}, simply(func() error { return workspace.RemoveAll(r.Site.Cache()) }))
	return folders, err
}
