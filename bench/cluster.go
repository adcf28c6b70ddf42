package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"podium/test/postgres"
)

const (
	clusterIssues = 48
	slotsEach     = 4
)

// cluster is a project on PostgreSQL with its scheduler and workers, all on this machine.
type cluster struct {
	*podiumProject
	daemons []*daemon
}

// inCluster calls use with a cluster that is paused, and has so many workers ready.
func (s *suite) inCluster(ctx context.Context, workers, slots int, use func(context.Context, *cluster) error) error {
	return s.inScratch(ctx, smallRepository, func(ctx context.Context, place *scratch) (err error) {
		server, err := postgres.Start()
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, server.Close()) }()
		address, err := server.NewDatabase()
		if err != nil {
			return err
		}
		place.env = []string{"PODIUM_DATABASE_URL=" + address}
		if _, err := output(place.command(ctx, "git", "clone", "--bare", ".", place.path("remote.git"))); err != nil {
			return err
		}
		// The day's budget would otherwise cover only 500 agents at once.
		p, err := s.podium.openBoard(ctx, place, backlog{}, "  max_concurrent_agents: 5000\n", "budget: {day_tokens: null}\n",
			"database: {url: $PODIUM_DATABASE_URL}\n", "repository: {clone_url: "+place.path("remote.git")+"}\n")
		if err != nil {
			return err
		}
		c := &cluster{podiumProject: p}
		defer func() {
			for _, d := range c.daemons {
				d.terminate()
			}
			for _, d := range c.daemons {
				d.stop()
			}
		}()
		if err := c.start(ctx, workers, slots); err != nil {
			return err
		}
		return use(ctx, c)
	})
}

func (c *cluster) start(ctx context.Context, workers, slots int) error {
	if _, err := output(c.command(ctx, "pause")); err != nil {
		return err
	}
	for n := range workers + 1 {
		d, err := startDaemon(ctx, func(ctx context.Context) *exec.Cmd {
			if n == 0 {
				return c.command(ctx, "start", "--no-tui", "--slots", "0")
			}
			cmd := c.command(ctx, "worker", "--name", "w"+strconv.Itoa(n), "--slots", strconv.Itoa(slots))
			// The first signal only drains, and two of a kind may arrive as one.
			cmd.Cancel = func() error {
				return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Process.Signal(os.Interrupt))
			}
			return cmd
		}, nil)
		if err != nil {
			return err
		}
		c.daemons = append(c.daemons, d)
	}
	return c.until(ctx, func(status clusterStatus) bool {
		ready := 0
		for _, host := range status.Hosts {
			if len(host.Kinds) > 0 {
				ready++
			}
		}
		return ready == workers
	})
}

type clusterStatus struct {
	Hosts   []struct{ Kinds []string }
	Counts  map[string]int
	Running []struct{ Phase string }
}

func (c *cluster) until(ctx context.Context, holds func(clusterStatus) bool) error {
	for {
		var status clusterStatus
		if err := c.query(ctx, &status, "status"); err != nil || holds(status) {
			return err
		}
		if status.Counts["parked"] > 0 {
			return errors.New("an issue is parked")
		}
		if err := sleep(ctx, podiumPollGap*time.Duration(1+len(status.Running)/50)); err != nil {
			return err
		}
	}
}

// release files so many issues whose titles end alike, and lets them start. It returns when that was.
func (c *cluster) release(ctx context.Context, count int, ending string) (time.Time, error) {
	rows := []string{"title"}
	for _, t := range newTasks(count) {
		rows = append(rows, t.title()+" "+ending)
	}
	path := c.place.path("issues.csv")
	if err := os.WriteFile(path, []byte(strings.Join(rows, "\n")), 0o644); err != nil {
		return time.Time{}, err
	}
	if _, err := output(c.command(ctx, "board", "import", path)); err != nil {
		return time.Time{}, err
	}
	began := time.Now()
	_, err := output(c.command(ctx, "resume"))
	return began, err
}

func clusterThroughput(ctx context.Context, s *suite) ([]result, error) {
	times := map[int]samples{}
	for range s.runs {
		for _, workers := range []int{4, 1} {
			err := s.inCluster(ctx, workers, slotsEach, func(ctx context.Context, c *cluster) error {
				began, err := c.release(ctx, clusterIssues, "wait 5000")
				if err == nil {
					// An issue reaches review only with a change, which has been pushed.
					err = c.until(ctx, func(status clusterStatus) bool { return status.Counts["review"] == clusterIssues })
				}
				times[workers] = append(times[workers], time.Since(began))
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return []result{{
		work:    "4 workers of 4 slots, 48 issues of 5 s each",
		figures: times[4],
		against: []baseline{{name: "1 worker", figures: times[1], target: timesFaster(3.5)}},
	}}, nil
}

// clusterLatency runs once, since it times many issues and starting 1,000 agents takes minutes.
func clusterLatency(ctx context.Context, s *suite) ([]result, error) {
	waits := map[int]samples{}
	for _, live := range []int{1000, 10} {
		err := s.inCluster(ctx, 4, 300, func(ctx context.Context, c *cluster) (err error) {
			if _, err := c.release(ctx, live, "hold"); err != nil {
				return err
			}
			err = c.until(ctx, func(status clusterStatus) bool {
				return len(slices.DeleteFunc(status.Running, func(run struct{ Phase string }) bool { return run.Phase != "working" })) == live
			})
			for n := 0; n < latencyIssues && err == nil; n++ {
				var wait time.Duration
				wait, err = c.firstTurn(ctx, task(fmt.Sprintf("late-%d.txt", n)))
				waits[live] = append(waits[live], wait)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return []result{{
		work:    "New issue to first turn on a worker, with 1,000 live runs",
		figures: waits[1000],
		against: []baseline{{name: "10 live runs", figures: waits[10], target: atMostTimes(3)}},
	}}, nil
}

func (c *cluster) firstTurn(ctx context.Context, t task) (time.Duration, error) {
	if err := sleep(ctx, idleGap); err != nil {
		return 0, err
	}
	filed, err := c.work(ctx, t)
	if err != nil {
		return 0, err
	}
	var commit, content []byte
	if commit, err = output(c.place.command(ctx, "git", "-C", c.place.path("remote.git"), "log", "--all", "-1", "--format=%H", "--", string(t))); err == nil {
		content, err = output(c.place.command(ctx, "git", "-C", c.place.path("remote.git"), "show", strings.TrimSpace(string(commit))+":"+string(t)))
	}
	if err != nil {
		return 0, err
	}
	arrived, err := parseStamp(string(content))
	return arrived.Sub(filed), err
}
