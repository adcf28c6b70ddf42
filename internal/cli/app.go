// Package cli is the command line: each command parses, calls a use case, and prints.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/secret"
	"podium/internal/tui"
	"podium/internal/words"
)

// The exit codes, beside 0.
const (
	exitError    = 1
	exitParked   = 3
	exitTimedOut = 124
)

// These end a command that has printed its result, and only set the exit code.
var (
	errParked = errors.New("an issue is parked")
	errSaid   = errors.New("the work is not finished")
)

// app is what all commands share.
type app struct {
	args     []string
	stdin    *os.File
	out, err *printer

	place                  project.Options
	boardUse               boardUse
	json, noColor, verbose bool
	redactor               *secret.Redactor
	// journal is set by a command that will show the terminal UI, and takes the log until that has ended.
	journal *tui.Journal
}

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	a := &app{args: args, stdin: os.Stdin, redactor: new(secret.Redactor)}
	a.out, a.err = newPrinter(os.Stdout, a), newPrinter(os.Stderr, a)
	root := a.rootCommand()
	if completing(args) {
		a.addCompletions(root)
	}
	root.SetArgs(withUsualPort(root, args))
	root.SetOut(os.Stdout)
	err := cmp.Or(reworded(root.ExecuteC()), a.out.Flush())
	defer func() { _, _ = a.out.Flush(), a.err.Flush() }()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errParked):
		return exitParked
	case errors.Is(err, errTimedOut):
		return exitTimedOut
	case errors.Is(err, errSaid):
		return exitError
	}
	failure := model.Error{Code: model.CodeInternal}
	if known, ok := errors.AsType[*model.Error](err); ok {
		failure = *known
	}
	failure.Message = a.redactor.Redact(err.Error())
	// A bad flag stops the parsing before --json is reached.
	if a.json || slices.Contains(args, "--json") {
		_ = a.encode(struct {
			Error model.Error `json:"error"`
		}{failure})
	} else {
		a.err.Printf("%s %s\n", words.Bad("Error:"), failure.Message)
	}
	return exitError
}

// The groups of commands in the help.
const (
	groupWork    = "work"
	groupWatch   = "watch"
	groupMorning = "morning"
	groupSetUp   = "setup"
)

func (a *app) rootCommand() *cobra.Command {
	var start startOptions
	root := &cobra.Command{
		Use:   "podium",
		Short: "Turn a backlog into merged, checked code",
		Long: "Podium gives each issue a private checkout and a coding agent, runs the project's checks itself,\n" +
			"and brings the results to you. Try `podium demo`.",
		Version:       model.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		Args:          noOtherCommand,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if a.place.Config != "" {
				return a.start(cmd.Context(), start)
			}
			cmd.Flags().Visit(func(flag *pflag.Flag) {
				if cmd.PersistentFlags().Lookup(flag.Name) == nil {
					err = model.Errorf(model.CodeInvalid, "--%s goes with `podium start`, or with --config FILE", flag.Name)
				}
			})
			if err != nil {
				return err
			}
			return cmd.Help()
		},
	}
	start.addFlags(root, true)
	root.Flags().BoolP("version", "v", false, "print the version")
	alias(root.Flags(), "version", "show-version", "V")
	flags := root.PersistentFlags()
	flags.StringVarP(&a.place.Config, "config", "c", "", "the workflow `file` (default WORKFLOW.md in the project)")
	flags.StringVar(&a.place.Dir, "project-dir", "", "the project `folder` (default the nearest one with WORKFLOW.md or .git)")
	flags.Var(projectID{&a.place.Dir}, "project-id", "the project with this `id` in 'podium project list'")
	flags.StringVar(&a.place.Profile, "profile", "", "the workflow's `profile` to use")
	flags.BoolVar(&a.json, "json", false, "print results and errors as JSON")
	flags.BoolVar(&a.noColor, "no-color", false, "print no colours")
	flags.BoolVar(&a.verbose, "verbose", false, "show more detail")
	exclusive(root, "project-dir", "project-id")
	alias(flags, "config", "workflow", "")
	root.SetFlagErrorFunc(flagError)
	// Scripts call these in loops, and making all the others takes a twentieth of their time.
	looped := map[string]func() *cobra.Command{"board": a.boardCommand, "channel": a.channelCommand}
	if len(a.args) > 0 && looped[a.args[0]] != nil {
		root.AddCommand(looped[a.args[0]]())
	} else {
		a.addCommands(root)
	}
	return root
}

