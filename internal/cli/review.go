package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/scheduler"
	"podium/internal/words"
)

func (a *app) diffCommand() *cobra.Command {
	var stat bool
	cmd := a.command("diff ID", "Show an issue's own change", 1, 1, reads, func(ctx context.Context, p *project.Project, args []string) error {
		// To a file or pipe it streams untouched, so that `git apply` takes it.
		var patch strings.Builder
		out := io.Writer(&patch)
		if !a.json && !a.out.isTerminal() {
			out = a.out.raw
		} else if !a.json {
			out = &patchPrinter{out: a.out, room: math.MaxInt}
		}
		span, err := review.Diff(ctx, p, args[0], stat, out)
		if err != nil {
			return err
		}
		return a.result(struct {
			review.Span
			Diff string `json:"diff"`
		}{span, patch.String()}, func() {
			if span.Files == 0 {
				a.err.Printf("%s has no change; see `podium why %s`.\n", span.Identifier, span.Identifier)
			}
		})
	})
	cmd.Flags().BoolVar(&stat, "stat", false, "show only the size of each file's change")
	return cmd
}

// chosen returns the issues that a command names, or with all those that are ready for review.
func (a *app) chosen(p *project.Project, names []string, all bool) ([]review.Approval, error) {
	if all == (len(names) > 0) {
		return nil, model.Errorf(model.CodeInvalid, "name the issues, or give --all for every one that is ready for review")
	}
	var chosen []review.Approval
	for _, name := range names {
		chosen = append(chosen, review.Approval{Name: name})
	}
	if !all {
		return chosen, nil
	}
	ready, held, err := review.Ready(p)
	for _, refusal := range held {
		a.err.Printf("%s\n", words.Warn("Left out: "+refusal.Error()))
	}
	for _, issue := range ready {
		chosen = append(chosen, review.Approval{Name: issue.Identifier})
	}
	if err == nil && len(chosen) == 0 {
		a.err.Printf("Nothing is ready for review.\n")
	}
	return chosen, err
}

func (a *app) approveCommand() *cobra.Command {
	var all bool
	var commit string
	cmd := a.command("approve ID...", "Approve work, and land it", 0, -1, writes, func(ctx context.Context, p *project.Project, args []string) error {
		approvals, err := a.chosen(p, args, all)
		if err != nil {
			return err
		}
		if commit != "" {
			if len(args) != 1 {
				return model.Errorf(model.CodeInvalid, "--commit belongs to one issue, so name one")
			}
			approvals[0].Commit = commit
		}
		issues, err := review.Approve(ctx, p, approvals, actor())
		if err != nil {
			return err
		}
		return a.land(ctx, p, issues)
	})
	cmd.Flags().BoolVar(&all, "all", false, "approve every issue that is ready for review")
	cmd.Flags().StringVar(&commit, "commit", "", "approve only if the work is still at this commit")
	return cmd
}

// land sees approved issues onto the base branch, with any that were waiting for
// them, and prints how each fared. The exit code is 3 if one did not get there.
func (a *app) land(ctx context.Context, p *project.Project, approved []*model.Issue) error {
	level := slog.LevelWarn
	if a.verbose || a.err.isTerminal() {
		level = slog.LevelInfo
	}
	log, closeLog := a.openLog(level)
	ctx, stop := untilSignal(ctx)
	defer stop()
	names, err := scheduler.Land(ctx, p, approved, log)
	if closeLog(); err != nil {
		return err
	}
	standings, err := control.Why(p, names...)
	if err != nil {
		return err
	}
	err = a.result(standings, func() {
		for _, standing := range standings {
			a.out.Printf("%s %s\n", words.Bold(standing.Identifier), words.InState(standing.State, strings.TrimSpace(indent(standing.Why, "  "))))
			if standing.Next != "" {
				a.out.Printf("  Next: %s\n", standing.Next)
			}
		}
	})
	if err == nil && slices.ContainsFunc(standings, func(s *control.Standing) bool { return s.State != model.Done && s.WaitsFor != plan.ForPull }) {
		return errParked
	}
	return err
}

// decide builds a command that sends several issues one way.
func (a *app) decide(use, short string, act func(*project.Project, []string) ([]*model.Issue, error)) *cobra.Command {
	var all bool
	cmd := a.command(use, short, 0, -1, writes, func(_ context.Context, p *project.Project, args []string) error {
		chosen, err := a.chosen(p, args, all)
		if err != nil {
			return err
		}
		names := make([]string, len(chosen))
		for i := range chosen {
			names[i] = chosen[i].Name
		}
		issues, err := act(p, names)
		if err != nil {
			return err
		}
		cards := make([]*board.Card, len(issues))
		for i, issue := range issues {
			cards[i] = board.CardOf(issue)
		}
		return a.result(cards, func() {
			for _, issue := range issues {
				a.out.Printf("%s -> %s\n", issue.Identifier, issue.State)
			}
			if len(issues) > 0 && issues[0].State.Active() {
				a.remindToStart(p)
			}
		})
	})
	cmd.Flags().BoolVar(&all, "all", false, "every issue that is ready for review")
	return cmd
}

func (a *app) reworkCommand() *cobra.Command {
	var message, from string
	cmd := a.decide("rework ID... --message TEXT", "Send work back to its agent, on the same branch and in the same conversation",
		func(p *project.Project, names []string) ([]*model.Issue, error) {
			if message == "" {
				return nil, model.Errorf(model.CodeInvalid, "say what to change with --message")
			}
			text, err := a.message([]string{message})
			if err != nil {
				return nil, err
			}
			return review.Rework(p, names, text, from, actor())
		})
	cmd.Flags().StringVarP(&message, "message", "m", "", "what to change, or - for standard input")
	cmd.Flags().StringVar(&from, "from", "", "go on from this `checkpoint`, by its number or commit")
	return cmd
}

