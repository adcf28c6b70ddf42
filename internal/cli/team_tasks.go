package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/team"
	"podium/internal/words"
)

func (t *teamApp) taskCommand() *cobra.Command {
	return group("task", "Add and list a team's tasks, and claim one for a worker of your own",
		t.taskCreate(), t.taskList(), t.taskClaim(), t.taskTransition(), t.taskRelease())
}

func (t *teamApp) printTasks(tasks []*team.Task) {
	rows := [][]string{{"TASK", "ISSUE", "STATUS", "WORKER", "AFTER", "SUBJECT"}}
	for _, task := range tasks {
		rows = append(rows, []string{task.ID, task.Identifier, string(task.Status), task.Worker, strings.Join(task.BlockedBy, ","), words.Fit(task.Subject, 80)})
	}
	t.out.Table(rows)
}

func (t *teamApp) printStatusOf(task *team.Task) { t.out.Printf("%s -> %s\n", task.ID, task.Status) }

func (t *teamApp) taskCreate() *cobra.Command {
	spec := team.Spec{ChangesCode: new(bool)}
	cmd := show(t.app, "create", "Add a task, and print its identifier", 0, writes, func(ctx context.Context, p *project.Project, _ []string) (*team.Task, error) {
		return team.CreateTask(ctx, p, t.name, spec, actor())
	}, func(task *team.Task) { t.out.Printf("%s\n", task.Identifier) })
	flags := cmd.Flags()
	flags.StringVar(&spec.Subject, "subject", "", "one line")
	flags.StringVar(&spec.Description, "description", "", "what its worker must know")
	flags.StringVar(&spec.ID, "id", "", "a short `name` for it")
	flags.StringSliceVar(&spec.DependsOn, "depends-on", nil, "the `tasks` whose work it needs")
	flags.StringSliceVar(&spec.Files, "files", nil, "the `paths`, folders or globs that it owns")
	flags.StringVar(&spec.Role, "role", "", "what its worker acts as")
	flags.BoolVar(spec.ChangesCode, "requires-code-change", true, "false if its result is an answer")
	return cmd
}

func (t *teamApp) taskList() *cobra.Command {
	var status, worker string
	cmd := show(t.app, "list", "List the tasks", 0, reads, func(_ context.Context, p *project.Project, _ []string) ([]*team.Task, error) {
		return team.Tasks(p, t.name, model.TaskStatus(status), worker)
	}, t.printTasks)
	cmd.Flags().StringVar(&status, "status", "", "only those that are pending, in_progress, completed, failed or cancelled")
	cmd.Flags().StringVar(&worker, "worker", "", "only those that this `worker` has, or had last")
	return cmd
}

func addTokenFlag(cmd *cobra.Command, token *string, usage string) *cobra.Command {
	cmd.Flags().StringVar(token, "token", "", usage)
	return cmd
}

const tokenUsage = "the `token` that the claim printed"

func (t *teamApp) taskClaim() *cobra.Command {
	var worker, token string
	cmd := show(t.app, "claim TASK", "Take a task for team.claim_lease_seconds, and print the token", 1, writes,
		func(ctx context.Context, p *project.Project, args []string) (*team.Claimed, error) {
			return team.Claim(ctx, p, t.name, args[0], worker, token)
		},
		func(c *team.Claimed) {
			if t.out.Printf("%s\n", c.Token); c.Task.Branch != nil {
				t.err.Printf("Commit its work to %s.\n", *c.Task.Branch)
			}
		})
	cmd.Flags().StringVar(&worker, "worker", "", "the `name` of who takes it")
	return addTokenFlag(cmd, &token, "renew the lease that this `token` holds")
}

func (t *teamApp) taskTransition() *cobra.Command {
	var to, token, result string
	cmd := show(t.app, "transition TASK", "End a claim as completed or failed", 1, writes, func(_ context.Context, p *project.Project, args []string) (*team.Task, error) {
		return team.Transition(p, t.name, args[0], token, model.TaskStatus(to), result)
	}, func(task *team.Task) {
		if t.printStatusOf(task); task.Status == model.TaskInProgress {
			t.err.Printf("It counts as completed once a scheduler has added its work to the team's.\n")
		}
	})
	cmd.Flags().StringVar(&to, "to", "", "completed or failed")
	cmd.Flags().StringVar(&result, "result", "", "a summary, or what went wrong")
	return addTokenFlag(cmd, &token, tokenUsage)
}

func (t *teamApp) taskRelease() *cobra.Command {
	var token string
	return addTokenFlag(show(t.app, "release TASK", "Give a claimed task back", 1, writes, func(_ context.Context, p *project.Project, args []string) (*team.Task, error) {
		return team.Release(p, t.name, args[0], token)
	}, t.printStatusOf), &token, tokenUsage)
}
