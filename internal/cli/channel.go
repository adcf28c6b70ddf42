package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"podium/internal/channel"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/tools"
	"podium/internal/words"
)

// channelApp is what the channel commands share.
type channelApp struct {
	*app
	scope string
}

func (a *app) channelCommand() *cobra.Command {
	c := &channelApp{app: a}
	cmd := group("channel", "Spawn, steer and wait for worker agents through a shared log",
		c.create(), c.list(), c.send(false), c.send(true), c.messages(), c.wait(), c.spawn(), c.run(), c.kill(), c.remove(), c.prune(),
		c.post(), c.forum(), c.thread(), c.context(), c.title(), c.importLogs(), c.host())
	cmd.PersistentFlags().StringVar(&c.scope, "scope", "", "project or global (default the project, and for an existing channel then global)")
	cmd.PersistentPreRun = func(*cobra.Command, []string) { a.boardUse.none = true }
	return cmd
}

func (c *channelApp) directory(p *project.Project, use func(*channel.Directory) error) error {
	d := &channel.Directory{Project: p, Scope: c.scope}
	return cmp.Or(use(d), d.Close())
}

// inDirectory builds a command on the channels that the project can see.
func (c *channelApp) inDirectory(use, short string, least, most int, mode access, act func(context.Context, *channel.Directory, []string) error) *cobra.Command {
	cmd := c.command(use, short, least, most, mode, func(ctx context.Context, p *project.Project, args []string) error {
		return c.directory(p, func(d *channel.Directory) error { return act(ctx, d, args) })
	})
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if os.Getenv(tools.ChannelVariable) != "" {
			return model.Errorf(model.CodeInvalid, "a worker can use only send, interrupt, wait, messages and post, on its own channel")
		}
		return nil
	}
	return cmd
}

// onChannel builds a command whose first argument is a channel.
func (c *channelApp) onChannel(use, short string, count int, act func(*channel.Channel, []string) error) *cobra.Command {
	return c.inDirectory(use, short, count, count, reads, func(_ context.Context, d *channel.Directory, args []string) error {
		ch, err := d.Open(args[0])
		if err != nil {
			return err
		}
		return act(ch, args[1:])
	})
}

// talking builds a command that also works for a worker in its sandbox, where d is nil.
func (c *channelApp) talking(use, short string, least, most int, act func(context.Context, channel.Talker, *channel.Directory, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: arguments(least, most), RunE: func(cmd *cobra.Command, args []string) error {
		if token := os.Getenv(tools.ChannelVariable); token != "" {
			return act(cmd.Context(), tools.Remote{URL: os.Getenv(tools.URLVariable), Token: token}, nil, args)
		}
		return c.withProject(cmd.Context(), reads, func(p *project.Project) error {
			return c.directory(p, func(d *channel.Directory) error { return act(cmd.Context(), d.Talker("cli"), d, args) })
		})
	}}
}

// stored prints an event that was just added, as one line of JSON.
func (c *channelApp) stored(event *model.Event, err error) error {
	if err != nil {
		return err
	}
	return c.encode(event)
}