func (a *app) rejectCommand() *cobra.Command {
	var message string
	cmd := a.decide("reject ID...", "Close work without landing it; its branch is kept", func(p *project.Project, names []string) ([]*model.Issue, error) {
		text, err := a.message([]string{message})
		if err != nil {
			return nil, err
		}
		return review.Reject(p, names, text, actor())
	})
	cmd.Flags().StringVarP(&message, "message", "m", "", "why, for the record, or - for standard input")
	return cmd
}

func (a *app) reviewCommand() *cobra.Command {
	return a.command("review [ID...]", "Step through finished work: summary, diff and check log", 0, -1, writes,
		func(ctx context.Context, p *project.Project, args []string) error {
			chosen, err := a.chosen(p, args, len(args) == 0)
			if err != nil {
				return err
			}
			if !a.json && term.IsTerminal(int(a.stdin.Fd())) && a.out.isTerminal() {
				return a.stepThrough(ctx, p, chosen)
			}
			return a.printDossiers(ctx, p, chosen)
		})
}

func (a *app) printSummary(d *review.Dossier) {
	a.out.Printf("%s %s (%s)\n", words.Bold(d.Identifier), words.Bold(d.Title), words.InState(d.State, string(d.State)))
	if d.Type == model.Code && d.Branch != nil {
		a.out.Printf("%s at %s: %s; %s; %s\n", *d.Branch, model.Short(orEmpty(d.Commit)), d.Change, words.Checked(d.Checks), words.Spent(d.Spend))
	}
	for _, concern := range d.Change.Concerns {
		a.out.Printf("%s\n", words.Warn("Look closer: it "+concern))
	}
	for _, text := range []string{d.Detail, d.Summary} {
		if text != "" && d.Type == model.Code {
			a.out.Printf("\n%s\n", indent(text, "  "))
		}
	}
	if d.Pull != nil && d.Pull.State == model.PullOpen {
		a.out.Printf("\nPull request %s (%s)\n", d.Pull.URL, d.Pull.Standing())
	} else if d.Type == model.Code && d.Draft != "" {
		a.out.Printf("\n%s %s\n%s\n", words.Bold("Pull request"), words.Dim("podium draft edit "+d.Identifier), indent(d.Draft, "  "))
	}
	for _, comment := range d.Comments {
		a.out.Printf("\n%s\n", indent(comment.Author+": "+comment.Body, "  "))
	}
}

func (a *app) printCheckLog(d *review.Dossier) {
	if d.CheckLog != "" {
		a.out.Printf("\n%s %s\n%s\n", words.Bold("Check log"), words.Dim(d.CheckLogFile), indent(d.CheckLog, "  "))
	}
}

// firstLook is how much of a diff is shown before the person asks for all of it.
const firstLook = 12 << 10

func (a *app) stepThrough(ctx context.Context, p *project.Project, chosen []review.Approval) error {
	input := bufio.NewReader(a.stdin)
	var approved []*model.Issue
	var err error
	for i := 0; i < len(chosen) && err == nil; i++ {
		var dossier *review.Dossier
		if dossier, err = review.Inspect(ctx, p, chosen[i].Name); err != nil {
			break
		}
		a.out.Printf("\n%s ", words.Dim("["+strconv.Itoa(i+1)+"/"+strconv.Itoa(len(chosen))+"]"))
		a.printSummary(dossier)
		if err = a.printWork(ctx, p, dossier, firstLook); err != nil {
			break
		}
		var issues []*model.Issue
		issues, err = a.askVerdict(ctx, p, dossier, input)
		approved = append(approved, issues...)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	// Landing them together lets one run of the checks serve all. An approval holds whatever went wrong after it.
	return cmp.Or(err, a.land(ctx, p, approved))
}

// askVerdict returns the issue if it was approved, and io.EOF if the person has had enough.
func (a *app) askVerdict(ctx context.Context, p *project.Project, d *review.Dossier, input *bufio.Reader) (approved []*model.Issue, err error) {
	ask := func(question string) (string, error) {
		a.out.Printf("%s ", words.Bold(question))
		if err := a.out.Flush(); err != nil {
			return "", err
		}
		answer, err := input.ReadString('\n')
		return strings.TrimSpace(answer), err
	}
	names := []string{d.Identifier}
	for {
		answer, err := ask("\n[a]pprove, [r]ework, reject [x], [s]kip, [d]iff, [c]heck log, [q]uit:")
		if err != nil {
			return nil, err
		}
		switch strings.ToLower(answer) {
		case "a", "approve":
			approved, err = review.Approve(ctx, p, []review.Approval{{Name: d.Identifier, Commit: orEmpty(d.Commit)}}, actor())
		case "r", "rework":
			if answer, err = ask("What should change?"); err == nil {
				_, err = review.Rework(p, names, answer, "", actor())
			}
			if err == nil {
				a.remindToStart(p)
			}
		case "x", "reject":
			_, err = review.Reject(p, names, "", actor())
		case "s", "skip":
		case "q", "quit":
			return nil, io.EOF
		case "d", "diff":
			if err := a.printWork(ctx, p, d, math.MaxInt); err != nil {
				return nil, err
			}
			continue
		case "c":
			a.printCheckLog(d)
			continue
		default:
			continue
		}
		if _, refused := errors.AsType[*model.Error](err); !refused {
			return approved, err
		}
		a.out.Printf("%s\n", words.Bad(err.Error()))
	}
}
