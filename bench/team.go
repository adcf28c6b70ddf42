package main

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"time"
)

const teamTasks = 12

// teamRow is the one row whose agent takes time: with none there would be nothing to share out.
func teamRow(ctx context.Context, s *suite) ([]result, error) {
	times := map[int]samples{}
	for range s.runs {
		for _, workers := range []int{4, 1} {
			err := s.inScratch(ctx, largeRepository, func(ctx context.Context, place *scratch) error {
				took, err := teamTrial(ctx, s.podium, place, workers)
				times[workers] = append(times[workers], took)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return []result{{
		work:    "A team of 4 on 12 tasks of 2 s each, 5,000 files",
		figures: times[4],
		against: []baseline{{name: "a team of 1", figures: times[1], target: timesFaster(3)}},
	}}, nil
}

func teamTrial(ctx context.Context, tool podium, place *scratch, workers int) (time.Duration, error) {
	p, err := tool.openBoard(ctx, place, backlog{})
	if err != nil {
		return 0, err
	}
	type spec struct {
		Subject string `json:"subject"`
	}
	tasks, specs := newTasks(teamTasks), []spec{}
	for _, t := range tasks {
		specs = append(specs, spec{t.title() + " wait 2000"})
	}
	text, err := json.Marshal(specs)
	if err != nil {
		return 0, err
	}
	if err := os.WriteFile(place.path("tasks.json"), text, 0o644); err != nil {
		return 0, err
	}
	// The command succeeds only if the team's issue reaches review.
	took, err := timed(p.command(ctx, "team", "run", "--name", "bench", "--tasks", place.path("tasks.json"), "--max-workers", strconv.Itoa(workers)))
	for _, t := range tasks {
		if err == nil {
			_, err = output(place.command(ctx, "git", "cat-file", "blob", "refs/heads/podium/POD-1:"+string(t)))
		}
	}
	return took, err
}
