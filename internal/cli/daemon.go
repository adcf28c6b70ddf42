package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/scheduler"
)

// detachedFlag marks the process that --daemon starts. That one runs the same command line,
// and keeps talking to its parent until it is under way or has failed.
const detachedFlag = "detached"

// daemonStarted is the result of --daemon.
type daemonStarted struct {
	Pid int    `json:"pid"`
	Log string `json:"log"`
}

// lastWord is the line of JSON with which a daemon takes leave of its parent.
type lastWord struct {
	Started *daemonStarted `json:"started,omitempty"`
	Error   *model.Error   `json:"error,omitempty"`
}

// detach starts the daemon, and passes on what it says until its last word.
func (a *app) detach(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	flagsEnd := slices.Index(append(slices.Clone(a.args), "--"), "--")
	args := slices.Concat([]string{self}, a.args[:flagsEnd], []string{"--" + detachedFlag}, a.args[flagsEnd:])
	// It has a host of its own, so that nothing of this process's ends it.
	daemon, err := proc.NewHost().Own().Start(proc.Spec{Args: args, Env: os.Environ(), MergeStderr: true})
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	defer context.AfterFunc(ctx, daemon.Stop)()
	for lines := bufio.NewReader(daemon.Stdout()); ; {
		line, err := lines.ReadString('\n')
		var word lastWord
		switch parsed := json.Unmarshal([]byte(line), &word) == nil; {
		case ctx.Err() != nil:
			daemon.Stop()
			return errors.New("interrupted; the scheduler was not started")
		case parsed && word.Error != nil:
			_ = daemon.Wait() // So that its lock and its port are free.
			return word.Error
		case parsed && word.Started != nil:
			return a.result(word.Started, func() {
				a.out.Printf("The scheduler runs in the background (pid %d); `podium stop` ends it.\nIts log: %s\n", word.Started.Pid, word.Started.Log)
			})
		}
		if a.err.write(line); err != nil {
			return fmt.Errorf("the scheduler ended as it started: %w", cmp.Or(daemon.Wait(), errors.New("it gave no reason")))
		}
	}
}

// scheduleDetached runs the scheduler, and lets the parent go once that is under way.
func (a *app) scheduleDetached(ctx context.Context, p *project.Project, options scheduler.Options, file *logFile) (scheduler.Result, error) {
	var left atomic.Bool
	leave := func() {
		if left.Swap(true) {
			return
		}
		word, _ := json.Marshal(lastWord{Started: &daemonStarted{Pid: os.Getpid(), Log: file.name}})
		a.err.write(string(word) + "\n")
		if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
			_, _, _ = unix.Dup2(int(null.Fd()), unix.Stdout), unix.Dup2(int(null.Fd()), unix.Stderr), null.Close()
		}
	}
	running, ended := context.WithCancel(ctx)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		if control.UnderWay(running, p) == nil {
			leave()
		}
	})
	result, err := scheduler.Run(ctx, p, options)
	ended()
	waiting.Wait()
	if err == nil {
		leave() // It may have had so little to do that it is finished already.
	} else if left.Load() {
		options.Log.Error("the scheduler has ended", "error", err)
	}
	return result, err
}

func (a *app) watchdogCommand() *cobra.Command {
	return &cobra.Command{
		Use: proc.WatchdogCommand + " HOST", Hidden: true, Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			// `pkill podium` must leave it to do its job. It ends when its host does.
			signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
			return proc.Watch(args[0], a.stdin)
		},
	}
}
