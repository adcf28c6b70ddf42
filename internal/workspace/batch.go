package workspace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"podium/internal/proc"
)

// batchIdle is how long an unused batch process is kept.
const batchIdle = 2 * time.Second

// batch is a git command that answers many requests, which saves starting a
// process for each. It starts when needed, and ends when idle.
type batch struct {
	git  git
	args []string

	mu      sync.Mutex
	process *proc.Process
	answers *bufio.Reader
	idle    *time.Timer
}

// ask sends a request, and returns the last of the lines that answer it.
func (b *batch) ask(request string, lines int) (answer string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process == nil {
		if b.process, err = b.git.group.Start(b.git.spec(b.args...)); err != nil {
			return "", err
		}
		b.answers = bufio.NewReader(b.process.Stdout())
		b.idle = time.AfterFunc(batchIdle, b.close)
	}
	b.idle.Reset(batchIdle)
	_, err = io.WriteString(b.process.Stdin(), request)
	for ; err == nil && lines > 0; lines-- {
		answer, err = b.answers.ReadString('\n')
	}
	if err != nil {
		// Git exits on a request that it refuses, and says why as it does.
		if exit := b.end(); exit != nil {
			err = exit
		}
		return "", fmt.Errorf("git %s: %w", b.args[0], err)
	}
	return strings.TrimSuffix(answer, "\n"), nil
}

func (b *batch) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.process != nil {
		_ = b.end()
	}
}

func (b *batch) end() error {
	b.idle.Stop()
	_ = b.process.Stdin().Close()
	_, drainErr := io.Copy(io.Discard, b.answers)
	err := errors.Join(b.process.Wait(), drainErr)
	b.process = nil
	return err
}
