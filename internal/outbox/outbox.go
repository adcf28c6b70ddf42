// Package outbox carries out the outside writes that were stored with the decisions that caused them.
package outbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/store"
)

const (
	maxWait = 5 * time.Minute
	// atOnce is how many targets are served side by side.
	atOnce = 4
)

// Courier delivers one kind of notice.
type Courier interface {
	Takes(*model.Notice) bool
	// Deliver must be safe to repeat. It returns nil for a notice that is delivered
	// or given up on; any other is tried again, with a doubling wait.
	Deliver(context.Context, *model.Notice) error
}

// Run delivers a courier's notices as they come due, until ctx ends. Each courier
// has its own Run, so that a slow one holds up no other.
func Run(ctx context.Context, db *store.Store, courier Courier, log *slog.Logger) {
	for ctx.Err() == nil {
		err := db.Until(ctx, func() (bool, error) { return false, Drain(ctx, db, courier) })
		if ctx.Err() == nil {
			log.Warn("cannot read the outbox", "error", err)
			select {
			case <-ctx.Done():
			case <-time.After(15 * time.Second):
			}
		}
	}
}

// Drain delivers what is due, each target's notices in order, and starts no more once ctx ends.
func Drain(ctx context.Context, db *store.Store, courier Courier) error {
	for ctx.Err() == nil {
		notices, err := store.Get(db, (*store.Tx).Outbox)
		notices = slices.DeleteFunc(notices, func(n *model.Notice) bool { return !courier.Takes(n) || n.DueAt.After(time.Now()) })
		if err != nil || len(notices) == 0 {
			return err
		}
		notices = notices[:min(len(notices), atOnce)]
		errs := make([]error, len(notices))
		var sending sync.WaitGroup
		for i, notice := range notices {
			sending.Go(func() {
				failure := courier.Deliver(ctx, notice)
				errs[i] = db.Update(func(tx *store.Tx) error {
					switch {
					case failure == nil:
						return tx.Dequeue(notice.ID)
					case ctx.Err() != nil:
						return nil //nolint:nilerr // it was cut short, and is due as it was
					}
					return tx.Postpone(notice.ID, tx.Now.Add(min(maxWait, time.Second<<min(notice.Tries, 10))))
				})
			})
		}
		sending.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
	}
	return nil
}
