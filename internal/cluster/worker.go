package cluster

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/runner"
	"podium/internal/secret"
	"podium/internal/store"
	"podium/internal/tools"
	"podium/internal/workflow"
)

const (
	// MaxSlots is the most runs on one host.
	MaxSlots = 1000
	// lookGap keeps the commits of a whole cluster from each costing every host a query.
	lookGap = 100 * time.Millisecond
	// undelivered is how long a run may be this host's without its job arriving.
	undelivered = 10 * time.Second
	// surveyInterval is how often the host is searched for agents again.
	surveyInterval = 10 * time.Second
	// benchTime is how long a kind whose login failed here is left to other hosts.
	benchTime = time.Minute
)

// Worker is how a host takes part in a cluster.
type Worker struct {
	Address, Name string
	// Dir is empty for none.
	Dir   string
	Slots int
	// Drain, once closed, has it take no more runs, and end when those that it has have.
	Drain <-chan struct{}
	Log   *slog.Logger
	// Redactor is the log's.
	Redactor *secret.Redactor
}

type worker struct {
	Worker
	project *project.Project
	member  member
	floor   runner.Floor
	tools   *tools.Server
	closing context.Context
	changed model.Bell

	// mu guards workflows, and runner until it is set.
	mu        sync.Mutex
	workflows map[int64]*workflow.Workflow
	runner    *runner.Runner
	fixed     fixed
	// benched has the error of each kind that is left to other hosts.
	benched sync.Map

	// The rest is the loop's own. current is the newest workflow that can run here.
	current  *workflow.Workflow
	revision int64
	surveyed time.Time
	expired  time.Time
}

// Run carries out the runs that the scheduler gives this host. When ctx ends, it saves them and gives them back.
func (options Worker) Run(ctx context.Context) error {
	if options.Slots < 1 || options.Slots > MaxSlots {
		return model.Errorf(model.CodeInvalid, "a worker needs from 1 to %d slots, not %d", MaxSlots, options.Slots)
	}
	if options.Name != model.KeyOf(options.Name) || options.Name == "" || len(options.Name) > 100 {
		return model.Errorf(model.CodeInvalid, "a worker's name may have up to 100 letters, digits, dots, dashes and underscores; %q has not", options.Name)
	}
	p, release, err := project.OpenHost(options.Address, options.Name, options.Dir, options.Redactor)
	if err != nil {
		return err
	}
	defer release()
	w := &worker{Worker: options, project: p, changed: model.NewBell(), workflows: map[int64]*workflow.Workflow{}}
	w.floor.Host, w.floor.Changed = p.Host, w.changed.Ring
	return errors.Join(w.serve(ctx), p.Close())
}

func (w *worker) serve(ctx context.Context) (err error) {
	p := w.project
	if w.tools, err = tools.Serve(); err != nil {
		return err
	}
	defer w.tools.Close()
	// The watchdog hears only of heartbeats that got through, so even a host that hangs stops its agents in time.
	if err := p.Host.GuardWithin(model.KillAfter); err != nil {
		return err
	}
	defer p.Host.Close()
	closing, beginClosing := context.WithCancel(context.Background())
	defer beginClosing()
	w.closing = closing
	client, err := newClient(p, w.Log, w.Slots, river.Config{LeaderElectionDisabled: true}, w.work)
	if err != nil {
		return err
	}
	w.member = member{project: p, log: w.Log, beat: p.Host.Beat, fence: func() {
		if w.floor.Count() > 0 {
			w.Log.Warn("this host is cut off from the cluster, so it stops its agents")
		}
		w.floor.StopAll(model.Interrupt("its host lost the database"))
	}}
	if err := w.member.join(w.Name, model.Offer{Slots: w.Slots, Problem: "it is starting"}); err != nil {
		return err
	}
	defer w.member.leave()
	if err := client.Start(context.Background()); err != nil {
		return err
	}
	defer stopClient(client)
	err = w.loop(ctx)
	_ = w.member.offer(func(o *model.Offer) { o.Problem = "it is stopping" })
	beginClosing()
	w.floor.Close(model.Interrupt("its host was stopped; the work so far is saved"), func() {})
	return err
}

// loop returns when ctx ends, or when the host has drained.
func (w *worker) loop(ctx context.Context) error {
	listener, err := w.project.Store.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	tick := time.NewTicker(runner.MemoryInterval)
	defer tick.Stop()
	drain := w.Drain
	// fatal is why it drains without being asked to.
	var fatal error
	for {
		draining := fatal != nil || drain == nil && w.Drain != nil
		err := w.survey(draining)
		if model.HasCode(err, codeWrongVersion) || model.HasCode(err, codeRestartDue) {
			fatal = err
			continue
		}
		// A run that was placed before the host said that it drains is among these.
		if live, lookErr := w.look(); draining && err == nil && lookErr == nil && live+w.floor.Count() == 0 {
			return fatal
		}
		select {
		case <-ctx.Done():
			return fatal
		case <-drain:
			drain = nil
			w.Log.Info("draining: " + model.Count(w.floor.Count(), "run") + " to go; another signal saves them and stops at once")
		case <-w.changed:
		case <-listener.Rung:
			time.Sleep(lookGap)
		case <-tick.C:
			if w.current != nil && w.floor.Count() > 0 {
				w.floor.GuardMemory(w.current.Agent.MaxMemory.Of)
			}
			if wf := w.current; wf != nil && time.Since(w.expired) > runner.ExpiryInterval {
				w.expired = time.Now()
				w.floor.Beside(func() { w.runner.Expire(w.closing, wf) })
			}
		}
	}
}

