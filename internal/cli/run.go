package cli

import (
	"cmp"
	"context"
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
	cmd := a.command("run TEXT", "Do one task in this repository, with no set-up", 1, -1, writes, func(ctx context.Context, p *project.Project, args []string) error {
		text, err := a.message(args)
		if err != nil {
			return err
		}
		ctx, stop := untilSignal(ctx)
		defer stop()
		issue, err := scheduler.FileTask(ctx, p, text, overrides, actor())
		if err != nil {
			return err
		}
		if err := a.seeTaskThrough(ctx, p, issue); err != nil {
			return err
		}
		return a.printTaskResult(context.WithoutCancel(ctx), p, issue.Identifier)
	})
	cmd.Flags().StringVar(&overrides.Agent, "agent", "", "the `kind` of agent, such as codex, claude or opencode (default the workflow's, or the first on PATH)")
	cmd.Flags().StringArrayVar(&overrides.Checks, "check", nil, "a `command` that must pass; may be repeated (default the workflow's, or detected)")
	return cmd
}

func (a *app) seeTaskThrough(ctx context.Context, p *project.Project, issue *model.Issue) error {
	wf, err := p.Workflow()
	if err != nil {
		return err
	}
	checks := strings.Join(wf.For(issue).Checks, " && ")
	a.err.Printf("%s starts from the last commit on %s. Checks: %s\n", words.Bold(issue.Identifier), cmp.Or(issue.Work.Onto, "the remote's base branch"),
		cmp.Or(checks, "none were found, so the work will be unchecked; give one with --check"))
	if pid := p.SchedulerPid(); pid != 0 {
		a.err.Printf("A scheduler is running (pid %d), and has the first claim on it.\n", pid)
	}
	// The transcript tells the story; the log adds only what goes wrong around it.
	log, closeLog, err := a.openLog(slog.LevelWarn)
	if err != nil {
		return err
	}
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
		if card.State == model.Review {
			standings[0].Next = "podium diff " + identifier + ", then podium approve " + identifier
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
