package project

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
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
	return cmp.Or(wf.Repository.Branch(filepath.Base(p.Dir), issue.Identifier), workspace.BranchPrefix+issue.Key())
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

// TrackerToken returns the workflow's token, or for GitHub that of the gh command.
func (p *Project) TrackerToken(ctx context.Context, wf *workflow.Workflow) (string, error) {
	settings := &wf.Tracker
	missing := func(advice string) error {
		return &model.Error{Code: tracker.CodeNoSecret, Path: "tracker.provider.token", Message: "there is no token for the tracker; " + advice}
	}
	switch {
	case settings.Token != "":
		return settings.Token, nil
	case settings.TokenVariable != "":
		return "", missing("set " + settings.TokenVariable + " in the environment or in the project's .env")
	case !settings.OnGitHub():
		return "", missing("set LINEAR_API_KEY")
	}
	if token := p.ghToken.Load(); token != nil {
		return *token, nil
	}
	site, _ := url.Parse(settings.WebURL())
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var out strings.Builder
	err := p.Host.NewGroup().Run(ctx, proc.Spec{Args: []string{"gh", "auth", "token", "--hostname", site.Host}, Dir: p.Dir, Env: os.Environ()}, nil, &out)
	token := strings.TrimSpace(out.String())
	if err != nil || token == "" {
		return "", missing("set GITHUB_TOKEN, or run `gh auth login`")
	}
	p.learnToken(token)
	p.ghToken.Store(&token)
	return token, nil
}

// ForgetTrackerToken has gh asked again.
func (p *Project) ForgetTrackerToken() { p.ghToken.Store(nil) }

func (p *Project) learnToken(token string) {
	if token != "" {
		p.Redactor.Learn(token, workspace.Login{Token: token}.Encoded())
	}
}

// GitLogin is GitHub's token, where that is the tracker. With none, git uses the person's own credentials.
func (p *Project) GitLogin(ctx context.Context, wf *workflow.Workflow) (login workspace.Login) {
	if wf.Tracker.OnGitHub() {
		login.Site = wf.Tracker.WebURL()
		login.Token, _ = p.TrackerToken(ctx, wf)
	}
	return login
}
