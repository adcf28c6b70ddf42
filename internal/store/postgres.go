package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"podium/internal/model"
	"podium/internal/secret"
)

const (
	// maxConnections is for one process, beside those that it listens on.
	maxConnections = 4
	// outageAllowance is how long a transaction waits to begin, so that a restart of the server costs no run.
	outageAllowance = 10 * time.Second
	// statementTimeout ends a wait for a server that has been cut off without a word.
	statementTimeout = 30 * time.Second
	// idleTimeout has the server end the transaction of a host that was cut off, which would hold up every writer.
	idleTimeout = "10s"
	// sharedBatchDelay is longer than SQLite's, because the commits of all hosts take turns.
	sharedBatchDelay = 200 * time.Millisecond

	wakeUps       = "podium"
	migrationLock = 0x706f6469756d
)

var errNoTables = errors.New("the database has no tables")

type postgres struct {
	pool *pgxpool.Pool
	// outage has since when transactions have failed to begin, and is zero while they do.
	outage struct {
		sync.Mutex
		since time.Time
	}

	// mu guards the listeners, which share one connection.
	mu            sync.Mutex
	listeners     map[*func()]bool
	stopListening context.CancelFunc
}

// Connect opens a PostgreSQL database, creating or upgrading Podium's tables if need be.
func Connect(address string, redactor *secret.Redactor) (*Store, error) {
	return current.connect(address, redactor)
}

func (f format) connect(address string, redactor *secret.Redactor) (*Store, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// The library's error would quote the address, password and all.
		return nil, &model.Error{Code: model.CodeInvalid, Path: "database.url", Message: "the database URL must be like postgres://user@host:5432/name"}
	}
	conn := config.ConnConfig
	redactor.Learn(conn.Password)
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = maxConnections
	}
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = 5 * time.Second
	}
	conn.RuntimeParams["application_name"], conn.RuntimeParams["idle_in_transaction_session_timeout"] = "podium", idleTimeout
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	db := &postgres{pool: pool, listeners: map[*func()]bool{}}
	s := &Store{db: db, redactor: redactor}
	s.backlog.delay = sharedBatchDelay
	if err = pool.Ping(context.Background()); err == nil {
		err = f.require(s, func() error { return db.migrate(f) })
	}
	if err != nil {
		pool.Close()
		return nil, &model.Error{Code: model.CodeDatabase, Path: "database.url", Message: fmt.Sprintf("cannot use the database %s on %s:%d: %v", conn.Database, conn.Host, conn.Port, err)}
	}
	return s, nil
}

