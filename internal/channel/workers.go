package channel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workspace"
)

// A worker's host holds a lock for as long as it lives. That, and never a pid
// alone, says whether it does.
func lockOf(home *project.Project, worker *model.Worker) string {
	return filepath.Join(locksOf(home, worker.Channel), worker.Name)
}

// isHere reports whether a worker's host is on this machine, where alone it can be seen to live.
func isHere(home *project.Project, worker *model.Worker) bool {
	return !home.Store.Shared() || worker.Machine == home.ID()
}

func locksOf(home *project.Project, channel int64) string {
	return filepath.Join(home.State, "locks", strconv.FormatInt(channel, 10))
}

// TempOf is the temporary folder of a host's worker. It is short, because programs make sockets in it.
func TempOf(host proc.HostID) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("podium-%x-worker", int64(host)))
}

// sweep ends and removes what a dead host left.
func sweep(worker *model.Worker) {
	proc.Sweep(proc.HostID(worker.Host))
	_ = workspace.RemoveAll(TempOf(proc.HostID(worker.Host)))
}

// reconcile records as dead the workers whose hosts are gone, and ends what they left.
func reconcile(home *project.Project) error {
	live, err := store.Get(home.Store, (*store.Tx).LiveWorkers)
	for _, worker := range live {
		if isHere(home, worker) && project.Holder(lockOf(home, worker)) == 0 {
			err = errors.Join(err, bury(home, worker, "supervisor:"+worker.Name, "crash"))
		}
	}
	return err
}

func bury(home *project.Project, worker *model.Worker, by, reason string) error {
	sweep(worker)
	payload := model.Payload{Worker: worker.Name, Reason: reason, Life: &model.Life{Signal: "SIGKILL"}}
	return retire(home, worker, &model.Event{Kind: model.EventKilled, By: by, Payload: payload})
}

// retire ends a worker's record, with a last event if one is given, unless that has been done.
func retire(home *project.Project, worker *model.Worker, last *model.Event) error {
	return home.Store.Update(func(tx *store.Tx) error {
		workers, err := tx.Workers(worker.Channel)
		i := slices.IndexFunc(workers, func(w *model.Worker) bool { return w.Name == worker.Name && w.Host == worker.Host })
		if err != nil || i < 0 {
			return err
		}
		workers[i].Host = 0
		if err := tx.SaveWorker(workers[i]); err != nil || last == nil {
			return err
		}
		return tx.Add(worker.Channel, last)
	})
}

func (c *Channel) workers() ([]*model.Worker, error) {
	if err := reconcile(c.home); err != nil {
		return nil, err
	}
	return store.Get(c.home.Store, func(tx *store.Tx) ([]*model.Worker, error) { return tx.Workers(c.ID) })
}

// killGrace is how long a worker has to end by itself.
const killGrace = 8 * time.Second

// Kill ends a worker, and returns when it is gone. With force it is given no time to end by itself.
func (c *Channel) Kill(name string, force bool) error {
	if c.Type == model.IssueChannel {
		return model.Errorf(model.CodeWrongState, "'%s' is an issue; `podium cancel %s` stops its agent", c.Name, c.Name)
	}
	workers, err := c.workers()
	if err != nil {
		return err
	}
	for _, worker := range workers {
		if worker.Name == name && worker.Host != 0 {
			return c.kill(worker, force)
		}
	}
	return model.Errorf(model.CodeNotFound, "Worker '%s' not running in channel '%s'", name, c.Name)
}

func (c *Channel) kill(worker *model.Worker, force bool) error {
	lock := lockOf(c.home, worker)
	// A lock's release sends no signal, so this polls.
	end := func(signal syscall.Signal) bool {
		pid := project.Holder(lock)
		if pid == 0 {
			return true
		}
		_ = syscall.Kill(pid, signal)
		for began := time.Now(); project.Holder(lock) == pid; time.Sleep(2 * time.Millisecond) {
			if time.Since(began) > killGrace {
				return false
			}
		}
		proc.AwaitEnd(pid, killGrace) // It gives up its lock before it closes the store.
		return true
	}
	here := isHere(c.home, worker)
	if here && !force && end(syscall.SIGTERM) {
		return bury(c.home, worker, "cli:kill", "explicit-kill")
	}
	// Recorded first, or a reader could take the death for a crash.
	payload := model.Payload{Worker: worker.Name, Reason: "explicit-kill", Life: &model.Life{Signal: "SIGKILL"}}
	err := retire(c.home, worker, &model.Event{Kind: model.EventKilled, By: "cli:kill", Payload: payload})
	// On another machine, the worker's host reads that and ends.
	if here {
		end(syscall.SIGKILL)
		sweep(worker)
	}
	return err
}

// Seat is a worker's place on a channel, held by its host.
type Seat struct {
	channel *Channel
	spec    WorkerSpec
	worker  model.Worker
	// joined is the channel's last event when the worker came.
	joined int64
	// known says that a worker of this name has been announced.
	known   bool
	release func()
}

