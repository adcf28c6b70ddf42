package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/scheduler"
	"podium/internal/team"
	"podium/internal/words"
)

// teamApp is the commands for one team.
type teamApp struct {
	*app
	name string
}

func (a *app) teamCommand() *cobra.Command {
	t := &teamApp{app: a}
	cmd := group("team", "Have several agents work on one large issue",
		t.run(), t.list(), t.status(), t.cancel(), t.taskCommand(), t.messageCommand(), t.events(), t.health(), t.restart(), t.quarantine())
	cmd.PersistentFlags().StringVarP(&t.name, "name", "n", "", "the team's `name`, or its issue")
	return cmd
}

func addTeamFlags(cmd *cobra.Command, order *team.Order) {
	cmd.Flags().IntVarP(&order.MaxWorkers, "max-workers", "w", 0, "the most tasks at once (default team.max_workers)")
	cmd.Flags().StringVar((*string)(&order.WorkerMode), "worker-mode", "", "goroutine, or tmux for a pane for each worker (default team.worker_mode)")
}

func (t *teamApp) run() *cobra.Command {
	var order team.Order
	var file string
	cmd := t.command("run", "Work on an issue, or on a file of tasks, as a team", 0, 0, writes, func(ctx context.Context, p *project.Project, _ []string) error {
		if order.Name = t.name; file != "" {
			text, err := t.readText(file, team.MaxFile)
			if err != nil {
				return err
			}
			if order.Tasks, err = team.ParseTasks(text); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
		ctx, stop := untilSignal(ctx)
		defer stop()
		leader, err := scheduler.FormTeam(ctx, p, order, actor())
		if err != nil {
			return err
		}
		t.err.Printf("The team %s works on %s.\n", words.Bold(leader.Team.Name), leader.Identifier)
		if err := t.seeTeamThrough(ctx, p, leader); err != nil {
			return err
		}
		return t.printTaskResult(context.WithoutCancel(ctx), p, leader.Identifier)
	})
	cmd.Flags().StringVar(&order.Issue, "issue", "", "the issue's `ID`; its open children are the tasks, or else a lead agent makes some")
	cmd.Flags().StringVarP(&file, "tasks", "t", "", "a JSON `file` of tasks, or - for standard input")
	addTeamFlags(cmd, &order)
	return cmd
}

func (a *app) seeTeamThrough(ctx context.Context, p *project.Project, issue *model.Issue) error {
	if pid := p.SchedulerPid(); pid != 0 {
		a.err.Printf("A scheduler is running (pid %d), and does the work; `podium logs %s -f` follows it.\n", pid, issue.Identifier)
		if status, err := team.Show(p, issue.Identifier); err == nil && status.Attach != "" {
			a.err.Printf("To watch its workers: %s\n", status.Attach)
		}
	}
	log, closeLog := a.openLog(slog.LevelInfo)
	defer closeLog()
	return seeThrough(ctx, p, issue, log)
}

func (a *app) boardDispatch() *cobra.Command {
	var order team.Order
	var untilEmpty bool
	cmd := a.command("dispatch", "Have a team work on the next issue that is ready", 0, 0, writes, func(ctx context.Context, p *project.Project, _ []string) error {
		ctx, stop := untilSignal(ctx)
		defer stop()
		var names []string
		cards, parked := []*board.Card{}, false
		for ctx.Err() == nil && (untilEmpty || len(names) == 0) {
			issue, err := scheduler.Dispatch(ctx, p, order, names, actor())
			if err != nil {
				return err
			} else if issue == nil {
				break
			}
			card, err := a.dispatch(ctx, p, issue)
			if err != nil {
				return err
			}
			names, cards, parked = append(names, card.Identifier), append(cards, card), parked || card.State == model.Parked
		}
		if len(names) == 0 && !untilEmpty {
			return model.Errorf(model.CodeNotFound, "no dispatchable internal board issue found; `podium status` says what each waits for")
		}
		err := a.result(cards, func() {
			if len(names) == 0 {
				a.out.Printf("board already drained\n")
			} else if untilEmpty && ctx.Err() == nil {
				a.out.Printf("drained board after %d dispatches\n", len(names))
			}
		})
		if err == nil && parked {
			return errParked
		}
		return err
	})
	cmd.Flags().StringVar(&order.Name, "team-name", "", "the team's `name`; it takes only issues that are its own or nobody's (default the assignee)")
	cmd.Flags().BoolVar(&untilEmpty, "until-empty", false, "go on until no issue is ready")
	addTeamFlags(cmd, &order)
	return cmd
}

func (a *app) dispatch(ctx context.Context, p *project.Project, issue *model.Issue) (*board.Card, error) {
	if err := a.seeTeamThrough(ctx, p, issue); err != nil {
		return nil, err
	}
	if !a.json {
		a.out.Printf("dispatched %s to %s\n", issue.Identifier, cmp.Or(issue.Team, model.NewTeam(issue, "")).Name)
	}
	card, err := board.Show(p, issue.Identifier)
	return card, cmp.Or(err, a.out.Flush())
}

func (t *teamApp) list() *cobra.Command {
	return show(t.app, "list", "List the teams, newest first", 0, reads,
		func(_ context.Context, p *project.Project, _ []string) ([]team.Heading, error) { return team.List(p) },
		func(teams []team.Heading) {
			rows := [][]string{{"NAME", "ISSUE", "PHASE", "TITLE"}}
			for _, h := range teams {
				rows = append(rows, []string{h.Name, h.Issue, string(h.Phase), h.Title})
			}
			t.out.Table(rows)
		})
}

func (t *teamApp) status() *cobra.Command {
	return show(t.app, "status", "Show a team's phase, tasks and workers; as JSON unless on a terminal", 0, reads,
		func(_ context.Context, p *project.Project, _ []string) (*team.Status, error) {
			t.jsonUnlessTerminal()
			return team.Show(p, t.name)
		},
		func(s *team.Status) {
			t.out.Printf("%s  %s %s\n%s; %s; %s\n", words.Bold(s.Name), s.Issue, s.Title, words.InState(s.State, string(s.Phase)), model.Count(s.FixLoops, "fix loop"), words.Spent(s.Spend))
			if s.Attach != "" {
				t.out.Printf("To watch: %s\n", s.Attach)
			}
			t.out.Printf("\n")
			t.printTasks(s.Tasks)
			t.out.Printf("\n")
			t.printWorkers(s.Workers)
		})
}

func (t *teamApp) cancel() *cobra.Command {
	return t.command("cancel", "Close a team's issue and its tasks; their work is kept", 0, 0, writes, func(_ context.Context, p *project.Project, _ []string) error {
		leader, err := team.Cancel(p, t.name, actor())
		if err != nil {
			return err
		}
		return t.changed(p, leader, "Team \"%s\" cancelled successfully\n", leader.Team.Name)
	})
}

func (t *teamApp) printWorkers(workers []team.Worker) {
	rows := [][]string{{"WORKER", "STATUS", "TASK", "ERRORS", "NEEDS YOU"}}
	for _, w := range workers {
		rows = append(rows, []string{w.Name, string(w.Status), w.Task, strconv.Itoa(w.Errors), words.Fit(w.NeedsPerson, 120)})
	}
	t.out.Table(rows)
}

func (t *teamApp) printHealth(h *team.Health) {
	t.out.Printf("%d healthy, %d dead, %d quarantined\n", h.Healthy, h.Dead, h.Quarantined)
	t.printWorkers(h.Workers)
}

func addSilenceFlag(cmd *cobra.Command, silence *time.Duration) {
	cmd.Flags().Var((*duration)(silence), "max-silence", "also count a worker as dead whose task has logged nothing for this `duration`")
}

func (t *teamApp) health() *cobra.Command {
	var worker string
	var silence time.Duration
	cmd := show(t.app, "health", "Report on a team's workers", 0, reads, func(_ context.Context, p *project.Project, _ []string) (*team.Health, error) {
		return team.HealthOf(p, t.name, worker, silence)
	}, t.printHealth)
	cmd.Flags().StringVar(&worker, "worker", "", "report on this `worker` alone")
	addSilenceFlag(cmd, &silence)
	return cmd
}

func (t *teamApp) restart() *cobra.Command {
	var how team.Restart
	var dead, keepState bool
	cmd := show(t.app, "restart", "Take a worker off its task, which is queued again, and lift its quarantine", 0, writes,
		func(_ context.Context, p *project.Project, _ []string) ([]team.Restarted, error) {
			if dead == (how.Worker != "") {
				return nil, model.Errorf(model.CodeInvalid, "give either --worker NAME or --dead")
			}
			how.Forget = !keepState
			return team.RestartWorkers(p, t.name, how, actor())
		},
		func(results []team.Restarted) {
			for _, r := range results {
				t.out.Printf("%s\n", cmp.Or(r.Refused, "restarted "+r.Worker))
			}
			if len(results) == 0 {
				t.out.Printf("No worker is dead.\n")
			}
		})
	flags := cmd.Flags()
	flags.StringVar(&how.Worker, "worker", "", "the `worker` to restart")
	flags.BoolVar(&dead, "dead", false, "restart all that are dead")
	flags.Var((*duration)(&how.Grace), "grace", "let its run go on for this `duration`, in case it ends by itself")
	flags.BoolVar(&keepState, "keep-state", true, "go on in the same conversation; the files are kept either way")
	flags.BoolVar(&how.Reassign, "reassign", false, "give its task to whichever worker is first free")
	flags.IntVar(&how.MaxRetries, "max-retries", team.DefaultRetries, "refuse after so many restarts with no task completed")
	addSilenceFlag(cmd, &how.Silence)
	return cmd
}

func (t *teamApp) quarantine() *cobra.Command {
	var worker, reason string
	cmd := show(t.app, "quarantine", "Give a worker no more tasks until it is restarted", 0, writes, func(_ context.Context, p *project.Project, _ []string) (*team.Health, error) {
		return team.Quarantine(p, t.name, worker, reason, actor())
	}, func(h *team.Health) { t.printWorkers(h.Workers) })
	cmd.Flags().StringVar(&worker, "worker", "", "the `worker`")
	cmd.Flags().StringVar(&reason, "reason", "", "why")
	return cmd
}
