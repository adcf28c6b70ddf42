package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/words"
)

func (a *app) budgetCommand() *cobra.Command {
	show := a.command("show", "Show spend against each limit", 0, 0, reads,
		func(_ context.Context, p *project.Project, _ []string) error { return a.printBudget(p) })

	var limits model.Limits
	var length string
	raise := a.command("raise --for DURATION", "Raise limits for a while; this replaces any earlier raise", 0, 0, writes,
		func(_ context.Context, p *project.Project, _ []string) error {
			duration, err := span(length)
			if err == nil {
				err = control.Raise(p, limits, duration)
			}
			if err != nil {
				return err
			}
			if limits.IssueTokens > 0 || limits.IssueUSD > 0 {
				a.err.Printf("An issue that is parked already goes on with `podium retry ID`.\n")
			}
			return a.printBudget(p)
		})
	flags := raise.Flags()
	flags.StringVar(&length, "for", "", "how long the raise lasts, such as 8h")
	flags.Int64Var(&limits.DayTokens, "day-tokens", 0, "the new limit on tokens in 24 hours")
	flags.Float64Var(&limits.DayUSD, "day-usd", 0, "the new limit on dollars in 24 hours")
	flags.Int64Var(&limits.IssueTokens, "issue-tokens", 0, "the new limit on one issue's tokens")
	flags.Float64Var(&limits.IssueUSD, "issue-usd", 0, "the new limit on one issue's dollars")
	return group("budget", "Show or raise the limits on spend", show, raise)
}

func (a *app) printBudget(p *project.Project) error {
	o, err := control.Look(p)
	if err != nil {
		return err
	}
	if o.WorkflowError != nil {
		return o.WorkflowError
	}
	budget := o.Budget(true)
	return a.result(budget, func() {
		perIssue := model.Count(budget.MaxRuns, "run")
		if budget.IssueTokensLimit != nil {
			perIssue += ", " + words.Tokens(budget.IssueTokensLimit)
		}
		if budget.IssueUSDLimit != nil {
			perIssue += ", " + words.Dollars(*budget.IssueUSDLimit)
		}
		rows := [][]string{
			{"Last 24 hours", words.Day(budget, o.Now)},
			{"Each issue", "at most " + perIssue},
			{"Each run", "at most " + o.Workflow.Agent.Timeout.String()},
			{"Subscription", fmt.Sprintf("%.0f%% of its window is left for you", 100*budget.QuotaReserve)},
		}
		if !budget.RaisedUntil.IsZero() {
			rows = append(rows, []string{"Raised until", plan.Clock(budget.RaisedUntil, o.Now)})
		}
		a.out.Table(rows)
		rows = nil
		for _, issue := range budget.Issues {
			if row := []string{"", issue.Identifier, model.Count(issue.Runs, "run"), words.Tokens(issue.Tokens), ""}; len(rows) < listed || a.verbose {
				if issue.USD != nil {
					row[4] = words.Dollars(*issue.USD)
				}
				rows = append(rows, row)
			}
		}
		a.section("Open issues, since each was last given an allowance", rows, len(budget.Issues))
	})
}
