package control

import (
	"context"
	"log/slog"
	"os"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/runner"
	"podium/internal/store"
	"podium/internal/workspace"
)

// CleanUpMerged asks GitHub about each pull request that was open, and removes the workspaces of those that
// are merged. It lists those workspaces. One that holds unsaved work stays, and its issue's log says why.
func CleanUpMerged(ctx context.Context, p *project.Project, log *slog.Logger) (folders []Folder, err error) {
	wf, err := p.Workflow()
	if err != nil {
		return nil, err
	}
	repo, _ := p.Repo(ctx)
	r := runner.New(runner.Runner{Project: p, Repo: repo, Site: p.Survey(wf, repo), Pulls: runner.NewPulls(p, wf, nil, log), Log: log})
	issues, err := store.Get(p.Store, func(tx *store.Tx) ([]*model.Issue, error) { return tx.Issues("") })
	if err != nil {
		return nil, err
	}
	folders = []Folder{}
	var unread error
	for _, issue := range issues {
		if r.Pulls != nil && issue.LiveRun == 0 && plan.Followed(issue) {
			if issue, err = r.Pulls.Reread(ctx, issue); err != nil {
				unread = err
				continue
			}
		}
		if _, err := os.Stat(issue.Work.Workspace); err != nil || !issue.Work.Pull.IsMerged() || !issue.State.Closed() {
			continue
		}
		folder := Folder{Kind: "workspace", Identifier: issue.Identifier, State: issue.State, Path: issue.Work.Workspace}
		folder.Bytes = workspace.Size(folder.Path)
		folder.Kept = r.ClearAway(ctx, wf, issue)
		folders = append(folders, folder)
	}
	return folders, unread
}
