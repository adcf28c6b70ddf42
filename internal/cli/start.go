package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/scheduler"
	"podium/internal/tui"
	"podium/internal/words"
	"podium/internal/workflow"
)

type startOptions struct {
	dryRun, once, untilEmpty bool
	noTUI, daemon, detached  bool
	// reload and noReload are both false for the default.
	reload, noReload         bool
	until, logFile, logLevel string
	slots                    *int
	web                      serveOptions
}

// addFlags also serves the root command, where `podium --config FILE` starts too.
func (o *startOptions) addFlags(cmd *cobra.Command, hidden bool) {
	flags := cmd.Flags()
	flags.BoolVar(&o.noTUI, "no-tui", false, "print progress as plain lines, also on a terminal")
	flags.BoolVar(&o.daemon, "daemon", false, "go on in the background, once the start has succeeded")
	flags.BoolVar(&o.detached, detachedFlag, false, "")
	flags.BoolVar(&o.noReload, "no-reload", false, "keep to the workflow as it is now, whatever edits follow")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show what would start and why the rest waits; change nothing")
	flags.BoolVar(&o.once, "once", false, "make one round of starts, and wait for those runs")
	flags.BoolVar(&o.untilEmpty, "until-empty", false, "end when nothing can progress without you")
	flags.Func("slots", "the most `runs` on this host; with 0 it only schedules and lands", func(text string) error {
		slots, err := strconv.ParseUint(text, 10, 16)
		o.slots = new(int(slots))
		return errors.Unwrap(err)
	})
	flags.StringVar(&o.until, "until", "", "stop at a `time` such as 07:00, or after a duration such as 8h")
	flags.StringVar(&o.logFile, "log-file", "", "also append the log to this `file`")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	o.web.addFlags(cmd)
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = hidden || flag.Name == detachedFlag })
	exclusive(cmd, "once", "until-empty")
}

func (a *app) startCommand() *cobra.Command {
	var options startOptions
	cmd := &cobra.Command{
		Use: "start [FILE]", Short: "Work the board: the scheduler", Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.takeFile(cmd, args); err != nil {
				return err
			}
			return a.start(cmd.Context(), options)
		},
	}
	options.addFlags(cmd, false)
	return cmd
}

// reloads reports whether edits to the workflow apply while the scheduler runs. They do, but for
// `serve` with a profile other than the local one: that is a deployment, which changes when it is restarted.
func (o *startOptions) reloads(p *project.Project) bool {
	if o.reload || o.noReload || !o.web.always {
		return !o.noReload
	}
	wf, err := p.Workflow()
	return err != nil || wf.Profile() == workflow.DefaultProfile
}

func (a *app) start(ctx context.Context, options startOptions) error {
	switch {
	case options.daemon && (options.once || options.dryRun):
		return model.Errorf(model.CodeInvalid, "--daemon does not go with --once or --dry-run, which end by themselves and print their result; leave one out")
	case options.detached:
		defer func() { a.json = true }() // The parent reads an error as JSON.
	case options.daemon:
		return a.detach(ctx)
	}
	var level slog.Level
	if level.UnmarshalText([]byte(options.logLevel)) != nil {
		return model.Errorf(model.CodeInvalid, "--log-level must be debug, info, warn or error, not %q", options.logLevel)
	}
	if a.verbose {
		level = slog.LevelDebug
	}
	until, err := moment("--until", options.until, time.Now(), future)
	if err != nil {
		return err
	}
	if !until.IsZero() && until.Before(time.Now()) {
		return model.Errorf(model.CodeInvalid, "--until %s is in the past", options.until)
	}
	if options.dryRun {
		return a.withProject(ctx, reads, func(p *project.Project) error { return a.dryRun(ctx, p) })
	}
	return a.withProject(ctx, writes, func(p *project.Project) error {
		if err := requireHooks(p); err != nil {
			return err
		}
		if !options.noTUI && a.hasScreen() {
			a.journal = tui.NewJournal()
		}
		p.Source.Fixed = !options.reloads(p)
		file := &logFile{name: options.logFile}
		if options.detached && file.name == "" {
			file.name, file.limit = p.DaemonLog(), maxDaemonLog
		}
		var files []io.Writer
		if file.name != "" {
			if err := file.open(); err != nil {
				return model.Errorf(model.CodeInvalid, "--log-file: %v", err)
			}
			defer file.close()
			files = append(files, file)
		}
		log, closeLog := a.openLog(level, files...)
		ctx, stop := untilSignal(ctx)
		defer stop()
		link, stopServing, err := a.serve(ctx, p, options.web, log)
		if err != nil {
			closeLog()
			return err
		}
		var result scheduler.Result
		scheduling := scheduler.Options{Once: options.once, UntilEmpty: options.untilEmpty, Until: until, Slots: options.slots, Log: log}
		switch {
		case options.detached:
			result, err = a.scheduleDetached(ctx, p, scheduling, file)
		case a.journal != nil:
			result, err = a.scheduleOnScreen(ctx, p, scheduling, link)
		default:
			result, err = scheduler.Run(ctx, p, scheduling)
		}
		err = cmp.Or(err, stopServing())
		closeLog()
		if err != nil {
			return err
		}
		if a.json {
			err = a.printStatus(p)
		} else {
			a.out.Printf("%s See `podium report`.\n", scheduler.Tally(result.Waits))
		}
		if err == nil && !result.Stopped && slices.ContainsFunc(result.Waits, func(w plan.Wait) bool { return w.Issue.State == model.Parked }) {
			return errParked
		}
		return err
	})
}

func requireHooks(p *project.Project) error {
	wf, err := p.Workflow()
	if err != nil {
		return err
	}
	return wf.RequireHooks()
}

func (a *app) dryRun(ctx context.Context, p *project.Project) error {
	if err := requireHooks(p); err != nil {
		return err
	}
	log, closeLog := a.openLog(slog.LevelWarn)
	snapshot, err := scheduler.Rehearse(ctx, p, log)
	if closeLog(); err != nil {
		return err
	}
	o := control.LookAt(p, snapshot)
	for _, warning := range o.Workflow.Warnings {
		a.err.Printf("%s\n", words.Warn(warning))
	}
	shown := struct {
		Start   []string            `json:"start"`
		Land    []string            `json:"land"`
		Waiting []*control.Standing `json:"waiting"`
	}{Start: []string{}, Land: []string{}, Waiting: []*control.Standing{}}
	var rows [][]string
	going := map[*model.Issue]bool{}
	for i, issue := range slices.Concat(o.Plan.Start, o.Plan.Land) {
		list, verb := &shown.Start, "would start"
		if i >= len(o.Plan.Start) {
			list, verb = &shown.Land, "would land"
		}
		*list, going[issue] = append(*list, issue.Identifier), true
		rows = append(rows, []string{issue.Identifier, words.Fit(issue.Title, 50), verb})
	}
	for _, issue := range o.Open {
		if !going[issue] {
			standing := o.Standing(issue)
			shown.Waiting = append(shown.Waiting, standing)
			rows = append(rows, []string{issue.Identifier, words.Fit(issue.Title, 50), words.Fit(standing.Why, 160)})
		}
	}
	return a.result(shown, func() {
		if a.out.Table(rows); len(rows) == 0 && o.Workflow.Tracker.Hosted() {
			a.out.Printf("No ticket that passes the workflow's filters is in %s.\n", strings.Join(o.Workflow.Tracker.Active, " or "))
		} else if len(rows) == 0 {
			a.out.Printf("There are no open issues. File one with `podium board create --title TEXT`.\n")
		}
	})
}
