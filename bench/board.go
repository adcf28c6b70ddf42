package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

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

// commands makes a tool's command line.
type commands func(ctx context.Context, args ...string) *exec.Cmd

// commandTimes are of the board's commands.
type commandTimes struct{ create, show, list samples }

func (c commandTimes) String() string {
	return fmt.Sprintf("create %s, show %s, list %s", c.create, c.show, c.list)
}

func commandsRow(ctx context.Context, s *suite) ([]result, error) {
	all, err := takeTurns(ctx, s, append([]server{s.podium}, s.servers...), smallRepository, s.runs, commandsTrial)
	if err != nil {
		return nil, err
	}
	near := targets{contrabassName: atMostTimes(3)}
	return []result{
		compare(result{work: "`board create`, 10,000 open issues"}, all, near, func(c commandTimes) samples { return c.create }),
		compare(result{work: "`board show`, 10,000 open issues"}, all, near, func(c commandTimes) samples { return c.show }),
		compare(result{work: "`board list`, 10,000 open issues"}, all, targets{contrabassName: timesFaster(3)}, func(c commandTimes) samples { return c.list }),
	}, nil
}

func commandsTrial(ctx context.Context, tool server, place *scratch) (times commandTimes, err error) {
	command, err := tool.openCommands(ctx, place, largeSheet)
	if err == nil {
		err = flushDisk(ctx)
	}
	board := func(into *samples, args ...string) (printed string) {
		if err == nil {
			var text []byte
			began := time.Now()
			text, err = output(command(ctx, append([]string{"board"}, args...)...))
			*into, printed = append(*into, time.Since(began)), string(text)
		}
		return printed
	}
	for n := range commandRepeats {
		title := fmt.Sprintf("One more, number %d.", n)
		identifier := strings.TrimSpace(board(&times.create, "create", "--title", title))
		shown, listed := board(&times.show, "show", identifier), board(&times.list, "list")
		if err == nil && (!strings.Contains(shown, title) || !strings.Contains(listed, title) || strings.Count(listed, "\n") <= largeSheet) {
			err = fmt.Errorf("%s is not shown, or the list is not whole", identifier)
		}
	}
	return times, err
}
