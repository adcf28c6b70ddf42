package control

import (
	"context"
	"slices"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Logs calls visit with each of an issue's events. With follow, it goes on with
// new ones until the issue needs a person or is closed, or ctx ends.
func Logs(ctx context.Context, p *project.Project, name string, follow bool, visit func(*model.Event) error) error {
	var after int64
	catchUp := func() (settled bool, err error) {
		// Read the issue first: its last events are written with its last move.
		issue, err := store.Get(p.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(name) })
		if err != nil {
			return false, err
		}
		after, err = p.Store.Replay(context.WithoutCancel(ctx), issue.ID, after, visit)
		return issue.LiveRun == 0 && !issue.State.Active() && issue.State != model.Landing && issue.State != model.Backlog, err
	}
	if settled, err := catchUp(); settled || err != nil || !follow {
		return err
	}
	err := p.Store.Until(ctx, catchUp)
	if ctx.Err() != nil {
		_, err = catchUp()
	}
	return err
}

// Transcript returns up to limit of an issue's events, oldest first: those just after
// a number if that is positive, else those just before one, or with 0 for both the newest.
func Transcript(p *project.Project, name string, after, before int64, limit int) ([]*model.Event, error) {
	return store.Get(p.Store, func(tx *store.Tx) ([]*model.Event, error) {
		issue, err := tx.Issue(name)
		if err != nil || before == 1 {
			return []*model.Event{}, err
		}
		events, err := tx.Events(issue.ID, store.Window{After: after, Through: max(0, before-1), Newest: after <= 0, Limit: limit})
		if after <= 0 {
			slices.Reverse(events)
		}
		return events, err
	})
}
