package cli

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/selftest"
	"podium/internal/words"
)

func (a *app) e2eCommand() *cobra.Command {
	options := selftest.Options{Redactor: a.redactor, OnStep: a.printStep}
	run := &cobra.Command{
		Use: "run-fixture", Short: "Take a ticket through the whole loop with a scripted agent, offline by default", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Repo == "" && (options.APIURL != "" || cmd.Flags().Changed("repo")) {
				return usageError(cmd, errors.New("give --repo as owner/name"))
			}
			options.APIURL = cmp.Or(options.APIURL, os.Getenv("GITHUB_API_URL"), "https://api.github.com")
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			result, err := selftest.Run(ctx, options)
			if err == nil {
				err = a.result(result, func() { a.printFixture(result) })
			}
			if err == nil && !result.Passed {
				return errSaid
			}
			return err
		},
	}
	names, flags := selftest.Scenarios(), run.Flags()
	flags.StringVar(&options.Scenario, "scenario", names[0], "one of "+strings.Join(names, ", "))
	flags.BoolVar(&options.NoPullRequest, "no-create-pr", false, "stop before a pull request would be opened")
	flags.StringVar(&options.Repo, "repo", "", "use this disposable GitHub repository, `owner/name`, and merge into its default branch")
	flags.StringVar(&options.APIURL, "api-url", "", "with --repo, the `address` of GitHub's API (default $GITHUB_API_URL, or github.com's)")
	options.Settle = 30 * time.Second
	flags.Var((*duration)(&options.Settle), "settle", "with --repo, how long GitHub may take to show a change")
	return group("e2e", "Test this installation from ticket to merge", run)
}

func (a *app) printStep(step selftest.Step) {
	tone := map[selftest.Status]words.Tone{selftest.Passed: words.Success, selftest.Failed: words.Failure, selftest.Skipped: words.Quiet}[step.Status]
	a.err.Printf("%s%s %s\n", words.Text{Text: string(step.Status), Tone: tone}, strings.Repeat(" ", len(selftest.Skipped)-len(step.Status)), step.Name)
	if step.Error != "" {
		a.err.Printf("%s\n", indent(step.Error, "        "))
	}
}

func (a *app) printFixture(r *selftest.Result) {
	switch {
	case !r.Passed:
		a.out.Printf("%s failed at the step \"%s\". Its project and state are kept in %s\n", r.Scenario, r.FailedStep, r.Dir)
	case r.Steps[len(r.Steps)-1].Status == selftest.Skipped:
		a.out.Printf("%s passed as far as it goes with no pull request\n", r.Scenario)
	default:
		a.out.Printf("%s passed\n", r.Scenario)
	}
	for _, url := range []string{r.IssueURL, r.PullURL} {
		if url != "" && !r.Offline {
			a.out.Printf("%s\n", url)
		}
	}
}
