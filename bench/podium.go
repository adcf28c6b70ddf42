package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// podiumWorkflow names the agent and leaves all else, the sandbox included, at its default.
const podiumWorkflow = `---
agent:
  kind: codex
  command: %q
%s---
{{ issue.title }}
`

// podiumPollGap is long enough that asking after an issue does not compete with starting it.
const podiumPollGap = 200 * time.Millisecond

type podium struct{ binary string }

func (podium) name() string { return "Podium" }

func (p podium) open(ctx context.Context, place *scratch, b backlog) (project, error) {
	return p.openBoard(ctx, place, b)
}

// openBoard takes more lines for the workflow's agent section.
func (p podium) openBoard(ctx context.Context, place *scratch, b backlog, agentSettings ...string) (*podiumProject, error) {
	board := &podiumProject{binary: p.binary, place: place}
	workflow := fmt.Appendf(nil, podiumWorkflow, place.agentCommand(), strings.Join(agentSettings, ""))
	if err := os.WriteFile(filepath.Join(place.repository(), "WORKFLOW.md"), workflow, 0o644); err != nil {
		return nil, err
	}
	if _, err := output(board.command(ctx, "board", "init")); err != nil {
		return nil, err
	}
	if b.finished > 0 {
		if _, err := board.load(ctx, finishedSheet(b.finished)); err != nil {
			return nil, err
		}
	}
	for _, t := range b.waiting {
		if _, err := board.create(ctx, t); err != nil {
			return nil, err
		}
	}
	return board, nil
}

func (p podium) openWide(ctx context.Context, place *scratch, b backlog) (*podiumProject, error) {
	board, err := p.openBoard(ctx, place, b, fmt.Sprintf("  max_concurrent_agents: %d\n", b.slots()))
	if err != nil {
		return nil, err
	}
	return board, flushDisk(ctx)
}

func (p podium) openCommands(ctx context.Context, place *scratch, issues int) (commands, error) {
	board, err := p.openBoard(ctx, place, backlog{})
	if err == nil {
		_, err = board.load(ctx, plannedSheet(issues))
	}
	return board.command, err
}

func (p podium) reside(ctx context.Context, place *scratch, b backlog) (*daemon, error) {
	board, err := p.openWide(ctx, place, b)
	if err != nil {
		return nil, err
	}
	return board.serve(ctx)
}

func (p podium) serveAgents(ctx context.Context, place *scratch, tasks []task) (*site, error) {
	board, err := p.openWide(ctx, place, backlog{waiting: tasks})
	if err != nil {
		return nil, err
	}
	return board.serveSite(ctx, nil)
}

func (p podium) openChannel(ctx context.Context, place *scratch, events int) (*channel, error) {
	c := &channel{binary: p.binary, place: place}
	if events == newChannel {
		return c, c.create(ctx)
	}
	// An imported log gives its name to the channel.
	path := place.path(channelName + ".jsonl")
	if err := writeHistory(path, events); err != nil {
		return nil, err
	}
	_, err := output(place.command(ctx, p.binary, "channel", "import", path))
	return c, err
}

type podiumProject struct {
	binary string
	place  *scratch
}

// podiumIssue is the part of the board's JSON that the harness reads.
type podiumIssue struct {
	Identifier string   `json:"identifier"`
	Title      string   `json:"title"`
	State      string   `json:"state"`
	Reason     string   `json:"reason"`
	Branch     string   `json:"branch"`
	BlockedBy  []string `json:"blocked_by"`
}

func (p *podiumProject) command(ctx context.Context, args ...string) *exec.Cmd {
	return p.place.command(ctx, p.binary, args...)
}

func (p *podiumProject) query(ctx context.Context, into any, args ...string) error {
	printed, err := output(p.command(ctx, append(args, "--json")...))
	if err != nil {
		return err
	}
	return json.Unmarshal(printed, into)
}

func (p *podiumProject) issues(ctx context.Context) ([]podiumIssue, error) {
	var issues []podiumIssue
	err := p.query(ctx, &issues, "board", "list")
	return issues, err
}

func (p *podiumProject) create(ctx context.Context, t task) (identifier string, err error) {
	printed, err := output(p.command(ctx, "board", "create", "--title", t.title()))
	return strings.TrimSpace(string(printed)), err
}

// load imports a sheet into an empty board, and returns how long the command took.
func (p *podiumProject) load(ctx context.Context, rows sheet) (time.Duration, error) {
	path := p.place.path("issues.csv")
	if err := rows.save(path); err != nil {
		return 0, err
	}
	if err := flushDisk(ctx); err != nil {
		return 0, err
	}
	took, err := timed(p.command(ctx, "board", "import", path))
	if err != nil {
		return 0, err
	}
	issues, err := p.issues(ctx)
	if err != nil {
		return 0, err
	}
	return took, rows.match(issues)
}

func (p *podiumProject) drain(ctx context.Context) (time.Duration, error) {
	return timed(p.command(ctx, "start", "--no-tui", "--until-empty"))
}

func (p *podiumProject) serve(ctx context.Context) (*daemon, error) {
	return startDaemon(ctx, func(ctx context.Context) *exec.Cmd { return p.command(ctx, "start", "--no-tui") }, nil)
}

func (p *podiumProject) serveSite(ctx context.Context, watch func(line []byte)) (*site, error) {
	token, err := output(p.command(ctx, "token"))
	if err != nil {
		return nil, err
	}
	return startSite(ctx, strings.TrimSpace(string(token)), watch, func(ctx context.Context, port string) *exec.Cmd {
		return p.command(ctx, "start", "--no-tui", "--port", port)
	})
}

func (p *podiumProject) work(ctx context.Context, t task) (time.Time, error) {
	filed := time.Now()
	identifier, err := p.create(ctx, t)
	if err != nil {
		return filed, err
	}
	for {
		if err := sleep(ctx, podiumPollGap); err != nil {
			return filed, err
		}
		var issue podiumIssue
		if err := p.query(ctx, &issue, "board", "show", identifier); err != nil {
			return filed, err
		}
		if issue.State != "todo" && issue.State != "in_progress" {
			return filed, issue.requireReview()
		}
	}
}

func (i podiumIssue) requireReview() error {
	if i.State != "review" {
		return fmt.Errorf("%s is in %s, not review", i.Identifier, strings.TrimSpace(i.State+" "+i.Reason))
	}
	return nil
}

func (p *podiumProject) delivered(ctx context.Context, tasks []task) ([]string, error) {
	issues, err := p.issues(ctx)
	if err != nil {
		return nil, err
	}
	byTitle := map[string]podiumIssue{}
	for _, issue := range issues {
		byTitle[issue.Title] = issue
	}
	contents := make([]string, len(tasks))
	for i, t := range tasks {
		issue, found := byTitle[t.title()]
		if !found {
			return nil, fmt.Errorf("the board has no issue %q", t.title())
		}
		if err := issue.requireReview(); err != nil {
			return nil, err
		}
		content, err := output(p.place.command(ctx, "git", "cat-file", "blob", "refs/heads/"+issue.Branch+":"+string(t)))
		if err != nil {
			return nil, err
		}
		contents[i] = string(content)
	}
	return contents, nil
}
