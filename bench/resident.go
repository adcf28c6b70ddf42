package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// restWindow holds one poll of each tool at its default.
	restWindow = 30 * time.Second
	// restSettling lets the work of starting end.
	restSettling = 5 * time.Second

	slowAgents    = 20
	slowHandshake = 500 * time.Millisecond

	arrivalPollGap = 250 * time.Millisecond
)

// resident is Podium, or a peer that runs as a daemon.
type resident interface {
	name() string
	// reside starts the daemon at its default poll, with a slot for every waiting issue.
	reside(context.Context, *scratch, backlog) (*daemon, error)
}

func (s *suite) residents() []resident {
	all := []resident{s.podium}
	for _, peer := range s.orchestrators {
		all = append(all, peer)
	}
	for _, peer := range s.servers {
		all = append(all, peer)
	}
	return all
}

// rest is what a daemon costs while nothing happens.
type rest struct {
	processor shares
	// private is the part of resident that is not pages of a file.
	resident, private sizes
}

func (r rest) String() string { return r.processor.String() + ", " + r.resident.String() }

func restProcessor(r rest) shares { return r.processor }

func idleRow(ctx context.Context, s *suite) ([]result, error) {
	all, err := takeTurns(ctx, s, s.residents(), smallRepository, s.runs, restTrial(backlog{finished: historyIssues}))
	if err != nil {
		return nil, err
	}
	return []result{compare(result{work: "Idle, 10,000 finished issues: share of a core", ceiling: atMostShare(0.05)}, all, nil, restProcessor)}, nil
}

func agentsRow(ctx context.Context, s *suite) ([]result, error) {
	all, err := takeTurns(ctx, s, s.residents(), smallRepository, s.runs, restTrial(backlog{waiting: ordered(newTasks(liveAgents), "hold")}))
	if err != nil {
		return nil, err
	}
	return []result{
		compare(result{work: "100 silent agents: the daemon's memory", ceiling: atMostSize(30 * mebibyte)}, all, nil, func(r rest) sizes { return r.resident }),
		compare(result{work: "Of that, not pages of its binary"}, all, nil, func(r rest) sizes { return r.private }),
		compare(result{work: "100 silent agents: share of a core", ceiling: atMostShare(0.5)}, all, nil, restProcessor),
	}, nil
}

func restTrial(b backlog) func(context.Context, resident, *scratch) (rest, error) {
	return func(ctx context.Context, tool resident, place *scratch) (rest, error) {
		d, err := tool.reside(ctx, place, b)
		if err != nil {
			return rest{}, err
		}
		defer d.stop()
		if _, err := place.awaitStamps(d.alive, "task-", len(b.waiting)); err != nil {
			return rest{}, err
		}
		if err := sleep(d.alive, restSettling); err != nil {
			return rest{}, err
		}
		before := d.process.processorTime(place.agent)
		if err := sleep(d.alive, restWindow); err != nil {
			return rest{}, err
		}
		used := d.process.processorTime(place.agent) - before
		resident, err := d.process.memory("VmRSS")
		private, privateErr := d.process.memory("RssAnon")
		return rest{shares{share(used * 1e6 / restWindow)}, sizes{resident}, sizes{private}}, errors.Join(err, privateErr)
	}
}

func handshakesRow(ctx context.Context, s *suite) ([]result, error) {
	all, err := takeTurns(ctx, s, s.residents(), smallRepository, s.runs, func(ctx context.Context, tool resident, place *scratch) (samples, error) {
		place.handshake = slowHandshake
		d, err := tool.reside(ctx, place, backlog{waiting: ordered(newTasks(slowAgents), "hold")})
		if err != nil {
			return nil, err
		}
		defer d.stop()
		arrivals, err := place.awaitStamps(d.alive, "task-", slowAgents)
		if err != nil {
			return nil, err
		}
		return samples{slices.MaxFunc(arrivals, time.Time.Compare).Sub(d.began)}, nil
	})
	if err != nil {
		return nil, err
	}
	return []result{compare(result{work: "Launch to the first turns of 20 agents with a 500 ms handshake"}, all, targets{contrabassName: timesFaster(10)}, whole)}, nil
}

// awaitStamps waits for so many files of the fake agent's, in any tool's workspaces, and returns the moments that they hold.
func (s *scratch) awaitStamps(ctx context.Context, prefix string, count int) ([]time.Time, error) {
	for {
		var stamps []time.Time
		// A folder may go while it is walked; the next round sees what this one missed.
		_ = filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry.Name() == ".git" && entry.IsDir() {
				return filepath.SkipDir
			}
			if strings.HasPrefix(entry.Name(), prefix) {
				text, _ := os.ReadFile(path)
				if stamp, err := parseStamp(string(text)); err == nil {
					stamps = append(stamps, stamp)
				}
			}
			return nil
		})
		if len(stamps) >= count {
			return stamps, nil
		}
		if err := sleep(ctx, arrivalPollGap); err != nil {
			return nil, errors.Join(fmt.Errorf("%d of %d agents have had their turn", len(stamps), count), err)
		}
	}
}
