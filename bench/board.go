package main

import "context"

const (
	largeSheet = 10_000
	smallSheet = 1000

	// commandRepeats is for each run: a command takes too little time to be measured once.
	commandRepeats = 10
)

func importRow(ctx context.Context, s *suite) ([]result, error) {
	times := map[int]samples{}
	for range s.runs {
		for _, size := range []int{largeSheet, smallSheet} {
			err := s.inScratch(ctx, smallRepository, func(ctx context.Context, place *scratch) error {
				p, err := s.podium.openBoard(ctx, place, backlog{})
				if err != nil {
					return err
				}
				took, err := p.load(ctx, plannedSheet(size))
				times[size] = append(times[size], took)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return []result{{
		work:    "`board import`, 10,000 rows",
		figures: times[largeSheet],
		against: []baseline{{name: "1,000 rows", figures: times[smallSheet], target: atMostTimes(12)}},
	}}, nil
}

func commandsRow(ctx context.Context, s *suite) ([]result, error) {
	var results []result
	err := s.inScratch(ctx, smallRepository, func(ctx context.Context, place *scratch) error {
		p, err := s.podium.openBoard(ctx, place, backlog{})
		if err != nil {
			return err
		}
		if _, err := p.load(ctx, plannedSheet(largeSheet)); err != nil {
			return err
		}
		identifier, err := p.create(ctx, "shown.txt")
		if err != nil {
			return err
		}
		if err := flushDisk(ctx); err != nil {
			return err
		}
		for _, command := range []struct {
			name string
			args []string
		}{
			{"board create", []string{"board", "create", "--title", "One more"}},
			{"board show", []string{"board", "show", identifier}},
			{"status", []string{"status"}},
			{"board list", []string{"board", "list"}},
		} {
			var times samples
			for range s.runs * commandRepeats {
				took, err := timed(p.command(ctx, command.args...))
				if err != nil {
					return err
				}
				times = append(times, took)
			}
			results = append(results, result{work: "`" + command.name + "`, 10,000 open issues", figures: times})
		}
		return nil
	})
	return results, err
}
