package main

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestTableComparesMediansWithTheTarget(t *testing.T) {
	const ms = time.Millisecond
	got := strings.Join(tableLines("row", []result{
		{work: "alone", times: samples{1500 * ms}},
		{work: "compared", times: samples{90 * ms, 10 * ms, 22 * ms, 18 * ms}, against: []baseline{
			{name: "Slow", times: samples{100 * ms}, target: timesFaster(5)},
			{name: "Near", times: samples{80 * ms}, target: timesFaster(5)},
			{name: "Fast", times: samples{10 * ms}},
		}},
	}), "")
	want := `| row | alone | 1.50 s |  |  |  |
| row | compared | 20.0 ms (10.0-90.0) | Slow: 100.0 ms | 5.00× faster | 5× faster: met |
| row | compared | 20.0 ms (10.0-90.0) | Near: 80.0 ms | 4.00× faster | 5× faster: **missed** |
| row | compared | 20.0 ms (10.0-90.0) | Fast: 10.0 ms | 2.00× as long |  |
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestUnknownRowIsRefusedWithTheChoices(t *testing.T) {
	if _, err := chooseRows("import,drain"); err == nil || !strings.Contains(err.Error(), "drain-small") {
		t.Errorf("got %v", err)
	}
}

func TestRepositoryIsPackedAndCheckedOut(t *testing.T) {
	s := &suite{dir: t.TempDir()}
	err := s.inScratch(t.Context(), smallRepository, func(ctx context.Context, place *scratch) error {
		printed, err := output(place.command(ctx, "sh", "-c", "git status --short; git ls-files | grep -c .; git count-objects"))
		if want := "10\n0 objects, 0 kilobytes\n"; string(printed) != want {
			t.Errorf("got %q, want %q", printed, want)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestDrainFailsIfAPeerOnlyClaimsTheWork(t *testing.T) {
	s := &suite{dir: t.TempDir()}
	err := s.inScratch(t.Context(), smallRepository, func(ctx context.Context, place *scratch) error {
		tasks := newTasks(1)
		p, err := sortie{}.open(ctx, place, backlog{waiting: tasks})
		if err != nil {
			t.Fatal(err)
		}
		p.(*sortieProject).noteHandoff([]byte(`{"msg":"handoff transition succeeded","issue_identifier":"S-1"}`))
		_, err = verify(ctx, p, tasks)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "task-1.txt") {
		t.Errorf("got %v, want an error that names the missing file", err)
	}
}
