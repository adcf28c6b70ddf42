package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	senders      = 20
	messagesEach = 50

	// sendAttempts lets a peer whose lock times out under load still do all the work.
	sendAttempts = 10
)

// crowd is what came of many senders at once.
type crowd struct {
	took                       time.Duration
	gaps, duplicates, failures int
}

func (c crowd) String() string {
	return fmt.Sprintf("%s, %d gaps, %d duplicate numbers, %d failed sends", samples{c.took}, c.gaps, c.duplicates, c.failures)
}

// channelSenders runs a peer only once, because that takes minutes.
func channelSenders(ctx context.Context, s *suite) ([]result, error) {
	all, err := channelContest(ctx, s, newChannel, 1, sendersTrial)
	if err != nil {
		return nil, err
	}
	const work = "20 senders, 50 messages each"
	return []result{
		compare(result{work: work}, all, targets{trellisName: timesFaster(30)}, func(c crowd) samples { return samples{c.took} }),
		compare(result{work: work + ": gaps", ceiling: none}, all, nil, func(c crowd) counts { return counts{c.gaps} }),
		compare(result{work: work + ": duplicate numbers", ceiling: none}, all, nil, func(c crowd) counts { return counts{c.duplicates} }),
		compare(result{work: work + ": sends that failed and were repeated", ceiling: none}, all, nil, func(c crowd) counts { return counts{c.failures} }),
	}, nil
}

func sendersTrial(ctx context.Context, c *channel) (crowd, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	var failures atomic.Int64
	var group sync.WaitGroup
	began := time.Now()
	for sender := range senders {
		group.Go(func() {
			for n, attempt := 1, 1; n <= messagesEach && ctx.Err() == nil; {
				_, err := c.send(ctx, fmt.Sprintf("sender-%d", sender+1), messageText(sender*messagesEach+n))
				switch {
				case err == nil:
					n, attempt = n+1, 1
				case attempt == sendAttempts:
					abandon(err)
				default:
					attempt++
					failures.Add(1)
				}
			}
		})
	}
	group.Wait()
	outcome := crowd{took: time.Since(began), failures: int(failures.Load())}
	if err := context.Cause(ctx); err != nil {
		return outcome, err
	}
	events, err := c.events(ctx)
	if err != nil {
		return outcome, err
	}
	outcome.gaps, outcome.duplicates = misnumbered(events)
	return outcome, requireMessages(events, 1, senders*messagesEach)
}

// misnumbered counts the numbers that a log skips, and the events whose number an earlier one has.
func misnumbered(events []event) (gaps, duplicates int) {
	used, highest := map[int]bool{}, 0
	for _, e := range events {
		used[e.Seq], highest = true, max(highest, e.Seq)
	}
	return highest - len(used), len(events) - len(used)
}
