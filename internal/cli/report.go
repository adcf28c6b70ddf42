package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/words"
)

func (a *app) reportCommand() *cobra.Command {
	var since string
	var markdown, all bool
	cmd := &cobra.Command{Use: "report", Short: "Show what happened, sorted by what needs you", Args: arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		from, err := moment("--since", since, time.Now(), past)
		if err != nil {
			return err
		}
		read := func(p *project.Project) (*review.Report, error) { return review.MakeReport(cmd.Context(), p, from) }
		if all {
			return forAll(cmd.Context(), a, read, func(reports []ofProject[review.Report]) { a.printReports(reports, markdown) })
		}
		return a.withProject(cmd.Context(), reads, func(p *project.Project) error {
			report, err := read(p)
			if err != nil {
				return err
			}
			return a.result(report, func() {
				if markdown {
					a.printMarkdownReport(report, "Podium report", "podium")
				} else {
					a.printReport(report, "podium")
				}
			})
		})
	}}
	cmd.Flags().BoolVar(&all, "all", false, "one report for each of your projects")
	cmd.Flags().StringVar(&since, "since", "", "only what changed since a `time` such as 22:00, or in the last 12h")
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print Markdown")
	return cmd
}

// printReports names the project in each command, so that it works from any folder.
func (a *app) printReports(all []ofProject[review.Report], markdown bool) {
	for i, one := range all {
		if i > 0 {
			a.out.Printf("\n")
		}
		program := "podium --project-id " + one.ID
		if markdown {
			a.printMarkdownReport(one.Result, one.Project, program)
		} else {
			a.out.Printf("%s\n", words.Bold("== "+one.Project))
			a.printReport(one.Result, program)
		}
	}
}

// eachGroup calls visit with the lines of each group that has any.
func eachGroup(report *review.Report, visit func(review.Group, []review.Line)) {
	lines := report.Lines
	for _, group := range review.Groups() {
		if n := report.Counts[group]; n > 0 {
			visit(group, lines[:n])
			lines = lines[n:]
		}
	}
}

// quiet is how many lines are shown of a group that does not need the person.
const quiet = 5

// fitToScreen shares a screen's rows among the groups, and returns how many issues each may show.
func fitToScreen(report *review.Report, rows int) map[review.Group]int {
	const frame, perGroup, perIssue = 7, 3, 2
	rows -= frame + len(report.Warnings) + perGroup*len(report.Counts)
	room := map[review.Group]int{}
	for round, grew := 0, true; grew; round++ {
		grew = false
		for _, group := range review.Groups() {
			isQuiet := slices.Contains([]review.Group{review.GroupLanded, review.GroupDone, review.GroupNotStarted}, group)
			if room[group] < report.Counts[group] && (!isQuiet || round < quiet) && (rows >= perIssue || round == 0 && !isQuiet) {
				room[group]++
				rows, grew = rows-perIssue, true
			}
		}
	}
	return room
}

// printReport writes the commands in it with program in place of "podium".
func (a *app) printReport(report *review.Report, program string) {
	a.out.Printf("%s\n", words.Bold(words.Headline(report)))
	for _, warning := range report.Warnings {
		a.out.Printf("%s\n", words.Warn(warning))
	}
	columns, rows := a.out.size()
	room := fitToScreen(report, rows)
	eachGroup(report, func(group review.Group, lines []review.Line) {
		a.out.Printf("\n%s\n", words.Bold(words.GroupTitles[group]))
		shown := lines
		if !a.verbose && len(lines) > room[group] {
			// What deserves a closer look must not be what is left out.
			slices.SortStableFunc(lines, func(x, y review.Line) int { return cmp.Compare(len(y.Change.Concerns), len(x.Change.Concerns)) })
			shown = lines[:room[group]]
		}
		for i := range shown {
			a.printReportLine(&shown[i], columns, program)
		}
		if len(lines) > len(shown) {
			a.out.Printf("  and %d more; --verbose shows all\n", len(lines)-len(shown))
		}
	})
	if report.Counts[review.GroupReady] > 0 {
		a.out.Printf("\nStep through what is ready, or land all of it:\n  %[1]s review\n  %[1]s approve --all\n", program)
	}
}

func (a *app) printReportLine(line *review.Line, columns int, program string) {
	size, verdict := words.Facts(line)
	figures, cost := size, "; "+words.Spent(line.Spend)
	if verdict.Text != "" {
		figures += "; "
	}
	if line.Group == review.GroupNotStarted {
		figures, cost = "", ""
	}
	title := words.Fit(line.Title, max(20, columns-6-words.Cells(line.Identifier+figures+verdict.Text+cost)))
	a.out.Printf("  %s %s  %s%s%s\n", words.Bold(line.Identifier), title, words.Dim(figures), verdict, words.Dim(cost))
	next := ""
	if line.Next != "" {
		next = "  -> " + withProgram(line.Next, program)
	}
	a.out.Printf("    %s%s\n", words.Fit(line.Note, max(30, columns-5-words.Cells(next))), words.Dim(next))
	for _, concern := range line.Change.Concerns {
		a.out.Printf("    %s\n", words.Warn(words.Fit("Look closer: it "+concern, columns-5)))
	}
}

// withProgram puts another way to call Podium into a command that it suggests.
func withProgram(command, program string) string {
	return strings.ReplaceAll(command, "podium ", program+" ")
}

// markdownText keeps users' text from being read as markup, a link or a table's edge.
var markdownText = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", "&lt;", ">", "&gt;", "&", "&amp;", "|", `\|`, "~", `\~`, "$", `\$`,
)

func (a *app) printMarkdownReport(report *review.Report, title, program string) {
	text := func(s string) string { return markdownText.Replace(words.Fit(s, 400)) }
	a.out.Printf("# %s\n\n%s\n", text(title), text(words.Headline(report)))
	for _, warning := range report.Warnings {
		a.out.Printf("\n> %s\n", text(warning))
	}
	eachGroup(report, func(group review.Group, lines []review.Line) {
		a.out.Printf("\n## %s\n\n| Issue | Title | Note | Change | Checks | Spend | Next |\n|---|---|---|---|---|---|---|\n", words.GroupTitles[group])
		for i := range lines {
			line := &lines[i]
			size, verdict := words.Facts(line)
			note, next := text(line.Note), ""
			for _, concern := range line.Change.Concerns {
				note += " **Look closer: it " + text(concern) + "**"
			}
			if line.Next != "" {
				next = "`" + strings.NewReplacer("`", "", "|", `\|`).Replace(withProgram(line.Next, program)) + "`"
			}
			a.out.Printf("| %s | %s | %s | %s | %s | %s | %s |\n", line.Identifier, text(line.Title), note, size, verdict.Text, text(words.Spent(line.Spend)), next)
		}
	})
}