// TakeSeat makes this process the host of a worker, if its name is free and the limit on live workers allows.
func (c *Channel) TakeSeat(spec WorkerSpec) (*Seat, error) {
	s := &Seat{channel: c, spec: spec, worker: model.Worker{Channel: c.ID, Name: spec.Name, Host: int64(c.home.Host.ID()), Machine: c.home.ID()}}
	lock := lockOf(c.home, &s.worker)
	err := errors.Join(reconcile(c.home), os.MkdirAll(c.Dir(), 0o700), os.MkdirAll(filepath.Dir(lock), 0o700), os.WriteFile(lock, nil, 0o600))
	if err == nil {
		s.release, err = project.Hold(lock)
	}
	taken := model.Errorf(model.CodeWrongState, "Worker '%s' is already running in channel '%s'; kill it, or give another name with --as", spec.Name, c.Name)
	if errors.Is(err, project.ErrHeld) {
		return nil, taken
	} else if err != nil {
		return nil, err
	}
	// Counting and joining are one transaction, so the limit holds for spawns at the same moment.
	err = c.home.Store.Update(func(tx *store.Tx) error {
		live, err := tx.LiveWorkers()
		if err != nil {
			return err
		}
		if spec.MaxLive > 0 && len(live) >= spec.MaxLive {
			return model.Errorf(model.CodeWrongState, "%s live already, and the limit is %d; kill one, or raise --max-live-workers", model.Count(len(live), "worker"), spec.MaxLive)
		}
		earlier, err := tx.Workers(c.ID)
		if i := slices.IndexFunc(earlier, func(w *model.Worker) bool { return w.Name == spec.Name }); i >= 0 {
			if s.worker.Cursor, s.known = earlier[i].Cursor, true; earlier[i].Host != 0 && !isHere(c.home, earlier[i]) {
				return taken
			}
		}
		if err == nil {
			s.joined, err = c.newest(tx)
		}
		return errors.Join(err, tx.SaveWorker(&s.worker))
	})
	if err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

// Leave gives the seat up, with a last event if one is given. A worker that never started leaves no record.
func (s *Seat) Leave(last *model.Event) {
	// If either fails, the next reader records a crash.
	if home := s.channel.home; s.known {
		_ = retire(home, &s.worker, last)
	} else {
		_ = home.Store.Update(func(tx *store.Tx) error { return tx.DropWorker(&s.worker) })
	}
	s.release()
}

// Announce records that the worker's agent has started.
func (s *Seat) Announce(life *model.Life) error {
	s.known = true
	life.InboxPolicy, life.Agent, life.Files, life.Manifests = s.spec.InboxPolicy, s.spec.Role, s.spec.Files, s.spec.Manifests
	s.channel.Queue(model.Event{Kind: model.EventSpawned, By: s.spec.By, Payload: model.Payload{Life: life}})
	return s.channel.Flush()
}

// Say adds an event by the worker.
func (s *Seat) Say(kind model.EventKind, payload model.Payload) {
	payload.Worker = s.spec.Name
	s.channel.Queue(model.Event{Kind: kind, By: s.spec.Name, Payload: payload})
}

func (s *Seat) supervisor(kind model.EventKind, reason string, life model.Life) *model.Event {
	return &model.Event{Kind: kind, By: "supervisor:" + s.spec.Name, Payload: model.Payload{Worker: s.spec.Name, Reason: reason, Life: &life}}
}

// Warn says that the worker's time is nearly up.
func (s *Seat) Warn(remaining time.Duration) {
	s.channel.Queue(*s.supervisor(model.EventSupervisorWarning, "approaching_timeout", model.Life{Timeout: s.spec.Timeout.Milliseconds(), Remaining: remaining.Milliseconds()}))
}

// Killed returns the event for Leave.
func (s *Seat) Killed(reason string, life model.Life) *model.Event {
	life.Signal = "SIGTERM"
	return s.supervisor(model.EventKilled, reason, life)
}

// Took records that a message needs no delivery to a later worker of the same name.
func (s *Seat) Took(message *model.Event) error {
	if message.Kind != model.EventMessage {
		return nil
	}
	taken := s.worker
	taken.Cursor = message.Seq
	return s.channel.home.Store.Update(func(tx *store.Tx) error { return tx.SaveWorker(&taken) })
}

// Listen sends the worker's messages and interrupts to inbox, until ctx ends, the channel is removed or the worker is killed.
// Messages to it by name wait for it; all else counts only from when it came.
func (s *Seat) Listen(ctx context.Context, inbox chan<- *model.Event) error {
	name, cursor := s.spec.Name, s.worker.Cursor
	wanted := func(e *model.Event) bool {
		switch {
		case e.By == name:
			return false
		case e.Kind == model.EventInterruptRequested:
			return e.Worker == name && e.Seq > s.joined
		case len(e.To) == 0:
			// Not another worker's reply to a broadcast, or two of them would talk for ever.
			return s.spec.InboxPolicy == broadcastAndExplicit && e.Seq > s.joined && e.InputSeq == 0
		default:
			return slices.Contains(e.To, name)
		}
	}
	return s.channel.home.Store.Until(ctx, func() (bool, error) {
		for {
			events, err := s.channel.advance(&cursor, []model.EventKind{model.EventMessage, model.EventInterruptRequested, model.EventKilled})
			for _, e := range events {
				if e.Kind == model.EventKilled && e.Worker == name && e.Seq > s.joined {
					return true, nil
				} else if e.Kind != model.EventKilled && wanted(e) {
					select {
					case inbox <- e:
					case <-ctx.Done():
						return true, nil
					}
				}
			}
			if err != nil || len(events) < pageSize {
				return false, err
			}
		}
	})
}
