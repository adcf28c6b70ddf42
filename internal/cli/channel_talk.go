package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/channel"
	"podium/internal/model"
	"podium/internal/words"
)

func (c *channelApp) send(interrupt bool) *cobra.Command {
	message := channel.Message{Interrupt: interrupt}
	var body bodyFlags
	var to string
	use, short := "send NAME [TEXT]", "Send a message; a worker acts on those addressed to it"
	if interrupt {
		use, short = "interrupt NAME [TEXT]", "Stop a worker's turn, and give it another instruction"
	}
	cmd := c.talking(use, short, 1, 2, func(ctx context.Context, talk channel.Talker, _ *channel.Directory, args []string) (err error) {
		if message.Text, err = body.read(c.app, cmp.Or(args[1:]...)); err != nil {
			return err
		}
		message.Channel, message.To = args[0], csv(to)
		return c.stored(talk.Send(ctx, message))
	})
	requiredAs(cmd, &message.As, "who it is from")
	cmd.Flags().StringVar(&to, "to", "", "who it is for, separated by commas (default everybody, or an issue's agent)")
	body.add(cmd, "text-file")
	if !interrupt {
		cmd.Flags().StringVar(&message.Mode, "delivery-mode", "", "appendOnly, requireKnownWorker or requireRunningWorker")
	}
	return cmd
}

// filterFlags select events, for messages and wait.
type filterFlags struct {
	channel.Filter
	kinds, from string
}

func (f *filterFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.kinds, "kind", "", "only these `kinds` of event, separated by commas")
	flags.StringVar(&f.from, "from", "", "only by these `names`, separated by commas")
	flags.StringVar(&f.To, "to", "", "only for this `name`, or for everybody; \"exclusive\" is any that is addressed")
	flags.StringVar(&f.Thread, "thread", "", "only on this thread of a forum")
	flags.StringVar(&f.Action, "action", "", "only this action on a forum's threads")
}

func (f *filterFlags) filter() channel.Filter {
	f.From, f.Kinds = csv(f.from), nil
	for _, kind := range csv(f.kinds) {
		f.Kinds = append(f.Kinds, model.EventKind(kind))
	}
	return f.Filter
}

func (c *channelApp) messages() *cobra.Command {
	var filters filterFlags
	var query channel.Query
	var last uint
	var raw, follow, noProgress bool
	var cmd *cobra.Command
	cmd = c.talking("messages NAME", "Show a channel's events", 1, 1, func(ctx context.Context, talk channel.Talker, d *channel.Directory, args []string) error {
		filters.Progress = !noProgress
		query.Channel, query.Filter, query.Last = args[0], filters.filter(), int(min(last, 1<<30))
		unfiltered := !raw && !c.json && !follow && last == 0 && query.Since == 0 && filters.kinds+filters.from+filters.To+filters.Thread+filters.Action == ""
		for {
			page, err := talk.Read(ctx, query)
			if err != nil {
				return err
			}
			if page.Forum && unfiltered && d != nil {
				ch, err := d.Open(args[0])
				if err != nil {
					return err
				}
				return c.printThreads(ch, "", false)
			}
			if last == 0 && cmd.Flags().Changed("last") && !query.Block {
				page.Events = nil
			}
			if err := c.printEvents(page.Events, raw); err != nil || !page.More && !follow {
				return err
			}
			query.Since, query.Last, query.Block = page.Next, 0, query.Block || !page.More
		}
	})
	filters.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&raw, "raw", false, "one event per line, as JSON")
	flags.BoolVarP(&follow, "follow", "f", false, "go on with new events")
	flags.UintVar(&last, "last", 0, "only the last `N` that match")
	flags.Int64Var(&query.Since, "since", 0, "only those after this `seq`")
	flags.BoolVar(&noProgress, "no-progress", false, "leave out progress events")
	return cmd
}

func (c *channelApp) printEvents(events []*model.Event, raw bool) error {
	for _, event := range events {
		if raw || c.json {
			if err := c.encode(event); err != nil {
				return err
			}
			continue
		}
		who := event.By
		if len(event.To) > 0 {
			who += " -> " + strings.Join(event.To, ",")
		}
		c.out.Printf("%s %s %s", words.Dim(fmt.Sprintf("#%d %s", event.Seq, event.At.Local().Format(time.TimeOnly))), words.Bold("["+words.OneLine(string(event.Kind))+"]"), words.OneLine(who))
		if gist := words.Gist(event); gist.Text != "" {
			gist.Text = strings.TrimLeft(indent(gist.Text, "    "), " ")
			c.out.Printf(": %s", gist)
		}
		c.out.Printf("\n")
	}
	return c.out.Flush()
}

// errTimedOut ends a wait with exit code 124.
var errTimedOut = errors.New("the wait timed out")

func (c *channelApp) wait() *cobra.Command {
	var filters filterFlags
	var watch channel.Watch
	var timeout string
	var since int64
	var cmd *cobra.Command
	cmd = c.talking("wait NAME", "Wait for an event, or for the reply to your last message, and print it", 1, 1,
		func(ctx context.Context, talk channel.Talker, _ *channel.Directory, args []string) error {
			limit, err := channel.ParseDuration("--timeout", timeout)
			if err != nil {
				return err
			}
			if watch.Channel, watch.Filter, watch.Timeout = args[0], filters.filter(), limit.Milliseconds(); cmd.Flags().Changed("since") {
				watch.Since = &since
			}
			page, err := talk.Wait(ctx, watch)
			if err != nil {
				return err
			}
			if err := c.printEvents(page.Events, true); err != nil || !page.TimedOut {
				return err
			}
			if watch.All {
				c.err.Printf("timeout: still waiting on %s\n", strings.Join(page.Missing, ","))
			}
			return errTimedOut
		})
	requiredAs(cmd, &watch.As, "who waits; their own events are passed over")
	filters.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&timeout, "timeout", "", "give up after a `duration` such as 90s or 10m, with exit code 124")
	flags.BoolVar(&filters.Progress, "include-progress", false, "progress events count too")
	flags.BoolVar(&watch.All, "all", false, "wait for an event from each of --from")
	flags.Int64Var(&since, "since", 0, "look at everything after this `seq`")
	return cmd
}
