package cli

import (
	"os"

	"github.com/spf13/cobra"

	"podium/internal/model"
	"podium/internal/tools"
)

// toolCommand gives the host tools to an agent that has a shell but no MCP. It
// runs inside the sandbox, so it opens no project.
func (a *app) toolCommand() *cobra.Command {
	call := func(use, short, tool string, most int, argumentsOf func(args []string) tools.Arguments) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: arguments(1, most), RunE: func(cmd *cobra.Command, args []string) error {
			url := os.Getenv(tools.URLVariable)
			if url == "" {
				return model.Errorf(model.CodeInvalid, "`podium tool` is for an agent inside a run; %s is not set here", tools.URLVariable)
			}
			reply, err := tools.Call(cmd.Context(), url, os.Getenv(tools.TokenVariable), tool, argumentsOf(append(args, "")))
			if err != nil {
				return err
			}
			return a.result(struct {
				Reply string `json:"reply"`
			}{reply}, func() { a.err.Printf("%s\n", reply) })
		}}
	}
	return group("tool", "Use a run's host tools from an agent's shell",
		call("ask QUESTION", "Ask the person; the issue parks when the turn ends", tools.Ask, 1,
			func(args []string) tools.Arguments { return tools.Arguments{Question: args[0]} }),
		call("comment TEXT", "Comment on the issue", tools.Comment, 1,
			func(args []string) tools.Arguments { return tools.Arguments{Body: args[0]} }),
		call("follow-up TITLE [DESCRIPTION]", "File an issue in the backlog", tools.FollowUp, 2,
			func(args []string) tools.Arguments { return tools.Arguments{Title: args[0], Description: args[1]} }),
		call("move STATE", "Move the issue, in the agent lifecycle", tools.Move, 1,
			func(args []string) tools.Arguments { return tools.Arguments{State: args[0]} }),
	)
}
