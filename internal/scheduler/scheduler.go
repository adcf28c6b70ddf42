// Package scheduler is the loop: load, plan, commit, dispatch. It waits for no
// run, so a slow or broken one never holds up another.
package scheduler

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"podium/internal/cluster"
	"podium/internal/model"
	"podium/internal/notify"
	"podium/internal/outbox"
	"podium/internal/plan"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/runner"
	"podium/internal/store"
	"podium/internal/team"
	"podium/internal/tools"
	"podium/internal/words"
	"podium/internal/workflow"
)

// Options say what to schedule, and for how long. By default that is everything, until stopped.
type Options struct {
	Scope
	// Once makes one round of starts, and waits for those.
	Once bool
	// UntilEmpty ends when nothing can progress without a person.
	UntilEmpty bool
	// Until, if set, is when to stop.
	Until time.Time
	// Slots, if set, is the most runs on this host.
	Slots *int
	Log   *slog.Logger

	// ready, if set, is called once the cluster has this scheduler's workflow.
	ready func()
}

// Scope limits a scheduler to some of the work.
type Scope struct {
	// Only lists identifiers; empty is all.
	Only []string
	// Overrides are those of the issues in Only.
	Overrides model.Overrides
	// Onto is their base branch.
	Onto string
	// LandOnly starts no agent.
	LandOnly bool
}

// Result is how things stood when the scheduler ended.
type Result struct {
	Waits []plan.Wait
	// Stopped says that a signal or `podium stop` ended it.
	Stopped bool
}

type scheduler struct {
	Options
	project *project.Project
	runner  *runner.Runner
	watcher *workflow.Watcher
	config  *config
	// refused is the newest workflow that loaded but cannot run, and refusal why.
	refused *workflow.Workflow
	refusal error

	snapshot model.Snapshot
	// planning is the time spent on plans since the last rest.
	planning time.Duration
	// changed is rung by whatever, other than a commit, calls for a new plan.
	changed model.Bell
	// fatal receives what makes the tracker unusable from the start.
	fatal chan error
	news  news

	floor runner.Floor
	// cluster is nil on SQLite. recalled has the runs elsewhere that were told to stop.
	cluster  *cluster.Dispatcher
	recalled map[int64]bool
	// revision is that of the workflow in force.
	revision int64
	warmth   warmth
	panes    *team.Panes
}

// Run schedules a project until it is finished, or ctx ends. Either way, every
// run has saved its work and no process is left when it returns.
func Run(ctx context.Context, p *project.Project, options Options) (Result, error) {
	unlock, err := p.Lock()
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	if p.Store.Shared() {
		return runInCluster(ctx, p, options)
	}
	return schedule(ctx, p, options, nil)
}

// schedule is the life of a scheduler, or in a cluster one of its terms as the leader.
func schedule(ctx context.Context, p *project.Project, options Options, dispatcher *cluster.Dispatcher) (Result, error) {
	wf, err := p.Workflow()
	if err != nil {
		return Result{}, err
	}
	s := &scheduler{Options: options, project: p, changed: model.NewBell(), fatal: make(chan error, 1), cluster: dispatcher}
	s.floor.Host, s.floor.Changed = p.Host, s.changed.Ring
	if s.watcher, err = workflow.Watch(p.Source, wf, s.changed.Ring); err != nil {
		return Result{}, err
	}
	defer s.watcher.Close()
	if s.config, err = preflight(ctx, p, wf, s.Scope, nil); err != nil {
		return Result{}, err
	}
	s.warnOf(wf)

	server, err := tools.Serve()
	if err != nil {
		return Result{}, err
	}
	defer server.Close()
	if err := p.Host.Guard(); err != nil {
		return Result{}, err
	}
	defer p.Host.Close()
	defer p.CloseRepos()
	closing, beginClosing := context.WithCancel(context.WithoutCancel(ctx))
	defer beginClosing()
	base := runner.Runner{Project: p, Repo: s.config.repo, Site: s.config.site, Tools: server, Log: s.Log, Closing: closing}
	notifier := &notify.Courier{Project: p, Targets: wf.Notify, Log: s.Log}
	if err := base.Connect(wf); err != nil {
		return Result{}, err
	}
	s.runner = runner.New(base)
	if err := s.takeOver(closing); err != nil {
		return Result{}, err
	}
	options.begin()

	site := s.config.site
	s.panes = &team.Panes{
		Project: p, Log: s.Log, Describe: func(event *model.Event) string { return words.Event(event, false).Text },
		Confine: func(program string, writable ...string) *proc.Policy { return site.Bare(wf, program, writable...) },
	}
	defer s.panes.Close()

	var polling, sending sync.WaitGroup
	s.watchHosted(ctx, closing, &polling)
	if len(wf.Notify) > 0 {
		sending.Go(func() { outbox.Run(closing, p.Store, notifier, s.Log) })
	}
	if base.Tickets != nil {
		sending.Go(func() { outbox.Run(closing, p.Store, base.Tickets, s.Log) })
	}
	why, err := s.loop(ctx, closing)
	beginClosing()
	polling.Wait()
	if live := s.floor.Count(); live > 0 {
		s.Log.Info("stopping: saving the work of " + model.Count(live, "run"))
	}
	s.floor.Close(model.Interrupt("Podium was stopped; the work so far is saved"), p.Host.Beat)
	sending.Wait()
	if errors.Is(cmp.Or(err, context.Cause(ctx)), errDeposed) {
		return Result{}, errDeposed
	}
	result, endErr := s.signOff(why, err)
	couriers := []outbox.Courier{notifier}
	if base.Tickets != nil && err == nil {
		couriers = append(couriers, base.Tickets)
	}
	return result, errors.Join(err, endErr, s.lastCall(ctx, couriers, result.Stopped))
}

