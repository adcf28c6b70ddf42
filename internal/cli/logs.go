package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := a.command("logs ID", "Show an issue's transcript; --verbose adds the prompts", 1, 1, reads, func(ctx context.Context, p *project.Project, args []string) error {
		ctx, stop := untilSignal(ctx)
		defer stop()
		return control.Logs(ctx, p, args[0], follow, func(event *model.Event) error {
			if err := a.result(event, func() { a.printEvent(a.out, event) }); err != nil || !follow {
				return err
			}
			return a.out.Flush()
		})
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the issue needs you or is closed")
	return cmd
}

func (a *app) printEvent(to *printer, event *model.Event) {
	if line := describeEvent(event, a.verbose); line.text != "" {
		line.text = strings.TrimLeft(indent(line.text, strings.Repeat(" ", len(time.TimeOnly)+1)), " ")
		to.Printf("%s %s\n", dim(event.At.Local().Format(time.TimeOnly)), line)
	}
}

// describeEvent returns no text for an event that tells a person nothing new.
func describeEvent(event *model.Event, verbose bool) styled {
	switch event.Kind {
	case model.EventCreate:
		return dim("filed by " + event.By + ": " + event.Text)
	case model.EventSpawned:
		return dim(event.As + " started (" + event.Provider + ")")
	case model.EventTurnStarted:
		if verbose {
			return dim(event.By + " is told:\n" + event.Text)
		}
		return dim(event.By + " takes a turn")
	case model.EventMessage, model.EventInterruptRequested:
		if len(event.To) > 0 {
			return bold(event.By + " to " + strings.Join(event.To, ", ") + ": " + event.Body())
		}
		return styled{text: event.By + ": " + event.Text}
	case model.EventError:
		return bad(event.Message)
	case model.EventTurnFinished:
		if event.Outcome == "aborted" {
			return warn("the turn was interrupted")
		}
	case model.EventProgress:
		return describeProgress(event.By, event.Detail)
	default:
	}
	return styled{}
}

func describeProgress(by string, detail *model.Progress) styled {
	switch detail.Kind {
	case model.ProgressTool:
		return dim(detail.Tool + ": " + fit(detail.Command+detail.Input, 200))
	case model.ProgressWarning:
		return warn(detail.Text)
	case model.ProgressCheck:
		switch model.Verdict(detail.Status) {
		case model.Passed:
			return good("check passed in " + detail.Text + ": " + detail.Command)
		case model.Failed:
			return bad(strings.TrimSpace("check failed: " + detail.Command + "\n" + detail.Text))
		default:
			return dim("checking: " + detail.Command)
		}
	case model.ProgressState:
		text := "-> " + detail.Status
		if detail.Reason != "" {
			text += " (" + string(detail.Reason) + ")"
		}
		if by != model.ByPodium {
			text += ", by " + by
		}
		if detail.Text != "" {
			text += ": " + model.FirstLine(detail.Text)
		}
		return stateStyle(model.State(detail.Status))(text)
	default:
		return styled{text: detail.Text}
	}
}
