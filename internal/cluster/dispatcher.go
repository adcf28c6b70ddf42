package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"podium/internal/model"
	"podium/internal/notify"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

// Dispatcher is a scheduler's side of a cluster.
type Dispatcher struct {
	river.HookDefaults
	member member
	client *river.Client[pgx.Tx]

	// mu guards term, which lasts while River has this process as its leader, and elected, which is closed when one begins.
	mu      sync.Mutex
	term    context.Context
	elected chan struct{}
}

// Stand joins a project's cluster as a scheduler, to lead it when no other does.
func Stand(p *project.Project, log *slog.Logger) (*Dispatcher, error) {
	d := &Dispatcher{member: member{project: p, log: log}, elected: make(chan struct{})}
	var err error
	d.client, err = newClient(p, log, 0, river.Config{Hooks: []rivertype.Hook{d}}, func(context.Context, *river.Job[runArgs]) error {
		return errors.New("a scheduler takes no runs")
	})
	if err != nil {
		return nil, err
	}
	if err := d.member.join(HostName(p.ID()), model.Offer{Schedules: true}); err != nil {
		return nil, err
	}
	if err := d.client.Start(context.Background()); err != nil {
		d.member.leave()
		return nil, err
	}
	return d, nil
}

// Name is this scheduler's among the hosts.
func (d *Dispatcher) Name() string { return HostName(d.member.project.ID()) }

// Start is River's hook for the start of periodic jobs, which it calls on the leader alone, with a context that ends with the term.
func (d *Dispatcher) Start(term context.Context, _ *rivertype.HookPeriodicJobsStartParams) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.elected)
	d.term, d.elected = term, make(chan struct{})
	return nil
}

// AwaitTerm returns, once this process leads, a context that ends when it no longer does. It returns nil if ctx ends first.
func (d *Dispatcher) AwaitTerm(ctx context.Context) context.Context {
	for {
		d.mu.Lock()
		term, elected := d.term, d.elected
		d.mu.Unlock()
		if term != nil && term.Err() == nil && ctx.Err() == nil {
			return term
		}
		select {
		case <-ctx.Done():
			return nil
		case <-elected:
		}
	}
}

// Close resigns, so that a standby takes over at once.
func (d *Dispatcher) Close() {
	stopClient(d.client)
	d.member.leave()
}

// Send enqueues runs for their hosts, in the transaction that claims their issues.
func (d *Dispatcher) Send(tx *store.Tx, runs []*model.Run) error {
	if len(runs) == 0 {
		return nil
	}
	params := make([]river.InsertManyParams, len(runs))
	for i, run := range runs {
		params[i] = river.InsertManyParams{Args: runArgs{run.ID}, InsertOpts: &river.InsertOpts{Queue: queueOf(run.Host)}}
	}
	ctx, underlying := tx.Underlying()
	jobs, err := d.client.InsertManyTx(ctx, underlying, params)
	for i := 0; i < len(jobs) && err == nil; i++ {
		err = tx.Deliver(runs[i], jobs[i].Job.ID)
	}
	return err
}

// Recall has a run's host end it with an outcome.
func (d *Dispatcher) Recall(tx *store.Tx, run int64, why *model.Outcome) error {
	job, err := tx.Recall(run, why)
	if job == 0 {
		return err
	}
	ctx, underlying := tx.Underlying()
	if _, err = d.client.JobCancelTx(ctx, underlying, job); errors.Is(err, rivertype.ErrNotFound) {
		return nil
	}
	return err
}

// Lost returns those of some hosts that have been silent too long. After an outage of the
// database it returns none for a while, since all were silent and may yet speak.
func (d *Dispatcher) Lost(hosts []*model.Host) []*model.Host {
	if since := d.member.steadySince.Load(); since == nil || time.Since(*since) < 2*model.BeatEvery {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(host *model.Host) bool { return host.Silence < model.LostAfter })
}

// SourceOf describes a workflow for the hosts that will load it from its text.
func SourceOf(p *project.Project, wf *workflow.Workflow) model.Source {
	source := model.Source{Folder: filepath.Base(p.Dir), File: filepath.Base(cmp.Or(wf.Path, workflow.FileName)), Profile: wf.Profile(), Version: model.Version()}
	standIns := map[string]string{wf.Database.URL: "postgres://scheduler.invalid", wf.Tracker.WebhookSecret: "known to the scheduler alone"}
	for _, target := range wf.Notify {
		source.Notify, standIns[target.URL] = append(source.Notify, notify.Digest(target)), "https://scheduler.invalid"
	}
	for _, name := range workflow.VariablesIn(wf.Text()) {
		if value := strings.TrimSpace(cmp.Or(os.Getenv(name), wf.DotEnv[name])); value != "" && standIns[value] != "" {
			source.StandIns = append(source.StandIns, name+"="+standIns[value])
		}
	}
	return source
}
