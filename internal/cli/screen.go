package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/scheduler"
	"podium/internal/tui"
)

// hasScreen reports whether the terminal UI can be shown.
func (a *app) hasScreen() bool {
	return !a.json && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(a.stdin.Fd())) && a.out.isTerminal() && a.inForeground()
}

// show holds the terminal until the person quits or ctx ends.
func (a *app) show(ctx context.Context, d *desk.Desk, options tui.Options) error {
	// A second signal ends the process, but must not before the terminal is restored.
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(held)
	options.In, options.Out, options.Colour, options.Journal = a.stdin, a.out.file, a.out.colours(), a.journal
	err := tui.Run(ctx, d, options)

	// The screen is gone, and with it any warning that nobody was there to read.
	const repeated = 5
	warnings := slices.DeleteFunc(a.journal.Release(), func(e tui.Entry) bool { return !e.Warning })
	a.printLog(warnings[max(0, len(warnings)-repeated):])
	return err
}

func (a *app) printLog(entries []tui.Entry) {
	for _, entry := range entries {
		a.err.write(logLine(a.err, entry))
	}
}

// watch shows the project, whichever process schedules it.
func (a *app) watch(ctx context.Context) error {
	if !a.hasScreen() {
		return model.Errorf(model.CodeInvalid, "--watch needs a terminal, and cannot print JSON; `podium status` prints the same once")
	}
	return a.withProject(ctx, writes, func(*project.Project) error {
		a.journal = tui.NewJournal()
		log, closeLog := a.openLog(slog.LevelInfo)
		defer closeLog()
		ctx, stop := untilSignal(ctx)
		defer stop()
		d, err := desk.Open(ctx, a.place, actor(), log)
		if err != nil {
			return err
		}
		return cmp.Or(a.show(ctx, d, tui.Options{}), d.Close())
	})
}

// scheduleOnScreen runs the scheduler under the terminal UI. When either ends, so does the other.
func (a *app) scheduleOnScreen(ctx context.Context, p *project.Project, options scheduler.Options, link string) (scheduler.Result, error) {
	d, err := a.openDesk(ctx, p, options.Log)
	if err != nil {
		return scheduler.Result{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var result scheduler.Result
	ended := make(chan error, 1)
	go func() {
		defer stop()
		var err error
		result, err = scheduler.Run(ctx, p, options)
		ended <- err
	}()
	if awaitScheduler(ctx, d, p) {
		err = a.show(ctx, d, tui.Options{Hosting: true, Link: link})
		// The scheduler logs this itself, but after a signal it may have done so behind the screen.
		unsaid := ctx.Err() != nil || !options.Log.Enabled(ctx, slog.LevelInfo)
		if view, _ := d.View(); unsaid && view != nil && len(view.Status.Running) > 0 {
			a.err.Printf("Stopping, and saving the work of %s…\n", model.Count(len(view.Status.Running), "run"))
		}
	} else {
		a.printLog(a.journal.Release())
	}
	// The desk goes first, or it would take a landing over from the scheduler that is stopping.
	err = cmp.Or(err, d.Close())
	stop()
	err = cmp.Or(<-ended, err)
	return result, err
}

// awaitScheduler reports whether p's own scheduler got under way, so that one which cannot never takes the screen.
func awaitScheduler(ctx context.Context, d *desk.Desk, p *project.Project) bool {
	for ctx.Err() == nil {
		changed := d.Changed()
		if view, err := d.View(); err == nil && view.Snapshot.Controls.Scheduler.Host == int64(p.Host.ID()) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// inForeground is false for `podium start &`, which the terminal would stop if it took the screen.
func (a *app) inForeground() bool {
	group, err := unix.IoctlGetInt(int(a.stdin.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
