package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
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

func (c contrabass) openCommands(ctx context.Context, place *scratch, issues int) (commands, error) {
	board, err := c.openBoard(ctx, place, backlog{})
	if err != nil {
		return nil, err
	}
	return board.command, board.fill(ctx, issues, "todo")
}

func (c contrabass) reside(ctx context.Context, place *scratch, b backlog) (*daemon, error) {
	board, err := c.openBoard(ctx, place, b)
	if err != nil {
		return nil, err
	}
	return startDaemon(ctx, func(ctx context.Context) *exec.Cmd { return board.command(ctx, "--no-tui") }, nil)
}

func (c contrabass) serveAgents(ctx context.Context, place *scratch, tasks []task) (*site, error) {
	board, err := c.openBoard(ctx, place, backlog{waiting: tasks})
	if err != nil {
		return nil, err
	}
	return startSite(ctx, "", nil, func(ctx context.Context, port string) *exec.Cmd {
		return board.command(ctx, "--no-tui", "--port", port)
	})
}

func (c contrabass) openBoard(ctx context.Context, place *scratch, b backlog) (contrabassBoard, error) {
	board := contrabassBoard{binary: c.binary, place: place}
	if err := os.WriteFile(board.workflow(), fmt.Appendf(nil, contrabassWorkflow, b.slots(), place.agentCommand()), 0o644); err != nil {
		return board, err
	}
	if err := board.fill(ctx, b.finished, "done"); err != nil {
		return board, err
	}
	for _, t := range b.waiting {
		if _, err := output(board.command(ctx, "board", "create", "--title", t.title())); err != nil {
			return board, err
		}
	}
	return board, flushDisk(ctx)
}

type contrabassBoard struct {
	binary string
	place  *scratch
}

func (b contrabassBoard) workflow() string { return b.place.path("repository", "WORKFLOW.md") }

func (b contrabassBoard) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := b.place.command(ctx, b.binary, append(args, "--config", b.workflow())...)
	cmd.Env = append(cmd.Env, "CONTRABASS_NO_UPDATE_CHECK=1")
	return cmd
}

// fill gives an empty board copies of one issue, since Contrabass has no import.
func (b contrabassBoard) fill(ctx context.Context, count int, state string) error {
	if count == 0 {
		return nil
	}
	if _, err := output(b.command(ctx, "board", "create", "--title", "Imported issue")); err != nil {
		return err
	}
	path := func(name string) string { return b.place.path("repository", ".contrabass", "board", name+".json") }
	first, err := os.ReadFile(path("issues/CB-1"))
	for n := 1; n <= count && err == nil; n++ {
		identifier := "CB-" + strconv.Itoa(n)
		issue := strings.NewReplacer("CB-1", identifier, `"todo"`, strconv.Quote(state)).Replace(string(first))
		err = os.WriteFile(path("issues/"+identifier), []byte(issue), 0o644)
	}
	if err != nil {
		return err
	}
	manifest, err := os.ReadFile(path("manifest"))
	if err != nil {
		return err
	}
	const next = `"next_issue_number": `
	return os.WriteFile(path("manifest"), bytes.Replace(manifest, []byte(next+"2"), []byte(next+strconv.Itoa(count+1)), 1), 0o644)
}
