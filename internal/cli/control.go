package cli

import (
	"context"

	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
)

func (a *app) stopCommand() *cobra.Command {
	return a.command("stop", "Stop the scheduler; live runs are saved and queued again", 0, 0, reads, func(ctx context.Context, p *project.Project, _ []string) error {
		pid, err := control.Stop(ctx, p)
		if err != nil {
			return err
		}
		return a.result(struct {
			Stopped bool `json:"stopped"`
			Pid     int  `json:"pid,omitempty"`
		}{pid != 0, pid}, func() {
			if pid == 0 {
				a.out.Printf("No scheduler is running.\n")
			} else {
				a.out.Printf("Stopped the scheduler (pid %d).\n", pid)
			}
		})
	})
}

// done prints a sentence, or with --json the project's status.
func (a *app) done(p *project.Project, err error, sentence string) error {
	if err != nil {
		return err
	}
	if a.json {
		return a.printStatus(p)
	}
	a.out.Printf("%s\n", sentence)
	return nil
}

func (a *app) pauseCommand() *cobra.Command {
	return a.command("pause", "Start no more agents; live runs go on", 0, 0, writes, func(_ context.Context, p *project.Project, _ []string) error {
		return a.done(p, control.Pause(p), "Paused: no agent starts until `podium resume`.")
	})
}

func (a *app) resumeCommand() *cobra.Command {
	var length string
	cmd := a.command("resume", "Lift a pause, and try whatever is held now", 0, 0, writes, func(_ context.Context, p *project.Project, _ []string) error {
		duration, err := span(length)
		if err != nil {
			return err
		}
		sentence := "Resumed."
		if duration > 0 {
			sentence = "Resumed for " + length + "."
		}
		return a.done(p, control.Resume(p, duration), sentence)
	})
	cmd.Flags().StringVar(&length, "for", "", "start runs for this `duration` only, also outside the workflow's hours")
	return cmd
}

// queued prints that an issue will go on, and what that still takes.
func (a *app) queued(p *project.Project, issue *model.Issue, err error) error {
	if err != nil {
		return err
	}
	a.remindToStart(p)
	return a.moved(p, issue)
}

func (a *app) remindToStart(p *project.Project) {
	if p.SchedulerPid() == 0 && !a.json {
		a.err.Printf("No scheduler is running; `podium start` takes it from here.\n")
	}
}

func (a *app) retryCommand() *cobra.Command {
	return a.command("retry ID", "Queue an issue now, with a fresh allowance", 1, 1, writes, func(_ context.Context, p *project.Project, args []string) error {
		issue, err := control.Retry(p, args[0], actor())
		return a.queued(p, issue, err)
	})
}

func (a *app) answerCommand() *cobra.Command {
	return a.command("answer ID TEXT", "Answer an agent's question; it goes on in the same conversation", 2, -1, writes,
		func(_ context.Context, p *project.Project, args []string) error {
			text, err := a.message(args[1:])
			if err != nil {
				return err
			}
			issue, err := control.Answer(p, args[0], actor(), text)
			return a.queued(p, issue, err)
		})
}

func (a *app) steerCommand() *cobra.Command {
	return a.command("steer ID TEXT", "Send a message to an issue's agent", 2, -1, writes, func(_ context.Context, p *project.Project, args []string) error {
		text, err := a.message(args[1:])
		if err != nil {
			return err
		}
		issue, err := control.Steer(p, args[0], actor(), text)
		if err != nil {
			return err
		}
		if issue.LiveRun == 0 {
			return a.changed(p, issue, "%s is not running; its agent gets the message when it starts\n", issue.Identifier)
		}
		return a.changed(p, issue, "sent to the agent of %s\n", issue.Identifier)
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.command("cancel ID", "Close an issue and stop its run; its work is kept", 1, 1, writes, func(_ context.Context, p *project.Project, args []string) error {
		issue, err := control.Cancel(p, args[0], actor())
		if err != nil {
			return err
		}
		return a.moved(p, issue)
	})
}