// migrate does River's tables first, so that ours being current means that all are.
func (p *postgres) migrate(f format) error {
	ctx := context.Background()
	holder, err := pgx.ConnectConfig(ctx, p.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() { _ = holder.Close(ctx) }()
	if _, err := holder.Exec(ctx, `SELECT pg_advisory_lock($1)`, int64(migrationLock)); err != nil {
		return err
	}
	river, err := rivermigrate.New(riverpgxv5.New(p.pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = river.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(p.pool)
	return errors.Join(f.migrate(goose.DialectPostgres, db, p.backUp), db.Close())
}

// backUp copies the rows of Podium's tables, as of one moment, into tables beside them: issues into issues_format_1.
func (p *postgres) backUp(version int64) error {
	ctx := context.Background()
	return pgx.BeginTxFunc(ctx, p.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		// An older format may lack some of today's tables.
		found, _ := tx.Query(ctx, `SELECT name FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NOT NULL`, tables)
		names, err := pgx.CollectRows(found, pgx.RowTo[string])
		for _, name := range names {
			if err == nil {
				_, err = tx.Exec(ctx, fmt.Sprintf(`DROP TABLE IF EXISTS %[1]s_format_%[2]d; CREATE TABLE %[1]s_format_%[2]d AS TABLE %[1]s`, name, version))
			}
		}
		return err
	})
}

// explain has nothing to add: each statement's error is classified as it comes.
func (*postgres) explain(err error) error { return err }

// Shared reports whether the store is on PostgreSQL, where several hosts use it.
func (s *Store) Shared() bool { return s.Pool() != nil }

// Pool is for River. It is nil on SQLite.
func (s *Store) Pool() *pgxpool.Pool {
	if db, shared := s.db.(*postgres); shared {
		return db.pool
	}
	return nil
}

// Underlying is the transaction of a shared store, for River to take part in.
func (tx *Tx) Underlying() (context.Context, pgx.Tx) {
	session := tx.session.(*postgresSession)
	return session.statement(), session.tx
}

type postgresSession struct {
	tx pgx.Tx
	// ctx is ended by timer, which each statement sets anew.
	ctx    context.Context
	cancel context.CancelFunc
	timer  *time.Timer
}

func (p *postgres) begin(writes bool) (session, error) {
	// A writer reads after it has the lock, and must see all that was committed before that.
	options := pgx.TxOptions{IsoLevel: pgx.ReadCommitted}
	if !writes {
		options = pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	}
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		s := &postgresSession{}
		s.ctx, s.cancel = context.WithCancel(context.Background())
		s.timer = time.AfterFunc(outageAllowance, s.cancel)
		began := time.Now()
		var err error
		s.tx, err = p.pool.BeginTx(s.ctx, options)
		if lasted := p.noteOutage(began, err != nil); err == nil {
			return s, nil
		} else if s.end(); lasted > outageAllowance {
			return nil, classify(err)
		}
		time.Sleep(pause)
	}
}

// noteOutage returns how long transactions have failed to begin. All share the one allowance, so that they do not wait it out in turn.
func (p *postgres) noteOutage(tried time.Time, failed bool) time.Duration {
	p.outage.Lock()
	defer p.outage.Unlock()
	if !failed {
		p.outage.since = time.Time{}
		return 0
	}
	if p.outage.since.IsZero() {
		p.outage.since = tried
	}
	return time.Since(p.outage.since)
}

// classify marks a failure to reach the server as one that is no issue's fault.
func classify(err error) error {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	_, badValue := errors.AsType[pgx.ScanArgError](err)
	switch {
	case err == nil, badValue:
		return err
	case answered && refusal.Code == "42P01":
		return fmt.Errorf("%w: %w", errNoTables, err)
	case answered && refusal.Severity == "ERROR":
		return err
	}
	return &model.Fault{Cause: model.CauseRemote, Message: "cannot reach the database: " + err.Error()}
}

func (s *postgresSession) statement() context.Context {
	s.timer.Reset(statementTimeout)
	return s.ctx
}

func (s *postgresSession) end() {
	s.timer.Stop()
	s.cancel()
}

func (s *postgresSession) exec(query string, args []any) error {
	_, err := s.tx.Exec(s.statement(), query, args...)
	return classify(err)
}

type postgresRows struct{ pgx.Rows }

func (r postgresRows) finish() error {
	r.Close()
	return classify(r.Err())
}

func (s *postgresSession) query(query string, args []any) (rows, error) {
	found, err := s.tx.Query(s.statement(), query, args...)
	return postgresRows{found}, classify(err)
}

func (s *postgresSession) commit(ring bool) error {
	if ring {
		if err := s.exec("NOTIFY "+wakeUps, nil); err != nil {
			return err
		}
	}
	defer s.end()
	return classify(s.tx.Commit(s.statement()))
}

func (s *postgresSession) rollback() {
	_ = s.tx.Rollback(s.statement()) // If it fails the connection is closed, which does the same.
	s.end()
}

func (p *postgres) listen(ring func()) (stop func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listeners[&ring] = true; p.stopListening == nil {
		var ctx context.Context
		ctx, p.stopListening = context.WithCancel(context.Background())
		go func() {
			for ; ctx.Err() == nil; time.Sleep(backstop / 4) {
				p.relay(ctx)
			}
		}()
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.listeners, &ring)
	}, nil
}

// relay rings the listeners until its connection fails. The first ring is for whatever was missed without one.
func (p *postgres) relay(ctx context.Context) {
	conn, err := pgx.ConnectConfig(ctx, p.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close(ctx) }()
	for _, err = conn.Exec(ctx, "LISTEN "+wakeUps); err == nil; _, err = conn.WaitForNotification(ctx) {
		p.mu.Lock()
		for ring := range p.listeners {
			(*ring)()
		}
		p.mu.Unlock()
	}
}

func (p *postgres) close() error {
	p.mu.Lock()
	if p.stopListening != nil {
		p.stopListening()
	}
	p.mu.Unlock()
	p.pool.Close()
	return nil
}
