package proc

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The tag is the soft limit on file locks, which Linux inherits but has not
// enforced since 2.4.25. Unlike an environment variable it survives `env -i` and
// servers that overwrite their environment, and one system call reads it.
const tagResource = unix.RLIMIT_LOCKS

// tagging is held while this process wears a tag for a child to inherit.
var tagging sync.Mutex

func startTagged(cmd *exec.Cmd, t tag) error {
	tagging.Lock()
	defer tagging.Unlock()
	var own unix.Rlimit
	if err := unix.Prlimit(0, tagResource, &unix.Rlimit{Cur: uint64(t), Max: unix.RLIM_INFINITY}, &own); err != nil {
		return fmt.Errorf("podium needs an unlimited hard limit on file locks (ulimit -Hx): %w", err)
	}
	defer func() { _ = unix.Prlimit(0, tagResource, &own, nil) }()
	return cmd.Start()
}

func tagOf(pid int) (tag, error) {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, tagResource, nil, &limit)
	return tag(limit.Cur), err
}

// scan lists the live processes whose tag matches, and reports whether any
// process ended while it looked.
func scan(match func(tagged) bool) (found []tagged, churned bool) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, true
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	self := os.Getpid()
	for _, name := range names {
		if name[0] < '0' || name[0] > '9' {
			continue
		}
		pid, _ := strconv.Atoi(name)
		t, err := tagOf(pid)
		switch {
		case err != nil:
			churned = churned || err == unix.ESRCH //nolint:errorlint // a bare errno
		case pid == self || !match(tagged{pid, t}):
		case isZombie(pid):
			churned = true
		default:
			found = append(found, tagged{pid, t})
		}
	}
	return found, churned
}

func isZombie(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return true
	}
	// The fields follow the command's name, which may hold anything. A process
	// whose first thread has ended reads as a zombie while its others still run.
	const state, threads = 0, 17
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return len(fields) <= threads || fields[state][0] == 'X' || fields[state][0] == 'Z' && string(fields[threads]) == "1"
}

// signal takes a handle on the process before checking its tag, so that a reused pid is never hit.
func signal(p tagged, sig syscall.Signal) {
	process, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	defer func() { _ = process.Release() }()
	if t, err := tagOf(p.pid); err == nil && t == p.tag {
		_ = process.Signal(sig)
	}
}
