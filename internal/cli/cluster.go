package cli

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/cluster"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/words"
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
		log, closeLog, err := a.openLog(level)
		if err != nil {
			return err
		}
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

// untilSecondSignal closes first at the first signal, and ends its context at the second.
func untilSecondSignal(ctx context.Context) (_ context.Context, first <-chan struct{}, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	signals, drain := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		for _, then := range []func(){func() { close(drain) }, cancel} {
			select {
			case <-signals:
				then()
			case <-ctx.Done():
			}
		}
	}()
	return ctx, drain, cancel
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

func (a *app) printHosts(hosts []control.HostStatus, now time.Time) {
	var rows [][]string
	for _, host := range hosts {
		rows = append(rows, []string{"", host.Name, words.Fit(words.Host(host), 120), "heard " + words.Elapsed(host.LastContact, now) + " ago"})
	}
	a.section("Hosts", rows, len(rows))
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
				a.out.Printf("%s", revisions[0].Text)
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
