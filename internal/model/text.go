package model

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clip shortens text to at most limit bytes and an ellipsis, never inside a character.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// FirstLine returns the first line of text that holds anything.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}

// Count writes a number with its noun, such as "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Some lists the first few of many names.
func Some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Short abbreviates a commit id.
func Short(commit string) string { return commit[:min(len(commit), 10)] }

// acts reports whether a character does something to a terminal, or reorders text on it.
func acts(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
}

func escaping(text string, escape func(rune) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, acts) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if acts(r) {
			safe.WriteString(escape(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Printable keeps text from acting on a terminal, by showing such characters as escapes.
func Printable(text string) string {
	return escaping(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// Inert does the same for JSON, whose own escapes leave some of them out. Its meaning is unchanged.
func Inert(json string) string {
	return escaping(json, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// ValidText drops NUL, which neither a variable nor PostgreSQL can hold, and replaces what is not UTF-8.
func ValidText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD")
}
