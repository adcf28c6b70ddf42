package main

import (
	"context"
	"errors"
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
	peers  []orchestrator
	runs   int
	// dir holds the fake agent and every scratch folder.
	dir   string
	agent string
}

func (s *suite) buildAgent(ctx context.Context) error {
	s.agent = filepath.Join(s.dir, "bin", "fakeagent")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", s.agent, "podium/bench/fakeagent")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := output(build); err != nil {
		return fmt.Errorf("building the fake agent, which needs the module's folder as the working one: %w", err)
	}
	return nil
}

// inScratch calls use with a new repository of so many files, and removes all that it leaves.
func (s *suite) inScratch(ctx context.Context, files int, use func(context.Context, *scratch) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	dir, err := os.MkdirTemp(s.dir, "trial-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	place := &scratch{dir: dir, agent: s.agent}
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
	tools := append([]orchestrator{s.podium}, s.peers...)
	times := make([]samples, len(tools))
	for run := range s.runs {
		for turn := range tools {
			// Who goes first rotates, so that none always follows the same one's clean-up.
			i := (run + turn) % len(tools)
			err := s.inScratch(ctx, files, func(ctx context.Context, place *scratch) error {
				taken, err := measure(ctx, tools[i], place)
				if err != nil {
					return err
				}
				log.Printf("  %s, run %d of %d: %s", tools[i].name(), run+1, s.runs, taken)
				times[i] = append(times[i], taken...)
				return nil
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", tools[i].name(), err)
			}
		}
	}
	r := result{work: work, times: times[0]}
	for i, peer := range s.peers {
		r.against = append(r.against, baseline{name: peer.name(), times: times[i+1], target: goals[peer.name()]})
	}
	return []result{r}, nil
}