// lastCall delivers what is due in the outbox. For a person who is waiting, it takes only a moment.
func (s *scheduler) lastCall(ctx context.Context, couriers []outbox.Courier, hurry bool) (err error) {
	const moment = 5 * time.Second
	last, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	soon := func() { time.AfterFunc(moment, cancel) }
	defer context.AfterFunc(ctx, soon)()
	if hurry {
		soon()
	}
	for _, courier := range couriers {
		err = errors.Join(err, outbox.Drain(last, s.project.Store, courier))
	}
	if unsent, _ := store.Get(s.project.Store, (*store.Tx).TicketWrites); unsent > 0 {
		s.Log.Warn(model.Count(unsent, "write") + " could not reach the tracker yet; the next `podium start` goes on with that")
	}
	return err
}

// takeOver ends what a dead scheduler left running, before anything is started
// in its place, and has the work of its runs saved.
func (s *scheduler) takeOver(ctx context.Context) error {
	db := s.project.Store
	before, err := store.Get(db, (*store.Tx).Controls)
	if err != nil {
		return err
	}
	if dead := before.Scheduler.Host; dead != 0 && s.cluster == nil {
		proc.Sweep(proc.HostID(dead))
	}
	// On a disk that is full already, the store needs the room more.
	if p := s.project; p.Shortage(s.config.workflow) != nil || p.KeepBallast() != nil {
		p.DropBallast()
	}
	err = db.Update(func(tx *store.Tx) error {
		snapshot, err := tx.Snapshot()
		if err != nil {
			return err
		}
		snapshot.Controls.Scheduler = model.Scheduler{Host: int64(s.project.Host.ID()), StartedAt: tx.Now, Only: s.Only, Slots: s.Slots}
		if s.revision, err = tx.ApplyWorkflow(cluster.SourceOf(s.project, s.config.workflow), s.config.workflow.Text()); err != nil {
			return err
		}
		if sync := &snapshot.Controls.Sync; s.runner.Tickets == nil {
			*sync = model.Sync{}
		} else {
			sync.Unread = s.polls()
		}
		for _, issue := range plan.Restart(snapshot, tx.Now) {
			if err := tx.Save(issue); err != nil {
				return err
			}
		}
		return tx.SaveControls(snapshot.Controls)
	})
	if err != nil {
		return err
	}
	if err = s.recoverStrays(ctx, true); s.Once {
		s.floor.Wait(s.project.Host.Beat) // The one round must be able to take them.
	}
	return err
}

// The reasons for which the loop ends.
const (
	endedEmpty  = "nothing more can progress without you"
	endedRound  = "its one round is over"
	endedTime   = "it is the time given with --until"
	endedSignal = "it got a signal, or `podium stop`"
)

