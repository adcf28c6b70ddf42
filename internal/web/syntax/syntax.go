// Package syntax finds the comments, strings, numbers and keywords in source code, for colour.
// It reads a line at a time and knows no grammar, so it works on the fragments of a diff.
package syntax

import "strings"

// Kind is what a token is. The empty one is plain.
type Kind string

// The kinds.
const (
	Comment Kind = "comment"
	String  Kind = "string"
	Number  Kind = "number"
	Keyword Kind = "keyword"
	// Call is a name before an opening bracket.
	Call Kind = "call"
)

// Token is a stretch of a line.
type Token struct {
	Kind Kind
	Text string
}

// Lexer reads the lines of one file, in order. A copy goes on from the same place.
type Lexer struct {
	language language
	// open is the comment or string that the last line ended in, if it has a kind.
	open enclosure
}

// For returns a lexer for a file. In a language that it does not know, everything is plain.
func For(file string) Lexer { return Lexer{language: languageOf(file)} }

// Line splits a line into tokens, whose texts add up to it.
func (l *Lexer) Line(line string) (tokens []Token) {
	if l.language.enclosures == nil {
		return []Token{{Text: line}}
	}
	for at, from := 0, 0; at < len(line); {
		kind, size := l.next(line, at)
		if last := len(tokens) - 1; last >= 0 && tokens[last].Kind == kind {
			tokens[last].Text = line[from : at+size]
		} else {
			tokens, from = append(tokens, Token{kind, line[at : at+size]}), at
		}
		at += size
	}
	return tokens
}

// next measures the token at a place in a line. Its size is never 0.
func (l *Lexer) next(line string, at int) (kind Kind, size int) {
	rest := line[at:]
	if open := l.open; open.kind != "" {
		size, closed := open.measure(rest)
		if closed {
			l.open = enclosure{}
		}
		return open.kind, size
	}
	for _, e := range l.language.enclosures {
		// In a shell, $# and a#b start no comment.
		if !strings.HasPrefix(rest, e.start) || e.start == "#" && at > 0 && line[at-1] > ' ' {
			continue
		}
		size, closed := e.measure(rest[len(e.start):])
		if !closed && e.spansLines {
			l.open = e
		} else if !closed {
			continue // An apostrophe, or a lifetime.
		}
		return e.kind, len(e.start) + size
	}
	for size < len(rest) && (inWord(rest[size]) || isDigit(rest[0]) && rest[size] == '.') {
		size++
	}
	switch {
	case size == 0:
		return "", 1
	case isDigit(rest[0]):
		return Number, size
	case l.language.reserves(rest[:size]):
		return Keyword, size
	case strings.HasPrefix(rest[size:], "("):
		return Call, size
	}
	return "", size
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// inWord takes in every byte of a wide character, so that no token ends inside one.
func inWord(b byte) bool {
	return isDigit(b) || b|0x20 >= 'a' && b|0x20 <= 'z' || b == '_' || b >= 0x80
}

// enclosure is a form of comment or string.
type enclosure struct {
	kind Kind
	// end is empty for the end of the line.
	start, end string
	// escapes says that a backslash hides the next character.
	escapes, spansLines bool
}

// measure finds how much of a text, which begins inside the enclosure, belongs to it.
func (e enclosure) measure(text string) (size int, closed bool) {
	for i := 0; e.end != "" && i < len(text); i++ {
		if strings.HasPrefix(text[i:], e.end) {
			return i + len(e.end), true
		}
		if e.escapes && text[i] == '\\' {
			i++
		}
	}
	return len(text), e.end == ""
}
