package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"podium/internal/model"
	"podium/internal/secret"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, new(secret.Redactor))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func file(t *testing.T, s *Store, issue model.Issue) *model.Issue {
	t.Helper()
	must(t, s.Update(func(tx *Tx) error { return tx.Insert(&issue, "", "tester") }))
	return &issue
}

func TestEventsFromManyWritersHaveNoGapOrRepeat(t *testing.T) {
	dir := t.TempDir()
	reader := open(t, dir)
	issue := file(t, reader, model.Issue{Identifier: "A-1"})
	const writers, each = 4, 3000
	var writing sync.WaitGroup
	for w := range writers {
		s := open(t, dir)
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
}

func TestCommitWakesAListenerEvenUnderALongPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long ?#%", 20))
	must(t, os.Mkdir(dir, 0o700))
	listener, err := open(t, dir).Listen()
	must(t, err)
	defer listener.Close()
	file(t, open(t, dir), model.Issue{Identifier: "A-1"})
	<-listener.Rung
}

func TestIssueHasOneLiveRunAndASupersededOneCannotWrite(t *testing.T) {
	s := open(t, t.TempDir())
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
}

func TestRefreshedSnapshotEqualsAFreshOne(t *testing.T) {
	s := open(t, t.TempDir())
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
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, open(t, dir).Update(func(tx *Tx) error {
		return tx.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES ($1, 1)`, schemaVersion+1)
	}))
	if _, err := Open(dir, new(secret.Redactor)); err == nil || !strings.Contains(err.Error(), "upgrade Podium") {
		t.Errorf("got %v", err)
	}
}
