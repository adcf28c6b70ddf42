package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

const (
	channelName = "bench"
	senderName  = "lead"

	// newChannel is the number of events in one: just its creation.
	newChannel = 1
)

// messenger is Podium, or a peer that has the same `channel` commands.
type messenger interface {
	name() string
	// openChannel makes a channel that holds so many events: its creation, and then messages.
	openChannel(ctx context.Context, place *scratch, events int) (*channel, error)
}

// channelContest runs a trial for Podium and each peer in turn.
func channelContest[Outcome fmt.Stringer](ctx context.Context, s *suite, events, peerRuns int,
	measure func(context.Context, *channel) (Outcome, error),
) ([]entrant[Outcome], error) {
	return takeTurns(ctx, s, append([]messenger{s.podium}, s.messengers...), smallRepository, peerRuns,
		func(ctx context.Context, tool messenger, place *scratch) (outcome Outcome, err error) {
			c, err := tool.openChannel(ctx, place, events)
			if err != nil {
				return outcome, err
			}
			if err := flushDisk(ctx); err != nil {
				return outcome, err
			}
			return measure(ctx, c)
		})
}

// channel is one messenger's channel in a scratch repository.
type channel struct {
	binary string
	place  *scratch
}

// event is the part of an event's JSON that the harness reads.
type event struct {
	Seq  int    `json:"seq"`
	Text string `json:"text"`
}

func (c *channel) command(ctx context.Context, verb string, args ...string) *exec.Cmd {
	return c.place.command(ctx, c.binary, append([]string{"channel", verb, channelName}, args...)...)
}

func (c *channel) create(ctx context.Context) error {
	_, err := output(c.command(ctx, "create"))
	return err
}

func (c *channel) send(ctx context.Context, as, text string) (time.Duration, error) {
	return timed(c.command(ctx, "send", text, "--as", as))
}

func (c *channel) events(ctx context.Context, filters ...string) ([]event, error) {
	printed, err := output(c.command(ctx, "messages", append(filters, "--raw")...))
	if err != nil {
		return nil, err
	}
	var events []event
	for line := range bytes.Lines(printed) {
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("the log holds %q: %w", line, err)
		}
		events = append(events, e)
	}
	return events, nil
}

// requireMessages fails unless the events hold each of the messages from first to last.
func requireMessages(events []event, first, last int) error {
	held := map[string]bool{}
	for _, e := range events {
		held[e.Text] = true
	}
	for n := first; n <= last; n++ {
		if !held[messageText(n)] {
			return fmt.Errorf("the work was not done: the log lacks message %d", n)
		}
	}
	return nil
}

const messagePrefix = "Message "

func messageText(n int) string {
	return messagePrefix + strconv.Itoa(n) + ": the parser is written, and its tests pass."
}

// writeHistory writes a log in Trellis's format, in which each message's text has its event's number.
func writeHistory(path string, events int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	const stamp = `"origin":"cli","ts":"2025-01-01T00:00:00.000Z"`
	// Flush reports any write that failed.
	log := bufio.NewWriter(file)
	_, _ = fmt.Fprintf(log, `{"kind":"create","by":"main","scope":"project","type":"chat","seq":1,%s}`+"\n", stamp)
	for seq := newChannel + 1; seq <= events; seq++ {
		_, _ = fmt.Fprintf(log, `{"kind":"message","by":%q,"text":%q,"seq":%d,%s}`+"\n", senderName, messageText(seq), seq, stamp)
	}
	return errors.Join(log.Flush(), file.Close())
}
