package project

import (
	"cmp"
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
	if unlock, err = Hold(p.Dir); !errors.Is(err, ErrHeld) {
		return unlock, err
	}
	holder := "another scheduler"
	if pid := Holder(p.Dir); pid != 0 {
		holder += fmt.Sprintf(" (pid %d)", pid)
	}
	return nil, model.Errorf(model.CodeSchedulerRunning, "%s is already running in %s; see `podium status`, or end it with `podium stop`", holder, p.Dir)
}

// SchedulerPid is the pid of the project's scheduler, or 0 if none runs.
func (p *Project) SchedulerPid() int {
	if p.Store == nil || !p.Store.Shared() {
		return Holder(p.Dir)
	}
	return cmp.Or(p.Leader(), new(model.Host)).Pid
}

// ErrHeld is returned by Hold if another process has the lock.
var ErrHeld = errors.New("it is locked")

// Hold locks a file or folder for this process, until release.
func Hold(path string) (release func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrHeld
	} else if err == nil {
		err = unix.FcntlFlock(file.Fd(), setOpenFileLock, &unix.Flock_t{Type: unix.F_RDLCK, Start: int64(os.Getpid()), Len: 1})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), file.Close())
	}
	return func() { _ = file.Close() }, nil
}

// Holder is the pid of the process that holds a path, or 0.
func Holder(path string) int {
	// Requests call this, and an os.File takes three times the system calls.
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer func() { _ = unix.Close(fd) }()
	probe := unix.Flock_t{Type: unix.F_WRLCK, Start: 1}
	if unix.FcntlFlock(uintptr(fd), getOpenFileLock, &probe) != nil || probe.Type == unix.F_UNLCK {
		return 0
	}
	return int(probe.Start)
}
