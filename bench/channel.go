package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"time"
)

const (
	hugeChannel = 1_000_000
	longChannel = 100_000

	listed = 20

	// flatRepeats is for each run. A bound of 1.2 needs steadier medians than one of 30.
	flatRepeats = 100
)

func channelSend(ctx context.Context, s *suite) ([]result, error) {
	all, err := channelContest(ctx, s, newChannel, s.runs, func(ctx context.Context, c *channel) (samples, error) {
		times, err := timeSends(ctx, commandRepeats, c)
		return times[c], err
	})
	if err != nil {
		return nil, err
	}
	results := []result{compare(result{work: "`channel send`, new channel"}, all, targets{trellisName: timesFaster(30)}, whole)}
	// Each channel has a store of its own, or the new one would be in a large store too.
	err = s.inScratch(ctx, smallRepository, func(ctx context.Context, place *scratch) error {
		return s.inScratch(ctx, smallRepository, func(ctx context.Context, other *scratch) error {
			flat, err := sendOnHistory(ctx, s, place, other)
			if err == nil {
				results = append(results, flat)
			}
			return err
		})
	})
	return results, err
}

// sendOnHistory loads once and sends many times, since the sends hardly add to the history.
func sendOnHistory(ctx context.Context, s *suite, place, other *scratch) (result, error) {
	huge, err := s.podium.openChannel(ctx, place, hugeChannel)
	if err != nil {
		return result{}, err
	}
	last, err := huge.events(ctx, "--last", "1")
	if err != nil {
		return result{}, err
	}
	if err := requireMessages(last, hugeChannel, hugeChannel); err != nil {
		return result{}, err
	}
	fresh, err := s.podium.openChannel(ctx, other, newChannel)
	if err != nil {
		return result{}, err
	}
	if err := flushDisk(ctx); err != nil {
		return result{}, err
	}
	times, err := timeSends(ctx, s.runs*flatRepeats, huge, fresh)
	return result{
		work:    "`channel send`, 1,000,000 events",
		figures: times[huge],
		against: []baseline{{name: "New channel", figures: times[fresh], target: sameAsEmpty}},
	}, err
}

// timeSends sends to each channel by turns, so that all meet the same noise.
func timeSends(ctx context.Context, count int, channels ...*channel) (map[*channel]samples, error) {
	// No history has a message with so high a number.
	first, last := hugeChannel+1, hugeChannel+count
	times := map[*channel]samples{}
	for n := first; n <= last; n++ {
		for _, c := range channels {
			took, err := c.send(ctx, senderName, messageText(n))
			if err != nil {
				return nil, err
			}
			times[c] = append(times[c], took)
		}
	}
	for _, c := range channels {
		events, err := c.events(ctx, "--last", strconv.Itoa(count))
		if err != nil {
			return nil, err
		}
		if err := requireMessages(events, first, last); err != nil {
			return nil, err
		}
	}
	return times, nil
}

// listings are the cost of `messages`.
type listings struct {
	times samples
	peaks sizes
}

func (l listings) String() string { return fmt.Sprintf("%s, %s", l.times, l.peaks) }

func channelMessages(ctx context.Context, s *suite) ([]result, error) {
	all, err := channelContest(ctx, s, longChannel, s.runs, messagesTrial)
	if err != nil {
		return nil, err
	}
	const work = "`channel messages --last 20`, 100,000 events"
	return []result{
		compare(result{work: work}, all, targets{trellisName: timesFaster(50)}, func(l listings) samples { return l.times }),
		compare(result{work: work + ": peak memory", ceiling: memoryCeiling}, all, nil, func(l listings) sizes { return l.peaks }),
	}, nil
}

// messagesTrial takes time and memory from separate commands, since the meter takes time to start.
func messagesTrial(ctx context.Context, c *channel) (listings, error) {
	list := func() *exec.Cmd { return c.command(ctx, "messages", "--last", strconv.Itoa(listed)) }
	var l listings
	for range commandRepeats {
		printed, peak, err := c.place.metered(list())
		if err != nil {
			return l, err
		}
		if err := requireListing(printed, longChannel); err != nil {
			return l, err
		}
		took, err := timed(list())
		if err != nil {
			return l, err
		}
		l.times, l.peaks = append(l.times, took), append(l.peaks, peak)
	}
	return l, nil
}

// requireListing fails unless just the last messages of a history were printed, in whatever layout.
func requireListing(printed []byte, events int) error {
	for n := events - listed + 1; n <= events; n++ {
		if !bytes.Contains(printed, []byte(messageText(n))) {
			return fmt.Errorf("the listing leaves out message %d", n)
		}
	}
	if count := bytes.Count(printed, []byte(messagePrefix)); count != listed {
		return fmt.Errorf("the listing has %d messages, not %d", count, listed)
	}
	return nil
}

func channelWait(ctx context.Context, s *suite) ([]result, error) {
	all, err := channelContest(ctx, s, newChannel, s.runs, waitTrial)
	if err != nil {
		return nil, err
	}
	return []result{compare(result{work: "Launch of `channel send` to `wait` printing"}, all, targets{trellisName: timesFaster(20)}, whole)}, nil
}

func waitTrial(ctx context.Context, c *channel) (samples, error) {
	// A wait does not say when it is listening, so it is given several times as long as a whole send takes.
	startUp, err := c.send(ctx, senderName, messageText(0))
	if err != nil {
		return nil, err
	}
	var waits samples
	for n := range commandRepeats {
		took, err := timeWake(ctx, c, messageText(n+1), 4*startUp+idleGap+rand.N(idleJitter))
		if err != nil {
			return nil, err
		}
		waits = append(waits, took)
	}
	return waits, nil
}

// timeWake gives a wait a head start, and then sends it a message.
func timeWake(ctx context.Context, c *channel, text string, headStart time.Duration) (time.Duration, error) {
	var heard time.Time
	waiter, err := startDaemon(ctx, func(ctx context.Context) *exec.Cmd {
		return c.command(ctx, "wait", "--as", "listener", "--timeout", "60s")
	}, func(line []byte) {
		var e event
		if now := time.Now(); json.Unmarshal(line, &e) == nil && e.Text == text {
			heard = now
		}
	})
	if err != nil {
		return 0, err
	}
	defer waiter.stop()
	if err := sleep(waiter.alive, headStart); err != nil {
		return 0, err
	}
	launched := time.Now()
	if _, err := c.send(ctx, senderName, text); err != nil {
		return 0, err
	}
	<-waiter.alive.Done()
	if heard.IsZero() {
		return 0, fmt.Errorf("the wait did not print the message: %w", context.Cause(waiter.alive))
	}
	return heard.Sub(launched), nil
}
