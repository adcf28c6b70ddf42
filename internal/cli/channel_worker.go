package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"podium/internal/channel"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/runner"
	"podium/internal/words"
)

// addWorkerFlags adds the flags that spawn and run share.
func addWorkerFlags(cmd *cobra.Command, s *channel.Spawn) {
	flags := cmd.Flags()
	flags.StringVar(&s.Role, "agent", "", "a role, from .podium/agents/`NAME`.md or .trellis/agents/NAME.md")
	flags.StringVar(&s.Provider, "provider", "", "the `kind` of agent (default the role's, the workflow's, or the first on PATH)")
	flags.StringVar(&s.As, "as", "", "the worker's `name` (default the role's, or the provider's)")
	flags.StringVar(&s.Cwd, "cwd", "", "the `folder` that it works in, all of which it may write (default the working one)")
	flags.StringVar(&s.Model, "model", "", "the model")
	flags.StringArrayVar(&s.Files, "file", nil, "a `glob` of files for its first prompt; may be repeated")
	flags.StringArrayVar(&s.Manifests, "jsonl", nil, "a `manifest` of such files; may be repeated")
	flags.StringVar(&s.Timeout, "timeout", "", "kill it after a `duration`")
}

func (c *channelApp) warn(warning string) { c.err.Printf("%s\n", words.Warn(warning)) }

func (c *channelApp) spawn() *cobra.Command {
	var request channel.Spawn
	cmd := c.inDirectory("spawn NAME", "Start a worker agent on a channel", 1, 1, writes, func(_ context.Context, d *channel.Directory, args []string) error {
		request.Channel = args[0]
		spawned, err := d.Spawn(request)
		if err != nil {
			return err
		}
		for _, warning := range spawned.Warnings {
			c.warn(warning)
		}
		spawned.Warnings = nil
		return c.encode(spawned)
	})
	addWorkerFlags(cmd, &request)
	flags := cmd.Flags()
	flags.StringVar(&request.Resume, "resume", "", "go on with a conversation, by the sessionId of its spawned event")
	flags.StringVar(&request.Sandbox, "sandbox", "", "read-only keeps it from writing its folder (default workspace-write)")
	flags.StringVar(&request.WarnBefore, "warn-before", "", "warn this `duration` before the timeout; 0 for never (default 5m)")
	flags.StringVar(&request.By, "by", "", "who spawns it (default main)")
	flags.StringVar(&request.InboxPolicy, "inbox-policy", "", "explicitOnly, the default, or broadcastAndExplicit")
	flags.StringVar(&request.IdleTimeout, "idle-timeout", "", "kill it when it has been idle for this `duration`; 0 for never (default 5m)")
	flags.StringVar(&request.MaxLive, "max-live-workers", "", "refuse if this `number` are live; 0 for no limit (default 6)")
	return cmd
}

func (c *channelApp) run() *cobra.Command {
	var request channel.Spawn
	var body bodyFlags
	var message string
	cmd := c.inDirectory("run [NAME]", "Have a new worker answer one message, and print its answer; the timeout is 5m", 0, 1, writes,
		func(ctx context.Context, d *channel.Directory, args []string) error {
			text, err := body.read(c.app, message)
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(ctx)
			defer stop()
			request.Channel = cmp.Or(args...)
			reply, err := d.Run(ctx, request, text, c.warn)
			if err != nil {
				return err
			}
			return c.result(struct {
				Text string `json:"text"`
			}{reply}, func() { c.out.Printf("%s\n", reply) })
		})
	addWorkerFlags(cmd, &request)
	cmd.Flags().StringVar(&message, "message", "", "the message")
	body.add(cmd, "message-file")
	return cmd
}

func (c *channelApp) kill() *cobra.Command {
	var name string
	var force bool
	cmd := c.onChannel("kill NAME", "End a worker and all that it started", 1, func(ch *channel.Channel, _ []string) error { return ch.Kill(name, force) })
	requiredAs(cmd, &name, "the worker")
	cmd.Flags().BoolVar(&force, "force", false, "give it no time to end by itself")
	return cmd
}

// host reads a worker's settings from spawn, and answers with one line of JSON: empty once it is ready, or an error.
func (c *channelApp) host() *cobra.Command {
	return &cobra.Command{Use: channel.HostCommand, Hidden: true, Args: arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		// There is one of these for each worker, and it mostly waits.
		debug.SetGCPercent(25)
		proc.ShedProgram()
		c.json = true
		var spec channel.WorkerSpec
		if err := json.NewDecoder(c.stdin).Decode(&spec); err != nil {
			return err
		}
		c.scope = spec.Scope
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // Nobody reads its output for long.
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return c.withProject(ctx, writes, func(p *project.Project) error {
			return c.directory(p, func(d *channel.Directory) error {
				ch, err := d.Open(spec.Channel)
				if err != nil {
					return err
				}
				return runner.HostWorker(ctx, p, ch, spec, func() {
					_, _ = c.encode(struct{}{}), c.out.Flush()
					proc.ShedProgram()
				})
			})
		})
	}}
}
