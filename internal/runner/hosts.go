package runner

import (
	"context"
	"os"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/tail"
)

// keep makes sure that a commit lasts, and in a cluster that other hosts can have it.
func (r *Runner) keep(ctx context.Context, issue *model.Issue, commit string) error {
	if err := r.Repo.SetAside(commit); err != nil {
		return err
	}
	return r.Project.Share(ctx, r.Repo, issue, commit)
}

func issuesOf(jobs []*Job) []*model.Issue {
	issues := make([]*model.Issue, len(jobs))
	for i, job := range jobs {
		issues[i] = job.Issue
	}
	return issues
}

// obtain fetches, in a cluster, the work of some issues and all that a run of theirs may
// take from: that of their blockers, of the team that they work for, and of their rival tries.
func (r *Runner) obtain(ctx context.Context, issues ...*model.Issue) error {
	if r.Repo == nil || !r.Repo.Shared {
		return nil
	}
	var commits []string
	err := r.Project.Store.View(func(tx *store.Tx) (err error) {
		seen := map[string]bool{}
		for i := 0; i < len(issues) && err == nil; i++ {
			issue := issues[i]
			if seen[issue.Identifier] || issue.Work.Remote != r.Repo.Remote && issue.Work.Remote != "" || issue.State == model.Done && issue.Work.Landed != "" {
				continue
			}
			seen[issue.Identifier], commits = true, append(commits, issue.Work.Commits()...)
			var related []*model.Issue
			related, err = sourcesOf(tx, issue)
			issues = append(issues, related...)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.Project.Obtain(ctx, r.Repo, commits...)
}

func sourcesOf(tx *store.Tx, issue *model.Issue) (sources []*model.Issue, err error) {
	names := issue.BlockedBy
	if issue.Member != nil {
		names = []string{issue.Parent}
	}
	if issue.Team != nil && issue.Team.Rivals && issue.LiveRun != 0 {
		if sources, err = tx.Members(issue); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		source, err := tx.Issue(name)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// moveHere drops what a work has of another host's: it goes on from its checkpoint, in a new conversation.
func (r *Runner) moveHere(work *model.Work) {
	if work.Host != r.Project.HostName {
		work.Host, work.Workspace, work.Conversation = r.Project.HostName, "", ""
	}
}

// sharedCheckLog is how much of a run's checks' output a reviewer on another host is shown.
const sharedCheckLog = 16 << 10

func (r *Runner) shareCheckLog(tx *store.Tx, run *model.Run) error {
	if !r.Project.Store.Shared() {
		return nil
	}
	file, err := os.Open(r.Project.LogOf(run.ID, project.CheckLog))
	if err != nil {
		return nil // It ran none.
	}
	defer file.Close()
	return tx.ShareCheckLog(run.ID, tail.Of(file, sharedCheckLog))
}

// Abandon ends a run that never began here, or whose host is lost, with no change to its work.
func (r *Runner) Abandon(job *Job, outcome *model.Outcome) {
	r.finish(job, ending{outcome: outcome, agentless: outcome.Ending != model.Crashed})
}
