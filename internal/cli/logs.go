package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/words"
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
	if line := words.Event(event, a.verbose); line.Text != "" {
		if event.Detail != nil && event.Detail.Kind == model.ProgressCheck {
			line.Text = a.excerpt(line.Text)
		}
		line.Text = strings.TrimLeft(indent(line.Text, strings.Repeat(" ", len(time.TimeOnly)+1)), " ")
		to.Printf("%s %s\n", words.Dim(event.At.Local().Format(time.TimeOnly)), line)
	}
}
