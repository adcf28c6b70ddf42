package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"podium/internal/cluster"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/workflow"
)

func (a *app) workerCommand() *cobra.Command {
	var worker cluster.Worker
	cmd := &cobra.Command{Use: "worker", Short: "Join a cluster, and carry out its runs", Args: arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		if workflow.HasPassword(worker.Address) {
			return model.Errorf(model.CodeInvalid, "agents can read a command line, so give a URL that has a password in %s", project.DatabaseVariable)
		}
		if worker.Address = cmp.Or(worker.Address, os.Getenv(project.DatabaseVariable)); worker.Address == "" {
			return model.Errorf(model.CodeInvalid, "give the cluster's database with --database-url, or in %s", project.DatabaseVariable)
		}
		level := slog.LevelInfo
		if a.verbose {
			level = slog.LevelDebug
		}
		log, closeLog := a.openLog(level)
		defer closeLog()
		ctx, drain, stop := untilSecondSignal(cmd.Context())
		defer stop()
		worker.Name, worker.Dir, worker.Log, worker.Drain, worker.Redactor = cmp.Or(worker.Name, cluster.HostName("")), a.place.Dir, log, drain, a.redactor
		return worker.Run(ctx)
	}}
	cmd.Flags().StringVar(&worker.Address, "database-url", "", "the cluster's PostgreSQL `URL` (default $"+project.DatabaseVariable+")")
	cmd.Flags().IntVar(&worker.Slots, "slots", 10, "the most runs at once")
	cmd.Flags().StringVar(&worker.Name, "name", "", "the host's `name` (default the machine's)")
	cmd.AddCommand(a.workerRunCommand())
	return cmd
}

func (a *app) databaseCommand() *cobra.Command {
	move := show(a, "move", "Move the project's board from SQLite to database.url, whole", 0, writes, func(ctx context.Context, p *project.Project, _ []string) (*cluster.Moved, error) {
		return cluster.Move(ctx, p)
	}, func(m *cluster.Moved) {
		a.out.Printf("Moved %s and %s, and pushed %s. The old database is kept as %s.\n",
			model.Count(int(m.Rows["issues"]), "issue"), model.Count(int(m.Rows["events"]), "event"), model.Count(m.Commits, "commit"), m.Backup)
	})
	move.PreRun = func(*cobra.Command, []string) { a.place.Local = true }
	return group("database", "Move a project to PostgreSQL", move)
}
