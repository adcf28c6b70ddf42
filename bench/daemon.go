package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"
)

// daemon is an orchestrator that runs in the background.
type daemon struct {
	// alive ends when the process does, with the end of its log as the cause.
	alive     context.Context
	terminate context.CancelFunc
	process   process
	began     time.Time
}

// startDaemon hands each line that the command prints to watch, which may be nil.
func startDaemon(ctx context.Context, command func(context.Context) *exec.Cmd, watch func(line []byte)) (*daemon, error) {
	running, terminate := context.WithCancel(ctx)
	cmd, printed := command(running), &daemonLog{watch: watch}
	cmd.Stdout, cmd.Stderr = printed, printed
	began := time.Now()
	if err := cmd.Start(); err != nil {
		terminate()
		return nil, err
	}
	alive, ended := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		err := cmd.Wait()
		if err == nil {
			err = errors.New("exit status 0")
		}
		ended(fmt.Errorf("%s ended early: %w\n%s", cmd, err, tail(string(printed.text))))
	}()
	return &daemon{alive: alive, terminate: terminate, process: process(cmd.Process.Pid), began: began}, nil
}

// stop returns once the process is gone, so that it takes no time from the next trial.
func (d *daemon) stop() {
	d.terminate()
	<-d.alive.Done()
}

// daemonLog keeps what a daemon prints.
type daemonLog struct {
	watch func(line []byte)
	text  []byte
	// watched is the length of the whole lines in text.
	watched int
}

func (l *daemonLog) Write(data []byte) (int, error) {
	l.text = append(l.text, data...)
	for l.watch != nil {
		line, _, whole := bytes.Cut(l.text[l.watched:], []byte("\n"))
		if !whole {
			break
		}
		l.watched += len(line) + 1
		l.watch(line)
	}
	return len(data), nil
}
