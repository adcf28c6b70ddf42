package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"podium/internal/channel"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/tools"
	"podium/internal/tools/person"
)

// toolCommand gives the host tools to an agent that has a shell but no MCP. It
// runs inside the sandbox, so it opens no project.
func (a *app) toolCommand() *cobra.Command {
	call := func(use, short string, least, most int, callOf func(args []string) (tool string, arguments any)) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: arguments(least, most), RunE: func(cmd *cobra.Command, args []string) error {
			url := os.Getenv(tools.URLVariable)
			if url == "" {
				return model.Errorf(model.CodeInvalid, "`podium tool` is for an agent inside a run; %s is not set here", tools.URLVariable)
			}
			tool, arguments := callOf(append(args, ""))
			if text, written := arguments.(json.RawMessage); written && !json.Valid(text) {
				return usageError(cmd, errors.New("the tool's arguments are not valid JSON"))
			}
			reply, err := tools.Call(cmd.Context(), url, os.Getenv(tools.TokenVariable), tool, arguments)
			if err != nil {
				return err
			}
			return a.result(struct {
				Reply string `json:"reply"`
			}{reply}, func() {
				// Standard output is a command agent's message, so only a result that was asked for goes there.
				if cmd.Name() == "call" {
					a.out.Printf("%s\n", reply)
				} else {
					a.err.Printf("%s\n", reply)
				}
			})
		}}
	}
	return group("tool", "Use a run's host tools from an agent's shell",
		call("ask QUESTION", "Ask the person; the issue parks when the turn ends", 1, 1,
			func(args []string) (string, any) { return tools.Ask, tools.Arguments{Question: args[0]} }),
		call("comment TEXT", "Comment on the issue", 1, 1,
			func(args []string) (string, any) { return tools.Comment, tools.Arguments{Body: args[0]} }),
		call("follow-up TITLE [DESCRIPTION]", "File an issue in the backlog", 1, 2,
			func(args []string) (string, any) {
				return tools.FollowUp, tools.Arguments{Title: args[0], Description: args[1]}
			}),
		call("move STATE", "Move the issue, in the agent lifecycle", 1, 1,
			func(args []string) (string, any) { return tools.Move, tools.Arguments{State: args[0]} }),
		call("push", "Push the issue's branch, in the agent lifecycle", 0, 0,
			func([]string) (string, any) { return tools.Push, tools.Arguments{} }),
		call("call TOOL JSON", "Call any of the run's tools, such as github_api or linear_graphql", 2, 2,
			func(args []string) (string, any) { return args[0], json.RawMessage(args[1]) }),
	)
}

func (a *app) mcpCommand() *cobra.Command {
	return a.command("mcp", "Offer the board and the channels to your own agent, as MCP tools on standard input and output", 0, 0, writes,
		func(ctx context.Context, p *project.Project, _ []string) error {
			channels := &channel.Directory{Project: p}
			return cmp.Or(tools.ServeStdio(ctx, person.Tools(p, channels, actor())), channels.Close())
		})
}
