package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"podium/internal/model"
	"podium/internal/store"
)

// objection is why finished work cannot go to review yet.
type objection struct {
	// forAgent asks for a fix. If none comes, the issue parks for reason, with detail.
	forAgent string
	reason   model.Reason
	detail   string
	// byCheck says that a check failed, which may not be the change's fault.
	byCheck bool
}

// manage is the managed lifecycle: turns and checks, until the work is ready or
// needs a person. Like letAgentLead, it always returns an error, which is a
// *model.Outcome unless something failed.
func (a *attempt) manage(ctx context.Context) error {
	if err := a.regroup(ctx); err != nil {
		return err
	}
	feedback, hasTasks := a.openingRemarks(), a.Issue.Team != nil && !a.Issue.Team.Rivals
	// Finished work is only checked again, as after a crash or a restack. Others' work may be empty.
	byOthers := hasTasks || a.reported()
	needsTurn := !a.work.Finished || feedback != "" || !byOthers && (a.Issue.Type == model.Research || a.work.Change.Files == 0)
	for fixes := 0; ; {
		if waiting, err := a.inbox.waiting(); err != nil {
			return err
		} else if needsTurn || waiting {
			if err := a.turn(ctx, feedback); err != nil {
				return err
			}
			feedback, needsTurn = "", false
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		found, err := a.judge(ctx)
		if err != nil {
			return err
		}
		if found == nil {
			if waiting, err := a.inbox.waiting(); err != nil || waiting {
				continue
			}
			if a.delegated {
				return a.delegate(model.TeamExec, nil)
			}
			if err := a.ensureProposal(); err != nil {
				return err
			}
			return &model.Outcome{Ending: model.Ready}
		}
		if hasTasks && !a.authored {
			return a.assignFix(ctx, found)
		}
		if fixes++; fixes > a.Workflow.MaxFixLoops || found.forAgent == "" {
			return a.giveUp(ctx, found)
		}
		a.step("%s; back to the agent (fix %d of %d)", model.FirstLine(found.detail), fixes, a.Workflow.MaxFixLoops)
		feedback, needsTurn = found.forAgent, true
	}
}

// reported says that a worker from outside has done the task.
func (a *attempt) reported() bool {
	return a.Issue.Member != nil && a.Issue.Member.Reported && !a.authored
}

// openingRemarks is what the agent must hear of how its workspace was prepared.
func (a *attempt) openingRemarks() string {
	var remarks []string
	if len(a.work.Conflicts) > 0 {
		remarks = append(remarks, a.conflictRequest())
	}
	if a.work.Planned && !a.work.Finished && a.work.Change.Files == 0 {
		remarks = append(remarks, "Now carry out the plan, with any changes that were asked for.")
	}
	if a.brokenSetup != nil {
		remarks = append(remarks, "With your change in place, "+a.brokenSetup.Error()+"\n\nMend that if your change is the cause.")
	}
	return strings.Join(remarks, "\n\n")
}

func (a *attempt) conflictRequest() string {
	request := "Your change was merged with newer work, and these files conflict: " + strings.Join(a.work.Conflicts, ", ") +
		". Resolve each so that it keeps the intent of both sides, and remove the conflict markers. No git merge is in progress; just edit the files."
	if len(a.work.Unmarked) > 0 {
		request += fmt.Sprintf(" These have no markers, because they are binary or one side deleted or moved them: %s. "+
			"`git show %s:FILE` is your version, and `git show %s:FILE` the other.", strings.Join(a.work.Unmarked, ", "), a.work.Unmerged, a.work.Base)
	}
	return request
}

// judge returns what stands between the last checkpoint and review, or nil.
func (a *attempt) judge(ctx context.Context) (*objection, error) {
	if a.Issue.Type == model.Research {
		return a.judgeResearch()
	}
	if err := a.adoptMeanwhile(); err != nil {
		return nil, err
	}
	if len(a.work.Conflicts) > 0 {
		marked, err := a.Repo.StillMarked(a.git, a.work.Head, a.work.Conflicts)
		if a.work.Conflicts = marked; err != nil || len(marked) > 0 {
			return &objection{forAgent: a.conflictRequest(), reason: model.Conflict, detail: "conflict markers remain in " + model.Some(marked)}, err
		}
	}
	if a.delegated {
		return nil, nil //nolint:nilnil // the rest is judged when its members have finished
	}
	if a.Issue.Team != nil && !a.Issue.Team.Rivals {
		if err := a.accountForTasks(); err != nil {
			return nil, err
		}
	}
	if a.work.Change.Files == 0 && !a.reported() {
		return &objection{reason: model.NoChanges, detail: a.cell.Explain(a.emptyHanded())}, nil
	}
	if files, err := a.Repo.Filtered(a.git, a.work.Base, a.work.Head); err != nil || len(files) > 0 {
		detail := "it changes files that need a git filter, which Podium does not run, so they would be committed unfiltered: " + model.Some(files)
		return &objection{forAgent: "Your work cannot be delivered: " + detail + ". Put those files back as they were.", reason: model.ChecksFailed, detail: detail}, err
	}
	if found, err := a.runChecks(ctx); found != nil || err != nil {
		return found, err
	}
	if a.Workflow.Review.Agent == nil {
		return nil, nil //nolint:nilnil // no objection
	}
	return a.secondOpinion(ctx)
}

func (a *attempt) emptyHanded() string {
	if a.work.Summary == "" {
		return "the agent finished without changing any file"
	}
	return "the agent finished without changing any file, and said: " + a.work.Summary
}

func (a *attempt) judgeResearch() (*objection, error) {
	if a.reported() {
		a.work.Verdict = model.Unchecked
		return nil, nil //nolint:nilnil // no objection
	}
	if strings.TrimSpace(a.Run.Result) == "" {
		return &objection{reason: model.NoChanges, detail: "the agent finished without writing an answer"}, nil
	}
	a.work.Verdict = model.Unchecked
	return nil, a.update(func(tx *store.Tx, issue *model.Issue) error { return tx.SetDraft(issue.ID, a.Run.Result) })
}

// adoptMeanwhile takes in what a person has committed to the branch during the run.
func (a *attempt) adoptMeanwhile() error {
	work := a.work
	if adopted, err := a.Repo.Adopt(a.git, &work); !adopted || err != nil {
		return err
	}
	if err := a.record(work, true, "with the commits made on "+work.Branch); err != nil {
		return err
	}
	return a.sync()
}

func (a *attempt) runChecks(ctx context.Context) (*objection, error) {
	if len(a.Workflow.Checks) == 0 && a.brokenSetup == nil || a.Issue.IsTask() {
		a.work.Verdict = model.Unchecked
		return nil, nil //nolint:nilnil // no objection
	}
	var hidden []string
	var err error
	if a.brokenSetup != nil {
		err = a.furnish(ctx, "")
	}
	if err == nil && a.ws.UsedSubmodule(a.git) != "" {
		// Edits inside a submodule are in no commit, and cannot be hidden.
		a.brokenSetup = nil
		err = a.checkCommit(ctx, a.Job, a.work.Head, a.work.Onto, false)
	} else if err == nil {
		a.brokenSetup = nil
		err = a.lend(func(ignored []string) error {
			hidden = ignored
			return a.check(ctx)
		})
	}
	if err == nil {
		a.work.Verdict = model.Passed
		if len(a.Workflow.Checks) == 0 {
			a.work.Verdict = model.Unchecked
		}
		return nil, nil //nolint:nilnil // no objection
	}
	failed, ok := errors.AsType[*failure](err)
	if !ok || diskFull(err) && a.Project.Shortage(a.Workflow) != nil {
		return nil, err
	}
	a.work.Verdict = model.Failed
	report := failed.Error()
	if len(hidden) > 0 {
		report += "\nGit ignores these paths, so they are not in the commit and the checks did not see them: " + model.Some(hidden) +
			". What the checks need must be committed, or come from workspace.setup or workspace.keep."
	}
	return &objection{
		forAgent: "Podium checked your work, and " + report + "\n\nFix the cause. Do not weaken or remove the check.",
		reason:   model.ChecksFailed, detail: report, byCheck: true,
	}, nil
}

// lend lets use have the files exactly as they were last saved, and undoes whatever it does to them.
func (a *attempt) lend(use func(hidden []string) error) error {
	hidden, err := a.ws.Lend()
	if err == nil {
		err = use(hidden)
	}
	if reclaimErr := a.ws.Reclaim(a.git); reclaimErr != nil {
		return fmt.Errorf("restore the workspace after the checks: %w", reclaimErr)
	}
	return err
}

// giveUp parks the issue, and says so if its change is not what makes the checks fail.
func (a *attempt) giveUp(ctx context.Context, found *objection) error {
	a.dismissAgent()
	detail := found.detail
	if found.byCheck {
		if bare, ok := errors.AsType[*failure](a.checkCommit(ctx, a.Job, a.work.Base, a.work.Onto, true)); ok {
			first, rest, _ := strings.Cut(detail, "\n")
			detail = fmt.Sprintf("%s; but %s fails on the bare base too, so the change may not be at fault\n%s", first, bare.what, rest)
		}
	}
	a.work.Setback = model.Clip(found.detail, maxDetail)
	return model.Park(found.reason, model.Clip(detail, 2*maxDetail))
}