// survey follows the workflow, and tells the cluster what this host can run.
func (w *worker) survey(draining bool) error {
	if draining {
		return w.member.offer(func(o *model.Offer) { o.Problem = "it is draining" })
	}
	last, err := store.Get(w.project.Store, (*store.Tx).LastWorkflow)
	if err != nil || last == w.revision && time.Since(w.surveyed) < surveyInterval {
		return err
	}
	var kinds []string
	problem := errors.New("no scheduler has given the cluster a workflow yet")
	if last != 0 {
		if problem = nil; last != w.revision || w.current == nil {
			problem = w.adopt(last)
		}
	}
	if model.HasCode(problem, codeWrongVersion) || model.HasCode(problem, codeRestartDue) {
		return problem
	} else if problem != nil {
		w.current = nil
	} else if short := w.project.Shortage(w.current); short != nil {
		problem = errors.New("it is short of " + string(short.Cause) + ": " + short.Message)
	} else {
		kinds, problem = w.kinds()
	}
	err = w.member.offer(func(o *model.Offer) {
		was := o.Problem
		if o.Kinds, o.Problem = kinds, ""; problem != nil {
			o.Problem = model.Clip(problem.Error(), 500)
		}
		if o.Problem != was && problem != nil {
			w.Log.Warn(w.Name + " takes no runs: " + o.Problem)
		} else if o.Problem != was {
			w.Log.Info(w.Name + " takes up to " + model.Count(w.Slots, "run") + " of " + strings.Join(kinds, ", "))
		}
	})
	if err == nil {
		w.revision, w.surveyed = last, time.Now()
	}
	return err
}

// look passes on to this host's runs what the store has for them, and counts them. It makes up for
// whatever River could not deliver during an outage, and takes up the runs that the host inherited.
func (w *worker) look() (live int, err error) {
	summonses, err := store.Get(w.project.Store, func(tx *store.Tx) ([]*model.Summons, error) { return tx.Summonses(int64(w.project.Host.ID())) })
	inboxes := map[int64]int64{}
	for _, s := range summonses {
		inboxes[s.Run] = s.InboxLast
		switch {
		case w.floor.Has(s.Run):
			if s.Stop != nil {
				w.floor.Stop(s.Run, s.Stop)
			}
		case s.Stop != nil, s.Inherited, time.Since(s.StartedAt) > undelivered:
			w.take(s.Run)
		}
	}
	w.floor.Ring(func(job *runner.Job) int64 { return inboxes[job.Run.ID] })
	return len(summonses), err
}

// work is River's handler. The job lasts as long as the run, so that cancelling it reaches this host.
func (w *worker) work(ctx context.Context, job *river.Job[runArgs]) error {
	ended := w.take(job.Args.Run)
	select {
	case <-ended:
	case <-ctx.Done():
		_, _ = w.look() // The store has why.
		<-ended
	}
	return nil
}

// take starts a run, unless it is live here or has ended, and returns what is closed when it is no longer this call's.
func (w *worker) take(id int64) <-chan struct{} {
	ended := make(chan struct{})
	var run *model.Run
	var issue *model.Issue
	var summons *model.Summons
	err := w.project.Store.View(func(tx *store.Tx) (err error) {
		if run, err = tx.Run(id); err != nil {
			return err
		}
		if issue, err = tx.Held(run); err == nil {
			summons, err = tx.Summons(id)
		}
		return err
	})
	if err != nil {
		close(ended)
		return ended // If it is still this host's, the next look finds it.
	}
	wf, err := w.load(run.Workflow)
	r := &runner.Runner{Project: w.project, Log: w.Log, Closing: w.closing}
	if err == nil {
		r, wf = w.runner, agentOf(wf.For(issue), run.Agent)
	} else {
		wf, summons.Stop = workflow.Defaults(), model.Defer(w.Name+" cannot use its workflow: "+err.Error())
	}
	job := r.NewJob(issue, run, wf, "")
	started := w.floor.Start([]*runner.Job{job}, func(ctx context.Context) {
		defer close(ended)
		// It may have ended here between that reading and now.
		if _, err := store.Get(w.project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Held(run) }); err != nil {
			return
		}
		switch {
		case summons.Inherited && err == nil:
			r.Recover(ctx, job)
		case summons.Stop != nil:
			r.Abandon(job, summons.Stop)
		default:
			w.Log.Info("started: "+issue.Title, issue.Attr(), "attempt_id", run.ID)
			w.bench(r.Work(ctx, job))
		}
	})
	if !started {
		close(ended)
	}
	return ended
}

// agentOf narrows a workflow to the kind of agent that the scheduler chose.
func agentOf(wf *workflow.Workflow, kind string) *workflow.Workflow {
	switch fallback := wf.Agent.Fallback; {
	case wf.Agent.Kind == kind:
		return wf
	case fallback != nil && fallback.Kind == kind:
		return wf.OnFallback()
	}
	return wf.With(model.Overrides{Agent: kind})
}

// bench leaves a kind to other hosts for a while if it has failed for a reason that is this host's own.
func (w *worker) bench(outcome *model.Outcome) {
	if fault := outcome.Fault; outcome.Ending == model.Faulted && (fault.Cause == model.CauseLogin || fault.Cause == model.CauseMissing) {
		w.benched.Store(fault.Agent, errors.New(fault.Agent+" failed here: "+model.FirstLine(outcome.Detail)))
		time.AfterFunc(benchTime, func() { w.benched.Delete(fault.Agent) })
		_ = w.member.offer(func(o *model.Offer) {
			o.Kinds = slices.DeleteFunc(slices.Clone(o.Kinds), func(kind string) bool { return kind == fault.Agent })
		})
	}
}
