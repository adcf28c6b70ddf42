package cli

import (
	"context"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"podium/internal/project"
	"podium/internal/setup"
)

func (a *app) serviceCommand() *cobra.Command {
	manager, port := setup.Systemd, 0
	if runtime.GOOS == "darwin" {
		manager = setup.Launchd
	}
	var cmd *cobra.Command
	cmd = a.command("service", "Print a systemd or launchd unit that keeps the scheduler running", 0, 0, writes, func(_ context.Context, p *project.Project, _ []string) error {
		var flags []string
		if err := requirePort(port); err != nil {
			return err
		} else if cmd.Flags().Changed("port") {
			flags = []string{"--port", strconv.Itoa(port)}
		}
		service, err := setup.NewService(p, manager, flags...)
		if err != nil {
			return err
		}
		return a.result(service, func() {
			a.out.Printf("%s", service.Text)
			_ = a.out.Flush() // Main reports it.
			a.err.Printf("\nSave this as %s, and then run:\n  %s\n", service.File, service.Start)
		})
	})
	cmd.Flags().StringVar(&manager, "format", manager, "systemd or launchd")
	cmd.Flags().IntVar(&port, "port", 0, "also serve the dashboard and the API on this `port` (default server.port)")
	return cmd
}
