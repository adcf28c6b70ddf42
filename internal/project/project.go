// Package project finds a project and opens what belongs to it. Everything is
// opened when first asked for, so that each command pays only for what it uses.
package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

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
	// NoStore has an empty store stand in for the project's, for examining one whose own does not open.
	NoStore bool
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
	if options.NoStore {
		p.State = p.linkedState()
		p.Store, err = store.Empty(p.Redactor)
		return p, err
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

// Flags have another Podium process open the same project, with the same workflow.
func (p *Project) Flags() []string {
	flags := []string{"--project-dir", p.Dir}
	if p.Source.File != "" {
		flags = append(flags, "--config", p.Source.File)
	}
	if p.Source.Profile != "" {
		flags = append(flags, "--profile", p.Source.Profile)
	}
	return flags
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

// Survey looks at what this machine offers the project's runs. repo is nil outside a repository.
func (p *Project) Survey(wf *workflow.Workflow, repo *workspace.Repo) *sandbox.Site {
	places := sandbox.Places{UserState: p.UserState, State: p.State, Project: p.Dir}
	if repo != nil {
		places.Checkout, places.Objects = repo.Top, repo.Objects()
	}
	return sandbox.Survey(places, p.WorkspaceRoot(wf))
}

// DaemonLog is where a scheduler in the background writes its log.
func (p *Project) DaemonLog() string { return filepath.Join(p.State, "logs", "scheduler.log") }
