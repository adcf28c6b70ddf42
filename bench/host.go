package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const (
	workerName = "worker"
	hostTurns  = 10

	// workerLimit is for a worker to start, to take a turn or to end.
	workerLimit   = time.Minute
	workerPollGap = 50 * time.Millisecond
)

// hosting is the peak memory of the processes that serve one worker. Only Podium has a watchdog.
type hosting struct{ host, watchdog size }

func (h hosting) String() string { return sizes{h.host}.String() }

func channelHost(ctx context.Context, s *suite) ([]result, error) {
	if runtime.GOOS != "linux" {
		log.Print("  skipped: it reads Linux's /proc")
		return nil, nil
	}
	all, err := channelContest(ctx, s, newChannel, s.runs, func(ctx context.Context, c *channel) (hosting, error) {
		return hostTrial(ctx, c, c.binary == s.podium.binary)
	})
	if err != nil {
		return nil, err
	}
	return []result{
		compare(result{work: "A worker's host, 10 turns: peak memory", ceiling: memoryCeiling}, all, nil, func(h hosting) sizes { return sizes{h.host} }),
		compare(result{work: "Its watchdog: peak memory"}, all[:1], nil, func(h hosting) sizes { return sizes{h.watchdog} }),
	}, nil
}

func hostTrial(ctx context.Context, c *channel, guarded bool) (h hosting, err error) {
	host, err := c.spawn(ctx)
	if err != nil {
		return h, err
	}
	// A host outlives the command that started it, so it is ended even after an interrupt.
	defer func() { err = errors.Join(err, c.kill(context.WithoutCancel(ctx), host)) }()
	if err := c.awaitEvents(ctx, "spawned", 1); err != nil {
		return h, err
	}
	for i, t := range newTasks(hostTurns) {
		if _, err := output(c.command(ctx, "send", t.title(), "--as", senderName, "--to", workerName)); err != nil {
			return h, err
		}
		if err := c.awaitEvents(ctx, "done", i+1); err != nil {
			return h, err
		}
		if _, err := os.Stat(filepath.Join(c.place.repository(), string(t))); err != nil {
			return h, fmt.Errorf("the work was not done: %w", err)
		}
	}
	if h.host, err = host.peak(); err != nil || !guarded {
		return h, err
	}
	watchdog, err := host.child("watchdog")
	if err != nil {
		return h, err
	}
	h.watchdog, err = watchdog.peak()
	return h, err
}

// spawn starts a worker whose codex is the fake agent, and returns its host.
func (c *channel) spawn(ctx context.Context) (process, error) {
	bin := c.place.path("bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		return 0, err
	}
	if err := os.Link(c.place.agent, filepath.Join(bin, "codex")); err != nil {
		return 0, err
	}
	cmd := c.command(ctx, "spawn", "--as", workerName, "--provider", "codex")
	cmd.Env = append(cmd.Env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	printed, err := output(cmd)
	if err != nil {
		return 0, err
	}
	var spawned struct {
		Host process `json:"pid"`
	}
	err = json.Unmarshal(printed, &spawned)
	return spawned.Host, err
}

// kill returns once the host is gone, so that it takes no time from the next trial.
func (c *channel) kill(ctx context.Context, host process) error {
	ctx, cancel := context.WithTimeout(ctx, workerLimit)
	defer cancel()
	_, err := output(c.command(ctx, "kill", "--as", workerName))
	for err == nil && !host.ended() {
		err = sleep(ctx, workerPollGap)
	}
	return err
}

// awaitEvents polls, because Trellis's wait misses an event that came before it began.
func (c *channel) awaitEvents(ctx context.Context, kind string, count int) error {
	ctx, cancel := context.WithTimeout(ctx, workerLimit)
	defer cancel()
	for {
		events, err := c.events(ctx, "--kind", kind)
		if len(events) >= count {
			return nil
		}
		if err == nil {
			err = sleep(ctx, workerPollGap)
		}
		if err != nil {
			return fmt.Errorf("waiting for %s number %d: %w", kind, count, err)
		}
	}
}
