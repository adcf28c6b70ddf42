package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// stopGrace is how long a process has to end after SIGTERM, before it is killed.
const stopGrace = 30 * time.Second

const gitConfig = "[user]\nname = Bench\nemail = bench@example.com\n"

// scratch is one trial's own repository, home and state.
type scratch struct {
	dir   string
	agent string
	meter string
	// handshake is how long the agent takes to answer its first request.
	handshake time.Duration
	// env is added to every command's.
	env []string
}

func (s *scratch) path(names ...string) string {
	return filepath.Join(s.dir, filepath.Join(names...))
}

func (s *scratch) repository() string { return s.path("repository") }

func (s *scratch) agentCommand() string {
	if s.handshake > 0 {
		return s.agent + " app-server " + s.handshake.String()
	}
	return s.agent + " app-server"
}

func (s *scratch) prepare(ctx context.Context, files int) error {
	for _, dir := range []string{s.path("home"), s.path("tmp"), s.repository()} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	if err := os.WriteFile(s.path("home", ".gitconfig"), []byte(gitConfig), 0o600); err != nil {
		return err
	}
	return s.generateRepository(ctx, files)
}

// command runs in the repository. Of the person's environment it gets only
// PATH, so that neither their settings nor their credentials take part.
func (s *scratch) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.repository()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.path("home"), "PODIUM_HOME=" + s.path("state"), "TMPDIR=" + s.path("tmp")}
	cmd.Env = append(cmd.Env, s.env...)
	// An orchestrator that is asked to stop takes its agents with it.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	return cmd
}

// output runs a command and returns its stdout. An error quotes the end of what it printed.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, tail(stdout.String())+tail(stderr.String()))
	}
	return stdout.Bytes(), nil
}

// timed runs a command, from its launch to its exit.
func timed(cmd *exec.Cmd) (time.Duration, error) {
	began := time.Now()
	_, err := output(cmd)
	return time.Since(began), err
}

func tail(text string) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "")
}

// flushDisk keeps the writes of set-up, and of the last trial, out of the timed part.
func flushDisk(ctx context.Context) error {
	_, err := output(exec.CommandContext(ctx, "sync"))
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
