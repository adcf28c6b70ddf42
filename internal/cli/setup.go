package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"podium/internal/project"
	"podium/internal/setup"
	"podium/internal/words"
	"podium/internal/workflow"
)

func (a *app) setupCommand(name string) *cobra.Command {
	var request setup.Request
	var unattended bool
	cmd := a.command(name, "Ask a few questions, and write WORKFLOW.md", 0, 0, reads, func(ctx context.Context, p *project.Project, _ []string) error {
		if !unattended && a.attended() {
			request.Asker = a.newAsker()
		}
		result, err := setup.Run(ctx, p, request)
		if err != nil {
			return err
		}
		return a.result(result, func() { a.printSetup(result) })
	})
	flags := cmd.Flags()
	flags.BoolVar(&unattended, "non-interactive", false, "ask nothing, as without a terminal: take the flags and the defaults")
	flags.BoolVar(&request.DryRun, "dry-run", false, "say what would become of each file, and write none; --verbose shows their text")
	flags.BoolVar(&request.Force, "force", false, "replace a workflow that you wrote or edited, and keep a copy of it")
	flags.StringVar(&request.Output, "output", "", "write the workflow to this `file` (default WORKFLOW.md in the project)")
	flags.StringVar(&request.Agent, "agent", "", "the `kind` of agent (default the first on PATH)")
	flags.StringVar(&request.Tracker, "tracker", "", "board, github, github-project or linear")
	flags.StringVar((*string)(&request.Lifecycle), "lifecycle", "", "managed, or agent to have the agent push and move the ticket")
	flags.StringVar(&request.Project, "project", "", "a GitHub Project's address or id; in Linear, a project's address or slug, or a team's key")
	flags.StringVar(&request.Repo, "repo", "", "the repository, as owner/name; in a folder that is in none, also an address or a path")
	flags.StringVar(&request.APIURL, "api-url", "", "the tracker's `address`, for GitHub Enterprise")
	flags.StringSliceVar(&request.Active, "active", nil, "the `columns` whose tickets agents take")
	flags.StringSliceVar(&request.Terminal, "terminal", nil, "the `columns` that end the work")
	flags.StringSliceVar(&request.Labels, "labels", nil, "take only tickets with these `labels` (default podium, on GitHub Issues)")
	alias(flags, "labels", "label", "")
	flags.BoolVar(&request.AssignedOnly, "assigned-only", false, "take only tickets that are assigned to you")
	flags.StringArrayVar(&request.Checks, "check", nil, "a `command` that every change must pass; may be repeated (default detected)")
	return cmd
}

func (a *app) printSetup(result *setup.Result) {
	if a.attended() {
		a.out.Printf("\n")
	}
	for _, file := range result.Files {
		action, why := string(file.Action), ""
		switch {
		case result.DryRun && file.Text != "":
			action = "would be " + action
		case file.Action == setup.Kept:
			why = ", because it has edits that are not setup's"
		case file.Backup != "":
			why = "; yours is kept as " + nearby(file.Backup)
		}
		a.out.Printf("%s: %s%s\n", words.Bold(nearby(file.Path)), action, why)
		if a.verbose && file.Text != "" {
			a.out.Printf("%s\n", indent(file.Text, "    "))
		}
	}
	for _, check := range result.Checks {
		a.out.Printf("Check: %s\n", check)
	}
	for _, note := range result.Notes {
		a.out.Printf("%s\n", words.Warn(note))
	}
	if result.DryRun {
		return
	}
	program := "podium"
	if path := result.Files[0].Path; path != filepath.Join(result.Project, workflow.FileName) {
		program += " --project-dir " + shellWord(nearby(result.Project)) + " --config " + shellWord(nearby(path))
	} else if a.place.Dir != "" {
		program += " --project-dir " + shellWord(nearby(result.Project))
	}
	second := "start --dry-run"
	if result.Tracker == workflow.Board {
		second = `board create --title "Your first task"`
	}
	a.out.Printf("\nNext:\n  %[1]s doctor\n  %[1]s %[2]s\n  %[1]s start\n", program, second)
}

// nearby shortens a path that is beneath the current folder.
func nearby(path string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
