package tui

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
)

// editor is a box of text. The one in bubbles links a clipboard library, which
// searches PATH at the start of every podium command.
type editor struct {
	text []rune
	at   int
}

func (e *editor) insert(text string) {
	// A terminal sends the ends of pasted lines as carriage returns.
	runes := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	e.text, e.at = slices.Insert(e.text, e.at, runes...), e.at+len(runes)
}

func (e *editor) erase(from, to int) {
	from, to = max(from, 0), min(to, len(e.text))
	e.text, e.at = slices.Delete(e.text, from, to), from
}

// back is where the characters before the cursor begin to satisfy a test.
func (e *editor) back(from int, holds func(rune) bool) int {
	for from > 0 && holds(e.text[from-1]) {
		from--
	}
	return from
}

func (e *editor) lineStart() int { return e.back(e.at, func(r rune) bool { return r != '\n' }) }

func (e *editor) lineEnd() int {
	if n := slices.Index(e.text[e.at:], '\n'); n >= 0 {
		return e.at + n
	}
	return len(e.text)
}

func (e *editor) wordStart() int {
	return e.back(e.back(e.at, unicode.IsSpace), func(r rune) bool { return !unicode.IsSpace(r) })
}

func (e *editor) press(msg tea.KeyPressMsg) {
	switch msg.String() {
	case "left", "ctrl+b":
		e.at = max(0, e.at-1)
	case "right", "ctrl+f":
		e.at = min(len(e.text), e.at+1)
	case "up":
		e.at = max(0, e.lineStart()-1)
	case "down":
		e.at = min(len(e.text), e.lineEnd()+1)
	case "home", "ctrl+a":
		e.at = e.lineStart()
	case "end", "ctrl+e":
		e.at = e.lineEnd()
	case "backspace", "ctrl+h":
		e.erase(e.at-1, e.at)
	case "delete", "ctrl+d":
		e.erase(e.at, e.at+1)
	case "ctrl+w", "alt+backspace":
		e.erase(e.wordStart(), e.at)
	case "ctrl+u":
		e.erase(e.lineStart(), e.at)
	case "ctrl+k":
		e.erase(e.at, e.lineEnd())
	case "ctrl+j", "alt+enter", "shift+enter":
		e.insert("\n")
	default:
		e.insert(msg.Text)
	}
}

// lines draws the rows around the cursor.
func (e *editor) lines(width, most int) []line {
	rows, used, cursorRow := []line{""}, 0, 0
	// No more than this can be on the screen, however much was pasted.
	for i, last := max(0, e.at-width*most), min(len(e.text), e.at+width*most); i <= last; i++ {
		r, s := ' ', plain
		if i < len(e.text) {
			r = e.text[i]
		}
		if i == e.at {
			s = inverse
		}
		cell := s.of(string(r))
		if used += cell.width(); used > width-4 {
			rows, used = append(rows, ""), cell.width()
		}
		if rows[len(rows)-1] += cell; i == e.at {
			cursorRow = len(rows) - 1
		}
		if r == '\n' {
			rows, used = append(rows, ""), 0
		}
	}
	rows = window(rows, clampTop(cursorRow+1-most, len(rows), most), most)
	for i := range rows {
		rows[i] = cyan.of(" > ") + rows[i]
	}
	return rows
}
