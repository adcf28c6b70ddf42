package main

import (
	"bytes"
	"context"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestTableComparesMediansWithTheTarget(t *testing.T) {
	const ms = time.Millisecond
	got := strings.Join(tableLines("row", []result{
		{work: "alone", figures: samples{1500 * ms}},
		{work: "compared", figures: samples{90 * ms, 10 * ms, 22 * ms, 18 * ms}, against: []baseline{
			{name: "Slow", figures: samples{100 * ms}, target: timesFaster(5)},
			{name: "Near", figures: samples{80 * ms}, target: timesFaster(5)},
			{name: "Fast", figures: samples{10 * ms}},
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

func TestTableHoldsTheWorstSizeOrCountToItsCeiling(t *testing.T) {
	got := strings.Join(tableLines("row", []result{
		{work: "alone", figures: sizes{25 * mebibyte}, ceiling: atMostSize(25 * mebibyte)},
		{work: "size", figures: sizes{20 * mebibyte, 10 * mebibyte, 26 * mebibyte}, ceiling: atMostSize(25 * mebibyte),
			against: []baseline{{name: "Big", figures: sizes{80 * mebibyte}}}},
		{work: "clean", figures: counts{0}, ceiling: none, against: []baseline{{name: "Peer", figures: counts{0}}}},
		{work: "once", figures: counts{0, 1, 0}, ceiling: none, against: []baseline{{name: "Peer", figures: counts{3}}}},
	}), "")
	want := `| row | alone | 25.0 MiB |  |  | at most 25 MiB: met |
| row | size | 20.0 MiB (10.0-26.0) | Big: 80.0 MiB | 4.00× smaller | at most 25 MiB: **missed** |
| row | clean | 0 | Peer: 0 |  | none: met |
| row | once | 0 (0-1) | Peer: 3 |  | none: **missed** |
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestGapsAndDuplicateNumbersAreCounted(t *testing.T) {
	gaps, duplicates := misnumbered([]event{{Seq: 1}, {Seq: 2}, {Seq: 2}, {Seq: 2}, {Seq: 6}})
	if gaps != 3 || duplicates != 2 {
		t.Errorf("got %d gaps and %d duplicates, want 3 and 2", gaps, duplicates)
	}
}

func TestSendsFailIfAPeerOnlyClaimsThem(t *testing.T) {
	s := &suite{dir: t.TempDir()}
	err := s.inScratch(t.Context(), smallRepository, func(ctx context.Context, place *scratch) error {
		_, err := timeSends(ctx, 1, &channel{binary: "true", place: place})
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "lacks") {
		t.Errorf("got %v, want an error that names the missing message", err)
	}
}

func TestListingMustBeJustTheLastMessages(t *testing.T) {
	for name, c := range map[string]struct {
		first, last int
		good        bool
	}{"exact": {81, 100, true}, "short": {82, 100, false}, "long": {80, 100, false}, "stale": {80, 99, false}} {
		var printed []byte
		for n := c.first; n <= c.last; n++ {
			printed = append(printed, messageText(n)+"\n"...)
		}
		if err := requireListing(printed, 100); (err == nil) != c.good {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPeakMemoryLeavesOutTheHarness(t *testing.T) {
	s := &suite{dir: t.TempDir()}
	if err := s.buildHelpers(t.Context()); err != nil {
		t.Fatal(err)
	}
	ballast := bytes.Repeat([]byte{1}, int(64*mebibyte))
	err := s.inScratch(t.Context(), smallRepository, func(ctx context.Context, place *scratch) error {
		_, peak, err := place.metered(place.command(ctx, "git", "--version"))
		if peak < mebibyte/2 || peak > 32*mebibyte {
			t.Errorf("got %s", sizes{peak})
		}
		return err
	})
	runtime.KeepAlive(ballast)
	if err != nil {
		t.Fatal(err)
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
