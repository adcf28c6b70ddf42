package cluster

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

// Moved is what Move did.
type Moved struct {
	// Rows counts those of each table, and Commits those that were pushed for other hosts to fetch.
	Rows    map[string]int64 `json:"rows"`
	Commits int              `json:"commits"`
	// Backup is the SQLite file, which is no longer used.
	Backup string `json:"backup"`
}

// RequireRemote refuses a workflow whose code other hosts could not get.
func RequireRemote(wf *workflow.Workflow) error {
	if wf.Workspace.Strategy == workflow.Git && wf.Repository.CloneURL == "" && !wf.RepoPerTicket() {
		return &model.Error{Code: workflow.CodeValidation, Path: "repository.clone_url", Message: "a cluster needs repository.clone_url: a git remote that every host can reach"}
	}
	return nil
}

// Move takes a project that was opened on SQLite to the database that its workflow names, with every checkpoint.
// If it fails, the project is as it was.
func Move(ctx context.Context, p *project.Project) (*Moved, error) {
	wf, err := p.Workflow()
	if err != nil {
		return nil, err
	}
	if wf.Database.URL == "" {
		return nil, &model.Error{Code: workflow.CodeValidation, Path: "database.url", Message: "set database.url in the workflow first"}
	}
	unlock, err := p.Lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	issues, err := store.Get(p.Store, settledIssues)
	if err = cmp.Or(RequireRemote(wf), err); err != nil {
		return nil, err
	}
	shared, err := store.Connect(wf.Database.URL, p.Redactor)
	if err != nil {
		return nil, err
	}
	defer func() { _ = shared.Close() }()
	moved := &Moved{Backup: filepath.Join(p.State, "moved-"+store.FileName)}
	if err := moved.share(ctx, p, wf, issues); err != nil {
		return nil, err
	}
	moved.Rows, err = p.Store.CopyInto(shared, func(tx *store.Tx) error {
		for _, issue := range issues {
			if issue.Work.Remote == "" && issue.Work.Head != "" {
				if err := tx.SetRemote(issue.ID, wf.RemoteOf(issue)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(p.NoteDatabase(wf.Database.URL), p.Store.Backup(moved.Backup)); err != nil {
		return nil, err
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		_ = os.Remove(filepath.Join(p.State, store.FileName+suffix)) // Whatever is left is never opened.
	}
	return moved, nil
}

// settledIssues lists the issues, unless something is at work that would go on writing to SQLite.
func settledIssues(tx *store.Tx) ([]*model.Issue, error) {
	runs, err := tx.Strays(0)
	workers, workersErr := tx.LiveWorkers()
	switch err = cmp.Or(err, workersErr); {
	case err != nil:
		return nil, err
	case len(runs) > 0:
		return nil, model.Errorf(model.CodeWrongState, "the last scheduler died with live runs; without database.url, `podium start --once --slots 0` saves their work")
	case len(workers) > 0:
		return nil, model.Errorf(model.CodeWrongState, "the channel worker %s is live; without database.url, `podium channel kill` ends it", workers[0].Name)
	}
	return tx.Issues("")
}

// share pushes the work of every issue, with what a person has committed to its branch.
func (m *Moved) share(ctx context.Context, p *project.Project, wf *workflow.Workflow, issues []*model.Issue) error {
	for _, issue := range issues {
		if len(issue.Work.Commits()) == 0 {
			continue
		}
		repo, err := p.RepoAt(ctx, issue.Work.Remote)
		if err != nil {
			return err
		}
		if tip, _ := repo.ByHand(&issue.Work); tip != "" && !issue.State.Closed() {
			return model.Errorf(model.CodeWrongState, "%s has commits of yours that %s has yet to take in; without database.url, `podium retry %[2]s` and `podium start` do that", issue.Work.Branch, issue.Identifier)
		}
		checkpoints, err := store.Get(p.Store, func(tx *store.Tx) ([]*model.Checkpoint, error) { return tx.Checkpoints(issue.ID) })
		if err != nil {
			return err
		}
		commits := issue.Work.Commits()
		for _, checkpoint := range checkpoints {
			commits = append(commits, checkpoint.Commit)
		}
		slices.Sort(commits)
		if commits = slices.DeleteFunc(slices.Compact(commits), repo.Lacks); len(commits) == 0 {
			continue
		}
		if err := repo.Share(ctx, p.Exchange(ctx, wf, cmp.Or(issue.Work.Remote, wf.RemoteOf(issue))), issue.Key(), commits...); err != nil {
			return err
		}
		m.Commits += len(commits)
	}
	return nil
}
