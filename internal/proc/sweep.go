package proc

import (
	"slices"
	"syscall"
	"time"
)

const (
	// stopGrace is the time between SIGTERM and SIGKILL.
	stopGrace = 2 * time.Second
	// killGrace bounds the wait for a process that is stuck in the kernel.
	killGrace = 10 * time.Second
	// gitGrace is how long a sweep waits for Podium's own git.
	gitGrace = 2 * time.Minute
)

// tagged is a live process that carries a tag.
type tagged struct {
	pid int
	tag tag
}

// Sweep ends every process of a host, which may be dead, and returns when they are gone.
func Sweep(id HostID) {
	own := tag(id) << hostShift
	end(func(p tagged) bool { return p.tag.host() == id && p.tag.group() != own })
	isOwn := func(p tagged) bool { return p.tag.group() == own }
	if !untilGone(isOwn, gitGrace, func(tagged) {}) {
		end(isOwn)
	}
}

// end asks the matching processes to stop, but for those that have been asked, and then makes them.
func end(match func(tagged) bool, asked ...int) {
	ask := func(p tagged) {
		if !slices.Contains(asked, p.pid) {
			asked = append(asked, p.pid)
			signal(p, syscall.SIGTERM)
		}
	}
	if !untilGone(match, stopGrace, ask) {
		untilGone(match, killGrace, func(p tagged) { signal(p, syscall.SIGKILL) })
	}
}

// untilGone calls visit on the matching processes until none is left or time is up.
// It polls, because only a parent can wait for a process.
func untilGone(match func(tagged) bool, limit time.Duration, visit func(tagged)) bool {
	deadline := time.Now().Add(limit)
	rescans := 0
	for pause := 500 * time.Microsecond; ; pause = min(2*pause, 50*time.Millisecond) {
		found, churned := scan(match)
		if len(found) == 0 {
			// A process that forked and exited during the scan may have hidden its child.
			if rescans++; churned && rescans <= 2 {
				continue
			}
			return true
		}
		if time.Now().After(deadline) {
			return false
		}
		for _, p := range found {
			visit(p)
		}
		time.Sleep(pause)
	}
}
