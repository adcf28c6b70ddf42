package proc

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// AwaitEnd waits, for at most so long, until a process that is no child of ours has ended.
func AwaitEnd(pid int, limit time.Duration) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	for interrupted := true; interrupted; {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(limit.Milliseconds()))
		interrupted = errors.Is(err, unix.EINTR)
	}
}

// awaitExit lets the runtime's poller watch a child, where Wait alone would hold a thread for each.
// If it cannot, it returns early, and Wait does the waiting.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	handle := os.NewFile(uintptr(fd), "pidfd")
	defer handle.Close()
	if raw, err := handle.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			// Without WNOHANG, such a handle gives EAGAIN while the child lives.
			return unix.Waitid(unix.P_PIDFD, int(fd), new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) != unix.EAGAIN
		})
	}
}
