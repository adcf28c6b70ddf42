// Package demo makes a small project, with real tests and a backlog, to try Podium on.
package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/project"
	"podium/internal/sandbox"
	"podium/internal/workspace"
)

//go:embed project
var files embed.FS

// Sample is the project that was made.
type Sample struct {
	Dir          string
	Introduction string
}

// Make makes the project in dir, or in a temporary folder, for an agent of a
// kind, or else for the scripted one.
func Make(ctx context.Context, dir, kind string) (sample *Sample, err error) {
	settings, agent := "agent:\n  kind: "+kind+"\n", "The agent is "+kind+", and spends your tokens."
	switch kind {
	case "":
		settings, agent = "agent:\n  kind: command\n  command: sh scripted-agent.sh\n",
			"The agent is scripted: it replays prepared edits and calls no model. The workspaces, checks and branches are real."
	case "codex", "claude":
	default:
		return nil, model.Errorf(model.CodeInvalid, "--agent must be codex or claude, not %q; leave it out for the scripted agent", kind)
	}
	if dir == "" {
		dir, err = os.MkdirTemp("", "podium-demo-")
	} else if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		err = model.Errorf(model.CodeInvalid, "%s is not empty; give --dir a new folder", dir)
	}
	if err != nil {
		return nil, err
	}
	if err := copyProject(dir, kind == ""); err != nil {
		return nil, err
	}
	host := proc.NewHost()
	if kind == "" && !sandbox.Works(ctx, host, dir) {
		settings += "sandbox:\n  enabled: false # it does not work on this machine; a real agent would need it\n"
		agent += " The sandbox does not work on this machine, so it is off for this script."
	}
	workflow := "---\n" + settings + "checks:\n  - sh test.sh\n---\n" +
		"You are working on a small POSIX shell library; README.md gives its layout.\n\n# {{ issue.identifier }}: {{ issue.title }}\n\n{{ issue.description }}\n"
	if err := os.WriteFile(filepath.Join(dir, "WORKFLOW.md"), []byte(workflow), 0o666); err != nil {
		return nil, err
	}
	introduction := fmt.Sprintf("The demo project, a small shell library with tests, is in %s.\n%s", dir, agent)
	return &Sample{Dir: dir, Introduction: introduction}, workspace.Init(ctx, host, dir, "Start the text library")
}

func copyProject(dir string, scripted bool) error {
	source, err := fs.Sub(files, "project")
	if err == nil {
		err = os.CopyFS(dir, source)
	}
	if err != nil || scripted {
		return err
	}
	// It holds the answers.
	return os.Remove(filepath.Join(dir, "scripted-agent.sh"))
}

// FileBacklog files the sample's issues.
func (s *Sample) FileBacklog(ctx context.Context, p *project.Project) error {
	var filed []string
	for _, entry := range []struct {
		title, description string
		kind               model.IssueType
		afterFirst         bool
	}{
		{title: "Add trim", description: "Add `trim TEXT` in lib/trim.sh, which prints TEXT without the spaces at its ends. Add tests."},
		{title: "Add word_count", description: "Add `word_count TEXT` in lib/word_count.sh. Several spaces in a row separate only two words. Add tests."},
		{title: "Add slug, built on trim", afterFirst: true, description: "Add `slug TEXT` in lib/slug.sh: trimmed, in lower case, with dashes for spaces. Add tests."},
		{title: "Is upper safe for accented letters?", kind: model.Research, description: "Find out how `upper` treats text that is not ASCII. Change nothing."},
		{title: "Add shorten", description: "Add `shorten TEXT N` in lib/shorten.sh. Nobody has decided how it marks the cut, so ask before you write it."},
	} {
		draft := board.Draft{Issue: model.Issue{Title: entry.title, Type: entry.kind}, Description: entry.description}
		if entry.afterFirst {
			draft.BlockedBy = filed[:1]
		}
		issue, err := board.Create(ctx, p, draft, "demo")
		if err != nil {
			return err
		}
		filed = append(filed, issue.Identifier)
	}
	return nil
}
