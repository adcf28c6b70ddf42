package project

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"podium/internal/model"
	"podium/internal/secret"
	"podium/internal/store"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// OpenHost opens the state of one of a cluster's workers, which needs no project folder. dir, if it
// is given, is where the workflow's scripts and .env are found. It holds that state until release.
func OpenHost(address, name, dir string, redactor *secret.Redactor) (p *Project, release func(), err error) {
	p = newProject(redactor)
	if dir != "" {
		if dir, err = locate(Options{Dir: dir}); err != nil {
			return nil, nil, err
		}
	}
	if p.UserState, err = UserState(); err != nil {
		return nil, nil, err
	}
	if p.Store, err = store.Connect(address, p.Redactor); err != nil {
		return nil, nil, err
	}
	config := p.Store.Pool().Config().ConnConfig
	stem := filepath.Join(p.UserState, "hosts", model.KeyOf(name+"@"+config.Host+"/"+config.Database)+"-")
	// Its id is random, so that it tells this folder from one of the same name on another machine.
	if found, _ := filepath.Glob(stem + "????????"); len(found) > 0 {
		p.State = found[0]
	} else {
		p.State = stem + newID()
	}
	p.HostName, p.Dir = name, cmp.Or(dir, filepath.Join(p.State, "project"))
	err = errors.Join(os.MkdirAll(filepath.Join(p.State, "logs"), 0o700), os.MkdirAll(p.Dir, 0o700))
	if err == nil {
		release, err = Hold(p.State)
	}
	if errors.Is(err, ErrHeld) {
		err = model.Errorf(model.CodeSchedulerRunning, "a worker named %s is already running here (pid %d); give this one another --name", name, Holder(p.State))
	}
	if err != nil {
		return nil, nil, errors.Join(err, p.Store.Close())
	}
	return p, release, nil
}

// Leader returns the cluster's scheduler, or nil if none is alive or there is no cluster.
func (p *Project) Leader() *model.Host {
	leader, _ := store.Get(p.Store, func(tx *store.Tx) (*model.Host, error) {
		controls, err := tx.Controls()
		hosts, hostsErr := tx.Hosts()
		for _, host := range hosts {
			if host.ID == controls.Scheduler.Host && host.Silence < model.FenceAfter {
				return host, nil
			}
		}
		return nil, errors.Join(err, hostsErr)
	})
	return leader
}

// Exchange is how work in a repository passes between a cluster's hosts.
func (p *Project) Exchange(ctx context.Context, wf *workflow.Workflow, remote string) workspace.Exchange {
	return workspace.Exchange{Address: cmp.Or(wf.Database.CheckpointURL, remote), Login: p.GitLogin(ctx, wf)}
}

// RepoWith opens the repository of some work, and in a cluster fetches the commits that other hosts made for it.
func (p *Project) RepoWith(ctx context.Context, work *model.Work) (*workspace.Repo, error) {
	repo, err := p.RepoAt(ctx, work.Remote)
	if err != nil {
		return nil, err
	}
	return repo, p.Obtain(ctx, repo, work.Commits()...)
}

// Obtain fetches those of some commits that only other hosts have.
func (p *Project) Obtain(ctx context.Context, repo *workspace.Repo, commits ...string) error {
	if repo == nil || !repo.Shared || !slices.ContainsFunc(commits, repo.Lacks) {
		return nil
	}
	wf, err := p.Workflow()
	if err != nil {
		return err
	}
	return repo.Obtain(ctx, p.Exchange(ctx, wf, repo.Remote), commits)
}

// Share lets other hosts obtain a commit of an issue's. That comes before the store names it.
func (p *Project) Share(ctx context.Context, repo *workspace.Repo, issue *model.Issue, commit string) error {
	if !repo.Shared {
		return nil
	}
	wf, err := p.Workflow()
	if err != nil {
		return err
	}
	return repo.Share(ctx, p.Exchange(ctx, wf, repo.Remote), issue.Key(), commit)
}
