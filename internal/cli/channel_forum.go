package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"podium/internal/channel"
	"podium/internal/model"
	"podium/internal/words"
)

func (c *channelApp) post() *cobra.Command {
	var post channel.Post
	var body bodyFlags
	var entries contextFlags
	var labels, assignees string
	var cmd *cobra.Command
	cmd = c.talking("post NAME ACTION", "Act on a forum's thread: opened, comment, status, labels, assignees, summary or processed", 2, 2,
		func(ctx context.Context, talk channel.Talker, _ *channel.Directory, args []string) (err error) {
			if post.Text, err = body.read(c.app, post.Text); err != nil {
				return err
			}
			if cmd.Flags().Changed("labels") {
				post.Labels = csv(labels)
			}
			if cmd.Flags().Changed("assignees") {
				post.Assignees = csv(assignees)
			}
			post.Channel, post.Action, post.Context = args[0], args[1], entries.entries()
			return c.stored(talk.Post(ctx, post))
		})
	requiredAs(cmd, &post.As, "who it is by")
	flags := cmd.Flags()
	flags.StringVar(&post.Thread, "thread", "", "the thread's `key`; opened makes one up if there is none")
	flags.StringVar(&post.Title, "title", "", "its title")
	flags.StringVar(&post.Text, "text", "", "what to say")
	flags.StringVar(&post.Description, "description", "", "what the thread is about")
	flags.StringVar(&post.Status, "status", "", "its new status")
	flags.StringVar(&post.Summary, "summary", "", "its new summary")
	flags.StringVar(&labels, "labels", "", "replace its labels, separated by commas")
	flags.StringVar(&assignees, "assignees", "", "replace its assignees, separated by commas")
	body.add(cmd, "text-file")
	entries.add(cmd, "context-")
	return cmd
}

// encodeEach prints one line of JSON for each value.
func encodeEach[T any](a *app, values []T) error {
	for _, value := range values {
		if err := a.encode(value); err != nil {
			return err
		}
	}
	return nil
}

func (c *channelApp) forum() *cobra.Command {
	var status string
	var raw bool
	cmd := c.onChannel("forum NAME", "List a forum's threads", 1, func(ch *channel.Channel, _ []string) error { return c.printThreads(ch, status, raw) })
	cmd.Flags().StringVar(&status, "status", "", "only threads with this status")
	cmd.Flags().BoolVar(&raw, "raw", false, "one thread per line, as JSON")
	return cmd
}

func (c *channelApp) printThreads(ch *channel.Channel, status string, raw bool) error {
	threads, err := ch.Threads(status)
	switch {
	case err != nil:
		return err
	case raw || c.json:
		return encodeEach(c.app, threads)
	case len(threads) == 0:
		c.out.Printf("(no threads)\n")
		return nil
	}
	c.out.Printf("THREAD  STATUS  TITLE\n")
	for _, thread := range threads {
		line := headingOf(thread)
		if len(thread.Labels) > 0 {
			line += " labels=" + strings.Join(thread.Labels, ",")
		}
		if len(thread.Assignees) > 0 {
			line += " assignees=" + strings.Join(thread.Assignees, ",")
		}
		c.out.Printf("%s\n", words.OneLine(line))
	}
	return nil
}

func headingOf(thread *channel.Thread) string {
	return strings.TrimSpace(thread.Key + " [" + thread.Status + "] " + thread.Title)
}

func (c *channelApp) thread() *cobra.Command {
	var raw bool
	cmd := c.onChannel("thread NAME KEY", "Show one thread of a forum", 2, func(ch *channel.Channel, args []string) error {
		thread, err := ch.Thread(args[0])
		if err != nil {
			return err
		}
		if !raw && !c.json {
			c.out.Printf("%s\n", words.Bold(words.OneLine(headingOf(thread))))
			for _, field := range [][2]string{
				{"description", thread.Description}, {"labels", strings.Join(thread.Labels, ",")}, {"assignees", strings.Join(thread.Assignees, ",")}, {"summary", thread.Summary},
			} {
				if field[1] != "" {
					c.out.Printf("%s: %s\n", field[0], field[1])
				}
			}
		}
		return c.printEvents(thread.Events, raw)
	})
	cmd.Flags().BoolVar(&raw, "raw", false, "one event per line, as JSON")

	var as string
	rename := c.onChannel("rename NAME OLD NEW", "Give a thread a new key; the old one still leads to it", 3,
		func(ch *channel.Channel, args []string) error { return c.stored(ch.Rename(as, args[0], args[1])) })
	requiredAs(rename, &as, "who renames it")
	cmd.AddCommand(rename)
	return cmd
}

func (c *channelApp) context() *cobra.Command {
	var as, thread string
	var entries contextFlags
	var raw bool
	change := func(action, short string) *cobra.Command {
		cmd := c.onChannel(action+" NAME", short, 1, func(ch *channel.Channel, _ []string) error {
			return c.stored(ch.ChangeContext(as, action, thread, entries.entries()))
		})
		cmd.Flags().StringVar(&as, "as", "main", "who it is by")
		entries.add(cmd, "")
		return cmd
	}
	list := c.onChannel("list NAME", "List the current context", 1, func(ch *channel.Channel, _ []string) error {
		current, err := ch.Context(thread)
		if err != nil {
			return err
		}
		if raw || c.json {
			return encodeEach(c.app, current)
		}
		if len(current) == 0 {
			c.out.Printf("(no context)\n")
		}
		for _, entry := range current {
			c.out.Printf("%-4s %s%s\n", entry.Type, words.OneLine(entry.Path), words.Fit(entry.Text, 200))
		}
		return nil
	})
	list.Flags().BoolVar(&raw, "raw", false, "one entry per line, as JSON")
	cmd := group("context", "Keep files and notes with a channel or a thread", change("add", "Add context"), change("delete", "Remove context"), list)
	cmd.PersistentFlags().StringVar(&thread, "thread", "", "a thread's `key`, for its context and not the channel's")
	return cmd
}

func (c *channelApp) title() *cobra.Command {
	var as, title string
	set := c.onChannel("set NAME --title TEXT", "Give a channel a title", 1, func(ch *channel.Channel, _ []string) error {
		if strings.TrimSpace(title) == "" {
			return model.Errorf(model.CodeInvalid, "give a title with --title, or use `podium channel title clear`")
		}
		return c.stored(ch.SetTitle(as, title))
	})
	set.Flags().StringVar(&title, "title", "", "the title")
	remove := c.onChannel("clear NAME", "Take a channel's title away", 1, func(ch *channel.Channel, _ []string) error { return c.stored(ch.SetTitle(as, "")) })
	cmd := group("title", "Set or clear a channel's title", set, remove)
	cmd.PersistentFlags().StringVar(&as, "as", "main", "who it is by")
	return cmd
}
