package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/preview"
	"podium/internal/project"
	"podium/internal/words"
	"podium/internal/workflow"
)

func (a *app) workflowCommand() *cobra.Command {
	return group("workflow", "Write, check and translate WORKFLOW.md",
		a.setupCommand("init"), a.workflowValidate(), a.workflowPreview(), a.workflowMigrate(), a.workflowHistory(), a.workflowSchema())
}

// fileCommand builds a command that needs the workflow file alone, and so opens no store.
func (a *app) fileCommand(use, short string, least, most int, act func(context.Context, workflow.Source, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: arguments(least, most),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.takeFile(cmd, args); err != nil {
				return err
			}
			src, err := project.SourceOf(a.place)
			if err != nil {
				return err
			}
			return act(cmd.Context(), src, args)
		},
	}
}

// takeFile has the FILE of a command that takes one stand for --config.
func (a *app) takeFile(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || !strings.HasSuffix(cmd.Use, "[FILE]") {
		return nil
	}
	if a.place.Config != "" {
		return usageError(cmd, errors.New("the file is given twice"))
	}
	a.place.Config = args[0]
	return nil
}

func (a *app) workflowValidate() *cobra.Command {
	return a.fileCommand("validate [FILE]", "Check the settings, each profile and the prompt; needs no variable or network", 0, 1,
		func(_ context.Context, src workflow.Source, _ []string) error {
			report, err := workflow.Validate(src)
			if err != nil {
				return err
			}
			return a.result(struct {
				Valid bool `json:"valid"`
				*workflow.Report
			}{true, report}, func() { a.printValid(report) })
		})
}

func (a *app) printValid(report *workflow.Report) {
	a.printWarnings(report.Warnings)
	if report.Path == "" {
		a.out.Printf("There is no %s, so the defaults apply.\n\n", workflow.FileName)
	} else {
		a.out.Printf("%s is valid for profile=%s\n\n", report.Path, report.Profile)
	}
	rows := [][]string{
		{"Dialect", string(report.Dialect)}, {"Lifecycle", string(report.Lifecycle)}, {"Tracker", report.Tracker},
		{"Agent", cmp.Or(report.Agent, "none was found on PATH")}, {"Checks", cmp.Or(strings.Join(report.Checks, "; "), "none")},
	}
	if len(report.DeferredHooks) > 0 {
		rows = append(rows, []string{"Deferred", strings.Join(report.DeferredHooks, ", ") + ": the script is looked for in each workspace"})
	}
	a.out.Table(rows)
	a.out.Printf("\n")
	rows = [][]string{{"TIMEOUT", "VALUE", "FROM"}}
	for _, timeout := range report.Timeouts {
		limit, source := fmt.Sprintf("%d (%s)", timeout.Milliseconds, time.Duration(timeout.Milliseconds)*time.Millisecond), timeout.Source
		if timeout.Milliseconds == 0 {
			limit = "none"
		}
		if timeout.Line > 0 {
			source += fmt.Sprintf(", line %d", timeout.Line)
		}
		rows = append(rows, []string{timeout.Key, limit, source})
	}
	a.out.Table(rows)
}

func (a *app) printWarnings(warnings []model.Error) {
	for _, warning := range warnings {
		a.err.Printf("%s %s\n", words.Warn("Warning:"), warning.Message)
	}
}

func (a *app) workflowPreview() *cobra.Command {
	var request preview.Request
	cmd := a.command("preview [ID]", "Print the prompt for a sample issue, or for a real one", 0, 1, reads,
		func(ctx context.Context, p *project.Project, args []string) error {
			if len(args) > 0 && (request.Issue != "" || request.Bare) || request.Attempt < 0 {
				return model.Errorf(model.CodeInvalid, "give at most one of ID, --issue and --empty, and an --attempt from 0 up")
			}
			request.Issue += strings.Join(args, "")
			result, err := preview.Render(ctx, p, request)
			if err != nil {
				return err
			}
			return a.result(result, func() { a.out.Printf("%s\n", result.Prompt) })
		})
	cmd.Flags().StringVar(&request.Issue, "issue", "", "the `issue`, which is read from the tracker")
	cmd.Flags().BoolVar(&request.Bare, "empty", false, "use a sample with no description, labels, priority or blockers")
	cmd.Flags().IntVar(&request.Attempt, "attempt", 0, "show the retry with this `number`")
	exclusive(cmd, "issue", "empty")
	return cmd
}

func (a *app) workflowMigrate() *cobra.Command {
	return a.fileCommand("migrate [FILE]", "Print another tool's workflow file in Podium's own form", 0, 1,
		func(_ context.Context, src workflow.Source, _ []string) error {
			migration, err := workflow.Migrate(src)
			if err != nil {
				return err
			}
			return a.result(migration, func() {
				a.printWarnings(migration.Warnings)
				a.printExactly(migration.Text)
			})
		})
}

func (a *app) workflowSchema() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of the settings, for editors", Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			text, err := json.MarshalIndent(workflow.Schema(), "", "  ")
			a.out.write(string(text) + "\n")
			return err
		},
	}
}

func (a *app) workflowHistory() *cobra.Command {
	var limit uint
	cmd := a.command("history [REVISION]", "List the revisions that were in force, or print one", 0, 1, reads, func(_ context.Context, p *project.Project, args []string) error {
		var revision int64
		if len(args) > 0 {
			if revision, _ = strconv.ParseInt(args[0], 10, 64); revision < 1 {
				return model.Errorf(model.CodeInvalid, "a revision is a number, not %q; `podium workflow history` lists them", args[0])
			}
		}
		revisions, err := control.WorkflowHistory(p, revision)
		if err != nil {
			return err
		}
		if revision == 0 {
			revisions = revisions[uint(len(revisions))-min(limit, uint(len(revisions))):]
		}
		return a.result(revisions, func() {
			if revision != 0 {
				a.printExactly(revisions[0].Text)
				return
			}
			rows := [][]string{{"REVISION", "APPLIED", "DIGEST", "FILE", "PROFILE", "PODIUM"}}
			for _, r := range revisions {
				rows = append(rows, []string{strconv.FormatInt(r.ID, 10), r.AppliedAt.Local().Format(time.DateTime), r.Digest, r.File, r.Profile, r.Version})
			}
			a.out.Table(rows)
		})
	})
	cmd.Flags().UintVar(&limit, "limit", math.MaxInt32, "show at most this many of the newest")
	cmd.Flag("limit").DefValue = "all"
	return cmd
}
