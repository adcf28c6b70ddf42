package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/words"
	"podium/internal/workflow"
)

// maxCompletions keeps a shell from listing a whole backlog. Typing more narrows it.
const maxCompletions = 500

// completing reports whether a shell is asking for completions.
func completing(args []string) bool {
	return len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// addCompletions goes by the words of each command's usage, so that a new command needs nothing more.
func (a *app) addCompletions(cmd *cobra.Command) {
	var usage []string
	for _, word := range strings.Fields(cmd.Use)[1:] {
		usage = append(usage, strings.Trim(word, "[]"))
	}
	if cmd.ValidArgsFunction == nil && len(usage) > 0 && slices.Contains([]string{"ID", "ID...", "ATTEMPT|ID"}, usage[0]) {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			switch {
			case len(args) == 0 || usage[0] == "ID...":
				return a.completeIssue(cmd, args, typed)
			case len(args) < len(usage) && usage[len(args)] == "STATE":
				return stateNames(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if complete := a.flagCompletion(cmd, flag.Name); complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // It fails if the flag has its own.
		}
	})
	for _, child := range cmd.Commands() {
		a.addCompletions(child)
	}
}

func (a *app) flagCompletion(cmd *cobra.Command, name string) cobra.CompletionFunc {
	oneOf := func(choices ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	}
	if strings.Contains(cmd.CommandPath(), " channel ") {
		return nil // Its --agent and --state are other things.
	}
	switch name {
	case "issue", "blocked-by", "parent", "add-blockers", "remove-blockers":
		return a.completeIssue
	case "project-id":
		return completeProject
	case "project-dir":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "state":
		return oneOf(stateNames()...)
	case "agent":
		return oneOf(workflow.AgentKinds()...)
	case "log-level":
		return oneOf("debug", "info", "warn", "error")
	}
	return nil
}

func stateNames() (names []string) {
	for _, state := range model.States() {
		names = append(names, string(state))
	}
	return names
}

func (a *app) completeIssue(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var offers []cobra.Completion
	err := a.withProject(cmd.Context(), reads, func(p *project.Project) error {
		issues, err := board.Suggest(p, typed, maxCompletions)
		for _, issue := range issues {
			if !slices.Contains(given, issue.Identifier) {
				offers = append(offers, cobra.CompletionWithDesc(issue.Identifier, words.Fit(string(issue.State)+": "+issue.Title, 70)))
			}
		}
		return err
	})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func completeProject(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	known, _ := project.Known()
	for _, entry := range known {
		ids = append(ids, cobra.CompletionWithDesc(entry.ID, words.OneLine(entry.Dir)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
