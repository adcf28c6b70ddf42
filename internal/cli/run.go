package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/scheduler"
	"podium/internal/words"
)

func (a *app) runCommand() *cobra.Command {
	var overrides model.Overrides
	var name, kind string
	var cmd *cobra.Command
	cmd = a.command("run TEXT", "Do one task in this repository, with no set-up", 0, -1, writes, func(ctx context.Context, p *project.Project, args []string) error {
		switch {
		case name != "" && len(args) > 0:
			return usageError(cmd, errors.New("give the text of a new task or --issue, not both"))
		case name != "":
			return a.runIssue(ctx, p, name, kind)
		case kind != "":
			return usageError(cmd, errors.New("--type goes with --issue; `podium board create --type` files one"))
		}
		text, err := a.message(args)
		if err != nil {
			return err
		}
		wf, err := p.Workflow()
		if err != nil {
			return err
		}
		return a.runOne(ctx, p, func(ctx context.Context) (*model.Issue, error) {
			if err := wf.RequireRepository(); err != nil {
				return nil, err
			}
			return scheduler.FileTask(ctx, p, text, overrides, actor())
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&overrides.Agent, "agent", "", "the `kind` of agent, such as codex, claude or opencode (default the workflow's, or the first on PATH)")
	flags.StringArrayVar(&overrides.Checks, "check", nil, "a `command` that must pass; may be repeated (default the workflow's, or detected)")
	flags.StringVar(&name, "issue", "", "work on this `issue` or ticket alone, in place of a new task")
	flags.StringVar(&kind, "type", "", "with --issue: code or research (default its own)")
	exclusive(cmd, "issue", "agent")
	exclusive(cmd, "issue", "check")
	return cmd
}

func (a *app) runIssue(ctx context.Context, p *project.Project, name, kind string) error {
	return a.runOne(ctx, p, func(ctx context.Context) (*model.Issue, error) {
		log, closeLog := a.openLog(slog.LevelWarn)
		defer closeLog()
		return control.Summon(ctx, p, name, model.IssueType(strings.ToLower(kind)), actor(), log)
	})
}

// runOne sees the issue that queue gives through, and prints how it fared.
func (a *app) runOne(ctx context.Context, p *project.Project, queue func(context.Context) (*model.Issue, error)) error {
	if err := requireHooks(p); err != nil {
		return err
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	issue, err := queue(ctx)
	if err != nil {
		return err
	}
	if issue.State.Active() {
		if err := a.seeTaskThrough(ctx, p, issue); err != nil {
			return err
		}
	}
	return a.printTaskResult(context.WithoutCancel(ctx), p, issue.Identifier)
}

func (a *app) seeTaskThrough(ctx context.Context, p *project.Project, issue *model.Issue) error {
	wf, err := p.Workflow()
	if err != nil {
		return err
	}
	checks := strings.Join(wf.For(issue).Checks, " && ")
	start := "starts from the last commit on " + cmp.Or(issue.Work.Onto, "the base branch")
	if issue.Worked() {
		start = "goes on from its work so far"
	}
	a.err.Printf("%s %s. Checks: %s\n", words.Bold(issue.Identifier), start, cmp.Or(checks, "none were found, so the work will be unchecked; give one with --check, or under `checks` in WORKFLOW.md"))
	if pid := p.SchedulerPid(); pid != 0 {
		a.err.Printf("A scheduler is running (pid %d), and has the first claim on it.\n", pid)
	}
	// The transcript tells the story; the log adds only what goes wrong around it.
	log, closeLog := a.openLog(slog.LevelWarn)
	defer closeLog()
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	var printing sync.WaitGroup
	printing.Go(func() {
		_ = control.Logs(following, p, issue.Identifier, true, func(event *model.Event) error {
			a.printEvent(a.err, event)
			return nil
		})
	})
	defer printing.Wait()
	defer stopFollowing()
	return seeThrough(ctx, p, issue, log)
}

func seeThrough(ctx context.Context, p *project.Project, issue *model.Issue, log *slog.Logger) error {
	return scheduler.SeeThrough(ctx, p, scheduler.Options{Scope: scheduler.Scope{Only: []string{issue.Identifier}, Overrides: issue.Overrides, Onto: issue.Work.Onto}, Log: log})
}

func (a *app) printTaskResult(ctx context.Context, p *project.Project, identifier string) error {
	card, err := board.Show(p, identifier)
	if err != nil {
		return err
	}
	standings, err := control.Why(p, identifier)
	if err != nil {
		return err
	}
	var stat strings.Builder
	if _, err := review.Diff(ctx, p, identifier, true, &stat); err != nil {
		return err
	}
	err = a.result(card, func() {
		a.out.Printf("\n%s", stat.String())
		if card.Branch != nil {
			a.out.Printf(" on %s; %s\n\n", *card.Branch, words.Spent(card.Spend))
		}
		if show := "diff"; card.State == model.Review {
			if card.Type == model.Research {
				show = "draft show"
			}
			standings[0].Next = "podium " + show + " " + identifier + ", then podium approve " + identifier
		}
		a.printStanding(standings[0])
	})
	switch {
	case err != nil || card.State == model.Review || card.State == model.Done:
		return err
	case card.State == model.Parked:
		return errParked
	default:
		return errSaid
	}
}
