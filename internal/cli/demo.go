package cli

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/demo"
	"podium/internal/project"
	"podium/internal/review"
	"podium/internal/scheduler"
)

func (a *app) demoCommand() *cobra.Command {
	var kind, dir string
	cmd := &cobra.Command{
		Use: "demo", Short: "Make a sample project and backlog, and work it", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			sample, err := demo.Make(ctx, dir, kind)
			if err != nil {
				return err
			}
			a.place = project.Options{Dir: sample.Dir}
			return a.withProject(ctx, writes, func(p *project.Project) error { return a.workDemo(ctx, p, sample) })
		},
	}
	cmd.Flags().StringVar(&kind, "agent", "", "use a real agent, codex or claude, which spends tokens (default a scripted one)")
	cmd.Flags().StringVar(&dir, "dir", "", "a new or empty `folder` for the project (default a temporary one)")
	return cmd
}

func (a *app) workDemo(ctx context.Context, p *project.Project, sample *demo.Sample) error {
	if _, err := scheduler.Rehearse(ctx, p, slog.Default()); err != nil {
		return err
	}
	if err := sample.FileBacklog(ctx, p); err != nil {
		return err
	}
	a.err.Printf("%s\n\n", sample.Introduction)
	log, closeLog := a.openLog(slog.LevelInfo)
	_, err := scheduler.Run(ctx, p, scheduler.Options{UntilEmpty: true, Log: log})
	if closeLog(); err != nil {
		return err
	}
	report, err := review.MakeReport(context.WithoutCancel(ctx), p, time.Time{})
	if err != nil {
		return err
	}
	err = a.result(struct {
		Dir string `json:"dir"`
		*review.Report
	}{p.Dir, report}, func() {
		a.out.Printf("\n")
		a.printReport(report, invocation()+" --project-dir "+shellWord(p.Dir))
	})
	if err == nil && report.Counts[review.GroupFailed] > 0 {
		return errParked
	}
	return err
}

// invocation is how the person can run this program again.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/podium"
	}
	return shellWord(os.Args[0])
}
