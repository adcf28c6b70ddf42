// Package proc is the only place that starts a process. It confines what it
// starts, and can find and end all of it again, even from another process.
//
// Every process carries a tag that its descendants inherit. A process group
// would not do: Codex and Claude Code run each command in a session of its own.
// A recorded pid would not do either, because pids are reused.
package proc

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A tag holds, from the top, a host, a group of that host and a process of that group.
type tag uint64

const (
	processBits = 14
	groupBits   = 22
	hostBits    = 27

	groupShift = processBits
	hostShift  = processBits + groupBits
)

func (t tag) host() HostID { return HostID(t >> hostShift) }
func (t tag) group() tag   { return t >> groupShift << groupShift }

// HostID names the processes of one Host, also after it has died.
type HostID int64

// Host starts processes for one Podium process.
type Host struct {
	id       HostID
	groups   atomic.Uint64
	own      *Group
	watchdog *Process
	patience time.Duration

	beats                  sync.Mutex
	lastBeat, silenceEnded time.Time
}

// NewHost returns a Host with a new identity.
func NewHost() *Host {
	// All ones is how an untagged process reads, so stay clear of it.
	h := &Host{id: HostID(1 + rand.Int64N(1<<hostBits-2)), patience: beatTimeout}
	h.own = &Group{tag: tag(h.id) << hostShift, trusted: true, processes: new(atomic.Uint64)}
	return h
}

// ID is what a later process passes to Sweep if this one dies.
func (h *Host) ID() HostID { return h.id }

// Own is the group for Podium's own git. Its processes leave no children, and
// cutting one short could leave a checkout half updated, so a sweep lets them finish.
func (h *Host) Own() *Group { return h.own }

// NewGroup returns an empty group, for the processes of one run.
func (h *Host) NewGroup() *Group {
	number := 1 + h.groups.Add(1)%(1<<groupBits-1)
	return &Group{tag: h.own.tag | tag(number)<<groupShift, processes: new(atomic.Uint64)}
}

// Start starts a process in a group of its own.
func (h *Host) Start(spec Spec) (*Process, error) { return h.NewGroup().Start(spec) }

// Close ends whatever the host still runs.
func (h *Host) Close() {
	Sweep(h.id)
	if h.watchdog != nil {
		h.dismissWatchdog()
	}
}

// Group is a set of processes that are measured together and end together.
type Group struct {
	tag       tag
	trusted   bool
	processes *atomic.Uint64

	mu        sync.Mutex
	lingering []tag
}

// Part returns a group that is measured with this one, and closed by itself.
func (g *Group) Part() *Group { return &Group{tag: g.tag, processes: g.processes} }

func (g *Group) nextTag() tag {
	return g.tag | tag(g.processes.Add(1)%(1<<processBits))
}

func (g *Group) linger(t tag) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lingering = append(g.lingering, t)
}

// Close ends what Spec.Linger left running, and reports whether anything was started that way.
func (g *Group) Close() (lingered bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if lingered = len(g.lingering) > 0; lingered {
		end(func(p tagged) bool { return slices.Contains(g.lingering, p.tag) })
	}
	g.lingering = nil
	return lingered
}

// Footprint is the memory in use by each group of a host, at one moment.
type Footprint map[tag][]int

// Footprint lists the host's processes in one pass.
func (h *Host) Footprint() Footprint {
	footprint := Footprint{}
	found, _ := scan(func(p tagged) bool { return p.tag.host() == h.id })
	for _, p := range found {
		footprint[p.tag.group()] = append(footprint[p.tag.group()], p.pid)
	}
	return footprint
}

// Exceeds reports whether a group uses more than limit bytes, and how many it uses.
func (f Footprint) Exceeds(g *Group, limit uint64) (uint64, bool) {
	var used uint64
	// Resident size is cheap to read but counts shared pages once per process, so
	// it only decides whether the exact figure is worth reading.
	for _, measure := range []func(int) uint64{residentBytes, proportionalBytes} {
		used = 0
		for _, pid := range f[g.tag] {
			used += measure(pid)
		}
		if used <= limit {
			return used, false
		}
	}
	return used, true
}
