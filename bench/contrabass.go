package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

const contrabassName = "Contrabass"

// contrabassWorkflow runs one agent for each issue of its local board, and no teams.
const contrabassWorkflow = `---
max_concurrency: %d
poll_interval_ms: 30000
stall_timeout_ms: 900000
agent_timeout_ms: 900000
tracker: {type: internal}
agent: {type: codex}
codex: {binary_path: %q}
team: {execution_mode: single, worker_mode: goroutine}
---
{{ issue.title }}
`

type contrabass struct{ binary string }

func (contrabass) name() string { return contrabassName }

func (c contrabass) serveAgents(ctx context.Context, place *scratch, tasks []task) (*site, error) {
	path := place.path("repository", "WORKFLOW.md")
	if err := os.WriteFile(path, fmt.Appendf(nil, contrabassWorkflow, len(tasks), place.agent+" app-server"), 0o644); err != nil {
		return nil, err
	}
	command := func(ctx context.Context, args ...string) *exec.Cmd {
		cmd := place.command(ctx, c.binary, append(args, "--config", path)...)
		cmd.Env = append(cmd.Env, "CONTRABASS_NO_UPDATE_CHECK=1")
		return cmd
	}
	for _, t := range tasks {
		if _, err := output(command(ctx, "board", "create", "--title", t.title())); err != nil {
			return nil, err
		}
	}
	return startSite(ctx, "", nil, func(ctx context.Context, port string) *exec.Cmd { return command(ctx, "--no-tui", "--port", port) })
}
