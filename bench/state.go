package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	statePath     = "/api/v1/state"
	liveAgents    = 100
	stateRequests = 1000
	// stateGap spreads the requests over many of the agents' reports.
	stateGap = 3 * time.Millisecond
)

// server is Podium, or a peer that has a board and serves its state.
type server interface {
	resident
	// openCommands makes a board of so many open issues.
	openCommands(ctx context.Context, place *scratch, issues int) (commands, error)
	// serveAgents starts an agent for every task.
	serveAgents(context.Context, *scratch, []task) (*site, error)
}

func stateRow(ctx context.Context, s *suite) (results []result, err error) {
	for _, agents := range []struct{ words, order string }{{"silent agents", "hold"}, {"agents that each report every second", "tick"}} {
		tasks := ordered(newTasks(liveAgents), agents.order)
		all, err := takeTurns(ctx, s, append([]server{s.podium}, s.servers...), smallRepository, s.runs, func(ctx context.Context, tool server, place *scratch) (samples, error) {
			site, err := tool.serveAgents(ctx, place, tasks)
			if err != nil {
				return nil, err
			}
			defer site.stop()
			return stateTrial(ctx, site)
		})
		if err != nil {
			return nil, err
		}
		results = append(results, compare(result{work: "`/api/v1/state`, 100 " + agents.words + ": p99"}, all, targets{contrabassName: timesFaster(2)}, whole))
	}
	return results, nil
}

func stateTrial(ctx context.Context, s *site) (samples, error) {
	for live := 0; live < liveAgents; {
		err := sleep(ctx, time.Second)
		if err == nil {
			live, err = countAgents(s)
		}
		if err != nil {
			return nil, err
		}
	}
	// The last agents to start have yet to finish their handshakes.
	if err := errors.Join(sleep(ctx, time.Second), flushDisk(ctx)); err != nil {
		return nil, err
	}
	// The first round is for warming up.
	if _, err := answerTimes(s); err != nil {
		return nil, err
	}
	slow, err := slowStateAnswer(s)
	if live, countErr := countAgents(s); live != liveAgents {
		return nil, errors.Join(err, countErr, fmt.Errorf("only %d agents are left", live))
	}
	return slow, err
}

// slowStateAnswer is the 99th percentile.
func slowStateAnswer(s *site) (samples, error) {
	times, err := answerTimes(s)
	if err != nil {
		return nil, err
	}
	slices.Sort(times)
	return samples{times[len(times)*99/100]}, nil
}

func answerTimes(s *site) (samples, error) {
	times := make(samples, stateRequests)
	for i := range times {
		var err error
		if _, times[i], err = s.ask(http.MethodGet, statePath, ""); err != nil {
			return nil, err
		}
		time.Sleep(stateGap)
	}
	return times, nil
}

func countAgents(s *site) (int, error) {
	type run struct{ Pid int }
	var state struct{ Running []run }
	answer, _, err := s.ask(http.MethodGet, statePath, "")
	if err == nil {
		err = json.Unmarshal(answer, &state)
	}
	return len(slices.DeleteFunc(state.Running, func(r run) bool { return r.Pid == 0 })), err
}
