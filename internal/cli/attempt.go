package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/words"
)

func (a *app) attemptCommand() *cobra.Command {
	var limit uint
	list := a.command("list [ID]", "List the attempts of one issue, or of all", 0, 1, reads, func(_ context.Context, p *project.Project, args []string) error {
		attempts, err := review.Attempts(p, cmp.Or(args...), int(min(limit, 1<<30)))
		if err != nil {
			return err
		}
		return a.result(attempts, func() {
			rows := [][]string{{"ATTEMPT", "ISSUE", "KIND", "STARTED", "TOOK", "OUTCOME", "SPEND", "DETAIL"}}
			for _, at := range attempts {
				rows = append(rows, []string{
					strconv.FormatInt(at.ID, 10), at.Identifier, cmp.Or(at.Agent, string(at.Kind)), at.StartedAt.Local().Format(time.DateTime),
					words.Elapsed(at.StartedAt, cmp.Or(at.EndedAt, time.Now())), string(at.Outcome), words.Spent(at.Spend), words.Fit(model.FirstLine(at.Detail), 80),
				})
			}
			a.out.Table(rows)
		})
	})
	list.Flags().UintVar(&limit, "limit", 100, "show at most this many of the newest")

	show := a.command("show ATTEMPT|ID", "Show an attempt, or an issue's last one, with the issue's checkpoints", 1, 1, reads,
		func(_ context.Context, p *project.Project, args []string) error {
			detail, err := review.ShowAttempt(p, args[0])
			if err != nil {
				return err
			}
			return a.result(detail, func() { a.printAttempt(detail) })
		})

	var attempt int64
	followUp := a.command("create-code-follow-up --attempt-id N", "Queue a code issue that builds on a research result", 0, 0, writes,
		func(ctx context.Context, p *project.Project, _ []string) error {
			if attempt == 0 {
				return model.Errorf(model.CodeInvalid, "give --attempt-id; `podium attempt list` shows the numbers")
			}
			issue, err := review.FollowUp(ctx, p, attempt, actor())
			if err != nil {
				return err
			}
			return a.changed(p, issue, "%s\n", issue.Identifier)
		})
	followUp.Flags().Int64Var(&attempt, "attempt-id", 0, "the research attempt")
	return group("attempt", "Look at past runs and checkpoints", list, show, followUp)
}

func (a *app) printAttempt(d *review.AttemptDetail) {
	a.out.Printf("Attempt %d of %s: %s\n", d.ID, words.Bold(d.Identifier), d.Outcome)
	a.out.Printf("%s from %s for %s; %s\n", cmp.Or(d.Agent, string(d.Kind)), d.StartedAt.Local().Format(time.DateTime),
		words.Elapsed(d.StartedAt, cmp.Or(d.EndedAt, time.Now())), words.Spent(d.Spend))
	for _, part := range [][2]string{{"Detail", d.Detail}, {"Result", d.Result}} {
		if part[1] != "" {
			a.out.Printf("\n%s\n%s\n", words.Bold(part[0]), indent(part[1], "  "))
		}
	}
	var rows [][]string
	for _, c := range d.Checkpoints {
		rows = append(rows, []string{"", strconv.Itoa(c.Number), model.Short(c.Commit), fmt.Sprintf("attempt %d", c.Run), c.CreatedAt.Local().Format(time.DateTime), c.Note})
	}
	a.section("Checkpoints (for `podium rework "+d.Identifier+" --from N`)", rows, len(rows))
	rows = nil
	for _, log := range d.Logs {
		rows = append(rows, []string{"", log})
	}
	a.section("Raw logs", rows, len(rows))
}
