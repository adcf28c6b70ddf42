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
	quiet bool
	// done is closed once the rest is set.
	done chan struct{}
	err  error
	// panicked is what write panicked with, and where.
	panicked string
}

func newUpdate(write func(*Tx) error, quiet bool) *update {
	return &update{write: write, quiet: quiet, done: make(chan struct{})}
}

// run keeps a panic for the update's own caller, since that of a request, which the HTTP server survives, would otherwise end the scheduler.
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
	// served says that a goroutine is committing them.
	served bool
}

func (u *updates) add(next *update) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.waiting = append(u.waiting, next)
}

// serve starts that goroutine, unless there is one.
func (u *updates) serve(commitAll func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.served {
		u.served = true
		go commitAll()
	}
}

// take returns the first, or with together all of them. Once it returns none, the goroutine must end.
func (u *updates) take(together bool) []*update {
	u.mu.Lock()
	defer u.mu.Unlock()
	count := len(u.waiting)
	if u.served = count > 0; !together {
		count = min(count, 1)
	}
	taken := slices.Clone(u.waiting[:count])
	u.waiting = slices.Delete(u.waiting, 0, count)
	return taken
}

// Update runs write in a transaction that excludes every other writer, and
// wakes the listeners if it commits. Queued events go first, to keep their order.
//
// On SQLite, the calls that have gathered during one commit share the next, and so its sync. Each still
// succeeds or fails by itself, and none returns before the sync.
//
// write runs on another goroutine. A caller that was woken by a pipe or a socket has the thread that watches
// them all, and Go would let no other watch them for as long as the commit takes.
func (s *Store) Update(write func(*Tx) error) error { return s.await(newUpdate(write, false), 0) }

// UpdateQuietly is Update for what no listener waits for: they find it with the next commit, or their next poll.
// It waits at most so long for a commit to share.
func (s *Store) UpdateQuietly(patience time.Duration, write func(*Tx) error) error {
	return s.await(newUpdate(write, true), patience)
}

func (s *Store) await(own *update, patience time.Duration) error {
	if s.updates.add(own); patience > 0 && !s.Shared() {
		defer time.AfterFunc(patience, func() { s.updates.serve(s.commitWaiting) }).Stop()
	} else {
		s.updates.serve(s.commitWaiting)
	}
	<-own.done
	if own.panicked != "" {
		panic(own.panicked)
	}
	return own.err
}

func (s *Store) commitWaiting() {
	for {
		group := s.updates.take(!s.Shared())
		if len(group) == 0 {
			return
		}
		s.commit(group)
	}
}

var errAbandoned = errors.New("the transaction was abandoned")

func (s *Store) commit(group []*update) {
	queued := s.backlog.take()
	refused, ring := false, len(queued) > 0 || slices.ContainsFunc(group, func(u *update) bool { return !u.quiet })
	err := s.transact(true, ring, func(tx *Tx) error {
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
	for _, u := range group {
		u.err = cmp.Or(s.db.explain(u.err), err)
		close(u.done)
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
