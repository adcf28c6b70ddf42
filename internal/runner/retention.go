package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// ExpiryInterval is how often Expire is due.
const ExpiryInterval = time.Hour

// Expire removes this host's files, and the landed checkpoints, of the issues that have been closed for workspace.retention_days.
// It starts from what is on disk, so issues that it has dealt with cost nothing.
func (r *Runner) Expire(ctx context.Context, wf *workflow.Workflow) {
	if wf.Workspace.Retention < 0 {
		return
	}
	cutoff := time.Now().Add(-wf.Workspace.Retention)
	expired := func(issue *model.Issue) bool {
		return issue.State.Closed() && issue.LiveRun == 0 && !issue.UpdatedAt.After(cutoff)
	}
	sweep := func(dir string, owner func(tx *store.Tx, name string) (*model.Issue, error), remove func(*model.Issue, string) error) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); ctx.Err() != nil || err != nil || info.ModTime().After(cutoff) {
				continue
			}
			issue, err := store.Get(r.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return owner(tx, entry.Name()) })
			if err != nil || !expired(issue) {
				continue
			}
			if err := remove(issue, filepath.Join(dir, entry.Name())); err != nil && ctx.Err() == nil {
				r.Log.Warn("cannot remove its old files", issue.Attr(), "error", err)
			}
		}
	}
	sweep(r.Project.HomeOf(""), (*store.Tx).Issue, func(issue *model.Issue, home string) error {
		if issue.Work.Workspace != "" {
			if kept, err := r.Collect(ctx, wf, issue, false); kept != "" || err != nil {
				return err
			}
		}
		return workspace.RemoveAll(home)
	})
	sweep(filepath.Dir(r.Project.LogOf(0, "")), issueOfLog, func(_ *model.Issue, log string) error { return os.Remove(log) })
	for _, in := range r.all() {
		if err := in.expireInRepo(ctx, wf, cutoff, expired); err != nil && ctx.Err() == nil {
			r.Log.Warn("cannot remove old checkpoints or spare checkouts", "error", err)
		}
	}
}

func (r *Runner) expireInRepo(ctx context.Context, wf *workflow.Workflow, cutoff time.Time, expired func(*model.Issue) bool) error {
	// However short the retention, a pool that is in use is worth its disk.
	unusedSince := time.Now().Add(-max(wf.Workspace.Retention, model.Day))
	err := r.Workspaces.ExpireSpares(r.Project.WorkspaceRoot(wf), unusedSince)
	if r.Repo == nil || r.Repo.Shared {
		return err
	}
	return errors.Join(err, r.Repo.ExpireCheckpoints(ctx, cutoff, func(key string) *model.Work {
		issue, err := store.Get(r.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(key) })
		if err != nil || !expired(issue) || issue.State != model.Done {
			return nil
		}
		// A workspace that had to be kept borrows those commits.
		if _, err := os.Lstat(issue.Work.Workspace); err == nil {
			return nil
		}
		return &issue.Work
	}))
}

func issueOfLog(tx *store.Tx, name string) (*model.Issue, error) {
	var id int64
	if _, err := fmt.Sscanf(name, "%d-", &id); err != nil {
		return nil, err
	}
	run, err := tx.Run(id)
	if err != nil {
		return nil, err
	}
	return tx.IssueByID(run.Issue)
}
