package tui

import (
	"fmt"
	"strings"

	"podium/internal/model"
	"podium/internal/patch"
)

// A file is folded at first if it has more lines than foldedLines, or comes after shownLines of others.
const (
	foldedLines = 1000
	shownLines  = 10_000
)

// file is one file's part of a diff.
type file struct {
	patch.File
	// length leaves out the headings of its hunks.
	length int
	folded bool
}

func foldable(changed []patch.File) []*file {
	files := make([]*file, len(changed))
	for i := range changed {
		files[i] = &file{File: changed[i]}
		for _, l := range changed[i].Lines {
			if l.Op != patch.Hunk {
				files[i].length++
			}
		}
	}
	foldLarge(files)
	return files
}

// foldLarge unfolds all the others.
func foldLarge(files []*file) {
	shown := 0
	for _, f := range files {
		if f.folded = f.length > foldedLines || shown > shownLines; !f.folded {
			shown += f.length
		}
	}
}

func (f *file) heading(width int) line {
	var hidden string
	switch {
	case f.Binary:
		hidden = "binary"
	case f.TooLarge:
		hidden = "too large; `podium diff` shows it"
	case f.folded:
		hidden = model.Count(f.length, "line") + " folded"
	}
	mark, note := "▾ ", f.Note
	if hidden != "" {
		mark, note = "▸ ", strings.TrimPrefix(note+", "+hidden, ", ")
	}
	return spread(bold.of(mark+f.Path)+"  "+dim.of(note), f.size(), width)
}

func (f *file) size() line {
	if f.Added+f.Removed == 0 {
		return ""
	}
	return green.of(fmt.Sprintf("+%d", f.Added)) + " " + red.of(fmt.Sprintf("-%d", f.Removed))
}
