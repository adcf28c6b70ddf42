package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/store"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// FileTask files one task as an issue on the branch that is checked out, once it
// is known that the task can run here.
func FileTask(ctx context.Context, p *project.Project, text string, overrides model.Overrides, by string) (*model.Issue, error) {
	if strings.TrimSpace(text) == "" {
		return nil, model.Errorf(model.CodeInvalid, "say what to do, as in: podium run \"fix the failing test\"")
	}
	wf, err := p.Workflow()
	if err != nil {
		return nil, err
	}
	overrides.Now = true
	scope := Scope{Overrides: overrides}
	if repo, err := p.Repo(ctx); err == nil && wf.Repository.BaseBranch == "" {
		current := repo.CurrentBranch(ctx)
		if tip, _ := repo.Tip(current); tip != "" && !strings.HasPrefix(current, workspace.BranchPrefix) {
			scope.Onto = current
		}
	}
	c, err := preflight(ctx, p, wf, scope, nil)
	if err != nil {
		return nil, err
	}
	draft := board.Draft{Issue: model.Issue{Title: model.Clip(model.FirstLine(text), 100), Labels: wf.Tracker.RequiredLabels, Overrides: overrides}}
	if draft.Title != strings.TrimSpace(text) {
		draft.Description = text
	}
	if wf.Repository.CloneURL == "" && wf.Delivery.Mode != workflow.PullRequest {
		draft.Work.Onto = cmp.Or(scope.Onto, c.onto)
	}
	return board.Create(ctx, p, draft, by)
}

// SeeThrough returns when some issues can progress no further without a person.
// A live scheduler does the work; with none, or if that one ends, this process
// schedules those issues alone.
func SeeThrough(ctx context.Context, p *project.Project, options Options) error {
	options.UntilEmpty = true
	wf, err := p.Workflow()
	if err != nil {
		return err
	}
	for {
		if _, err := Run(ctx, p, options); !model.HasCode(err, model.CodeSchedulerRunning) {
			return err
		}
		var snapshot model.Snapshot
		alone := false
		err := p.Store.Until(ctx, func() (bool, error) {
			if err := p.Store.View(func(tx *store.Tx) error { return tx.Refresh(&snapshot) }); err != nil {
				return false, err
			}
			if !options.pending(&snapshot, plan.Next(plan.Input{Snapshot: &snapshot, Workflow: wf, Now: time.Now(), Only: options.Only, LandOnly: options.LandOnly})) {
				return true, nil
			}
			alone = p.SchedulerPid() == 0
			return alone, nil
		})
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the live scheduler goes on with the work
		}
		if err != nil || !alone {
			return err
		}
	}
}

// Land sees approved issues onto the base branch, with any that were waiting for them, and names them all.
func Land(ctx context.Context, p *project.Project, approved []*model.Issue, log *slog.Logger) ([]string, error) {
	names, err := review.WithQueue(p, approved)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	return names, SeeThrough(ctx, p, Options{Scope: Scope{Only: names, Onto: approved[0].Work.Onto, LandOnly: true}, Log: log})
}

// pending reports whether any issue in scope will progress by itself.
func (s Scope) pending(snapshot *model.Snapshot, next plan.Plan) bool {
	for _, issue := range snapshot.InOrder {
		if issue.LiveRun != 0 && plan.InScope(snapshot, s.Only, issue) && (!s.LandOnly || issue.State == model.Landing) {
			return true
		}
	}
	return next.Acts() || slices.ContainsFunc(next.Waits, func(wait plan.Wait) bool {
		return slices.Contains([]plan.WaitKind{plan.ForRetry, plan.ForHold, plan.ForSlot, plan.ForRemainder, plan.ForBatch, plan.ForLease, plan.ForHost}, wait.Kind) ||
			wait.Kind == plan.ForBlocker && wait.Blocker.LiveRun != 0 && wait.Blocker.State == model.Landing
	})
}
