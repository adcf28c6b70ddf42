package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/words"
)

// listed is how many of a long list's entries a summary shows.
const listed = 20

func (a *app) statusCommand() *cobra.Command {
	var watch, all bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show what runs, what waits and why, and what it has cost", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if watch {
				return a.watch(cmd.Context())
			}
			if all {
				return forAll(cmd.Context(), a, statusOf, a.printStatuses)
			}
			return a.withProject(cmd.Context(), reads, a.printStatus)
		},
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "stay open in the terminal UI; quitting leaves the scheduler running")
	cmd.Flags().BoolVar(&all, "all", false, "a line for each of your projects")
	exclusive(cmd, "watch", "all")
	return cmd
}

// localStatus adds what only someone on this machine has a use for.
type localStatus struct {
	*control.Status
	Dashboard string `json:"dashboard,omitempty"`
	EnvDigest string `json:"env_digest,omitempty"`
	// Applied is the revision of the workflow that a scheduler last took.
	Applied *model.Revision `json:"workflow_applied,omitempty"`
}

func statusOf(p *project.Project) (*localStatus, error) {
	status, err := control.StatusOf(p)
	if err != nil {
		return nil, err
	}
	applied, err := control.AppliedWorkflow(p)
	return &localStatus{status, p.Dashboard(), p.EnvDigest(), applied}, err
}

func (a *app) printStatuses(all []ofProject[localStatus]) {
	now := time.Now()
	var rows [][]string
	for _, one := range all {
		status, trouble := one.Result.Status, ""
		switch {
		case status.WorkflowError != "":
			trouble = "the workflow file cannot be used"
		case status.Tracker != nil && status.Tracker.Failure != nil:
			trouble = "the last read of the tracker failed"
		case len(status.Holds) > 0:
			trouble = words.Fit(status.Holds[0].Why, 60)
		}
		rows = append(rows, []string{one.Project, words.Scheduler(status, now), words.Counts(status.Counts), words.Day(status.Budget, now), one.Result.Dashboard, trouble})
	}
	a.out.Table(rows)
}

func (a *app) printStatus(p *project.Project) error {
	local, err := statusOf(p)
	if err != nil {
		return err
	}
	return a.result(local, func() {
		status, now := local.Status, time.Now()
		head := [][]string{
			{"Project", status.Project},
			{"State", cmp.Or(status.StateDir, "none yet")},
			{"Workflow", cmp.Or(status.Workflow, "none; the defaults apply")},
			{"Scheduler", words.Scheduler(status, now)},
			{"Last 24 hours", words.Day(status.Budget, now)},
			{"Open issues", words.Counts(status.Counts)},
		}
		if status.Tracker != nil {
			head = slices.Insert(head, 4, []string{"Tracker", words.Tracker(status.Tracker, now)})
		}
		if applied := local.Applied; applied != nil && status.Scheduler != nil {
			head = append(head, []string{"In force", fmt.Sprintf("revision %d (%s), since %s", applied.ID, applied.Digest, applied.AppliedAt.Local().Format(time.DateTime))})
		}
		if local.Dashboard != "" {
			head = append(head, []string{"Dashboard", local.Dashboard})
		}
		if local.EnvDigest != "" {
			head = append(head, []string{".env", local.EnvDigest})
		}
		a.out.Table(head)
		if status.Tracker != nil && status.Tracker.Failure != nil {
			a.out.Printf("\n%s %s\n", words.Bad("The last read of the tracker failed:"), status.Tracker.Failure.Message)
		}
		if status.Tracker != nil && len(status.Tracker.Denied) > 0 {
			var names []string
			for _, denied := range status.Tracker.Denied {
				names = append(names, denied.Identifier)
			}
			a.out.Printf("\n%s %s\n", words.Bad("The token may not write to "+model.Some(names)+":"), status.Tracker.Denied[0].Why)
		}
		if status.WorkflowError != "" {
			a.out.Printf("\n%s %s\n", words.Bad("The workflow file cannot be used:"), status.WorkflowError)
		}
		if len(status.RestartDue) > 0 {
			a.out.Printf("\n%s %s\n", words.Warn("A restart is due for"), strings.Join(status.RestartDue, ", "))
		}
		for _, hold := range status.Holds {
			a.out.Printf("\n%s\n", words.Warn(hold.Why))
		}
		columns, _ := a.out.size()
		rest := max(30, columns-75)
		var rows [][]string
		for _, run := range status.Running {
			last := words.Event(run.Last, false)
			rows = append(rows, []string{"", run.Identifier, words.Fit(run.Title, 30), words.Elapsed(run.StartedAt, now), words.Spent(run.Spend), words.Fit(last.Text, rest)})
		}
		a.printHosts(status.Hosts, now)
		a.section("Running", rows, len(rows))
		rows = nil
		for _, standing := range status.Waiting {
			if len(rows) < listed || a.verbose {
				rows = append(rows, []string{"", standing.Identifier, words.Fit(standing.Title, 30), words.Fit(standing.Why, rest+30)})
			}
		}
		a.section("Waiting", rows, len(status.Waiting))
	})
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
	why := standing.Why
	if standing.Reason == model.ChecksFailed || standing.Reason == model.SetupFailed {
		why = a.excerpt(why)
	}
	a.out.Printf("%s %s (%s)\n%s\n", words.Bold(standing.Identifier), standing.Title, words.InState(standing.State, state), indent(why, "  "))
	if standing.Next != "" {
		a.out.Printf("Next: %s\n", standing.Next)
	}
}

func (a *app) printHosts(hosts []control.HostStatus, now time.Time) {
	var rows [][]string
	for _, host := range hosts {
		rows = append(rows, []string{"", host.Name, words.Fit(words.Host(host), 120), "heard " + words.Elapsed(host.LastContact, now) + " ago"})
	}
	a.section("Hosts", rows, len(rows))
}
