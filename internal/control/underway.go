package control

import (
	"context"

	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/tracker"
)

// UnderWay waits until this process's own scheduler is past all that can end it at the start:
// it has taken over, and a hosted tracker has not refused the token or the workflow.
func UnderWay(ctx context.Context, p *project.Project) error {
	return p.Store.Until(ctx, func() (bool, error) {
		controls, err := store.Get(p.Store, (*store.Tx).Controls)
		refused := controls.Sync.Failure != nil && tracker.NeedsPerson(controls.Sync.Failure)
		return controls.Scheduler.Host == int64(p.Host.ID()) && !controls.Sync.Unread && !refused, err
	})
}