// csv splits a list of names; an empty one is an empty list.
func csv(text string) []string {
	names := strings.Split(text, ",")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// contextFlags are repeatable flags for files and texts.
type contextFlags struct{ files, texts []string }

func (f *contextFlags) add(cmd *cobra.Command, prefix string) {
	cmd.Flags().StringArrayVar(&f.files, prefix+"file", nil, "an absolute `path` as context; may be repeated")
	cmd.Flags().StringArrayVar(&f.texts, prefix+"raw", nil, "a `text` as context; may be repeated")
}

func (f *contextFlags) entries() (entries []model.ContextEntry) {
	for _, path := range f.files {
		entries = append(entries, model.ContextEntry{Type: "file", Path: path})
	}
	for _, text := range f.texts {
		entries = append(entries, model.ContextEntry{Type: "raw", Text: text})
	}
	return entries
}

// bodyFlags give a text that is not on the command line.
type bodyFlags struct {
	stdin bool
	file  string
}

func (f *bodyFlags) add(cmd *cobra.Command, fileFlag string) {
	cmd.Flags().BoolVar(&f.stdin, "stdin", false, "read the text from standard input")
	cmd.Flags().StringVar(&f.file, fileFlag, "", "read the text from a `file`")
}

func (f *bodyFlags) read(a *app, text string) (_ string, err error) {
	if f.stdin {
		f.file = "-"
	}
	if text == "" && f.file == "" {
		return "", nil
	}
	if text == "" {
		text, err = a.readText(f.file, model.MaxMessage)
	}
	if err != nil || len(text) > model.MaxMessage {
		return text, err // It is refused as too long, which trimming must not hide.
	}
	if text = strings.TrimRight(text, " \t\r\n"); text == "" {
		return "", model.Errorf(model.CodeInvalid, "the text is empty")
	}
	return text, nil
}

func requiredAs(cmd *cobra.Command, into *string, usage string) {
	cmd.Flags().StringVar(into, "as", "", usage+" (required)")
	_ = cmd.MarkFlagRequired("as")
}

func (c *channelApp) create() *cobra.Command {
	var topic model.Topic
	var entries contextFlags
	var by, labels string
	var force bool
	cmd := c.inDirectory("create NAME", "Make a channel", 1, 1, writes, func(_ context.Context, d *channel.Directory, args []string) error {
		cwd, _ := os.Getwd()
		if topic.Cwd, topic.Context = cmp.Or(topic.Cwd, cwd), entries.entries(); labels != "" {
			topic.Labels = csv(labels)
		}
		ch, err := d.Create(args[0], by, topic, force)
		if err != nil {
			return err
		}
		summary, err := ch.Summary()
		if err != nil {
			return err
		}
		return c.result(summary, func() { c.out.Printf("Created channel '%s' (%s) at %s\n", ch.Name, ch.Type, ch.Dir()) })
	})
	flags := cmd.Flags()
	flags.StringVar((*string)(&topic.Type), "type", "chat", "chat or forum")
	flags.StringVar(&topic.Task, "task", "", "the `path` of the task that it belongs to")
	flags.StringVar(&topic.Project, "project", "", "a `slug` to record")
	flags.StringVar(&labels, "labels", "", "labels, separated by commas")
	flags.StringVar(&topic.Description, "description", "", "what it is for")
	flags.StringVar(&topic.Cwd, "cwd", "", "the `folder` to record (default the working one)")
	flags.StringVar(&by, "by", "main", "who makes it")
	flags.BoolVar(&force, "force", false, "kill the workers of a channel of that name, and replace it")
	flags.BoolVar(&topic.Ephemeral, "ephemeral", false, "hide it from the list, for 'prune --ephemeral'")
	entries.add(cmd, "context-")
	return cmd
}

func (c *channelApp) list() *cobra.Command {
	var options channel.ListOptions
	cmd := c.inDirectory("list", "List channels, the most recently active first", 0, 0, reads, func(_ context.Context, d *channel.Directory, _ []string) error {
		summaries, hidden, err := d.List(options)
		if err != nil {
			return err
		}
		return c.result(summaries, func() {
			rows := [][]string{{"NAME", "WORKERS", "EVENTS", "LAST", "KIND", "TYPE", "TASK"}}
			for _, s := range summaries {
				if s.Ephemeral {
					s.Name += "*"
				}
				rows = append(rows, []string{
					s.Name, strconv.Itoa(s.WorkersAlive) + "/" + strconv.Itoa(s.WorkersTotal), strconv.FormatInt(s.TotalEvents, 10),
					s.LastAt.Local().Format(time.DateTime), string(s.LastEventKind), string(s.Type), words.Fit(cmp.Or(s.Task, s.Description, "-"), 60),
				})
			}
			if options.AllProjects {
				rows[0] = append(rows[0], "PROJECT")
				for i, s := range summaries {
					rows[i+1] = append(rows[i+1], s.Project)
				}
			}
			if len(summaries) == 0 {
				rows = [][]string{{"(no channels match)"}}
			}
			if c.out.Table(rows); hidden > 0 {
				c.out.Printf("\n%s\n", words.Dim("("+model.Count(hidden, "ephemeral channel")+" hidden; --all shows them)"))
			}
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&options.Task, "project", "", "only channels whose task contains this `text`")
	flags.BoolVar(&options.All, "all", false, "include ephemeral channels, marked *")
	flags.BoolVar(&options.Issues, "issues", false, "include the channels of issues")
	flags.BoolVar(&options.AllProjects, "all-projects", false, "look in every project")
	return cmd
}

func (c *channelApp) remove() *cobra.Command {
	return c.onChannel("rm NAME", "Kill a channel's workers and erase it", 1, func(ch *channel.Channel, _ []string) error {
		if err := ch.Remove(); err != nil {
			return err
		}
		return c.result(channel.Who{Channel: ch.Name}, func() { c.out.Printf("Removed channel '%s'\n", ch.Name) })
	})
}

func (c *channelApp) prune() *cobra.Command {
	var options channel.PruneOptions
	var idle, keep string
	var dryRun bool
	cmd := c.inDirectory("prune", "Show, or with --yes erase, unused channels; of every project unless --scope is given", 0, 0, reads,
		func(_ context.Context, d *channel.Directory, _ []string) error {
			age, err := channel.ParseDuration("--idle", idle)
			if err != nil {
				return err
			}
			if options.Keep, options.Remove = csv(keep), options.Remove && !dryRun; idle != "" {
				options.Idle = &age
			}
			pruned, err := d.Prune(options)
			if err != nil {
				return err
			}
			return c.result(pruned, func() {
				var rows [][]string
				for _, p := range pruned {
					rows = append(rows, []string{"", p.Name, p.LastAt.Local().Format(time.DateTime), "(" + p.Reason + ")"})
				}
				switch c.out.Table(rows); {
				case len(pruned) == 0:
					c.out.Printf("(nothing to prune)\n")
				case options.Remove:
					c.out.Printf("\nRemoved %d channel(s)\n", len(pruned))
				default:
					c.out.Printf("\n(dry-run) would remove %d channel(s)\n", len(pruned))
				}
			})
		})
	flags := cmd.Flags()
	flags.BoolVar(&options.All, "all", false, "all that have no live worker")
	flags.BoolVar(&options.Empty, "empty", false, "those in which nothing was said")
	flags.BoolVar(&options.Ephemeral, "ephemeral", false, "the ephemeral ones")
	flags.StringVar(&idle, "idle", "", "those that have been idle for a `duration`, such as 7d")
	flags.StringVar(&keep, "keep", "", "`names` to leave, separated by commas")
	flags.BoolVar(&options.Remove, "yes", false, "erase them")
	flags.BoolVar(&dryRun, "dry-run", false, "only show them, even with --yes")
	return cmd
}

func (c *channelApp) importLogs() *cobra.Command {
	return c.inDirectory("import [PATH...]", "Read Trellis logs; by default those of this folder, and the global ones", 0, -1, writes,
		func(_ context.Context, d *channel.Directory, args []string) error {
			imported, err := d.Import(args)
			if err != nil && c.json {
				return err
			}
			return cmp.Or(c.result(imported, func() {
				for _, i := range imported {
					if i.Existed {
						c.out.Printf("Skipped '%s': a %s channel has that name\n", i.Name, i.Scope)
						continue
					}
					c.out.Printf("Imported '%s' (%s): %s\n", i.Name, i.Scope, model.Count(i.Events, "event"))
					if i.Renumbered > 0 {
						c.err.Printf("%s: %s had a number that was taken, and now come last\n", i.Name, model.Count(i.Renumbered, "event"))
					}
					if len(i.BadLines) > 0 {
						c.err.Printf("%s: %s held no event, from %s\n", i.Name, model.Count(len(i.BadLines), "line"), i.Fault)
					}
				}
			}), err)
		})
}
