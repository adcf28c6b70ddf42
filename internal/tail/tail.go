// Package tail keeps the end of an output of any length.
package tail

import (
	"io"
	"strings"
)

// Writer keeps the end of what it is given.
type Writer struct {
	limit int
	kept  []byte
	cut   bool
}

// New returns a Writer that keeps limit bytes.
func New(limit int) *Writer { return &Writer{limit: limit} }

func (w *Writer) Write(data []byte) (int, error) {
	w.kept = append(w.kept, data...)
	// Trimming only at twice the limit copies each byte at most once.
	if len(w.kept) > 2*w.limit {
		w.trim()
	}
	return len(data), nil
}

func (w *Writer) trim() {
	if excess := len(w.kept) - w.limit; excess > 0 {
		w.kept, w.cut = append(w.kept[:0], w.kept[excess:]...), true
	}
}

// String returns what was kept as valid text without NUL, marked if the start is missing.
func (w *Writer) String() string {
	w.trim()
	text := strings.ToValidUTF8(strings.ReplaceAll(string(w.kept), "\x00", ""), "")
	if !w.cut {
		return text
	}
	// Start at a word, so that no end of a secret slips past redaction.
	if i := strings.IndexAny(text, " \n"); i >= 0 && i < len(text)/2 {
		text = text[i:]
	}
	return "[…]" + text
}

// Of returns the last limit bytes of a file.
func Of(file io.ReadSeeker, limit int) string {
	// One byte more has the tail marked as cut. In a shorter file the seek fails, and all is read.
	_, _ = file.Seek(-int64(limit)-1, io.SeekEnd)
	ending := New(limit)
	_, _ = io.Copy(ending, file)
	return ending.String()
}
