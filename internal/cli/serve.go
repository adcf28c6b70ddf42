package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/web"
	"podium/internal/workflow"
)

// usualPort is for the commands that always serve.
const usualPort = 8765

// serveOptions say where the dashboard and the API are served, if anywhere.
type serveOptions struct {
	flags *pflag.FlagSet
	host  string
	port  int
	// always serves even if neither a flag nor the workflow gives a port.
	always bool
}

func (o *serveOptions) addFlags(cmd *cobra.Command) {
	o.flags = cmd.Flags()
	o.flags.IntVar(&o.port, "port", 0, "serve the dashboard and the API on this `port`; 0 picks a free one, and no number 8765 (default server.port)")
	o.flags.IntVar(&o.port, "http", 0, "the same as --port")
	o.flags.StringVar(&o.host, "host", "", "the `address` to serve on (default server.host, or 127.0.0.1)")
}

// withUsualPort gives a --port or --http that has no number the usual one. The flag package
// could do so only by refusing `--port 0`, with a space.
func withUsualPort(root *cobra.Command, args []string) []string {
	filled := slices.Clone(args)
	for i, arg := range args {
		if (arg == "--port" || arg == "--http") && (i+1 == len(args) || strings.HasPrefix(args[i+1], "--")) {
			filled[i] = fmt.Sprintf("%s=%d", arg, usualPort)
		}
	}
	if !slices.Equal(filled, args) {
		if cmd, _, err := root.Find(filled); err == nil && cmd.Flags().Lookup("http") != nil {
			return filled
		}
	}
	return args
}

func requirePort(port int) error {
	if port < 0 || port > workflow.MaxPort {
		return model.Errorf(model.CodeInvalid, "--port must be from 0 to %d, not %d", workflow.MaxPort, port)
	}
	return nil
}

// serve starts the dashboard, if one is asked for, and returns the link that logs a browser in.
func (a *app) serve(ctx context.Context, p *project.Project, options serveOptions, log *slog.Logger) (link string, stop func() error, err error) {
	wf, err := p.Workflow()
	if err != nil {
		wf = workflow.Defaults() // The dashboard shows what is wrong.
	}
	port := wf.Server.Port
	if options.flags.Changed("port") || options.flags.Changed("http") {
		port = &options.port
	} else if port == nil && (options.always || options.host != "") {
		port = new(usualPort)
	}
	if port == nil {
		return "", func() error { return nil }, nil
	}
	if err := requirePort(*port); err != nil {
		return "", nil, err
	}
	d, err := a.openDesk(ctx, p, log)
	if err != nil {
		return "", nil, err
	}
	server, err := web.Serve(d, cmp.Or(options.host, wf.Server.Host), *port)
	if err != nil {
		return "", nil, cmp.Or(err, d.Close())
	}
	withdraw, err := p.Announce(server.URL)
	if err != nil {
		return "", nil, cmp.Or(err, server.Close(), d.Close())
	}
	// Not through the log, which may go to a file.
	if a.json {
		a.err.Printf("{\"dashboard\":\"%s\"}\n", server.Link)
	} else {
		a.err.Printf("Dashboard: %s\n", server.Link)
	}
	return server.Link, func() error { withdraw(); return cmp.Or(server.Close(), d.Close()) }, nil
}

// openDesk gives a face the workflow that p's scheduler goes by.
func (a *app) openDesk(ctx context.Context, p *project.Project, log *slog.Logger) (*desk.Desk, error) {
	d, err := desk.Open(ctx, a.place, actor(), log)
	if err == nil && p.Source.Fixed {
		d.Project.Source.Fixed = true
		_, _ = d.Project.Workflow() // Now, before any edit. The face shows what is wrong with it.
	}
	return d, err
}

func (a *app) serveCommand() *cobra.Command {
	options := startOptions{web: serveOptions{always: true}}
	cmd := &cobra.Command{
		Use: "serve", Short: "Start the scheduler with the dashboard", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.start(cmd.Context(), options) },
	}
	options.addFlags(cmd, false)
	cmd.Flags().BoolVar(&options.reload, "reload", false, "apply edits to the workflow at once, also with a profile other than local")
	exclusive(cmd, "reload", "no-reload")
	return cmd
}

func (a *app) serveWebCommand() *cobra.Command {
	options := serveOptions{always: true}
	cmd := a.command("serve-web", "Serve the dashboard alone; it starts no agent", 0, 0, writes, func(ctx context.Context, p *project.Project, _ []string) error {
		log, closeLog := a.openLog(slog.LevelInfo)
		defer closeLog()
		ctx, stopListening := untilSignal(ctx)
		defer stopListening()
		_, stop, err := a.serve(ctx, p, options, log)
		if err != nil {
			return err
		}
		<-ctx.Done()
		return stop()
	})
	options.addFlags(cmd)
	return cmd
}

func (a *app) tokenCommand() *cobra.Command {
	return a.command("token", "Print the token for the API and the dashboard", 0, 0, writes, func(_ context.Context, p *project.Project, _ []string) error {
		token, err := p.Token()
		if err != nil {
			return err
		}
		return a.result(struct {
			Token string `json:"token"`
		}{token}, func() { a.out.Printf("%s\n", token) })
	})
}
