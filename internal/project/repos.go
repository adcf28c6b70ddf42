package project

import (
	"cmp"
	"context"
	"path/filepath"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// Repo opens the project's own repository, once.
func (p *Project) Repo(ctx context.Context) (*workspace.Repo, error) { return p.RepoAt(ctx, "") }

// RepoAt opens the mirror of a remote repository, or for "" the project's own, once. It fetches nothing.
func (p *Project) RepoAt(ctx context.Context, remote string) (repo *workspace.Repo, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if repo = p.repos[remote]; repo != nil {
		return repo, nil
	}
	if remote == "" {
		repo, err = workspace.OpenRepo(ctx, p.Host, p.Dir, p.ID())
	} else {
		repo, err = workspace.OpenMirror(ctx, p.Host, filepath.Join(p.State, "mirrors"), remote, p.ID())
	}
	if err != nil {
		return nil, err
	}
	repo.Shared = remote != "" && p.Store.Shared()
	if p.repos == nil {
		p.repos = map[string]*workspace.Repo{}
	}
	p.repos[remote] = repo
	return repo, nil
}

// CloseRepos ends the git processes that wait for more work.
func (p *Project) CloseRepos() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, repo := range p.repos {
		repo.Close()
	}
}

// BranchOf is the name that an issue's branch gets, if that is free.
func (p *Project) BranchOf(wf *workflow.Workflow, issue *model.Issue) string {
	return cmp.Or(wf.Repository.Branch(cmp.Or(p.Folder, filepath.Base(p.Dir)), issue.Identifier), workspace.BranchPrefix+issue.Key())
}

// ReposInScope lists the GitHub repositories whose tickets count, or none for all. A
// shared project may hold other repositories' issues, which must not be worked on in this one.
func (p *Project) ReposInScope(ctx context.Context, wf *workflow.Workflow) ([]string, error) {
	if len(wf.Tracker.Repos) > 0 || wf.RepoPerTicket() {
		return wf.Tracker.Repos, nil
	}
	address := wf.Repository.CloneURL
	if repo, err := p.Repo(ctx); address == "" && err == nil {
		address = repo.Origin()
	}
	if slug := cmp.Or(wf.Repository.Slug, workflow.SlugOf(address)); slug != "" {
		return []string{slug}, nil
	}
	return nil, tracker.Misconfigured("tracker.provider.repo", "is needed, because no origin says which of the project's repositories this is")
}
