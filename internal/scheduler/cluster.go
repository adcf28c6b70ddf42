package scheduler

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"podium/internal/cluster"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// errDeposed ends a term in which another scheduler has become the leader, or may have.
var errDeposed = errors.New("this scheduler no longer leads")

// runInCluster schedules for as long as this process leads, and stands by while it does not.
// Unless it has no slots, it is a worker all the while.
func runInCluster(ctx context.Context, p *project.Project, options Options) (result Result, err error) {
	if leader := p.Leader(); leader != nil && len(options.Only) > 0 {
		return result, ledBy(leader)
	}
	wf, err := p.Workflow()
	if err == nil {
		_, err = preflight(ctx, p, wf, options.Scope, nil)
	}
	if err != nil {
		return result, err
	}
	dispatcher, err := cluster.Stand(p, options.Log)
	if err != nil {
		return result, err
	}
	defer dispatcher.Close()

	var working sync.WaitGroup
	defer working.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	if slots := *cmp.Or(options.Slots, new(min(wf.Agent.MaxConcurrent, cluster.MaxSlots))); slots > 0 && !options.LandOnly {
		worker := cluster.Worker{Address: wf.Database.URL, Name: dispatcher.Name() + "-worker", Dir: p.Dir, Slots: slots, Log: options.Log, Redactor: p.Redactor}
		// It starts with the first term, or under the leader's workflow: an earlier one may be of another version.
		options.ready = sync.OnceFunc(func() { working.Go(func() { end(workerFailure{worker.Run(ctx)}) }) })
	}
	if leader := p.Leader(); leader != nil && leader.Name != dispatcher.Name() {
		options.Log.Info("standing by: " + leader.Name + " is the scheduler")
		options.begin()
	}
	waiting, giveWay := context.WithCancelCause(ctx)
	defer giveWay(nil)
	if len(options.Only) > 0 {
		// A command is no standby: if another wins the election, that one does its work.
		working.Go(func() { giveWay(awaitRival(ctx, p, dispatcher.Name())) })
	}
	if !options.Until.IsZero() {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(waiting, options.Until)
		defer cancel()
	}
	for term := dispatcher.AwaitTerm(waiting); term != nil; term = dispatcher.AwaitTerm(waiting) {
		leading, depose := context.WithCancelCause(ctx)
		stop := context.AfterFunc(term, func() { depose(errDeposed) })
		result, err = schedule(leading, p, options, dispatcher)
		stop()
		depose(nil)
		if fault, _ := errors.AsType[*model.Fault](err); !errors.Is(err, errDeposed) && fault == nil {
			break
		}
		options.Log.Warn("standing by: " + model.FirstLine(err.Error()))
		result, err = Result{Stopped: true}, nil
		time.Sleep(time.Second) // Two that both think they lead must not take turns without rest.
	}
	if cause := context.Cause(waiting); err == nil && model.HasCode(cause, model.CodeSchedulerRunning) {
		err = cause
	}
	failure, _ := errors.AsType[workerFailure](context.Cause(ctx))
	return result, cmp.Or(failure.error, err)
}

func ledBy(leader *model.Host) error {
	return model.Errorf(model.CodeSchedulerRunning, "%s is the cluster's scheduler", leader.Name)
}

// awaitRival returns an error that names the leader, once that is another than self, or else ctx's.
func awaitRival(ctx context.Context, p *project.Project, self string) error {
	return p.Store.Until(ctx, func() (bool, error) {
		if leader := p.Leader(); leader != nil && leader.Name != self {
			return false, ledBy(leader)
		}
		return false, nil
	})
}

// workerFailure is the end of a scheduler's own worker.
type workerFailure struct{ error }

func (o Options) begin() {
	if o.ready != nil {
		o.ready()
	}
}

// watchHosts gives up on the hosts that have fallen silent, and queues their runs again.
func (s *scheduler) watchHosts(ctx context.Context) error {
	for _, host := range s.cluster.Lost(s.snapshot.Hosts) {
		err := s.project.Store.Update(func(tx *store.Tx) error {
			dropped, err := tx.DropHost(host.ID, model.LostAfter)
			if dropped {
				s.Log.Warn("the host " + host.Name + " is lost; its runs go to others")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return s.recoverStrays(ctx, false)
}
