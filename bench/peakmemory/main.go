// Command peakmemory runs a command, and writes its peak resident memory, in bytes, to a file:
//
//	peakmemory FILE PROGRAM [ARGUMENT...]
//
// Linux counts a parent's peak towards that of a child which it starts with
// vfork, as Go does. So the harness, which is large, measures through this, which is small.
package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		_, _ = os.Stderr.WriteString("peakmemory: " + err.Error() + "\n")
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: peakmemory FILE PROGRAM [ARGUMENT...]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	cmd := exec.CommandContext(ctx, args[1], args[2:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	// Only macOS gives bytes.
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return os.WriteFile(args[0], strconv.AppendInt(nil, peak, 10), 0o644)
}
