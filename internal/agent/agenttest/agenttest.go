// Package agenttest plays an agent's process in memory, for testing adapters
// against peers that the real programs cannot be made to imitate.
package agenttest

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"

	"podium/internal/agent"
	"podium/internal/model"
)

// Peer is the agent's side of one launch.
type Peer struct {
	// Launch spawns the peer and records its events.
	Launch agent.Launch
	// Command and Env are what the adapter spawned.
	Command string
	Env     []string

	stdin, stdout pipe
	input         *bufio.Reader
	exited        chan struct{}
	exitOnce      sync.Once
	exitErr       error

	mu     sync.Mutex
	events []agent.Event
}

type pipe struct {
	*io.PipeReader
	*io.PipeWriter
}

func newPipe() pipe {
	r, w := io.Pipe()
	return pipe{r, w}
}

// New returns a peer that runs play once it is spawned. It stays alive after play returns, until Exit or Stop.
func New(t testing.TB, play func(*Peer)) *Peer {
	p := &Peer{stdin: newPipe(), stdout: newPipe(), exited: make(chan struct{})}
	p.input = bufio.NewReader(p.stdin)
	var playing sync.WaitGroup
	t.Cleanup(func() {
		p.Stop()
		playing.Wait()
	})
	p.Launch = agent.Launch{
		Command:   "agent",
		Workspace: "/workspace",
		Home:      t.TempDir(),
		Spawn: func(command string, env []string) (agent.Process, error) {
			p.Command, p.Env = command, env
			playing.Go(func() { play(p) })
			return p, nil
		},
		Emit: func(event agent.Event) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.events = append(p.events, event)
		},
	}
	return p
}

// Receive reads the adapter's next line into message, and reports whether there was one.
func (p *Peer) Receive(message any) bool {
	line, err := p.input.ReadBytes('\n')
	return err == nil && json.Unmarshal(line, message) == nil
}

// Say writes lines of output. They are lost if the peer has been stopped.
func (p *Peer) Say(lines ...string) {
	for _, line := range lines {
		_, _ = io.WriteString(p.stdout, line+"\n")
	}
}

// Exit ends the peer, with an *agent.ExitError or nil.
func (p *Peer) Exit(err error) {
	p.exitOnce.Do(func() {
		p.exitErr = err
		_ = p.stdin.PipeReader.Close()
		_ = p.stdout.PipeWriter.Close()
		close(p.exited)
	})
}

// Stdin implements agent.Process.
func (p *Peer) Stdin() io.WriteCloser { return p.stdin.PipeWriter }

// Stdout implements agent.Process.
func (p *Peer) Stdout() io.Reader { return p.stdout.PipeReader }

// Wait implements agent.Process.
func (p *Peer) Wait() error {
	<-p.exited
	return p.exitErr
}

// Stop implements agent.Process.
func (p *Peer) Stop() { p.Exit(&agent.ExitError{Code: -1, Message: "stopped"}) }

// Events returns the events of one kind so far.
func (p *Peer) Events(kind agent.EventKind) []agent.Event {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.events), func(e agent.Event) bool { return e.Kind != kind })
}

// Used is the sum of the usage events so far.
func (p *Peer) Used() model.Usage {
	var sum model.Usage
	for _, event := range p.Events(agent.Used) {
		sum = sum.Add(event.Usage)
	}
	return sum
}

// OneTurn starts the peer as a kind, takes one turn and closes it.
func (p *Peer) OneTurn(t testing.TB, kind agent.Kind) (agent.Result, error) {
	session, err := kind.Start(t.Context(), p.Launch)
	if err != nil {
		return agent.Result{}, err
	}
	defer session.Close()
	return session.Turn(t.Context(), "work")
}

// CheckEvents fails the test if the events so far break a promise that holds whatever an agent says.
func (p *Peer) CheckEvents(t testing.TB) {
	t.Helper()
	if started, finished := len(p.Events(agent.ToolStarted)), len(p.Events(agent.ToolFinished)); started != finished {
		t.Errorf("%d tools started and %d finished", started, finished)
	}
	for _, event := range p.Events(agent.Used) {
		if u := event.Usage; min(u.Input, u.Cached, u.Output) < 0 || u.USD < 0 {
			t.Errorf("usage went down: %+v", u)
		}
	}
	for _, event := range p.Events(agent.QuotaSeen) {
		if event.Quota.Used < 0 || event.Quota.Used > 1 {
			t.Errorf("a quota is out of range: %+v", event.Quota)
		}
	}
}

// Cause is whose fault an error is, or "" for nil.
func Cause(err error) model.Cause {
	if fault, ok := errors.AsType[*model.Fault](err); ok {
		return fault.Cause
	}
	if err != nil {
		return model.CauseIssue
	}
	return ""
}
