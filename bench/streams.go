package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// audience is how many clients follow the event stream.
type audience int

func (a audience) name() string { return fmt.Sprintf("%d clients", a) }

func streamsRow(ctx context.Context, s *suite) (results []result, err error) {
	// The target is a tenth, and one drain differs from the next by more than that.
	often := *s
	often.runs *= 3
	for _, files := range []struct {
		words string
		count int
	}{{"5,000", largeRepository}, {"10", smallRepository}} {
		all, err := takeTurns(ctx, &often, []audience{200, 0}, files.count, often.runs, func(ctx context.Context, clients audience, place *scratch) (samples, error) {
			return streamsTrial(ctx, s.podium, clients, place)
		})
		if err != nil {
			return nil, err
		}
		work := "Drain 200 issues, " + files.words + " files, with 200 clients of `/api/v1/events`"
		results = append(results, compare(result{work: work}, all, targets{audience(0).name(): atMostTimes(1.1)}, whole))
	}
	return results, nil
}

// streamsTrial times from the end of a pause to the last issue's line in the log.
func streamsTrial(ctx context.Context, tool podium, clients audience, place *scratch) (samples, error) {
	tasks := newTasks(drainIssues)
	p, err := tool.openBoard(ctx, place, backlog{waiting: tasks})
	if err != nil {
		return nil, err
	}
	if _, err := output(p.command(ctx, "pause")); err != nil {
		return nil, err
	}
	ready, drained := 0, make(chan time.Time, 1)
	site, err := p.serveSite(ctx, func(line []byte) {
		if bytes.Contains(line, []byte("ready for review on")) {
			if ready++; ready == len(tasks) {
				drained <- time.Now()
			}
		}
	})
	if err != nil {
		return nil, err
	}
	defer site.stop()
	followed := make(chan error, clients)
	for range clients {
		response, err := site.open(http.MethodGet, "/api/v1/events", "") //nolint:bodyclose // follow closes it.
		if err != nil {
			return nil, err
		}
		go func() { followed <- follow(response.Body, len(tasks)) }()
	}
	if err := flushDisk(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	if _, _, err := site.ask(http.MethodPost, "/api/v1/resume", ""); err != nil {
		return nil, err
	}
	var ended time.Time
	select {
	case ended = <-drained:
	case <-site.alive.Done():
		return nil, context.Cause(site.alive)
	}
	_, err = verify(ctx, p, tasks)
	for range clients {
		err = errors.Join(err, <-followed)
	}
	return samples{ended.Sub(began)}, err
}

// follow reads a stream until it has told of so many finished agents.
func follow(stream io.ReadCloser, agents int) error {
	lines := bufio.NewScanner(stream)
	for agents > 0 && lines.Scan() {
		if bytes.Contains(lines.Bytes(), []byte(`"AgentFinished"`)) {
			agents--
		}
	}
	if agents > 0 {
		return errors.Join(fmt.Errorf("a client missed the end of %d agents", agents), lines.Err(), stream.Close())
	}
	return stream.Close()
}
