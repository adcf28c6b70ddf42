// Package review is the morning's work: seeing what happened, and deciding on it.
package review

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

// Approval is a person's yes to an issue's work.
type Approval struct {
	Name string
	// Commit is the one that they looked at, or its start. Empty means whichever is current.
	Commit string
}

// Approve approves all of some issues, or none.
func Approve(ctx context.Context, p *project.Project, approvals []Approval, by string) ([]*model.Issue, error) {
	wf, err := p.Workflow()
	if err == nil {
		err = wf.Tracker.RequireWritable()
	}
	if err != nil {
		return nil, err
	}
	before, works := make([]*model.Issue, len(approvals)), make([]model.Work, len(approvals))
	trusted := map[string]bool{}
	for i, approval := range approvals {
		if before[i], err = find(p, approval.Name); err != nil {
			return nil, err
		}
		if works[i], err = currentWork(ctx, p, before[i]); err != nil {
			return nil, err
		}
		if works[i].Head != before[i].Work.Head && works[i].Change.Files == 0 {
			return nil, model.Errorf(model.CodeWrongState, "as you left %s, it has no change; `podium reject %s` closes it", works[i].Branch, before[i].Identifier)
		}
		if onto := works[i].Onto; onto != "" && !trusted[onto] {
			repo, err := p.RepoAt(ctx, works[i].Remote)
			if err == nil {
				err = p.RequireOwnWorkflow(ctx, wf, repo, onto)
			}
			if trusted[onto] = true; err != nil {
				return nil, err
			}
		}
		if !strings.HasPrefix(works[i].Head, approval.Commit) {
			return nil, overtaken(before[i], works[i].Head)
		}
	}
	var approved []*model.Issue
	err = p.Store.Update(func(tx *store.Tx) error {
		// All are judged as the person saw them, before any is changed.
		for _, issue := range before {
			if err := requireApprovable(tx, issue); err != nil {
				return err
			}
		}
		approved = nil
		seen := map[int64]bool{}
		for i, was := range before {
			if seen[was.ID] {
				continue
			}
			seen[was.ID] = true
			issue, err := board.ChangeIn(tx, was.Identifier, by, func(_ *store.Tx, issue *model.Issue) error {
				if issue.LiveRun == 0 {
					approveWork(issue, works[i], wf)
				}
				return nil
			})
			if err != nil {
				return err
			}
			approved = append(approved, issue)
		}
		return nil
	})
	return approved, err
}

func approveWork(issue *model.Issue, work model.Work, wf *workflow.Workflow) {
	byPerson, unstacked := work.Head != issue.Work.Head, len(work.StackedOn) < len(issue.Work.StackedOn)
	issue.Work = work
	// Delivery checks a person's commits, but only a run can restack them or settle a clash.
	if byPerson && (unstacked || len(work.Conflicts) > 0) {
		plan.Renew(issue)
		issue.Detail = "the commits on its branch must be checked before it can be approved"
		return
	}
	if byPerson && len(wf.Checks) == 0 {
		issue.Work.Verdict = model.Unchecked
	}
	plan.Approve(issue)
}

func overtaken(issue *model.Issue, head string) error {
	return model.Errorf(model.CodeWrongState, "%s has changed since you looked, and is now at %s; see `podium review %s`", issue.Identifier, model.Short(head), issue.Identifier)
}

func requireApprovable(tx *store.Tx, was *model.Issue) error {
	issue, err := tx.IssueByID(was.ID)
	if err != nil {
		return err
	}
	id := issue.Identifier
	if issue.Member != nil {
		return model.Errorf(model.CodeWrongState, "%s works for %s, which is what is approved; see `podium why %[2]s`", id, issue.Parent)
	}
	if issue.State != model.Review && issue.State != model.Landing {
		return model.Errorf(model.CodeWrongState, "%s is in %s, and only work in review can be approved; see `podium why %s`", id, issue.State, id)
	}
	if issue.Work.Head != was.Work.Head {
		return overtaken(issue, issue.Work.Head)
	}
	var blockers []*model.Issue
	for _, name := range issue.BlockedBy {
		blocker, err := tx.Issue(name)
		if err != nil {
			return err
		}
		if blocker.State == model.Cancelled {
			return model.Errorf(model.CodeWrongState, "%s is held, because its blocker %s was cancelled; see `podium why %s`", id, name, id)
		}
		blockers = append(blockers, blocker)
	}
	if issue.Type == model.Code && plan.Stale(issue, blockers) {
		return model.Errorf(model.CodeWrongState, "%s rests on a blocker's earlier work; once its blockers are ready, `podium start` restacks and checks it", id)
	}
	return nil
}

func find(p *project.Project, name string) (*model.Issue, error) {
	return store.Get(p.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(name) })
}

