package exchange

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"podium/internal/board"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/workflow"
)

// Adoption is what a Contrabass user's board starts from.
type Adoption struct {
	// Dir is the Contrabass board, or empty if there is only a prefix.
	Dir    string
	prefix string
}

// PendingAdoption returns what the workflow has for a board's first use, or nil. A dir
// that is given stands for tracker.board_dir, and counts at any use: an import is safe to repeat.
func PendingAdoption(p *project.Project, dir string) (*Adoption, error) {
	numbering, err := store.Get(p.Store, (*store.Tx).Numbering)
	if err != nil || numbering.Prefix != "" && dir == "" {
		return nil, err
	}
	// A board command may well lack the variables of a start.
	src := p.Source
	src.Lenient = true
	wf, err := workflow.Load(src)
	// A faulty workflow stops no command here, unless that would begin a second board beside the person's own.
	unresolved := err == nil && strings.Contains(wf.Tracker.BoardDir, "$")
	if unresolved {
		wf, err = workflow.Load(p.Source)
	}
	if err != nil {
		if dir == "" && (unresolved || isBoard(filepath.Join(p.Dir, workflow.ContrabassBoard))) {
			return nil, err
		}
		wf = workflow.Defaults()
	}
	a := Adoption{Dir: cmp.Or(dir, wf.Tracker.BoardDir)}
	if !isBoard(a.Dir) {
		a.Dir = ""
	}
	if numbering.Prefix == "" {
		a.prefix = wf.Tracker.IssuePrefix
	}
	if a == (Adoption{}) {
		return nil, nil
	}
	return &a, nil
}

func isBoard(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "manifest.json"))
	return dir != "" && err == nil
}

// Carry imports the board and leaves its files as they are. The report is empty if there is none.
func (a *Adoption) Carry(ctx context.Context, p *project.Project, by string) (*Report, error) {
	report, prefix := new(Report), a.prefix
	if a.Dir != "" {
		backlog, err := Read(Source{Path: a.Dir})
		if err == nil {
			report, err = Import(ctx, p, backlog, by, false)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot import the Contrabass board in %s: %w", a.Dir, err)
		}
		// As in Contrabass, the board's own prefix beats the file's.
		prefix = cmp.Or(backlog.prefix, prefix)
	}
	_, err := board.Init(p, prefix)
	return report, err
}
