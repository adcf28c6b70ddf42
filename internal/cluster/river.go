package cluster

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"podium/internal/project"
)

// runArgs is the one kind of job. All else about a run is in the store, where it cannot go stale.
type runArgs struct {
	Run int64 `json:"run"`
}

func (runArgs) Kind() string { return "run" }

// queueOf is a host's own. The planner places each run, so that `why` can tell what it waits
// for and no issue is held by a run that no host has room for.
func queueOf(host int64) string { return "host-" + strconv.FormatInt(host, 10) }

// newClient makes the client of this process's host. Each works its own queue, as River asks of a leader too.
func newClient(p *project.Project, log *slog.Logger, slots int, config river.Config, work func(context.Context, *river.Job[runArgs]) error) (*river.Client[pgx.Tx], error) {
	// A job may outlast its run's slot by a moment.
	config.Queues = map[string]river.QueueConfig{queueOf(int64(p.Host.ID())): {MaxWorkers: min(2*slots+1, river.QueueNumWorkersMax)}}
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(work))
	// Podium has its own limits on time and attempts, and gives a lost host's runs out anew.
	config.JobTimeout, config.MaxAttempts, config.RescueStuckJobsAfter = -1, 1, 7*24*time.Hour
	config.FetchCooldown, config.FetchPollInterval = river.FetchCooldownMin, 2*time.Second
	config.Logger = slog.New(quietly{log.Handler()})
	return river.NewClient(riverpgxv5.New(p.Store.Pool()), &config)
}

// quietly logs River's troubles as detail. An outage has each of its services complain many times, and the heartbeat says it once.
type quietly struct{ slog.Handler }

func (q quietly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && q.Handler.Enabled(ctx, slog.LevelDebug)
}

func stopClient(client *river.Client[pgx.Tx]) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = client.StopAndCancel(ctx) // What it has yet to record, the store has.
}
