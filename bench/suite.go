package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// trialLimit turns a hang into a failure. No healthy trial comes near it.
const trialLimit = 15 * time.Minute

// suite is what every row shares.
type suite struct {
	podium podium
	// orchestrators, servers, messengers and validators are the peers.
	orchestrators []orchestrator
	servers       []server
	messengers    []messenger
	validators    []validator
	runs          int
	// soak is how long that row lasts.
	soak time.Duration
	// dir holds the helper programs and every scratch folder.
	dir   string
	agent string
	meter string
	bare  string
}

func (s *suite) buildHelpers(ctx context.Context) error {
	bin := filepath.Join(s.dir, "bin")
	s.agent, s.meter, s.bare = filepath.Join(bin, "fakeagent"), filepath.Join(bin, "peakmemory"), filepath.Join(bin, "bare")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", bin+"/", "podium/bench/fakeagent", "podium/bench/peakmemory", "podium/bench/bare")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := output(build); err != nil {
		return fmt.Errorf("building the helper programs, which needs the module's folder as the working one: %w", err)
	}
	return nil
}

// inScratch calls use with a new repository of so many files. What it leaves is removed with all the rest at
// the end: for minutes after a mass deletion, ext4 is slower to make files.
func (s *suite) inScratch(ctx context.Context, files int, use func(context.Context, *scratch) error) error {
	ctx, cancel := context.WithTimeout(ctx, trialLimit+s.soak)
	defer cancel()
	dir, err := os.MkdirTemp(s.dir, "trial-")
	if err != nil {
		return err
	}
	place := &scratch{dir: dir, agent: s.agent, meter: s.meter}
	if err := place.prepare(ctx, files); err != nil {
		return err
	}
	return use(ctx, place)
}

// trial measures one orchestrator once.
type trial func(context.Context, orchestrator, *scratch) (samples, error)

// targets are by the name of the peer. One that has none gets a ratio and no verdict.
type targets map[string]target

// contest runs a trial for Podium and each peer in turn, and gives the one result that compares them.
func (s *suite) contest(ctx context.Context, work string, files int, goals targets, measure trial) ([]result, error) {
	all, err := takeTurns(ctx, s, append([]orchestrator{s.podium}, s.orchestrators...), files, s.runs, measure)
	if err != nil {
		return nil, err
	}
	return []result{compare(result{work: work}, all, goals, whole)}, nil
}

// entrant is what one tool's trials gave, a run at a time.
type entrant[Outcome any] struct {
	name string
	runs []Outcome
}

// takeTurns runs a trial for each tool, of which Podium is the first. The others stop after peerRuns.
func takeTurns[Tool interface{ name() string }, Outcome fmt.Stringer](ctx context.Context, s *suite, tools []Tool, files, peerRuns int,
	measure func(context.Context, Tool, *scratch) (Outcome, error),
) ([]entrant[Outcome], error) {
	all := make([]entrant[Outcome], len(tools))
	for run := range s.runs {
		for turn := range tools {
			// Who goes first rotates, so that none always follows the same one's clean-up.
			i := (run + turn) % len(tools)
			if i > 0 && run >= peerRuns {
				continue
			}
			err := s.inScratch(ctx, files, func(ctx context.Context, place *scratch) error {
				outcome, err := measure(ctx, tools[i], place)
				if err != nil {
					return err
				}
				log.Printf("  %s, run %d of %d: %s", tools[i].name(), run+1, s.runs, outcome)
				all[i] = entrant[Outcome]{name: tools[i].name(), runs: append(all[i].runs, outcome)}
				return nil
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", tools[i].name(), err)
			}
		}
	}
	return all, nil
}

// compare fills in a result with one part of the outcomes: Podium's, against each peer's.
func compare[Outcome any, Part series[Value], Value any](r result, all []entrant[Outcome], goals targets, part func(Outcome) Part) result {
	for i, e := range all {
		var pooled Part
		for _, outcome := range e.runs {
			pooled = append(pooled, part(outcome)...)
		}
		if i == 0 {
			r.figures = pooled
		} else {
			r.against = append(r.against, baseline{name: e.name, figures: pooled, target: goals[e.name]})
		}
	}
	return r
}

// whole is the part to compare of an outcome that is only times.
func whole(times samples) samples { return times }
