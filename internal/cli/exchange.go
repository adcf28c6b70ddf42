package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"podium/internal/exchange"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/words"
)

func (a *app) boardImport() *cobra.Command {
	source := exchange.Source{Stdin: a.stdin}
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "import FILE|FOLDER|-",
		Short: "Add a backlog from Markdown, CSV, JSON or a Contrabass board; safe to repeat",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// The file comes first, so that one which is refused leaves no state behind.
			source.Path = args[0]
			backlog, err := exchange.Read(source)
			if err != nil {
				return err
			}
			mode := writes
			if dryRun {
				mode = reads
			}
			return a.withProject(cmd.Context(), mode, func(p *project.Project) error {
				report, err := exchange.Import(cmd.Context(), p, backlog, actor(), dryRun)
				if err != nil {
					return err
				}
				return a.result(report, func() { a.printImport(report) })
			})
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would happen, and change nothing")
	cmd.Flags().StringArrayVar(&source.Map, "map", nil, "name a column, as `field=Header` (such as title=Resumen); may be repeated")
	cmd.Flags().StringVar(&source.Format, "format", "", "csv, json, markdown, markdown-list or markdown-headings, where the file leaves it open")
	return cmd
}

func (a *app) printImport(report *exchange.Report) {
	rows := [][]string{{"FROM", "ID", "ACTION", "STATE", "TITLE", "LINKS"}}
	for _, issue := range report.Issues {
		var links []string
		if issue.Parent != nil {
			links = append(links, "child of "+*issue.Parent)
		}
		if len(issue.BlockedBy) > 0 {
			links = append(links, "blocked by "+model.Some(issue.BlockedBy))
		}
		from := issue.Row
		if issue.Key != nil {
			from = words.Fit(*issue.Key, 30)
		}
		rows = append(rows, []string{from, issue.Identifier, string(issue.Action), string(issue.State), words.Fit(issue.Title, 60), strings.Join(links, "; ")})
	}
	if len(rows) > 1 {
		a.out.Table(rows)
		a.out.Printf("\n")
	}
	printRowNotes(a.out, report)
	summary := "Created %s, closed %d and left %d unchanged.\n"
	if report.DryRun {
		summary = "Would create %s, close %d and leave %d unchanged. This was a dry run.\n"
	}
	a.out.Printf(summary, model.Count(report.Created, "issue"), report.Closed, report.Unchanged)
	_ = a.out.Flush() // The notes go below it; Main reports a failure.
	a.printImportNotes(report)
}

func printRowNotes(to *printer, report *exchange.Report) {
	for _, issue := range report.Issues {
		if issue.Detail != "" {
			to.Printf("%s (%s) is held in the %s: %s\n", issue.Identifier, issue.Row, words.Warn("backlog"), issue.Detail)
		}
		for _, note := range issue.Notes {
			to.Printf("%s (%s): %s\n", issue.Identifier, issue.Row, note)
		}
	}
}

func (a *app) printImportNotes(report *exchange.Report) {
	for _, note := range report.Notes {
		a.err.Printf("%s %s\n", words.Warn("Note:"), words.OneLine(note))
	}
}

func (a *app) boardExport() *cobra.Command {
	var format, only string
	cmd := a.command("export", "Print the board as JSON, CSV or Markdown, which import takes back", 0, 0, reads,
		func(_ context.Context, p *project.Project, _ []string) error {
			if a.json && !strings.EqualFold(format, string(exchange.JSON)) {
				return model.Errorf(model.CodeInvalid, "--json contradicts --format %s; give one of them", format)
			}
			state, err := stateFilter(only)
			if err != nil {
				return err
			}
			// A file gets the text exactly; only a terminal would act on it.
			if !a.out.isTerminal() {
				return exchange.Export(a.out.raw, p, format, state)
			}
			var text strings.Builder
			err = exchange.Export(&text, p, format, state)
			a.out.Printf("%s", text.String())
			return err
		})
	cmd.Flags().StringVar(&format, "format", string(exchange.JSON), "json, csv or markdown")
	cmd.Flags().StringVar(&only, "state", "", "only the issues in this state")
	return cmd
}
