package command

import (
	"strings"
	"unicode/utf8"
)

// maxMessage is how much of the end of a command's output is kept.
const maxMessage = 1 << 20

// tail keeps the end of what is written to it.
type tail struct {
	limit int
	// wrote is called on each write.
	wrote func()
	kept  []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.wrote()
	t.kept = append(t.kept, data...)
	// Trimming only at twice the limit copies each byte at most once.
	if len(t.kept) > 2*t.limit {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-t.limit:]...)
	}
	return len(data), nil
}

// text is valid UTF-8 of at most limit bytes, without NUL, which PostgreSQL cannot store.
func (t *tail) text() string {
	text := strings.ToValidUTF8(strings.ReplaceAll(string(t.kept), "\x00", ""), "\uFFFD")
	text = text[max(len(text)-t.limit, 0):]
	for text != "" && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return strings.TrimSpace(text)
}
