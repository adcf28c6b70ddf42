// Package patch reads git's patch of any size into files and numbered lines, in bounded memory.
package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

const (
	// maxLine is the most of a line that is kept. The rest is counted.
	maxLine = 4 << 10
	// maxHeaderLine has room for two paths with every byte escaped.
	maxHeaderLine = 40 << 10
	// maxFile and maxTotal bound the text that is kept. Past them a file has only its name and counts.
	maxFile, maxTotal = 2 << 20, 16 << 20
)

// File is one file's change.
type File struct {
	Path string
	// Note says what happened beside the edits, such as "new file".
	Note           string
	Added, Removed int
	// A file that is Binary or TooLarge has no Lines.
	Binary, TooLarge bool
	Lines            []Line
	// Size is that of the lines, in bytes.
	Size int
}

// Op is what the change does with a line.
type Op string

// The ops.
const (
	Keep   Op = "kept"
	Add    Op = "added"
	Remove Op = "removed"
	// Hunk is not a line of the file: it heads a stretch of them.
	Hunk Op = "hunk"
)

// Line is one line of a diff. Old and New are its numbers, or 0 on the side that lacks it.
type Line struct {
	Op       Op
	Old, New int
	Text     string
}

// Reader takes a patch as it is written. The zero value is ready to use.
type Reader struct {
	sections []*section
	total    int
	// line is the one being written, and cut how much of it was left out.
	line []byte
	cut  int
}

// section is the text of one file's change.
type section struct {
	File
	header, body []byte
	inBody       bool
}

func (r *Reader) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		part, ended := bytes.CutSuffix(part, []byte("\n"))
		kept := min(len(part), maxHeaderLine-len(r.line))
		r.line, r.cut = append(r.line, part[:kept]...), r.cut+len(part)-kept
		if ended {
			r.take(r.line, r.cut)
			r.line, r.cut = r.line[:0], 0
		}
	}
	return len(data), nil
}

func (r *Reader) take(line []byte, cut int) {
	if bytes.HasPrefix(line, []byte("diff --git ")) || r.sections == nil {
		r.sections = append(r.sections, new(section))
	}
	s := r.sections[len(r.sections)-1]
	s.inBody = s.inBody || bytes.HasPrefix(line, []byte("@@ "))
	s.Binary = s.Binary || !s.inBody && (string(line) == "GIT binary patch" || bytes.HasPrefix(line, []byte("Binary files ")))
	switch {
	case s.Binary:
		return
	case !s.inBody:
		s.header = append(append(s.header, line...), '\n')
		return
	case bytes.HasPrefix(line, []byte("+")):
		s.Added++
	case bytes.HasPrefix(line, []byte("-")):
		s.Removed++
	}
	if s.TooLarge {
		return
	}
	if len(line) > maxLine {
		line = fmt.Appendf(bytes.ToValidUTF8(line[:maxLine], nil), " … and %d more bytes", cut+len(line)-maxLine)
	}
	s.body, r.total = append(append(s.body, line...), '\n'), r.total+len(line)+1
	if len(s.body) > maxFile || r.total > maxTotal {
		s.TooLarge, s.body, r.total = true, nil, r.total-len(s.body)
	}
}

// Files returns what was written.
func (r *Reader) Files() ([]File, error) {
	files := make([]File, 0, len(r.sections))
	for _, s := range r.sections {
		parsed, _, err := gitdiff.Parse(bytes.NewReader(append(s.header, s.body...)))
		if err != nil {
			return nil, fmt.Errorf("cannot read git's patch: %w", err)
		}
		for _, found := range parsed {
			file := s.File
			file.Path, file.Note, file.Lines, file.Size = cmp.Or(found.NewName, found.OldName), noteOf(found), linesOf(found), len(s.body)
			// Git shows a file that became a link, or the reverse, as removed and then added.
			if last := len(files) - 1; last >= 0 && files[last].Path == file.Path {
				was := files[last]
				file.Note, file.Removed, file.Lines, file.Size = "replaced by a "+file.Note, was.Removed, append(was.Lines, file.Lines...), was.Size+file.Size
				files = files[:last]
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func noteOf(file *gitdiff.File) string {
	const executable, link, submodule = 0o100755, 0o120000, 0o160000
	var notes []string
	switch {
	case file.IsNew && file.NewMode == link:
		return "new symbolic link"
	case file.IsNew && file.NewMode == submodule:
		return "new submodule"
	case file.IsNew && file.NewMode == executable:
		return "new executable file"
	case file.IsNew:
		return "new file"
	case file.IsDelete:
		return "deleted"
	case file.IsRename:
		notes = append(notes, "renamed from "+file.OldName)
	}
	if file.NewMode == executable {
		notes = append(notes, "made executable")
	} else if file.NewMode != 0 && file.OldMode == executable {
		notes = append(notes, "no longer executable")
	}
	return strings.Join(notes, ", ")
}

func linesOf(file *gitdiff.File) (lines []Line) {
	for _, fragment := range file.TextFragments {
		lines = append(lines, Line{Op: Hunk, Text: strings.TrimSpace(fragment.Header())})
		before, after := int(fragment.OldPosition), int(fragment.NewPosition)
		for _, found := range fragment.Lines {
			line := Line{Op: Keep, Old: before, New: after, Text: strings.TrimSuffix(strings.TrimSuffix(found.Line, "\n"), "\r")}
			if found.Old() {
				before++
			} else {
				line.Op, line.Old = Add, 0
			}
			if found.New() {
				after++
			} else {
				line.Op, line.New = Remove, 0
			}
			lines = append(lines, line)
		}
	}
	return lines
}
