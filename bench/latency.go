package main

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	latencyIssues = 30
	historyIssues = 10_000

	idleGap = 500 * time.Millisecond
	// idleJitter keeps the filings from falling into step with a peer's poll.
	idleJitter = 50 * time.Millisecond
)

// sameAsEmpty allows for the noise between two medians of a few milliseconds.
var sameAsEmpty = atMostTimes(1.2)

func latencyLarge(ctx context.Context, s *suite) ([]result, error) {
	return s.contest(ctx, "New issue to first turn, 5,000 files", largeRepository, targets{sortieName: timesFaster(6)}, latencyTrial(0))
}

func latencyHistory(ctx context.Context, s *suite) ([]result, error) {
	full, err := s.contest(ctx, "New issue to first turn, 10 files, 10,000 finished issues", smallRepository,
		targets{sortieName: timesFaster(3)}, latencyTrial(historyIssues))
	if err != nil {
		return nil, err
	}
	empty, err := s.contest(ctx, "New issue to first turn, 10 files, empty board", smallRepository, nil, latencyTrial(0))
	if err != nil {
		return full, err
	}
	full[0].against = append(full[0].against, baseline{name: "Empty board", figures: empty[0].figures, target: sameAsEmpty})
	return append(full, empty...), nil
}

// latencyTrial files issues one at a time into an idle daemon. Only one daemon
// runs at once, because a peer's idle poll can take a whole core.
func latencyTrial(finished int) trial {
	return func(ctx context.Context, tool orchestrator, place *scratch) (samples, error) {
		p, err := tool.open(ctx, place, backlog{finished: finished})
		if err != nil {
			return nil, err
		}
		if err := flushDisk(ctx); err != nil {
			return nil, err
		}
		// The first issue only shows that the daemon is up.
		tasks := newTasks(1 + latencyIssues)
		filings, err := fileSlowly(ctx, p, tasks)
		if err != nil {
			return nil, err
		}
		arrivals, err := verify(ctx, p, tasks)
		if err != nil {
			return nil, err
		}
		var waits samples
		for i := 1; i < len(tasks); i++ {
			waits = append(waits, arrivals[i].Sub(filings[i]))
		}
		return waits, nil
	}
}

// fileSlowly returns when each task was filed.
func fileSlowly(ctx context.Context, p project, tasks []task) ([]time.Time, error) {
	d, err := p.serve(ctx)
	if err != nil {
		return nil, err
	}
	defer d.stop()
	filings := make([]time.Time, len(tasks))
	for i, t := range tasks {
		if err := sleep(d.alive, idleGap+rand.N(idleJitter)); err != nil {
			return nil, err
		}
		if filings[i], err = p.work(d.alive, t); err != nil {
			return nil, err
		}
	}
	return filings, nil
}