func (a *app) addCommands(root *cobra.Command) {
	for _, group := range []struct {
		id, title string
		commands  []*cobra.Command
	}{
		{groupWork, "Work:", []*cobra.Command{a.demoCommand(), a.runCommand(), a.boardCommand(), a.startCommand(), a.serveCommand(), a.stopCommand(), a.pauseCommand(), a.resumeCommand(), a.projectCommand(), a.teamCommand(), a.channelCommand(), a.workerCommand()}},
		{groupWatch, "Watch and steer:", []*cobra.Command{
			a.statusCommand(), a.serveWebCommand(), a.tokenCommand(), a.whyCommand(), a.askCommand(), a.logsCommand(), a.steerCommand(), a.answerCommand(), a.retryCommand(), a.cancelCommand(), a.budgetCommand(),
		}},
		{groupMorning, "Review:", []*cobra.Command{
			a.reportCommand(), a.reviewCommand(), a.diffCommand(), a.approveCommand(), a.reworkCommand(), a.rejectCommand(), a.draftCommand(), a.attemptCommand(),
		}},
		{groupSetUp, "Set up:", []*cobra.Command{a.setupCommand("setup"), a.workflowCommand(), a.configCommand(), a.doctorCommand(), a.serviceCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.id, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.id
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.worktreeCommand(), a.databaseCommand(), a.e2eCommand(), a.gitHubAppCommand(), a.mcpCommand(), a.toolCommand(), a.watchdogCommand())
	root.AddCommand(a.formerCommands()...)
	root.SetCompletionCommandGroupID(groupSetUp)
}

// access says whether a command may create the project's state.
type access bool

const (
	reads  access = true
	writes access = false
)

// action is a command's work on an open project.
type action func(ctx context.Context, p *project.Project, args []string) error

// command builds a command that takes between least and most arguments (-1 for any number).
func (a *app) command(use, short string, least, most int, mode access, act action) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: arguments(least, most),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withProject(cmd.Context(), mode, func(p *project.Project) error { return act(cmd.Context(), p, args) })
		},
	}
}

// show is a command that prints what a use case returns.
func show[T any](a *app, use, short string, arguments int, mode access, get func(context.Context, *project.Project, []string) (T, error), plain func(T)) *cobra.Command {
	return a.command(use, short, arguments, arguments, mode, func(ctx context.Context, p *project.Project, args []string) error {
		value, err := get(ctx, p, args)
		if err != nil {
			return err
		}
		return a.result(value, func() { plain(value) })
	})
}

// group builds a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, Args: noOtherCommand, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	parent.AddCommand(commands...)
	return parent
}

func (a *app) withProject(ctx context.Context, mode access, use func(*project.Project) error) error {
	options := a.place
	options.ReadOnly = mode == reads
	p, err := a.openProject(ctx, options)
	if err != nil {
		return err
	}
	a.redactor = p.Redactor
	return cmp.Or(use(p), p.Close())
}

// result prints a command's result: the value as JSON, or else whatever plain prints.
func (a *app) result(value any, plain func()) error {
	if a.json {
		return a.encode(value)
	}
	plain()
	return nil
}

func (a *app) encode(value any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	a.out.write(model.Inert(line.String()))
	return err
}

// actor is who the person's changes are by.
func actor() string {
	return cmp.Or(os.Getenv("TRACKER_ACTOR"), os.Getenv("USER"), "user")
}
