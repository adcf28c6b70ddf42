package project

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"podium/internal/model"
)

// The scheduler's lock is on the project folder itself, so it holds whatever
// state folder each process uses, writes nothing, and ends with its process.
// Beside it, the holder takes a shared lock on the byte whose offset is its pid:
// that can be looked at without being taken, and says who holds it.

// Lock makes this process the project's one scheduler, until unlock.
func (p *Project) Lock() (unlock func(), err error) {
	dir, err := os.Open(p.Dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = dir.Close()
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, fmt.Errorf("lock %s: %w", p.Dir, err)
		}
		holder := "another scheduler"
		if pid := p.SchedulerPid(); pid != 0 {
			holder += fmt.Sprintf(" (pid %d)", pid)
		}
		return nil, model.Errorf(model.CodeSchedulerRunning, "%s is already running in %s; see `podium status`, or end it with `podium stop`", holder, p.Dir)
	}
	name := unix.Flock_t{Type: unix.F_RDLCK, Start: int64(os.Getpid()), Len: 1}
	if err := unix.FcntlFlock(dir.Fd(), setOpenFileLock, &name); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", p.Dir, err), dir.Close())
	}
	return func() { _ = dir.Close() }, nil
}

// SchedulerPid is the pid of the project's scheduler, or 0 if none runs.
func (p *Project) SchedulerPid() int {
	dir, err := os.Open(p.Dir)
	if err != nil {
		return 0
	}
	defer dir.Close()
	probe := unix.Flock_t{Type: unix.F_WRLCK, Start: 1}
	if unix.FcntlFlock(dir.Fd(), getOpenFileLock, &probe) != nil || probe.Type == unix.F_UNLCK {
		return 0
	}
	return int(probe.Start)
}
