package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// turnRequest is all that the fake agent needs to be sent to write the file %s.
const turnRequest = `{"id":1,"method":"turn/start","params":{"input":[{"text":"Create %s"}]}}`

// leastDrain gives each slot one checkout, and each issue its agent and one scan. It saves nothing.
// Its arguments are the agent, the number of slots and the issues of each.
const leastDrain = `
for slot in $(seq "$2"); do (
	git clone -q --shared . "../slot$slot" && cd "../slot$slot" || exit
	for issue in $(seq "$3"); do
		printf '` + turnRequest + `\n' "task-$issue" | "$1" >/dev/null && git -c core.preloadindex=false status --porcelain
	done | grep -x "?? task-$3"
) & done
wait`

// floor is a bare piece of work, with no orchestrator, that some rows cannot do without.
type floor struct {
	work    string
	files   int
	measure func(context.Context, *scratch) (samples, error)
}

func (f floor) name() string { return f.work }

func floorsRow(ctx context.Context, s *suite) (results []result, err error) {
	for _, f := range []floor{
		{"10 checkouts of 5,000 files; 200 agents and scans", largeRepository, drainFloor},
		{"The same, 10 files", smallRepository, drainFloor},
		{"The agent's start and its turn", smallRepository, turnFloor},
		{"A Go program adds a row to SQLite", smallRepository, s.storeFloor(1, flatRepeats)},
		{"It reads a row", smallRepository, s.storeFloor(0, flatRepeats)},
		{"It adds 10,000 rows", smallRepository, s.storeFloor(10_000, 1)},
		{"It adds 200,000 rows", smallRepository, s.storeFloor(floodEvents, 1)},
		{"20 of them each add a row 50 times", smallRepository, s.crowdFloor},
		{"A Go server answers with 60 kB that it has ready", smallRepository, serverFloor(answerTimes)},
		{"The same: p99", smallRepository, serverFloor(slowStateAnswer)},
	} {
		all, err := takeTurns(ctx, s, []floor{f}, f.files, s.runs, func(ctx context.Context, f floor, place *scratch) (samples, error) {
			if err := flushDisk(ctx); err != nil {
				return nil, err
			}
			return f.measure(ctx, place)
		})
		if err != nil {
			return results, err
		}
		results = append(results, compare(result{work: f.work}, all, nil, whole))
	}
	err = s.inScratch(ctx, smallRepository, func(ctx context.Context, place *scratch) error {
		_, peak, err := place.metered(s.bareCommand(ctx, place, 1))
		results = append(results, result{work: "The program that adds a row: peak memory", figures: sizes{peak}})
		return err
	})
	return results, err
}

func drainFloor(ctx context.Context, place *scratch) (samples, error) {
	const slots = 10
	began := time.Now()
	done, err := output(place.command(ctx, "sh", "-c", leastDrain, "sh", place.agent, strconv.Itoa(slots), strconv.Itoa(drainIssues/slots)))
	took := time.Since(began)
	if finished := strings.Count(string(done), "\n"); err == nil && finished != slots {
		err = fmt.Errorf("only %d of %d slots did their work", finished, slots)
	}
	return samples{took}, err
}

func turnFloor(ctx context.Context, place *scratch) (samples, error) {
	return timeEach(latencyIssues, func() *exec.Cmd {
		cmd := place.command(ctx, place.agent)
		cmd.Stdin = strings.NewReader(fmt.Sprintf(turnRequest, "task"))
		return cmd
	})
}

func (s *suite) bareCommand(ctx context.Context, place *scratch, rows int) *exec.Cmd {
	return place.command(ctx, s.bare, place.path("bare.db"), strconv.Itoa(rows))
}

func (s *suite) storeFloor(rows, repeats int) func(context.Context, *scratch) (samples, error) {
	return func(ctx context.Context, place *scratch) (samples, error) {
		if _, err := output(s.bareCommand(ctx, place, 1)); err != nil {
			return nil, err
		}
		return timeEach(repeats, func() *exec.Cmd { return s.bareCommand(ctx, place, rows) })
	}
}

func (s *suite) crowdFloor(ctx context.Context, place *scratch) (samples, error) {
	if _, err := output(s.bareCommand(ctx, place, 1)); err != nil {
		return nil, err
	}
	failures, began := make([]error, senders), time.Now()
	var group sync.WaitGroup
	for sender := range senders {
		group.Go(func() {
			_, failures[sender] = timeEach(messagesEach, func() *exec.Cmd { return s.bareCommand(ctx, place, 1) })
		})
	}
	group.Wait()
	return samples{time.Since(began)}, errors.Join(failures...)
}

func timeEach(repeats int, command func() *exec.Cmd) (times samples, err error) {
	times = make(samples, repeats)
	for i := 0; i < repeats && err == nil; i++ {
		times[i], err = timed(command())
	}
	return times, err
}

func serverFloor(measure func(*site) (samples, error)) func(context.Context, *scratch) (samples, error) {
	return func(ctx context.Context, _ *scratch) (samples, error) {
		body := slices.Repeat([]byte{' '}, 60_000)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
		defer server.Close()
		return measure(&site{daemon: &daemon{alive: ctx}, url: server.URL})
	}
}
