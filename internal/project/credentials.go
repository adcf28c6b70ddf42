package project

import (
	"context"
	"net/url"
	"os"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/tracker"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// TrackerToken returns the first there is of the token that the workflow names, the GitHub App's,
// the environment's and the gh command's. An App that fails is an error, lest Podium act as somebody else.
func (p *Project) TrackerToken(ctx context.Context, settings *workflow.Tracker) (string, error) {
	if settings.OnGitHub() && !settings.NamesToken() {
		if tokens, err := p.installationTokens(settings); err != nil {
			return "", err
		} else if tokens != nil {
			return tokens.Get(ctx)
		}
	}
	missing := func(advice string) error {
		return &model.Error{Code: tracker.CodeNoSecret, Path: "tracker.provider.token", Message: "there is no token for " + settings.Kind + "; " + advice}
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
		return "", missing("set GITHUB_TOKEN, or run `gh auth login` or `podium github-app manifest`")
	}
	p.learnToken(token)
	p.ghToken.Store(&token)
	return token, nil
}

// TokenSource asks TrackerToken for each request.
func (p *Project) TokenSource(settings *workflow.Tracker) tracker.Token {
	return func(ctx context.Context) (string, error) { return p.TrackerToken(ctx, settings) }
}

// ForgetTrackerToken has gh asked again, and the App's token renewed soon.
func (p *Project) ForgetTrackerToken() {
	p.ghToken.Store(nil)
	p.app.mu.Lock()
	defer p.app.mu.Unlock()
	if p.app.tokens != nil {
		p.app.tokens.Doubt()
	}
}

// GitLogin is GitHub's token, where the workflow uses that. With none, git uses the person's own credentials.
func (p *Project) GitLogin(ctx context.Context, wf *workflow.Workflow) (login workspace.Login) {
	if hub := wf.GitHub(); hub != nil {
		login.Site = hub.WebURL()
		login.Token, _ = p.TrackerToken(ctx, hub)
	}
	return login
}
