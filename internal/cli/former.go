package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/words"
)

// formerCommands keep the scripts and habits of the tools that Podium replaces working. The help leaves them out.
func (a *app) formerCommands() []*cobra.Command {
	initWorkflow, initDB := a.setupCommand("init-workflow"), a.boardInit()
	alias(initWorkflow.Flags(), "non-interactive", "defaults", "")
	initDB.Use = "init-db"
	commands := []*cobra.Command{initWorkflow, initDB, a.pollOnceCommand(), {Use: "repo", DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error {
		return model.Errorf(model.CodeInvalid, "The 'repo' command has been removed. Use 'podium project start --project-dir <path>'.")
	}}}
	for _, cmd := range commands {
		cmd.Hidden = true
	}
	return commands
}

func (a *app) pollOnceCommand() *cobra.Command {
	return a.command("poll-once", "Read the tracker into the board, and start nothing", 0, 0, writes, func(ctx context.Context, p *project.Project, _ []string) error {
		log, closeLog := a.openLog(slog.LevelWarn)
		err := control.Poll(ctx, p, log)
		if closeLog(); err != nil {
			return err
		}
		local, err := statusOf(p)
		if err != nil {
			return err
		}
		return a.result(local, func() { a.out.Printf("Read the tracker. Open issues: %s\n", words.Counts(local.Counts)) })
	})
}

// workerRunCommand is symphony-dbcli's spelling of `run --issue`.
func (a *app) workerRunCommand() *cobra.Command {
	var repo, number, kind string
	cmd := a.command("run --repo OWNER/NAME --issue N", "Work on one ticket, as 'podium run --issue' does", 0, 0, writes, func(ctx context.Context, p *project.Project, _ []string) error {
		return a.runIssue(ctx, p, repo+"#"+number, kind)
	})
	cmd.Hidden = true
	cmd.Flags().StringVar(&repo, "repo", "", "the ticket's repository, as owner/name")
	cmd.Flags().StringVar(&number, "issue", "", "its `number`")
	cmd.Flags().StringVar(&kind, "task-type", "", "code or research (default by its labels)")
	_ = errors.Join(cmd.MarkFlagRequired("repo"), cmd.MarkFlagRequired("issue"))
	return cmd
}
