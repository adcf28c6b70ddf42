package store

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// update is one call of Update.
type update struct {
	write func(*Tx) error
	// The rest is guarded by Store.writing.
	done bool
	err  error
	// panicked is what write panicked with, and where.
	panicked string
}

// run keeps a panic for the update's own caller. On another's goroutine, that of a request which the HTTP server would survive could end the scheduler.
func (u *update) run(tx *Tx) (err error) {
	defer func() {
		if value := recover(); value != nil {
			u.panicked, err = fmt.Sprintf("%v\n\n%s", value, debug.Stack()), errAbandoned
		}
	}()
	return u.write(tx)
}

// updates are those that wait for their turn.
type updates struct {
	mu      sync.Mutex
	waiting []*update
}

func (u *updates) add(next *update) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.waiting = append(u.waiting, next)
}

// take returns the first, or with together all of them.
func (u *updates) take(together bool) []*update {
	u.mu.Lock()
	defer u.mu.Unlock()
	count := 1
	if together {
		count = len(u.waiting)
	}
	taken := slices.Clone(u.waiting[:count])
	u.waiting = slices.Delete(u.waiting, 0, count)
	return taken
}

// Update runs write in a transaction that excludes every other writer, and
// wakes the listeners if it commits. Queued events go first, to keep their order.
//
// On SQLite, the calls that have gathered during one commit share the next, and so its sync. Each still
// succeeds or fails by itself, and none returns before the sync. write may run on the goroutine of another.
func (s *Store) Update(write func(*Tx) error) error {
	own := &update{write: write}
	s.updates.add(own)
	s.writing.Lock()
	defer s.writing.Unlock()
	for !own.done {
		s.commit(s.updates.take(!s.Shared()))
	}
	if own.panicked != "" {
		panic(own.panicked)
	}
	return own.err
}

var errAbandoned = errors.New("the transaction was abandoned")

func (s *Store) commit(group []*update) {
	queued := s.backlog.take()
	refused, err := false, errAbandoned // That is what the others are told if the goroutine ends meanwhile.
	defer func() {
		for _, u := range group {
			u.done, u.err = true, cmp.Or(s.db.explain(u.err), err)
		}
	}()
	err = s.transact(true, func(tx *Tx) error {
		if err := tx.beginRevision(); err != nil {
			return err
		}
		if err := tx.appendQueued(queued); err != nil {
			return err
		}
		if len(group) > 1 {
			return tx.writeEach(group)
		}
		err := group[0].run(tx)
		refused = err != nil
		return err
	})
	s.backlog.settle(queued, err == nil, refused)
	// A timer that fired while the transaction had the events found none.
	if refused && len(queued) > 0 {
		s.flushSoon()
	}
}

func (tx *Tx) beginRevision() error {
	err := tx.row(`UPDATE project SET revision = revision + 1 RETURNING revision`).Scan(&tx.revision)
	tx.Now = time.Now().Truncate(time.Millisecond) // It may have waited for its turn.
	return err
}

// writeEach gives each update a revision of its own, and undoes those that fail.
func (tx *Tx) writeEach(group []*update) error {
	for _, u := range group {
		if err := cmp.Or(tx.beginRevision(), tx.exec(`SAVEPOINT part`)); err != nil {
			return err
		}
		if u.err = u.run(tx); u.err != nil && tx.exec(`ROLLBACK TO part`) != nil {
			return u.err // It has ended the whole transaction, as a full disk does.
		}
		if err := tx.exec(`RELEASE part`); err != nil {
			return err
		}
	}
	return nil
}

// Rehearse is Update, with everything that it wrote undone.
func (s *Store) Rehearse(write func(*Tx) error) error {
	rehearsed := errors.New("it was only rehearsed")
	err := s.Update(func(tx *Tx) error { return cmp.Or(write(tx), rehearsed) })
	if errors.Is(err, rehearsed) {
		return nil
	}
	return err
}
