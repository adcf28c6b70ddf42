package workspace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"podium/internal/proc"
)

const (
	// batchIdle is how long an unused batch process is kept.
	batchIdle = 2 * time.Second
	// batchWidth is how many processes one batch may have, so that no request waits for another's sync.
	batchWidth = 4
	// batchLife is how many requests a process takes. Git never frees the objects that it has read.
	batchLife = 500
)

// batch is a git command that answers many requests, which saves starting a
// process for each. Its processes start when needed, and end when idle.
type batch struct {
	git   git
	args  []string
	slots chan struct{}

	mu   sync.Mutex
	idle []*batchProcess
}

type batchProcess struct {
	*proc.Process
	answers *bufio.Reader
	served  int
	expiry  *time.Timer
}

func newBatch(g git, args ...string) *batch {
	return &batch{git: g, args: args, slots: make(chan struct{}, batchWidth)}
}

// ask sends a request, and returns the last of the lines that answer it.
func (b *batch) ask(request string, lines int) (answer string, err error) {
	err = b.exchange(request, func(answers *bufio.Reader) (err error) {
		for ; err == nil && lines > 0; lines-- {
			answer, err = answers.ReadString('\n')
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(answer, "\n"), nil
}

// exchange sends a request. Unless read fails, it must take the whole answer.
func (b *batch) exchange(request string, read func(*bufio.Reader) error) error {
	b.slots <- struct{}{}
	defer func() { <-b.slots }()
	p, err := b.take()
	if err != nil {
		return err
	}
	if _, err = io.WriteString(p.Stdin(), request); err == nil {
		err = read(p.answers)
	}
	if err != nil {
		// Git exits on a request that it refuses, and says why as it does.
		return fmt.Errorf("git %s: %w", b.args[0], cmp.Or(p.end(), err))
	}
	if p.served++; p.served == batchLife {
		_ = p.end()
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = append(b.idle, p)
	p.expiry = time.AfterFunc(batchIdle, func() { b.retire(func(idle *batchProcess) bool { return idle == p }) })
	return nil
}

func (b *batch) take() (*batchProcess, error) {
	b.mu.Lock()
	if last := len(b.idle) - 1; last >= 0 {
		defer b.mu.Unlock()
		p := b.idle[last]
		b.idle = slices.Delete(b.idle, last, last+1)
		p.expiry.Stop()
		return p, nil
	}
	b.mu.Unlock()
	process, err := b.git.group.Start(b.git.spec(b.args...))
	if err != nil {
		return nil, err
	}
	return &batchProcess{Process: process, answers: bufio.NewReader(process.Stdout())}, nil
}

// retire ends the idle processes that match.
func (b *batch) retire(match func(*batchProcess) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = slices.DeleteFunc(b.idle, func(p *batchProcess) bool {
		if !match(p) {
			return false
		}
		p.expiry.Stop()
		_ = p.end()
		return true
	})
}

func (b *batch) close() { b.retire(func(*batchProcess) bool { return true }) }

func (p *batchProcess) end() error {
	_ = p.Stdin().Close()
	_, drainErr := io.Copy(io.Discard, p.answers)
	return errors.Join(p.Wait(), drainErr)
}
