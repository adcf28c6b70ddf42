package scheduler

import (
	"context"
	"slices"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
)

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

// pending reports whether any issue in scope will progress by itself.
func (s Scope) pending(snapshot *model.Snapshot, next plan.Plan) bool {
	live := slices.ContainsFunc(s.Only, func(name string) bool {
		issue := snapshot.Issues[name]
		return issue != nil && issue.LiveRun != 0 && (!s.LandOnly || issue.State == model.Landing)
	})
	return live || len(next.Start)+len(next.Land)+len(next.Park) > 0 || slices.ContainsFunc(next.Waits, func(wait plan.Wait) bool {
		return slices.Contains([]plan.WaitKind{plan.ForRetry, plan.ForHold, plan.ForSlot, plan.ForRemainder, plan.ForBatch}, wait.Kind) ||
			wait.Kind == plan.ForBlocker && wait.Blocker.LiveRun != 0 && wait.Blocker.State == model.Landing
	})
}
