package main

import "context"

const drainIssues = 200

func drainLarge(ctx context.Context, s *suite) ([]result, error) {
	return s.contest(ctx, "Drain 200 issues, 10 at a time, 5,000 files", largeRepository, targets{sortieName: timesFaster(5)}, drainTrial)
}

func drainSmall(ctx context.Context, s *suite) ([]result, error) {
	return s.contest(ctx, "Drain 200 issues, 10 at a time, 10 files", smallRepository, targets{sortieName: noSlower}, drainTrial)
}

func drainTrial(ctx context.Context, tool orchestrator, place *scratch) (samples, error) {
	tasks := newTasks(drainIssues)
	p, err := tool.open(ctx, place, backlog{waiting: tasks})
	if err != nil {
		return nil, err
	}
	if err := flushDisk(ctx); err != nil {
		return nil, err
	}
	took, err := p.drain(ctx)
	if err != nil {
		return nil, err
	}
	_, err = verify(ctx, p, tasks)
	return samples{took}, err
}
