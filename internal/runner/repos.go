package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"podium/internal/workflow"
	"podium/internal/workspace"
)

// shared is what the runners of all a project's repositories have in common.
type shared struct {
	ports sync.Map
	// working counts the live runs that have agents.
	working  atomic.Int64
	verdicts verdicts

	mu      sync.Mutex
	remotes map[string]*Runner
}

// In returns the runner of a remote repository's mirror, or for "" of the project's own.
func (r *Runner) In(ctx context.Context, remote string) (*Runner, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.remotes[remote] == nil {
		repo, err := r.Project.RepoAt(ctx, remote)
		if err != nil {
			return nil, err
		}
		in := *r.remotes[""]
		in.Repo, in.Site = repo, in.Site.Borrowing(repo.Objects())
		// A pool of its own: a spare holds one repository's files.
		in.Workspaces = workspace.NewManager(r.Project.Host, repo, r.Project.ID()+"-"+workspace.MirrorName(remote))
		r.remotes[remote] = &in
	}
	return r.remotes[remote], nil
}

// all lists the runners of the repositories that have been used so far.
func (r *Runner) all() []*Runner {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.remotes))
}

// remoteOf is the repository that a job's git workspace borrows from, or "" for the project's own.
func (r *Runner) remoteOf(job *Job) string {
	work := &job.Issue.Work
	if work.Remote != "" || work.Head != "" || work.Workspace != "" || job.Workflow.Workspace.Strategy != workflow.Git {
		return work.Remote
	}
	remote := job.Workflow.RemoteOf(job.Issue)
	if remote == "" && r.Repo != nil && job.Workflow.Delivery.Mode == workflow.PullRequest {
		// The person's own base branch may lag, or hold commits that they have not pushed.
		return r.Repo.Origin()
	}
	return remote
}

// freshen fetches the runner's repository if that is a mirror, and returns the base branch.
func (r *Runner) freshen(ctx context.Context, wf *workflow.Workflow, onto string) (string, error) {
	if r.Repo == nil || r.Repo.Remote == "" {
		return onto, nil
	}
	return r.Repo.Freshen(ctx, r.Project.GitLogin(ctx, wf), cmp.Or(onto, wf.Repository.BaseBranch))
}
