package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"podium/internal/inquiry"
	"podium/internal/project"
)

func (a *app) askCommand() *cobra.Command {
	cmd := a.command("ask QUESTION", "Answer from the records: an issue, failures, cost, turns, time, or what waits", 1, -1, reads,
		func(_ context.Context, p *project.Project, args []string) error {
			answer, err := inquiry.Ask(p, strings.Join(args, " "))
			if err != nil {
				return err
			}
			return a.result(answer, func() { a.out.Printf("%s\n", answer.Text) })
		})
	cmd.Example = "  podium ask how long did POD-3 take\n  podium ask what cost the most"
	return cmd
}