func (s *scheduler) loop(ctx, runs context.Context) (why string, err error) {
	listener, err := s.project.Store.Listen()
	if err != nil {
		return "", err
	}
	defer listener.Close()
	if len(s.Only) == 0 {
		s.Log.Info(s.config.describe(s.project))
	}
	var beat, reload, measure, hosts, expiry cadence
	mayStart := true
	for {
		now := time.Now()
		if beat.due(now, proc.BeatInterval) {
			s.project.Host.Beat()
		}
		if reload.due(now, s.config.workflow.Polling.Interval) {
			s.watcher.Reload()
		}
		s.reconfigure(ctx)
		if wf := s.config.workflow; len(s.Only) == 0 && !s.LandOnly && expiry.due(now, runner.ExpiryInterval) {
			s.floor.Beside(func() { s.runner.Expire(ctx, wf) })
		}
		// Read before planning: a run that ends in between has then been planned for.
		idle := s.floor.Count() == 0
		next, err := s.round(mayStart)
		if s.cluster != nil && hosts.due(now, model.BeatEvery) && err == nil {
			err = s.watchHosts(runs)
		}
		switch {
		case errors.Is(err, errDeposed):
			return "", err
		case err != nil:
			s.news.fail(s.Log, err)
			next.Wake = now.Add(time.Second)
		case s.snapshot.Controls.Scheduler.Stop:
			return endedSignal, nil
		case s.Once && s.snapshot.Controls.Sync.Unread:
			// The one round is the one after the first read.
		case s.Once && mayStart && s.cluster != nil && len(next.Start) == 0 && slices.ContainsFunc(next.Waits, func(w plan.Wait) bool { return w.Kind == plan.ForHost }) && s.idle():
			// The one round is the first that has a worker.
		case s.Once && idle && s.idle() && (s.cluster == nil || len(next.Start) == 0 || !mayStart):
			return endedRound, nil
		case s.UntilEmpty && idle && !next.Busy:
			s.report(next, now)
			return endedEmpty, nil
		default:
			mayStart = !s.Once
			s.refreshIfAsked()
			s.report(next, now)
			s.keepWarm(runs, next)
			if !s.LandOnly {
				s.panes.Show(runs, next.Teams, s.config.workflow.Team)
			}
		}
		if !s.Until.IsZero() && !now.Before(s.Until) {
			return endedTime, nil
		}
		s.rest()
		wakes := []time.Time{beat.next, reload.next, next.Wake, s.Until, hosts.next}
		if s.floor.Count() > 0 {
			if measure.due(now, runner.MemoryInterval) {
				s.floor.GuardMemory(s.config.workflow.Agent.MaxMemory.Of)
			}
			wakes = append(wakes, measure.next)
		}
		timer := time.NewTimer(time.Until(slices.MinFunc(slices.DeleteFunc(wakes, time.Time.IsZero), time.Time.Compare)))
		select {
		case <-ctx.Done():
			return endedSignal, nil
		case err := <-s.fatal:
			return "", err
		case <-listener.Rung:
		case <-s.changed:
		case <-timer.C:
		}
		timer.Stop()
	}
}

// cadence is something that is done every so often.
type cadence struct{ next time.Time }

func (c *cadence) due(now time.Time, interval time.Duration) bool {
	if now.Before(c.next) {
		return false
	}
	c.next = now.Add(interval)
	return true
}

// signOff records that the scheduler ended in good order, and tells the person.
func (s *scheduler) signOff(why string, failure error) (result Result, err error) {
	result.Stopped = why == endedSignal
	if failure != nil {
		why = failure.Error()
	}
	err = s.project.Store.Update(func(tx *store.Tx) error {
		if err := s.refresh(tx); err != nil {
			return err
		}
		if s.deposed() {
			return nil
		}
		last := s.plan(nil)
		for _, issue := range last.Start {
			last.Waits = append(last.Waits, plan.Wait{Issue: issue, Kind: plan.ForScheduler})
		}
		result.Waits = last.Waits
		occasion, message := workflow.OnStopped, "Podium has stopped: "+why+". "
		if why == endedEmpty || why == endedRound {
			occasion, message = workflow.OnFinished, "Podium has finished. "
		}
		if len(s.Only) == 0 {
			if err := notify.Enqueue(tx, s.config.workflow, occasion, model.Notice{Message: message + Tally(last.Waits)}); err != nil {
				return err
			}
		}
		s.snapshot.Controls.Scheduler, s.snapshot.Controls.Sync.Unread = model.Scheduler{}, false
		return tx.SaveControls(s.snapshot.Controls)
	})
	return result, err
}
