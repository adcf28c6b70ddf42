package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"podium/internal/model"
	"podium/internal/secret"
	postgrestest "podium/test/postgres"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var server postgrestest.Shared

func TestMain(m *testing.M) {
	defer server.Close()
	m.Run()
}

// place is one empty database, which may be opened several times.
type place func() (*Store, error)

func (p place) open(t testing.TB) *Store {
	t.Helper()
	s, err := p()
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func inSQLite(t *testing.T) place {
	// A socket could not have so long a path, and a URL not these characters.
	dir := filepath.Join(t.TempDir(), strings.Repeat("long ?#%", 20))
	must(t, os.Mkdir(dir, 0o700))
	return func() (*Store, error) { return Open(dir, new(secret.Redactor)) }
}

func inPostgreSQL(t testing.TB) place {
	address := server.Database(t)
	return func() (*Store, error) { return Connect(address, new(secret.Redactor)) }
}

func onBoth(t *testing.T, test func(*testing.T, place)) {
	t.Run("SQLite", func(t *testing.T) { test(t, inSQLite(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, inPostgreSQL(t)) })
}

func file(t testing.TB, s *Store, issue model.Issue) *model.Issue {
	t.Helper()
	must(t, s.Update(func(tx *Tx) error { return tx.Insert(&issue, "", "tester") }))
	return &issue
}

func TestEventsFromManyWritersHaveNoGapOrRepeat(t *testing.T) {
	onBoth(t, func(t *testing.T, db place) {
		reader := db.open(t)
		issue := file(t, reader, model.Issue{Identifier: "A-1"})
		const writers, each = 4, 3000
		var writing sync.WaitGroup
		for w := range writers {
			s := db.open(t)
			writing.Go(func() {
				for n := range each {
					s.Post(issue.ID, model.Event{Kind: model.EventMessage, By: fmt.Sprint(w), Payload: model.Payload{Run: int64(n), Text: strings.Repeat("x", 900)}})
					if n%700 == 0 {
						// A refused transaction takes the queue with it, and must put it back.
						_ = s.Update(func(*Tx) error { return errors.New("refused") })
					}
				}
			})
		}
		seq, next := int64(1), map[string]int64{}
		must(t, reader.Until(t.Context(), func() (bool, error) {
			_, err := reader.Replay(t.Context(), issue.ID, seq, func(event *model.Event) error {
				if seq++; event.Seq != seq || event.Run != next[event.By] {
					return fmt.Errorf("event %d is %+v", seq, event)
				}
				next[event.By]++
				return nil
			})
			return seq == 1+writers*each, err
		}))
		writing.Wait()
	})
}

func TestCommitWakesAListener(t *testing.T) {
	onBoth(t, func(t *testing.T, db place) {
		listener, err := db.open(t).Listen()
		must(t, err)
		defer listener.Close()
		file(t, db.open(t), model.Issue{Identifier: "A-1"})
		<-listener.Rung
	})
}

func TestIssueHasOneLiveRunAndASupersededOneCannotWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, db place) {
		s := db.open(t)
		issue := file(t, s, model.Issue{Identifier: "A-1"})
		begin := func(run *model.Run) error {
			return s.Update(func(tx *Tx) error { return errors.Join(tx.BeginRun(issue, run), tx.Save(issue)) })
		}
		first := new(model.Run)
		must(t, begin(first))
		if begin(new(model.Run)) == nil {
			t.Fatal("a second run began")
		}
		must(t, s.Update(func(tx *Tx) error { return errors.Join(tx.EndRun(issue, first, model.Interrupt("")), tx.Save(issue)) }))
		must(t, begin(new(model.Run)))
		if _, err := Get(s, func(tx *Tx) (*model.Issue, error) { return tx.Held(first) }); !errors.Is(err, ErrSuperseded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestRefreshedSnapshotEqualsAFreshOne(t *testing.T) {
	onBoth(t, func(t *testing.T, db place) {
		s := db.open(t)
		var kept model.Snapshot
		compare := func(want int) {
			t.Helper()
			must(t, s.View(func(tx *Tx) error { return tx.Refresh(&kept) }))
			fresh, err := Get(s, (*Tx).Snapshot)
			if must(t, err); !reflect.DeepEqual(fresh, &kept) || len(kept.Issues) != want {
				t.Fatalf("kept %+v, fresh %+v, want %d issues", kept, fresh, want)
			}
		}
		file(t, s, model.Issue{Identifier: "A-1", State: model.Done})
		compare(0)
		issue := file(t, s, model.Issue{Identifier: "A-2", State: model.Todo, BlockedBy: []string{"A-1"}})
		compare(2)
		run := new(model.Run)
		for range 2 {
			// As the scheduler does, refresh inside the transaction that then writes.
			must(t, s.Update(func(tx *Tx) error {
				if run.ID == 0 {
					must(t, tx.BeginRun(issue, run))
				}
				return errors.Join(tx.Refresh(&kept), tx.Charge(issue, run, model.Usage{Input: 7}), tx.Save(issue))
			}))
			compare(2)
		}
		if day, err := Get(s, (*Tx).DaySpend); err != nil || day.Tokens != 14 {
			t.Errorf("got %+v, %v", day, err)
		}
		issue.State = model.Done
		must(t, s.Update(func(tx *Tx) error { return errors.Join(tx.EndRun(issue, run, model.Interrupt("")), tx.Save(issue)) }))
		compare(0)
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, db place) {
		must(t, db.open(t).Update(func(tx *Tx) error {
			return tx.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES ($1, TRUE)`, current.version+1)
		}))
		if _, err := db(); err == nil || !strings.Contains(err.Error(), "upgrade Podium") {
			t.Errorf("got %v", err)
		}
	})
}

func TestFirstOpensAtOnceAllSucceed(t *testing.T) {
	onBoth(t, func(t *testing.T, db place) {
		var opening sync.WaitGroup
		for range 5 {
			opening.Go(func() {
				s, err := db()
				if err != nil {
					t.Error(err)
				} else if err := s.Close(); err != nil {
					t.Error(err)
				}
			})
		}
		opening.Wait()
	})
}

func TestOutputThatIsNotTextIsStored(t *testing.T) {
	onBoth(t, func(t *testing.T, db place) {
		s := db.open(t)
		issue := file(t, s, model.Issue{Identifier: "A-1"})
		issue.Detail = "a\x00b\xff"
		must(t, s.Update(func(tx *Tx) error { return tx.SaveMove(issue, "tester") }))
		stored, err := Get(s, func(tx *Tx) (*model.Issue, error) { return tx.Issue("a-1") })
		if must(t, err); stored.Detail != "ab\uFFFD" {
			t.Errorf("it is stored as %q", stored.Detail)
		}
	})
}

func TestCopyLeavesOutNoTable(t *testing.T) {
	names, err := Get(inSQLite(t).open(t), func(tx *Tx) ([]*string, error) {
		return all(tx, func(name *string) []any { return []any{name} }, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	})
	must(t, err)
	for _, name := range names {
		if !slices.Contains(append([]string{"hosts", "goose_db_version", "sqlite_sequence"}, tables...), *name) {
			t.Errorf("the table %s would not be copied", *name)
		}
	}
}

func TestUpdatesThatShareACommitSucceedOrFailAlone(t *testing.T) {
	s := inSQLite(t).open(t)
	refusal := errors.New("refused")
	filing := func(name string, outcome error) *update {
		return newUpdate(func(tx *Tx) error { return cmp.Or(tx.Insert(&model.Issue{Identifier: name}, "", "tester"), outcome) }, false)
	}
	group := []*update{filing("A-1", nil), filing("A-2", refusal), filing("A-1", nil), filing("A-3", nil)}
	s.commit(group)
	if group[0].err != nil || !errors.Is(group[1].err, refusal) || group[2].err == nil || group[3].err != nil {
		t.Errorf("got %v, %v, %v, %v", group[0].err, group[1].err, group[2].err, group[3].err)
	}
	feed, err := Get(s, func(tx *Tx) ([]*Milestone, error) { return tx.Feed(new(Milestone), 10) })
	if must(t, err); len(feed) != 2 || feed[0].Feed == feed[1].Feed {
		t.Errorf("the feed is %+v", feed)
	}

	// SQLite ends the whole transaction on some errors.
	group = []*update{filing("B-1", nil), newUpdate(func(tx *Tx) error { return cmp.Or(tx.exec(`ROLLBACK`), refusal) }, false), filing("B-2", nil)}
	s.commit(group)
	issues, err := Get(s, func(tx *Tx) ([]*model.Issue, error) { return tx.Issues("") })
	if must(t, err); len(issues) != 2 || slices.ContainsFunc(group, func(u *update) bool { return u.err == nil }) {
		t.Errorf("%d issues, with %v and %v", len(issues), group[0].err, group[2].err)
	}
}

func TestAPanicInASharedCommitIsItsOwnCallersAlone(t *testing.T) {
	s := inSQLite(t).open(t)
	// It waits for its turn, so the next call runs it.
	faulty := newUpdate(func(tx *Tx) error {
		_ = tx.Insert(&model.Issue{Identifier: "A-1"}, "", "tester")
		panic("a planted bug")
	}, false)
	s.updates.add(faulty)
	file(t, s, model.Issue{Identifier: "A-2"})
	issues, err := Get(s, func(tx *Tx) ([]*model.Issue, error) { return tx.Issues("") })
	if must(t, err); len(issues) != 1 || issues[0].Identifier != "A-2" {
		t.Errorf("the store has %+v", issues)
	}

	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "a planted bug") {
			t.Errorf("its caller got %s", got)
		}
	}()
	_ = s.Update(faulty.write)
}

func TestAQuietUpdateSharesTheNextCommitOrElseWakesNobody(t *testing.T) {
	s := inSQLite(t).open(t)
	rung := &countedRings{database: s.db}
	s.db = rung
	filing := func(name string) func(*Tx) error {
		return func(tx *Tx) error { return tx.Insert(&model.Issue{Identifier: name}, "", "tester") }
	}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		if must(t, s.UpdateQuietly(time.Hour, filing("A-1"))); time.Since(began) != time.Hour || rung.count != 0 {
			t.Errorf("alone, it took %s and rang %d times", time.Since(began), rung.count)
		}
		quiet := make(chan error)
		go func() { quiet <- s.UpdateQuietly(time.Hour, filing("A-2")) }()
		synctest.Wait()
		if must(t, errors.Join(s.Update(filing("A-3")), <-quiet)); time.Since(began) != time.Hour || rung.count != 1 {
			t.Errorf("in company, it took %s and rang %d times", time.Since(began)-time.Hour, rung.count)
		}
	})
}

// countedRings is a database, and its one session, that counts the commits which wake listeners.
type countedRings struct {
	database
	session
	count int
}

func (c *countedRings) begin(writes bool) (_ session, err error) {
	c.session, err = c.database.begin(writes)
	return c, err
}

func (c *countedRings) commit(ring bool) error {
	if ring {
		c.count++
	}
	return c.session.commit(ring)
}

func TestEventsThatARefusedUpdateTookAreStillWritten(t *testing.T) {
	s := inSQLite(t).open(t)
	issue := file(t, s, model.Issue{Identifier: "A-1"})
	s.Post(issue.ID, model.Event{Kind: model.EventMessage})
	// The timer fires while the transaction has the event, and finds nothing to write.
	_ = s.Update(func(*Tx) error { return cmp.Or(s.Flush(), errors.New("refused")) })
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	must(t, s.Until(ctx, func() (bool, error) {
		last, err := Get(s, func(tx *Tx) (*model.Event, error) { return tx.Edge(issue.ID, true) })
		return last.Kind == model.EventMessage, err
	}))
}
