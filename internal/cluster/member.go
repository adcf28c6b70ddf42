// Package cluster spreads a project's runs over several hosts. River carries each run to the host
// that the planner chose, cancels it, and elects the scheduler. The store says who holds what.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/store"
)

// member is this process's place among the hosts.
type member struct {
	project *project.Project
	log     *slog.Logger
	// fence, if set, is called when the others may soon give this host's runs away. beat is called after each heartbeat.
	fence, beat func()

	// mu guards host.
	mu   sync.Mutex
	host model.Host
	// steadySince is when its heartbeats last began to get through, or nil while they do not.
	steadySince atomic.Pointer[time.Time]
	beating     sync.WaitGroup
	stop        context.CancelFunc
}

// join makes the process a host, in place of an earlier one from the same state folder, whose runs it inherits.
func (m *member) join(name string, offer model.Offer) error {
	p := m.project
	offer.Machine, offer.Pid, offer.Version = p.ID(), os.Getpid(), model.Version()
	m.host = model.Host{ID: int64(p.Host.ID()), Name: name, Offer: offer}
	if err := m.register(); err != nil {
		return err
	}
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	m.beating.Go(func() { m.keepBeating(ctx) })
	return nil
}

func (m *member) register() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	db, host := m.project.Store, &m.host
	hosts, err := store.Get(db, (*store.Tx).Hosts)
	for _, earlier := range hosts {
		if earlier.Name == host.Name && earlier.Machine == host.Machine && earlier.ID != host.ID {
			proc.Sweep(proc.HostID(earlier.ID))
		}
	}
	return cmp.Or(err, db.Update(func(tx *store.Tx) error {
		hosts, err := tx.Hosts()
		for _, earlier := range hosts {
			switch {
			case earlier.Name != host.Name:
			case earlier.Machine == host.Machine && !host.Schedules:
				err = tx.Inherit(host.ID, earlier.ID)
			case earlier.Machine != host.Machine && earlier.Silence < model.LostAfter:
				return model.Errorf(model.CodeWrongState, "the cluster has a live host named %s already; give this one another --name", host.Name)
			}
		}
		return cmp.Or(err, tx.AddHost(host))
	}))
}

func (m *member) keepBeating(ctx context.Context) {
	m.steadySince.Store(new(time.Now()))
	fence := time.AfterFunc(model.FenceAfter, m.fenceOff)
	defer fence.Stop()
	for tick := time.NewTicker(model.BeatEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		sent := time.Now()
		// Its answer must come before the watchdog's margin is used up.
		call, cancel := context.WithTimeout(ctx, model.LostAfter-model.KillAfter-time.Second)
		known, err := m.project.Store.Beat(call, int64(m.project.Host.ID()))
		if cancel(); err == nil && !known {
			m.fenceOff()
			m.log.Warn("the cluster had given this host up; it joins again")
			err = m.register()
		}
		if err != nil {
			if m.steadySince.Swap(nil) != nil && ctx.Err() == nil {
				m.log.Warn("no heartbeat gets through; trying again", "error", model.FirstLine(err.Error()))
			}
			continue
		}
		fence.Reset(time.Until(sent.Add(model.FenceAfter)))
		m.steadySince.CompareAndSwap(nil, &sent)
		if m.beat != nil {
			m.beat()
		}
	}
}

func (m *member) fenceOff() {
	if m.fence != nil {
		m.fence()
	}
}

// offer changes what the host says of itself.
func (m *member) offer(change func(*model.Offer)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	host := m.host
	if change(&host.Offer); reflect.DeepEqual(host, m.host) {
		return nil
	}
	saved := host
	err := m.project.Store.Update(func(tx *store.Tx) error { return tx.SaveOffer(&saved) })
	if err == nil {
		m.host = host
	}
	return err
}

// leave gives the place up. If that cannot be said, the silence says it.
func (m *member) leave() {
	m.stop()
	m.beating.Wait()
	if m.steadySince.Load() != nil {
		_ = m.project.Store.Update(func(tx *store.Tx) error {
			_, err := tx.DropHost(m.host.ID, 0)
			return err
		})
	}
}

// HostName is this machine's, with a suffix if one is given.
func HostName(suffix string) string {
	name, _ := os.Hostname()
	return strings.TrimSuffix(fmt.Sprintf("%s-%s", cmp.Or(name, "host"), suffix), "-")
}
