package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	defaultReadTimeout = 5 * time.Second
	// startPatience multiplies the read timeout while an agent starts: loading a
	// large program on a busy machine takes far longer than answering a request.
	startPatience = 4
	// maxUnsent is how many messages may wait for an agent that is not reading.
	maxUnsent = 1024
)

// ErrNoAnswer means that the agent let a request of ours time out.
var ErrNoAnswer = errors.New("the agent did not answer")

// NoAnswer is ErrNoAnswer, with the time allowed and the key that sets it.
func NoAnswer(timeout time.Duration) error {
	return fmt.Errorf("%w within %s (codex.read_timeout_ms sets this)", ErrNoAnswer, timeout)
}

// AnswerTimeout is ReadTimeout, or its default.
func (l Launch) AnswerTimeout() time.Duration {
	if l.ReadTimeout <= 0 {
		return defaultReadTimeout
	}
	return l.ReadTimeout
}

// StartTimeout bounds each step of a handshake.
func (l Launch) StartTimeout() time.Duration { return startPatience * l.AnswerTimeout() }

// Conn exchanges lines of JSON with an agent's process.
type Conn struct {
	process Process
	stop    func()

	mu sync.Mutex
	// unsent starts with the line that is being written.
	unsent [][]byte

	// ended is done once every line has been handled; its cause says why there are no more.
	ended context.Context
	end   context.CancelCauseFunc
}

// NewConn takes over a process. Call Listen next.
func NewConn(process Process) *Conn {
	c := &Conn{process: process, stop: sync.OnceFunc(process.Stop)}
	c.ended, c.end = context.WithCancelCause(context.Background())
	return c
}

// Listen calls handle with each line of output, in order, from one goroutine.
// The bytes are valid only during the call.
func (c *Conn) Listen(handle func(line []byte)) {
	go func() {
		if err := ReadLines(c.process.Stdout(), MaxLine, handle); err != nil {
			c.stop()
			c.end(err)
		} else if err := c.process.Wait(); err != nil {
			c.end(fmt.Errorf("the agent ended before it had finished: %w", err))
		} else {
			c.end(errors.New("the agent exited with code 0 before it had finished"))
		}
	}()
}

// write sends the first unsent line and those that follow it, until none is left.
func (c *Conn) write(line []byte) {
	for line != nil {
		// A write fails because the agent has gone, and its exit says more than a broken pipe.
		_, _ = c.process.Stdin().Write(line)
		c.mu.Lock()
		if line, c.unsent = nil, slices.Delete(c.unsent, 0, 1); len(c.unsent) > 0 {
			line = c.unsent[0]
		}
		c.mu.Unlock()
	}
}

// Send queues a message and never blocks, so it is safe under a lock and inside
// Listen's handler. An agent that cannot be sent to is stopped.
func (c *Conn) Send(message any) {
	line, err := json.Marshal(message)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || len(c.unsent) > maxUnsent {
		go c.stop()
	} else if c.unsent = append(c.unsent, append(line, '\n')); len(c.unsent) == 1 {
		go c.write(c.unsent[0])
	}
}

// Context is done once the agent has ended.
func (c *Conn) Context() context.Context { return c.ended }

// Await returns nil once done is closed, even if the agent has ended since.
// Otherwise it says what came first. A timeout of zero is no limit.
func (c *Conn) Await(ctx context.Context, done Signal, timeout time.Duration) error {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	var err error
	select {
	case <-done:
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-c.ended.Done():
		err = context.Cause(c.ended)
	case <-expired:
		err = NoAnswer(timeout)
	}
	if done.Raised() {
		return nil
	}
	return err
}

// AwaitInterrupt gives an interrupted agent InterruptGrace to close done, and
// stops it otherwise.
func (c *Conn) AwaitInterrupt(done Signal) {
	if c.Await(context.Background(), done, InterruptGrace) != nil {
		c.Close()
	}
}

// Close stops the agent and returns when its last line has been handled.
func (c *Conn) Close() {
	c.stop()
	<-c.ended.Done()
}

// Abandon closes a connection whose handshake failed with err, and returns the
// error for Kind.Start.
func (c *Conn) Abandon(ctx context.Context, err error) error {
	c.Close()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, ErrNoConversation) {
		return err
	}
	// What a hung agent last wrote to its standard error is the only clue to why.
	if exit, ok := errors.AsType[*ExitError](context.Cause(c.ended)); ok && !errors.Is(err, exit) {
		err = fmt.Errorf("%w; it was then stopped: %w", err, exit)
	}
	return StartFault(err)
}
