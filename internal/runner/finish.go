package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/notify"
	"podium/internal/plan"
	"podium/internal/store"
	"podium/internal/team"
	"podium/internal/workflow"
)

// ending is a run's last write.
type ending struct {
	outcome *model.Outcome
	// store, if set, puts the run's last view of the work into the issue.
	store     func(*model.Issue)
	agentless bool
	// message goes to the inbox of the issue's agent.
	message string
}

// finish is the one way that a claim is released. It tries until the store takes
// the write; if the host shuts down first, the next start recovers the run.
func (r *Runner) finish(job *Job, end ending) {
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 5*time.Second) {
		issue, opened, err := r.settle(job, end)
		if err == nil {
			r.announce(issue, end.outcome, opened)
			return
		}
		if errors.Is(err, store.ErrSuperseded) {
			return
		}
		if diskFull(err) && r.Project.DropBallast() {
			continue
		}
		r.Log.Error("cannot record the end of the run", job.Issue.Attr(), "error", err)
		select {
		case <-r.Closing.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (r *Runner) settle(job *Job, end ending) (issue *model.Issue, opened *model.Hold, err error) {
	err = r.Project.Store.Update(func(tx *store.Tx) error {
		if issue, err = tx.Held(job.Run); err != nil {
			return err
		}
		controls, err := tx.Controls()
		if err != nil {
			return err
		}
		if end.store != nil {
			end.store(issue)
		}
		if err := awaitLatecomers(tx, issue, end.outcome); err != nil {
			return err
		}
		before := *issue
		if err := errors.Join(tx.EndRun(issue, job.Run, end.outcome), r.shareCheckLog(tx, job.Run)); err != nil {
			return err
		}
		opened = plan.Settlement{
			Issue: issue, Controls: &controls, Run: job.Run, Outcome: end.outcome, Agentless: end.agentless, Workflow: job.Workflow, Now: tx.Now,
		}.Settle()
		if end.message != "" {
			if err := tx.Tell(issue, model.ByPodium, end.message); err != nil {
				return err
			}
		}
		if to := end.outcome.To; to != "" && before.State == model.InProgress {
			if err := tx.WriteTicket(issue, model.TicketWrite{State: issue.State, To: to}); err != nil {
				return err
			}
		}
		if opened != nil {
			if err := notify.Enqueue(tx, job.Workflow, workflow.OnStalled, model.Notice{Message: plan.ExplainHold(opened, tx.Now)}); err != nil {
				return err
			}
		}
		if err := tx.SaveControls(controls); err != nil {
			return err
		}
		if failed := issue.Allowance.Failures > before.Allowance.Failures; issue.IsTask() && !end.agentless && (failed || end.outcome.Ending == model.Ready) {
			if err := team.NoteResult(tx, issue, failed); err != nil {
				return err
			}
		}
		if issue.State == before.State && issue.Detail == before.Detail {
			return tx.Save(issue)
		}
		return SaveMove(tx, job.Workflow, issue)
	})
	return issue, opened, err
}

// SaveMove saves an issue that Podium has moved, and tells the person if it now needs them.
func SaveMove(tx *store.Tx, wf *workflow.Workflow, issue *model.Issue) error {
	if err := tx.SaveMove(issue, model.ByPodium); err != nil {
		return err
	}
	occasion, wanted := map[model.State]workflow.Occasion{model.Parked: workflow.OnParked, model.Review: workflow.OnReview}[issue.State]
	// A team speaks for its members once nothing else moves, but a question should not wait that long.
	if !wanted || issue.Member != nil && (issue.Member.Rival || issue.Reason != model.Question) {
		return nil
	}
	why, next := plan.Wait{Issue: issue, Kind: plan.ForPerson}.Explain(tx.Now)
	message := fmt.Sprintf("%s %s: %s\nNext: %s", issue.Identifier, issue.Title, model.Clip(why, 400), next)
	return notify.Enqueue(tx, wf, occasion, model.Notice{Issue: issue.Identifier, Reason: issue.Reason, Message: message})
}

func (r *Runner) announce(issue *model.Issue, outcome *model.Outcome, opened *model.Hold) {
	now := time.Now()
	if opened != nil {
		r.Log.Warn(plan.ExplainHold(opened, now))
	}
	level, message := slog.LevelInfo, string(issue.State)+": "+outcome.Detail
	switch {
	case issue.State == model.Parked:
		level, message = slog.LevelWarn, "parked, "+plan.ExplainReason(issue.Reason)+": "+issue.Detail
	case issue.State == model.Retry:
		message = "failed, tries again at " + plan.Clock(issue.RetryAt, now) + ": " + issue.Detail
	case issue.State == model.Review && issue.Work.Branch != "" && issue.Type == model.Code:
		where := "on " + issue.Work.Branch
		if r.Project.Store.Shared() {
			where = "at " + model.Short(issue.Work.Head) // A cluster has no branches to look at.
		}
		message = fmt.Sprintf("ready for review %s (%s, %s)", where, issue.Work.Change, plan.ExplainVerdict(issue.Work.Verdict))
	case issue.State == model.Review:
		message = "ready for review"
	case outcome.Ending == model.Delegated, outcome.Ending == model.Joined:
		message = outcome.Detail
	case outcome.Ending == model.Ready && issue.Member != nil:
		message = "has done its part of " + issue.Parent
	case outcome.Ending == model.Ready:
		message = "passed its checks; review.human is false, so it is approved"
	case outcome.Ending == model.Faulted && issue.State == model.Todo:
		// The hold has said it once for all of them.
		level, message = slog.LevelDebug, "queued again, at no cost: "+outcome.Detail
	}
	r.Log.Log(context.Background(), level, model.Clip(model.FirstLine(message), 300), issue.Attr(), "state", issue.State)
}

// outcomeOf turns an error into an outcome. Unless it names another cause, it has the given one.
func outcomeOf(err error, cause model.Cause, reason model.Reason) *model.Outcome {
	if outcome, ok := errors.AsType[*model.Outcome](err); ok {
		return outcome
	}
	fault := model.Fault{Cause: cause}
	if known, ok := errors.AsType[*model.Fault](err); ok {
		fault = *known
	}
	if diskFull(err) {
		fault.Cause = model.CauseDisk
	}
	return &model.Outcome{Ending: model.Faulted, Reason: reason, Fault: fault, Detail: model.Clip(err.Error(), maxDetail)}
}

// maxDetail is how much of a failure is kept with the issue.
const maxDetail = 4 << 10

// diskFull also reads messages, since git, SQLite and shells report it only so.
func diskFull(err error) bool {
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc([]string{"no space left on device", "out of diskspace", "disk is full", "disk quota exceeded"},
		func(words string) bool { return strings.Contains(text, words) })
}
