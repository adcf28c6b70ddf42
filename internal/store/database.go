package store

import "podium/internal/model"

// database is what differs between SQLite and PostgreSQL. The queries do not.
type database interface {
	// begin starts a transaction. One that writes excludes the others that do, at its first write if not before.
	begin(writes bool) (session, error)
	// listen rings after each commit, until stop.
	listen(ring func()) (stop func(), err error)
	// explain completes the error of a transaction.
	explain(error) error
	close() error
}

// session is an open transaction.
type session interface {
	exec(query string, args []any) error
	query(query string, args []any) (rows, error)
	// commit also wakes the listeners, with ring.
	commit(ring bool) error
	// rollback may follow a commit that failed.
	rollback()
}

type rows interface {
	Next() bool
	Scan(into ...any) error
	// finish frees the rows, and returns what ended them early.
	finish() error
}

// Listener hears of commits.
type Listener struct {
	// Rung receives at least once after every commit, by any process.
	Rung <-chan struct{}
	// Close stops listening.
	Close func()
}

// Listen starts to listen for commits.
func (s *Store) Listen() (*Listener, error) {
	rung := model.NewBell()
	stop, err := s.db.listen(rung.Ring)
	return &Listener{Rung: rung, Close: stop}, err
}
