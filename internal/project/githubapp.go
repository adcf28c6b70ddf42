package project

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"podium/internal/githubapp"
	"podium/internal/workflow"
)

// AppFolder is where the project's GitHub App is kept.
func (p *Project) AppFolder() githubapp.Folder { return githubapp.Folder(p.State) }

// AppSettings reads the GitHub App's afresh, so that a scheduler follows what a person sets up or mends. wf may be nil.
func (p *Project) AppSettings(wf *workflow.Workflow) (githubapp.Settings, error) {
	return p.AppFolder().Load(func(name string) string {
		if wf != nil && wf.Standalone {
			return cmp.Or(os.Getenv(name), wf.DotEnv[name])
		}
		return os.Getenv(name)
	})
}

// Owners are the accounts whose repositories or project a workflow names. wf may be nil.
func Owners(wf *workflow.Workflow, hub *workflow.Tracker) (owners []string) {
	repos := hub.Repos
	if len(repos) == 0 && wf != nil {
		repos = []string{cmp.Or(wf.Repository.Slug, workflow.SlugOf(wf.Repository.CloneURL))}
	}
	for _, repo := range repos {
		if owner, _, found := strings.Cut(repo, "/"); found {
			owners = append(owners, strings.ToLower(owner))
		}
	}
	if address, err := url.Parse(hub.Project); err == nil {
		if rest, found := strings.CutPrefix(address.Path, "/orgs/"); found {
			owner, _, _ := strings.Cut(rest, "/")
			owners = append(owners, strings.ToLower(owner))
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// appTokens keeps the App's token for as long as what it was made from stays the same.
type appTokens struct {
	mu     sync.Mutex
	basis  appBasis
	tokens *githubapp.Tokens
}

type appBasis struct {
	settings    githubapp.Settings
	api, owners string
}

// installationTokens is nil if the project has no App.
func (p *Project) installationTokens(hub *workflow.Tracker) (*githubapp.Tokens, error) {
	wf := p.workflow.Load()
	settings, err := p.AppSettings(wf)
	if err != nil || settings.ID == "" {
		return nil, err
	}
	owners := Owners(wf, hub)
	basis := appBasis{settings, hub.URL, strings.Join(owners, " ")}
	p.app.mu.Lock()
	defer p.app.mu.Unlock()
	if p.app.basis != basis {
		p.Redactor.Learn(settings.Secrets()...)
		app, err := githubapp.Open(settings, hub.URL)
		if err != nil {
			return nil, err
		}
		p.app.basis, p.app.tokens = basis, app.Tokens(owners, p.learnToken)
	}
	return p.app.tokens, nil
}
