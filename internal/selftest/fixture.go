package selftest

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/sandbox"
	"podium/internal/standin/site"
	"podium/internal/tracker"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

//go:embed agent.sh
var agentScript string

const researchLabel = "podium-fixture-research"

// fixture is one run of a scenario.
type fixture struct {
	Options
	dir, binary string
	host        *proc.Host
	env         []string
	// label picks this run's ticket, and names the file that its agent writes. No other run shares it.
	label string
	hub   *hub

	// server and standIn are nil with a repository of the user's.
	server  *http.Server
	standIn *site.Repo

	// before is the remote's branches at the start.
	before map[string]string
	ticket ticket
	pull   pullRequest
	// issue is the identifier of the issue that is being worked on.
	issue string
	// notes are the words that have been sent towards the agent, and so belong in its file.
	notes []string
}

func (f *fixture) project() string { return filepath.Join(f.dir, "project") }
func (f *fixture) file() string    { return f.label + ".txt" }

func (f *fixture) setUp(ctx context.Context) (err error) {
	if f.binary, err = os.Executable(); err != nil {
		return err
	}
	f.label = "podium-fixture-" + strings.ToLower(rand.Text()[:8])
	f.env = []string{"HOME=" + filepath.Join(f.dir, "home"), "PODIUM_HOME=" + filepath.Join(f.dir, "state"), "USER=fixture", "GIT_CONFIG_NOSYSTEM=1"}
	f.inherit("PATH", "TMPDIR")
	err = errors.Join(
		f.write("home/.gitconfig", "[user]\nname = Podium fixture\nemail = fixture@example.com\n"),
		f.write("project/agent.sh", agentScript),
	)
	if err != nil {
		return err
	}
	// Loading the workflow picks the token from these, and refuses an address that it must not go to.
	credentials := os.Environ()
	if f.Repo == "" {
		token, err := f.serveStandIn(ctx)
		if err != nil {
			return fmt.Errorf("start the stand-in for GitHub: %w", err)
		}
		credentials = []string{"GITHUB_TOKEN=" + token}
	} else {
		f.inherit("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")
	}
	if err := f.writeWorkflow(""); err != nil {
		return err
	}
	wf, err := workflow.Load(workflow.Source{ProjectDir: f.project(), Environ: credentials})
	if err != nil {
		return err
	}
	token, err := f.personalToken(ctx, wf.GitHub())
	if err != nil {
		return err
	}
	login := workspace.Login{Site: wf.GitHub().WebURL(), Token: token}
	f.Redactor.Learn(token, login.Encoded())
	f.env = append(f.env, "GITHUB_TOKEN="+token)
	if f.hub, err = connect(ctx, wf.GitHub().URL, f.Repo, token); err != nil {
		return fmt.Errorf("read %s: %w", f.Repo, err)
	}
	// With its repository named, the project cannot be taken for part of one that holds the temporary folder.
	settings := fmt.Sprintf("repository: {slug: %q, clone_url: %q}\nsandbox: {enabled: %t}\n", f.Repo, f.hub.CloneURL, sandbox.Works(ctx, f.host, f.project()))
	if err := f.writeWorkflow(settings); err != nil {
		return err
	}
	f.hub.gitEnv = login.Env(f.hub.CloneURL)
	if _, err = f.git(ctx, "init", "-q", "--bare"); err == nil {
		f.before, err = f.branches(ctx)
	}
	if err == nil && f.before[f.hub.DefaultBranch] == "" {
		err = fmt.Errorf("%s is empty; give it a first commit", f.Repo)
	}
	return err
}

// personalToken is never a GitHub App's: the fixture acts as a person too, and Podium heeds only people.
func (f *fixture) personalToken(ctx context.Context, github *workflow.Tracker) (string, error) {
	if github.Token != "" {
		return github.Token, nil
	}
	_, host, _ := strings.Cut(github.WebURL(), "://")
	out, err := f.run(ctx, proc.Spec{Args: []string{"gh", "auth", "token", "--hostname", host}, Env: os.Environ()}, "")
	if token := strings.TrimSpace(out); err == nil && token != "" {
		return token, nil
	}
	return "", model.Errorf(tracker.CodeNoSecret, "there is no token for %s; set GITHUB_TOKEN, or run `gh auth login`", host)
}

func (f *fixture) tearDown() {
	f.host.Close()
	if f.server != nil {
		_ = f.server.Close() // nothing is left to use it
	}
}

func (f *fixture) inherit(names ...string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			f.env = append(f.env, name+"="+value)
		}
	}
}

func (f *fixture) write(name, text string) error {
	name = filepath.Join(f.dir, name)
	return cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666))
}

func (f *fixture) writeWorkflow(more string) error {
	return f.write("project/"+workflow.FileName, fmt.Sprintf(`---
tracker:
  kind: github
  provider: {api_url: %q, repo: %q, labels: [%s], type_labels: {research: %s}}
agent: {kind: command, command: sh agent.sh %s, max_attempts: 1}
checks: [test -s %[5]s]
delivery: {mode: pull_request}
%s---
{{ issue.title }}

{{ issue.description }}
`, f.APIURL, f.Repo, f.label, researchLabel, f.file(), more))
}

// serveStandIn points the options at a GitHub on loopback, with one repository, and returns its owner's token.
func (f *fixture) serveStandIn(ctx context.Context) (string, error) {
	if err := f.write("seed/README.md", "A repository for Podium's self-test.\n"); err != nil {
		return "", err
	}
	const seed = "cd seed && git init -q -b main && git add . && git commit -qm Start && git clone -q --bare . ../remote.git"
	if _, err := f.run(ctx, proc.Spec{Args: proc.Shell(seed), Dir: f.dir, Env: f.env}, ""); err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	f.Repo, f.APIURL, f.Settle = "fixture/notes", "http://"+listener.Addr().String(), 0
	github, remote := site.New(f.APIURL, time.Now, func() {}), filepath.Join(f.dir, "remote.git")
	github.AddUser("fixture")
	f.standIn = github.AddRepo(f.Repo, site.RepoSpec{CloneURL: remote})
	f.standIn.SetGitDir(remote)
	f.server = &http.Server{Handler: github.Handler()}
	go func() { _ = f.server.Serve(listener) }() // until tearDown
	token := "ghp_" + rand.Text()
	github.SetToken(token, "fixture")
	return token, nil
}
