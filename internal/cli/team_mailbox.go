package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/team"
	"podium/internal/words"
)

func (t *teamApp) messageCommand() *cobra.Command {
	return group("message", "Send and read a team's mail",
		t.send("send TO TEXT", "Leave a message for a worker, or for leader", 2), t.send("broadcast TEXT", "Leave a message for every worker", 1), t.mailbox(), t.markDelivered())
}

func (t *teamApp) printMessages(messages []team.Message) {
	rows := [][]string{{"ID", "FROM", "TO", "DELIVERED", "BODY"}}
	for _, m := range messages {
		delivered := "no"
		if !m.DeliveredAt.IsZero() {
			delivered = m.DeliveredAt.Local().Format(time.TimeOnly)
		}
		rows = append(rows, []string{strconv.FormatInt(m.ID, 10), m.From, m.To, delivered, words.Fit(m.Body, 200)})
	}
	t.out.Table(rows)
}

func (t *teamApp) send(use, short string, arguments int) *cobra.Command {
	var from string
	cmd := show(t.app, use, short, arguments, writes, func(_ context.Context, p *project.Project, args []string) ([]team.Message, error) {
		body, err := t.message(args[arguments-1:])
		if err != nil {
			return nil, err
		}
		if arguments == 1 {
			return team.Send(p, t.name, from, "", body)
		}
		if args[0] == "" {
			return nil, model.Errorf(model.CodeInvalid, "name a recipient, or use `podium team message broadcast`")
		}
		return team.Send(p, t.name, from, args[0], body)
	}, t.printMessages)
	cmd.Flags().StringVar(&from, "from", model.ByLeader, "the sender's `name`")
	return cmd
}

func (t *teamApp) mailbox() *cobra.Command {
	var all bool
	cmd := show(t.app, "list WORKER", "List the messages that wait for a worker, or for leader", 1, reads, func(_ context.Context, p *project.Project, args []string) ([]team.Message, error) {
		return team.Mailbox(p, t.name, args[0], all)
	}, t.printMessages)
	cmd.Flags().BoolVar(&all, "all", false, "list those that were delivered too")
	return cmd
}

func (t *teamApp) markDelivered() *cobra.Command {
	return show(t.app, "mark-delivered WORKER ID", "Record that a worker has a message", 2, writes, func(_ context.Context, p *project.Project, args []string) (*team.Message, error) {
		id, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil {
			return nil, model.Errorf(model.CodeInvalid, "a message's id is a number, not %q", args[1])
		}
		return team.MarkDelivered(p, t.name, args[0], id)
	}, func(m *team.Message) { t.printMessages([]team.Message{*m}) })
}

func (t *teamApp) events() *cobra.Command {
	var filter team.Filter
	var await bool
	var timeout time.Duration
	cmd := show(t.app, "events", "List a team's events, or wait for one", 0, reads, func(ctx context.Context, p *project.Project, _ []string) ([]team.Event, error) {
		if !await && timeout == 0 {
			return team.Events(p, t.name, filter)
		}
		events, err := team.Await(ctx, p, t.name, filter, timeout)
		if err == nil && len(events) == 0 {
			err = errTimedOut
		}
		return events, err
	}, func(events []team.Event) {
		var rows [][]string
		for _, e := range events {
			rows = append(rows, []string{strconv.FormatInt(e.ID, 10), e.At.Local().Format(time.TimeOnly), string(e.Type), e.Worker, e.Task, words.Fit(e.Text, 100)})
		}
		t.out.Table(rows)
	})
	flags := cmd.Flags()
	flags.StringSliceVar(&filter.Types, "type", nil, "only these `types`, such as task_completed or all_workers_idle")
	flags.StringVar(&filter.Worker, "worker", "", "only those of this `worker`")
	flags.StringVar(&filter.Task, "task", "", "only those of this `task`")
	flags.Int64Var(&filter.After, "after", 0, "only those after the event with this `id`")
	flags.BoolVar(&await, "await", false, "print the first such event, waiting for it if there is none yet")
	flags.Var((*duration)(&timeout), "timeout", "await, and exit with 124 after this `duration`")
	return cmd
}
