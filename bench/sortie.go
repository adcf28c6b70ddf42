package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"
)

const sortieName = "Sortie"

// sortieWorkflow is Sortie at its fastest: the file tracker, one turn, a shared
// clone that it never deletes, and a poll far below its default of 30 s.
const sortieWorkflow = `---
tracker:
  kind: file
  active_states: [todo]
  terminal_states: [done]
  handoff_state: review
file:
  path: %q
polling:
  interval_ms: %d
workspace:
  root: %q
hooks:
  after_create: %q
agent:
  kind: codex
  command: %q
  max_turns: 1
  max_concurrent_agents: %d
---
{{ .issue.title }}
`

// A faster poll finds a new issue sooner, but takes processor time from a drain.
const (
	sortieDrainPoll   = 25 * time.Millisecond
	sortieLatencyPoll = 10 * time.Millisecond
	sortieDefaultPoll = 30 * time.Second
)

type sortie struct{ binary string }

func (sortie) name() string { return sortieName }

func (s sortie) open(_ context.Context, place *scratch, b backlog) (project, error) {
	return s.openFile(place, b)
}

func (s sortie) reside(ctx context.Context, place *scratch, b backlog) (*daemon, error) {
	p, err := s.openFile(place, b)
	if err != nil {
		return nil, err
	}
	return p.start(ctx, sortieDefaultPoll, b.slots())
}

func (s sortie) openFile(place *scratch, b backlog) (*sortieProject, error) {
	p := &sortieProject{binary: s.binary, place: place, identifiers: map[task]string{}, handedOff: map[string]bool{}, news: make(chan struct{}, 1)}
	for _, r := range finishedSheet(b.finished) {
		p.add(r.title, r.status)
	}
	for _, t := range b.waiting {
		p.identifiers[t] = p.add(t.title(), "todo")
	}
	_, err := p.publish()
	return p, err
}

type sortieProject struct {
	binary      string
	place       *scratch
	issues      []sortieIssue
	identifiers map[task]string

	// Its file tracker keeps states in memory, so only the log tells of a hand-off.
	mu        sync.Mutex
	handedOff map[string]bool
	news      chan struct{}
}

type sortieIssue struct {
	ID         string `json:"id"`
	Identifier string `json:"identifier"`
	Title      string `json:"title"`
	State      string `json:"state"`
}

func (p *sortieProject) add(title, state string) (identifier string) {
	identifier = fmt.Sprintf("S-%d", len(p.issues)+1)
	p.issues = append(p.issues, sortieIssue{ID: identifier, Identifier: identifier, Title: title, State: state})
	return identifier
}

// publish replaces the tracker's file, and returns the moment just before the
// rename. Rewriting the file is the harness's work, and is not held against Sortie.
func (p *sortieProject) publish() (time.Time, error) {
	data, err := json.Marshal(append([]sortieIssue{}, p.issues...))
	if err != nil {
		return time.Time{}, err
	}
	draft := p.place.path("issues.draft")
	if err := os.WriteFile(draft, data, 0o644); err != nil {
		return time.Time{}, err
	}
	filed := time.Now()
	return filed, os.Rename(draft, p.place.path("issues.json"))
}

func (p *sortieProject) start(ctx context.Context, poll time.Duration, slots int) (*daemon, error) {
	// Sortie watches its workflow's folder, so that holds neither issues nor workspaces.
	if err := os.Mkdir(p.place.path("sortie"), 0o700); err != nil {
		return nil, err
	}
	path := p.place.path("sortie", "WORKFLOW.md")
	workflow := fmt.Appendf(nil, sortieWorkflow, p.place.path("issues.json"), poll.Milliseconds(), p.place.path("workspaces"),
		"git clone --quiet --shared ../../repository .", p.place.agentCommand(), slots)
	if err := os.WriteFile(path, workflow, 0o644); err != nil {
		return nil, err
	}
	return startDaemon(ctx, func(ctx context.Context) *exec.Cmd {
		// Port 0 turns its HTTP server off.
		return p.place.command(ctx, p.binary, "--port", "0", "--log-format", "json", path)
	}, p.noteHandoff)
}

func (p *sortieProject) noteHandoff(line []byte) {
	var entry struct {
		Identifier string `json:"issue_identifier"`
	}
	if !bytes.Contains(line, []byte("handoff transition succeeded")) || json.Unmarshal(line, &entry) != nil {
		return
	}
	p.mu.Lock()
	p.handedOff[entry.Identifier] = true
	p.mu.Unlock()
	select {
	case p.news <- struct{}{}:
	default:
	}
}

// awaitHandoffs waits for every issue that has been filed.
func (p *sortieProject) awaitHandoffs(ctx context.Context) error {
	for {
		p.mu.Lock()
		left := len(p.identifiers) - len(p.handedOff)
		p.mu.Unlock()
		if left <= 0 {
			return nil
		}
		select {
		case <-p.news:
		case <-ctx.Done():
			return fmt.Errorf("waiting for %d hand-offs: %w", left, context.Cause(ctx))
		}
	}
}

// drain ends at the last hand-off, since Sortie never exits by itself.
func (p *sortieProject) drain(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	d, err := p.start(ctx, sortieDrainPoll, agentsAtOnce)
	if err != nil {
		return 0, err
	}
	defer d.stop()
	err = p.awaitHandoffs(d.alive)
	return time.Since(began), err
}

func (p *sortieProject) serve(ctx context.Context) (*daemon, error) {
	return p.start(ctx, sortieLatencyPoll, agentsAtOnce)
}

func (p *sortieProject) work(ctx context.Context, t task) (time.Time, error) {
	p.identifiers[t] = p.add(t.title(), "todo")
	filed, err := p.publish()
	if err != nil {
		return filed, err
	}
	return filed, p.awaitHandoffs(ctx)
}

func (p *sortieProject) delivered(_ context.Context, tasks []task) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	contents := make([]string, len(tasks))
	for i, t := range tasks {
		identifier := p.identifiers[t]
		if !p.handedOff[identifier] {
			return nil, fmt.Errorf("%s was not handed off", identifier)
		}
		content, err := os.ReadFile(p.place.path("workspaces", identifier, string(t)))
		if err != nil {
			return nil, err
		}
		contents[i] = string(content)
	}
	return contents, nil
}
