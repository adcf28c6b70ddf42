package tui

import (
	"cmp"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/dustin/go-humanize"

	"podium/internal/model"
)

const (
	// A file is folded at first if it has more lines than foldedLines, or comes after shownLines of others.
	foldedLines = 1000
	shownLines  = 10_000
	// largestFile is the most bytes of one file's diff that can be unfolded.
	largestFile = 2 << 20
)

// file is one file's part of a diff.
type file struct {
	name string
	// note says what happened to it, beside its lines.
	note           string
	added, removed int64
	hunks          []*gitdiff.TextFragment
	lines          int
	// withheld is why its lines cannot be shown, if they cannot.
	withheld string
	folded   bool
}

func parsePatch(patch string) (files []*file) {
	for patch != "" {
		// Every line of content has a prefix, so none can pass for the start of a file.
		end := strings.Index(patch, "\ndiff --git ") + 1
		if end == 0 {
			end = len(patch)
		}
		files, patch = append(files, parseFile(patch[:end])), patch[end:]
	}
	foldLarge(files)
	return files
}

// foldLarge unfolds all the others.
func foldLarge(files []*file) {
	shown := 0
	for _, f := range files {
		if f.folded = f.lines > foldedLines || shown > shownLines; !f.folded {
			shown += f.lines
		}
	}
}

func parseFile(text string) *file {
	f := new(file)
	if at := strings.Index(text, "\nGIT binary patch\n"); at >= 0 {
		f.withheld, text = "binary", text[:at+1]
	} else if at := strings.Index(text, "\n@@ "); at >= 0 && len(text) > largestFile {
		f.added, f.removed = int64(strings.Count(text[at:], "\n+")), int64(strings.Count(text[at:], "\n-"))
		f.withheld, text = humanize.IBytes(uint64(len(text)))+", which `podium diff` shows", text[:at+1]
	}
	parsed, _, err := gitdiff.Parse(strings.NewReader(text))
	if err != nil || len(parsed) != 1 {
		return &file{name: model.FirstLine(text), withheld: "cannot be read here; `podium diff` shows it"}
	}
	f.name, f.note, f.hunks = cmp.Or(parsed[0].NewName, parsed[0].OldName), describe(parsed[0]), parsed[0].TextFragments
	for _, hunk := range f.hunks {
		f.added, f.removed, f.lines = f.added+hunk.LinesAdded, f.removed+hunk.LinesDeleted, f.lines+len(hunk.Lines)
	}
	return f
}

func describe(f *gitdiff.File) string {
	var notes []string
	switch {
	case f.IsNew:
		notes = append(notes, "new")
	case f.IsDelete:
		notes = append(notes, "deleted")
	case f.IsRename:
		notes = append(notes, "was "+f.OldName)
	}
	// A mode is as much a part of a change as its lines are.
	switch f.NewMode {
	case 0o100755:
		notes = append(notes, "executable")
	case 0o120000:
		notes = append(notes, "symbolic link")
	case 0o160000:
		notes = append(notes, "submodule")
	case 0o100644:
		if !f.IsNew {
			notes = append(notes, "no longer executable")
		}
	}
	return strings.Join(notes, ", ")
}
