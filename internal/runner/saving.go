package runner

import (
	"cmp"
	"fmt"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/workflow"
)

// checkpoint saves the files, if an agent has had them since the last time.
func (a *attempt) checkpoint(note string) error {
	if !a.unsaved {
		return nil
	}
	commit := a.work.Head
	if a.ws.Git {
		var err error
		message := fmt.Sprintf("%s (%s)\n\nCheckpoint %s.", a.Issue.Title, a.Issue.Identifier, note)
		if commit, err = a.ws.Checkpoint(a.git, message); err != nil {
			return err
		}
	}
	if err := a.advance(commit, note); err != nil {
		return err
	}
	a.unsaved = false
	return nil
}

// advance makes a commit the issue's Head, stores the work, and shows it on the branch.
func (a *attempt) advance(commit, note string) error {
	work := a.work
	moved := commit != work.Head
	if moved {
		work.Head, work.Verdict = commit, ""
	}
	return a.record(work, moved, note)
}

// record stores the work before it moves the branch, so that after a crash a
// branch that is neither at Head nor at Shown is known to be a person's doing.
func (a *attempt) record(work model.Work, moved bool, note string) (err error) {
	if moved {
		if err := cmp.Or(a.measure(a.Workflow, a.Issue, &work, a.reserved), a.Project.Share(a.git, a.Repo, a.Issue, work.Head)); err != nil {
			return err
		}
	}
	err = a.update(func(tx *store.Tx, issue *model.Issue) error {
		a.storeWork(issue, &work)
		if moved && work.Head != work.Base {
			return tx.AddCheckpoint(a.Run, work.Head, work.Base, note)
		}
		return nil
	})
	// Even if the store failed: the run's last write may still get through.
	a.work = work
	if err != nil || work.Branch == "" {
		return err
	}
	_, err = a.Repo.Show(a.git, &a.work)
	return err
}

// measure sizes up a work's Head, and names its branch once it has a change. reserved, if set, is that name.
func (r *Runner) measure(wf *workflow.Workflow, issue *model.Issue, work *model.Work, reserved string) (err error) {
	if work.Change, err = r.Repo.Measure(work.Base, work.Head, r.Project.Watched(wf, r.Repo)); err != nil {
		return err
	}
	if len(work.Unmarked) > 0 {
		work.Change.Guarded = true
		work.Change.Concerns = append(work.Change.Concerns, "had conflicts that git cannot mark: "+model.Some(work.Unmarked))
	}
	if work.Change.Files > 0 {
		if work.Branch = cmp.Or(work.Branch, reserved); work.Branch == "" {
			work.Branch, err = r.Repo.FreeBranch(r.Project.BranchOf(wf, issue))
		}
	}
	return err
}

// storeWork puts the run's view of the work into the issue.
func (a *attempt) storeWork(issue *model.Issue, work *model.Work) {
	a.mu.Lock()
	if a.requests.conversation != "" {
		work.Conversation, work.Agent = a.requests.conversation, a.Workflow.Agent.Kind
	}
	if a.requests.pushed != "" {
		work.Pushed, work.Branch = a.requests.pushed, cmp.Or(work.Branch, a.reserved)
	}
	a.mu.Unlock()
	issue.Work = *work
	issue.InboxRead = max(issue.InboxRead, a.inbox.lastGood.Load())
}

func (a *attempt) storeLast(issue *model.Issue) { a.storeWork(issue, &a.work) }

func (a *attempt) setAside(commit, note string) error {
	if err := a.keep(a.git, a.Issue, commit); err != nil {
		return err
	}
	return a.update(func(tx *store.Tx, _ *model.Issue) error { return tx.AddCheckpoint(a.Run, commit, a.work.Base, note) })
}

// sync sets the workspace to the issue's Head.
func (a *attempt) sync() error {
	if !a.ws.Git || a.ws.Head() == a.work.Head {
		return nil
	}
	return a.ws.Switch(a.git, a.work.Head, a.view())
}