// Ready lists the issues that wait for review and could be approved, oldest first.
func Ready(p *project.Project) (ready []*model.Issue, held []error, err error) {
	err = p.Store.View(func(tx *store.Tx) error {
		issues, err := tx.Issues(model.Review)
		for _, issue := range issues {
			if refusal := requireApprovable(tx, issue); model.HasCode(refusal, model.CodeWrongState) {
				held = append(held, refusal)
			} else if refusal != nil {
				return refusal
			} else {
				ready = append(ready, issue)
			}
		}
		return err
	})
	return ready, held, err
}

func changeAll(p *project.Project, names []string, by string, change func(*store.Tx, *model.Issue) error) (changed []*model.Issue, err error) {
	err = p.Store.Update(func(tx *store.Tx) error {
		changed = nil
		for _, name := range names {
			issue, err := board.ChangeIn(tx, name, by, change)
			if err != nil {
				return err
			}
			changed = append(changed, issue)
		}
		return nil
	})
	return changed, err
}

// Remark is a comment on one line of a diff.
type Remark struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Removed says that the line is one that the change removes, numbered as it was.
	Removed bool   `json:"removed,omitempty"`
	Code    string `json:"code,omitempty"`
	Body    string `json:"body"`
}

// WithRemarks makes one message of a person's own and their comments on lines.
func WithRemarks(message string, remarks []Remark) string {
	parts := []string{message}
	for _, remark := range remarks {
		where := fmt.Sprintf("%s, line %d", remark.File, remark.Line)
		if remark.Removed {
			where += ", which you removed"
		}
		if where += ":\n"; remark.Code != "" {
			where += "> " + model.Clip(model.FirstLine(remark.Code), 300) + "\n"
		}
		parts = append(parts, where+remark.Body)
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

// Rework sends issues back to their agents with a message, on the same branch and
// in the same conversation. from, if set, is the checkpoint to go on from.
func Rework(p *project.Project, names []string, message, from, by string) ([]*model.Issue, error) {
	if from != "" && len(names) != 1 {
		return nil, model.Errorf(model.CodeInvalid, "--from names a checkpoint of one issue, so give one issue")
	}
	return changeAll(p, names, by, func(tx *store.Tx, issue *model.Issue) error {
		id, text := issue.Identifier, message
		switch {
		case issue.LiveRun != 0 && (issue.LiveFrom != model.Landing || from != ""):
			return model.Errorf(model.CodeWrongState, "%s is running; use `podium steer %s TEXT`, or wait for it", id, id)
		case issue.State == model.Done:
			return model.Errorf(model.CodeWrongState, "%s is done; file a new issue, or open it again with `podium board move %s todo`", id, id)
		}
		if from != "" {
			checkpoint, err := findCheckpoint(tx, issue, from)
			if err != nil {
				return err
			}
			issue.Work.RewindTo = checkpoint
			if strings.TrimSpace(text) != "" {
				text += fmt.Sprintf("\n\n(The files were put back to an earlier state, checkpoint %d. What you did after that is undone.)", checkpoint.Number)
			}
		}
		if issue.Work.Branch != "" {
			issue.Work.Looked = &model.Checkpoint{Base: issue.Work.Base, Commit: issue.Work.Head, CreatedAt: tx.Now}
		}
		plan.Renew(issue)
		issue.Work.Verdict = ""
		return board.Tell(tx, issue, by, text)
	})
}

func findCheckpoint(tx *store.Tx, issue *model.Issue, name string) (*model.Checkpoint, error) {
	checkpoints, err := tx.Checkpoints(issue.ID)
	if err != nil {
		return nil, err
	}
	const shortestCommit = 7
	for _, checkpoint := range checkpoints {
		if strconv.Itoa(checkpoint.Number) == name || len(name) >= shortestCommit && strings.HasPrefix(checkpoint.Commit, name) {
			return checkpoint, nil
		}
	}
	return nil, model.Errorf(model.CodeNotFound, "%s has no checkpoint %q; `podium attempt show %s` lists them", issue.Identifier, name, issue.Identifier)
}

// Reject closes issues without delivering them. Their branches stay.
func Reject(p *project.Project, names []string, message, by string) ([]*model.Issue, error) {
	return changeAll(p, names, by, func(_ *store.Tx, issue *model.Issue) error {
		if issue.State == model.Done {
			return model.Errorf(model.CodeWrongState, "%s is done, so it cannot be rejected; revert its commit with git", issue.Identifier)
		}
		return board.MoveTo(issue, model.Cancelled, strings.TrimSuffix("rejected: "+model.Clip(message, 1000), ": "))
	})
}

// WithQueue names some issues that were just approved, and then the others that
// wait to land, which those may have freed.
func WithQueue(p *project.Project, approved []*model.Issue) ([]string, error) {
	if len(approved) == 0 {
		return nil, nil
	}
	waiting, err := store.Get(p.Store, func(tx *store.Tx) ([]*model.Issue, error) { return tx.Issues(model.Landing) })
	var names []string
	named := map[string]bool{}
	for _, issue := range slices.Concat(approved, waiting) {
		if !named[issue.Identifier] && issue.Member == nil {
			names, named[issue.Identifier] = append(names, issue.Identifier), true
		}
	}
	return names, err
}
