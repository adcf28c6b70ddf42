package main

import (
	"bytes"
	"context"
	"fmt"
	"time"
)

const floodEvents = 200_000

// flood is how one agent's burst of messages was taken in.
type flood struct {
	took samples
	lost counts
}

func (f flood) String() string { return fmt.Sprintf("%s, %s lost", f.took, f.lost) }

func floodRow(ctx context.Context, s *suite) ([]result, error) {
	all, err := takeTurns(ctx, s, []podium{s.podium}, smallRepository, s.runs, floodTrial)
	if err != nil {
		return nil, err
	}
	return []result{
		compare(result{work: "One agent's 200,000 messages, until all are stored", ceiling: atMostTime(2 * time.Second)}, all, nil, func(f flood) samples { return f.took }),
		compare(result{work: "Of those, lost", ceiling: none}, all, nil, func(f flood) counts { return f.lost }),
	}, nil
}

// floodTrial is timed from the turn's arrival until the scheduler has exited.
func floodTrial(ctx context.Context, tool podium, place *scratch) (flood, error) {
	p, err := tool.openBoard(ctx, place, backlog{})
	if err != nil {
		return flood{}, err
	}
	identifier, err := p.create(ctx, task(fmt.Sprintf("flood.txt say %d", floodEvents-1)))
	if err == nil {
		_, err = p.drain(ctx)
	}
	ended := time.Now()
	if err != nil {
		return flood{}, err
	}
	stamp, err := output(place.command(ctx, "git", "cat-file", "blob", "podium/"+identifier+":flood.txt"))
	if err != nil {
		return flood{}, err
	}
	arrived, err := parseStamp(string(stamp))
	if err != nil {
		return flood{}, err
	}
	transcript, err := output(p.command(ctx, "channel", "messages", identifier, "--raw"))
	return flood{samples{ended.Sub(arrived)}, counts{floodEvents - bytes.Count(transcript, []byte("Created the file."))}}, err
}
