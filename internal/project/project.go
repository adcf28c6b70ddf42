// Package project finds a project and opens what belongs to it. Everything is
// opened when first asked for, so that each command pays only for what it uses.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"podium/internal/agent"
	"podium/internal/agent/kinds"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/sandbox"
	"podium/internal/secret"
	"podium/internal/store"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// Options say which project to open, and for what.
type Options struct {
	// Dir, Config and Profile are the --project-dir, --config and --profile flags.
	Dir, Config, Profile string
	// ReadOnly leaves a project that has no state yet without one.
	ReadOnly bool
	// Local opens its SQLite store, whatever the workflow names.
	Local bool
}

// Project is one folder with its board and workflow.
type Project struct {
	Dir string
	// UserState holds every project's state, and State this one's, which is "" if
	// it was opened read-only and has none.
	UserState, State string
	// HostName is set for a cluster's worker, whose Dir need not be the project's. Folder is then the name of that.
	HostName, Folder string
	Source           workflow.Source
	Store            *store.Store
	Host             *proc.Host
	Redactor         *secret.Redactor

	workflow atomic.Pointer[workflow.Workflow]
	ghToken  atomic.Pointer[string]
	app      appTokens
	// mu guards repos, which has the project's own under "".
	mu    sync.Mutex
	repos map[string]*workspace.Repo
}

// Open finds the project and opens its store.
func Open(ctx context.Context, options Options) (*Project, error) {
	p := newProject(new(secret.Redactor))
	var err error
	if p.Source, err = SourceOf(options); err != nil {
		return nil, err
	}
	p.Dir = p.Source.ProjectDir
	if p.UserState, err = UserState(); err != nil {
		return nil, err
	}
	address := ""
	if !options.Local {
		if address, err = p.databaseURL(); err != nil {
			return nil, err
		}
	}
	if p.State, err = p.findState(ctx, !options.ReadOnly || address != ""); err != nil {
		return nil, fmt.Errorf("cannot use Podium's state in %s (set PODIUM_HOME to move it): %w", p.UserState, err)
	}
	return p, p.openStore(address)
}

func newProject(redactor *secret.Redactor) *Project {
	p := &Project{Host: proc.NewHost(), Redactor: redactor}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		p.Redactor.LearnVariable(name, value)
	}
	return p
}

// Close closes what was opened.
func (p *Project) Close() error {
	p.CloseRepos()
	return p.Store.Close()
}

func locate(options Options) (string, error) {
	if options.Config != "" {
		if info, err := os.Stat(options.Config); err != nil {
			return "", model.Errorf(workflow.CodeMissingFile, "there is no workflow file at %s; check the path", options.Config)
		} else if info.IsDir() {
			return "", model.Errorf(workflow.CodeMissingFile, "there is no workflow file at %s, which is a folder; "+
				"give a project's with --project-dir, and one for Podium's state in PODIUM_HOME", options.Config)
		}
		options.Dir = cmp.Or(options.Dir, filepath.Dir(options.Config))
	}
	dir, err := filepath.Abs(cmp.Or(options.Dir, "."))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return "", model.Errorf(model.CodeNotFound, "there is no project folder at %s; check --project-dir", cmp.Or(options.Dir, "."))
	}
	if options.Dir != "" {
		return dir, nil
	}
	for candidate := dir; ; candidate = filepath.Dir(candidate) {
		for _, mark := range []string{workflow.FileName, ".git"} {
			if _, err := os.Lstat(filepath.Join(candidate, mark)); err == nil {
				return candidate, nil
			}
		}
		if candidate == filepath.Dir(candidate) {
			return dir, nil
		}
	}
}

// ID names the project in git refs and workspace roots.
func (p *Project) ID() string { return p.State[strings.LastIndexByte(p.State, '-')+1:] }

// Workflow loads the workflow file, once.
func (p *Project) Workflow() (*workflow.Workflow, error) {
	if wf := p.workflow.Load(); wf != nil {
		return wf, nil
	}
	wf, err := workflow.Load(p.Source)
	if err == nil {
		p.UseWorkflow(wf)
	}
	return wf, err
}

// UseWorkflow has Workflow return one that was loaded later.
func (p *Project) UseWorkflow(wf *workflow.Workflow) {
	p.LearnSecrets(wf)
	p.workflow.Store(wf)
}

// LearnSecrets has the redactor mask what a workflow brings with it.
func (p *Project) LearnSecrets(wf *workflow.Workflow) {
	for name, value := range wf.DotEnv {
		p.Redactor.LearnVariable(name, value)
	}
	for _, token := range wf.Tokens() {
		p.learnToken(token)
	}
	app, _ := p.AppSettings(wf) // Whatever needs the App reports what is wrong with it.
	p.Redactor.Learn(append(app.Secrets(), wf.Tracker.WebhookSecret, wf.OpenCode.Password, wf.OpenCode.Plugin.Provider.APIKey)...)
	for _, target := range wf.Notify {
		p.Redactor.Learn(target.URL)
	}
}

// LearnLogins has the redactor mask the tokens in the agents' login files.
func (p *Project) LearnLogins(host agent.Host) {
	for _, name := range workflow.AgentKinds() {
		kind, known := kinds.Lookup(name)
		if !known {
			continue
		}
		p.learnNeeds(kind.Needs(host))
	}
}

// WorkspaceRoot is where new workspaces go.
func (p *Project) WorkspaceRoot(wf *workflow.Workflow) string {
	if wf.Workspace.Root != "" && p.HostName != "" {
		return filepath.Join(wf.Workspace.Root, "+"+p.HostName) // Several workers may share a machine.
	}
	return cmp.Or(wf.Workspace.Root, filepath.Join(p.State, "workspaces"))
}

// HomeOf is the private home that goes with a workspace key.
func (p *Project) HomeOf(key string) string { return filepath.Join(p.State, "homes", key) }

// The logs that a run may have.
const (
	AgentLog = "agent"
	CheckLog = "checks"
)

// LogOf is the file of one of a run's logs.
func (p *Project) LogOf(run int64, name string) string {
	return filepath.Join(p.State, "logs", fmt.Sprintf("%d-%s.log", run, name))
}

// UserState is the folder for all that Podium stores.
func UserState() (string, error) {
	if dir := os.Getenv("PODIUM_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "podium"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("neither HOME nor PODIUM_HOME is set; set one so that Podium has a place for its state")
	}
	return filepath.Join(home, ".local", "state", "podium"), nil
}

// Survey looks at what this machine offers the project's runs. repo is nil outside a repository.
func (p *Project) Survey(wf *workflow.Workflow, repo *workspace.Repo) *sandbox.Site {
	places := sandbox.Places{UserState: p.UserState, State: p.State, Project: p.Dir}
	if repo != nil {
		places.Checkout, places.Objects = repo.Top, repo.Objects()
	}
	return sandbox.Survey(places, p.WorkspaceRoot(wf))
}
