package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"podium/internal/doctor"
	"podium/internal/model"
	"podium/internal/words"
)

type doctorOptions struct {
	doctor.Options
	fix, bundle bool
}

func (a *app) doctorCommand() *cobra.Command {
	var options doctorOptions
	cmd := &cobra.Command{
		Use: "doctor [--bundle [FOLDER]]", Short: "Try everything that a run needs, spending no tokens, and say how to fix what fails", Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && !options.bundle {
				return usageError(cmd, errors.New("a folder goes with --bundle"))
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return a.doctor(ctx, options, cmp.Or(args...))
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.fix, "fix", false, "carry out the fixes that are safe; on a terminal, also log in and set up")
	flags.BoolVar(&options.Smoke, "smoke", false, "also read a live issue, and render its prompt")
	flags.StringVar(&options.Issue, "issue", "", "the `issue` for --smoke (default one that would start next)")
	flags.BoolVar(&options.NoChecks, "no-checks", false, "do not run the set-up commands and the checks")
	flags.BoolVar(&options.bundle, "bundle", false, "write a redacted folder for a bug report")
	return cmd
}

func (a *app) doctor(ctx context.Context, options doctorOptions, folder string) error {
	options.Place, options.Smoke = a.place, options.Smoke || options.Issue != ""
	if !a.json {
		options.Found = a.printFinding
	}
	if a.attended() {
		options.Asker = a.newAsker()
	}
	if err := doctor.RequireRoom(folder); err != nil {
		return err
	}
	report, err := doctor.Examine(ctx, options.Options)
	if err == nil && options.fix {
		report, err = doctor.Fix(ctx, options.Options, report, a.printRemedy)
	}
	var manifest *doctor.Manifest
	if err == nil && options.bundle {
		manifest, err = doctor.WriteBundle(ctx, a.place, report, folder)
	}
	if err != nil {
		return err
	}
	err = a.result(struct {
		*doctor.Report
		Bundle *doctor.Manifest `json:"bundle,omitempty"`
	}{report, manifest}, func() { a.printVerdict(report, manifest) })
	if !report.OK {
		return cmp.Or(err, errSaid)
	}
	return err
}

var levelMarks = map[doctor.Level]words.Text{
	doctor.Passed: words.Good("ok  "), doctor.Warning: words.Warn("warn"), doctor.Failure: words.Bad("FAIL"), doctor.Skipped: words.Dim("skip"),
}

// printFinding shows each at once, since the checks may take minutes.
func (a *app) printFinding(finding doctor.Finding) {
	const margin = "      "
	a.out.Printf("%s  %s %s\n", levelMarks[finding.Level], words.Bold(finding.Check+":"), strings.TrimPrefix(indent(finding.Message, margin), margin))
	if finding.Fix != "" {
		a.out.Printf("%s%s %s\n", margin, words.Bold("Fix:"), finding.Fix)
	}
	_ = a.out.Flush() // Main reports it.
}

func (a *app) printRemedy(step doctor.Step) {
	if !a.json {
		a.out.Printf("%s %s\n", words.Bold("--fix, "+string(step.Status)+":"), strings.TrimSuffix(step.Action+": "+step.Error, ": "))
		_ = a.out.Flush()
	}
}

func (a *app) printVerdict(report *doctor.Report, manifest *doctor.Manifest) {
	warnings := model.Count(report.Count(doctor.Warning), "warning")
	if report.OK {
		a.out.Printf("\n%s, with %s.\n", words.Good("Ready to start"), warnings)
	} else {
		a.out.Printf("\n%s: %s and %s.\n", words.Bad("Not ready"), model.Count(report.Count(doctor.Failure), "failure"), warnings)
	}
	if manifest != nil {
		a.out.Printf("The bundle is in %s: %s, %d cut short, %s. It holds issues' text and agents' output, so read it before you share it.\n",
			manifest.Dir, model.Count(len(manifest.Files)+1, "file"), manifest.Truncated, model.Count(manifest.Redactions, "redaction"))
	}
}
