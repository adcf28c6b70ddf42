package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
)

// listed is how many of a long list's entries a summary shows.
const listed = 20

func (a *app) statusCommand() *cobra.Command {
	return a.command("status", "Show what runs, what waits and why, and what it has cost", 0, 0, reads,
		func(_ context.Context, p *project.Project, _ []string) error { return a.printStatus(p) })
}

func (a *app) printStatus(p *project.Project) error {
	status, err := control.StatusOf(p)
	if err != nil {
		return err
	}
	return a.result(status, func() {
		now := time.Now()
		head := [][]string{
			{"Project", status.Project},
			{"State", cmp.Or(status.StateDir, "none yet")},
			{"Workflow", cmp.Or(status.Workflow, "none; the defaults apply")},
			{"Scheduler", describeScheduler(status, now)},
			{"Last 24 hours", describeDay(status.Budget, now)},
			{"Open issues", describeCounts(status.Counts)},
		}
		if status.Tracker != nil {
			head = slices.Insert(head, 4, []string{"Tracker", describeTracker(status.Tracker, now)})
		}
		a.out.Table(head)
		if status.Tracker != nil && status.Tracker.Failure != nil {
			a.out.Printf("\n%s %s\n", bad("The last read of the tracker failed:"), status.Tracker.Failure.Message)
		}
		if status.WorkflowError != "" {
			a.out.Printf("\n%s %s\n", bad("The workflow file cannot be used:"), status.WorkflowError)
		}
		if len(status.RestartDue) > 0 {
			a.out.Printf("\n%s %s\n", warn("A restart is due for"), strings.Join(status.RestartDue, ", "))
		}
		for _, hold := range status.Holds {
			a.out.Printf("\n%s\n", warn(hold.Why))
		}
		columns, _ := a.out.size()
		rest := max(30, columns-75)
		var rows [][]string
		for _, run := range status.Running {
			last := describeEvent(run.Last, false)
			rows = append(rows, []string{"", run.Identifier, fit(run.Title, 30), elapsed(run.StartedAt, now), spent(run.Spend), fit(last.text, rest)})
		}
		a.section("Running", rows, len(rows))
		rows = nil
		for _, standing := range status.Waiting {
			if len(rows) < listed || a.verbose {
				rows = append(rows, []string{"", standing.Identifier, fit(standing.Title, 30), fit(standing.Why, rest+30)})
			}
		}
		a.section("Waiting", rows, len(status.Waiting))
	})
}

func (a *app) section(title string, rows [][]string, total int) {
	if total > 0 {
		a.out.Printf("\n%s\n", bold(title))
		a.out.Table(rows)
	}
	if total > len(rows) {
		a.out.Printf("  and %d more; --verbose shows all\n", total-len(rows))
	}
}

func describeScheduler(status *control.Status, now time.Time) string {
	text := "not running"
	if live := status.Scheduler; live != nil {
		if text = fmt.Sprintf("running, pid %d", live.Pid); !live.StartedAt.IsZero() {
			text += ", for " + elapsed(live.StartedAt, now)
		}
	}
	if status.Paused {
		text += "; paused until `podium resume`"
	} else if !status.PausesAt.IsZero() {
		text += "; pauses in " + elapsed(now, status.PausesAt)
	}
	return text
}

func describeTracker(status *control.TrackerStatus, now time.Time) string {
	text := status.Kind + "; never read"
	if !status.ReadAt.IsZero() {
		text = status.Kind + "; last read " + elapsed(status.ReadAt, now) + " ago"
	}
	for _, quota := range status.Quotas {
		text += fmt.Sprintf("; %s of %s %s left", humanize.Comma(quota.Left), humanize.Comma(quota.Limit), quota.Name)
	}
	if status.Unsent > 0 {
		text += "; " + model.Count(status.Unsent, "write") + " not sent yet"
	}
	return text
}

func describeCounts(counts map[model.State]int) string {
	var parts []string
	for _, state := range model.States() {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func (a *app) whyCommand() *cobra.Command {
	return a.command("why ID", "Say where an issue stands, and what would move it on", 1, 1, reads, func(_ context.Context, p *project.Project, args []string) error {
		standings, err := control.Why(p, args[0])
		if err != nil {
			return err
		}
		return a.result(standings[0], func() { a.printStanding(standings[0]) })
	})
}

func (a *app) printStanding(standing *control.Standing) {
	state := string(standing.State)
	if standing.Reason != "" {
		state += ", " + string(standing.Reason)
	}
	a.out.Printf("%s %s (%s)\n%s\n", bold(standing.Identifier), standing.Title, stateStyle(standing.State)(state), indent(standing.Why, "  "))
	if standing.Next != "" {
		a.out.Printf("Next: %s\n", standing.Next)
	}
}
