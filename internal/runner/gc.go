package runner

import (
	"context"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/workflow"
)

// ClearAway removes the workspace of an issue whose ticket is closed or whose pull request is merged.
// If it has to stay, kept and the issue's log say why.
func (r *Runner) ClearAway(ctx context.Context, wf *workflow.Workflow, issue *model.Issue) (kept string) {
	return r.clearAway(ctx, r.chore(wf, issue))
}

// chore is a job for tidying up after an issue, which is no run of it.
func (r *Runner) chore(wf *workflow.Workflow, issue *model.Issue) *Job {
	return r.NewJob(issue, &model.Run{Host: int64(r.Project.Host.ID())}, wf, "")
}

func (r *Runner) clearAway(ctx context.Context, job *Job) (kept string) {
	if job.Issue.Ticket == nil && job.Issue.Work.Pull == nil {
		return ""
	}
	own := *job
	issue, err := store.Get(r.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.IssueByID(job.Issue.ID) })
	if err != nil || !issue.State.Closed() || issue.LiveRun != 0 || issue.Work.Workspace == "" {
		return ""
	}
	if (issue.Ticket == nil || !issue.Ticket.Phase.Terminal()) && !issue.Work.Pull.IsMerged() {
		return ""
	}
	own.Issue = issue
	if kept, err = r.collect(ctx, &own, false); err != nil {
		kept = "it cannot be removed: " + err.Error()
	} else if kept != "" {
		kept = "it holds " + kept
	}
	if kept != "" {
		r.newBench(&own).step("keeps its workspace %s, because %s", issue.Work.Workspace, kept)
	}
	return kept
}

// Collect removes the workspace of an issue that no run holds, once its files are
// saved. If it holds work that cannot be saved, it stays, and kept says what that is.
// With dryRun, nothing is changed.
func (r *Runner) Collect(ctx context.Context, wf *workflow.Workflow, issue *model.Issue, dryRun bool) (kept string, err error) {
	return r.collect(ctx, r.chore(wf, issue), dryRun)
}

func (r *Runner) collect(ctx context.Context, job *Job, dryRun bool) (kept string, err error) {
	if host := job.Issue.Work.Host; host != r.Project.HostName {
		return "", nil // It is another host's to remove.
	}
	if r, err = r.In(ctx, job.Issue.Work.Remote); err != nil {
		return "", err
	}
	b := r.newBench(job)
	issue := job.Issue
	if b.ws, err = r.Workspaces.Find(ctx, r.place(job.Workflow, issue.Work.Workspace)); err != nil || b.ws == nil {
		return "", err
	}
	defer b.ws.Close()
	// A run that began since waits for the workspace, and must find it whole.
	now, err := store.Get(r.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.IssueByID(issue.ID) })
	if err != nil || now.LiveRun != 0 {
		return "a live run", err
	}
	if kept, err = b.unsavedWork(ctx); kept != "" || err != nil || dryRun {
		return kept, err
	}
	if hook := job.Workflow.Hooks.BeforeRemove; hook != "" {
		defer b.leave()
		if err := b.enter(r.Project.HomeOf(issue.Key()), tempOf(job.Run, ""), issue.Work.Branch); err != nil {
			return "", err
		}
		b.warnIf(b.hook(ctx, "before_remove", hook, false), "ignored")
		b.Group.Close()
	}
	return "", b.ws.Discard()
}

func (b *bench) unsavedWork(ctx context.Context) (string, error) {
	if b.ws.Git {
		if edited, err := b.ws.Edited(ctx); edited || err != nil || b.ws.Head() != b.Issue.Work.Head {
			return "edits that are in no checkpoint; `podium retry " + b.Issue.Identifier + "` saves them", err
		}
	}
	return b.ws.Unsaved(ctx), nil
}
