package runner

import (
	"context"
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

// Expire removes this host's files of the issues that have been closed for workspace.retention_days.
// It starts from what is on disk, so issues that it has dealt with cost nothing.
func (r *Runner) Expire(ctx context.Context, wf *workflow.Workflow) {
	if wf.Workspace.Retention < 0 {
		return
	}
	cutoff := time.Now().Add(-wf.Workspace.Retention)
	sweep := func(dir string, owner func(tx *store.Tx, name string) (*model.Issue, error), remove func(*model.Issue, string) error) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); ctx.Err() != nil || err != nil || info.ModTime().After(cutoff) {
				continue
			}
			issue, err := store.Get(r.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return owner(tx, entry.Name()) })
			if err != nil || !issue.State.Closed() || issue.LiveRun != 0 || issue.UpdatedAt.After(cutoff) {
				continue
			}
			if err := remove(issue, filepath.Join(dir, entry.Name())); err != nil && ctx.Err() == nil {
				r.Log.Warn("cannot remove its old files", issue.Attr(), "error", err)
			}
		}
	}
	sweep(r.Project.HomeOf(""), (*store.Tx).Issue, func(issue *model.Issue, home string) error {
		if issue.Work.Workspace != "" {
			if kept, err := r.CollectClosed(ctx, wf, issue, false); kept != "" || err != nil {
				return err
			}
		}
		return workspace.RemoveAll(home)
	})
	sweep(filepath.Dir(r.Project.LogOf(0, "")), issueOfLog, func(_ *model.Issue, log string) error { return os.Remove(log) })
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
