package model

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzKeyStaysInsideItsFolder(f *testing.F) {
	for _, pair := range [][2]string{{"POD-1", "POD_1"}, {"../../x", "../x"}, {"..", "."}, {"a/b#1", "a#b/1"}} {
		f.Add(pair[0], pair[1])
	}
	safe := regexp.MustCompile(`^[\w-][\w.-]*$`)
	f.Fuzz(func(t *testing.T, a, b string) {
		if a != "" && !safe.MatchString(KeyOf(a)) || a != b && KeyOf(a) == KeyOf(b) {
			t.Errorf("%q and %q give %q and %q", a, b, KeyOf(a), KeyOf(b))
		}
	})
}

func FuzzTextStaysWholeAndInert(f *testing.F) {
	f.Add("先先先\x1b[2J\u009b\r\u202e", uint8(4))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		safe := Printable(text)
		acts := strings.ContainsFunc(safe, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		clipped := Clip(safe, int(limit))
		if acts || !utf8.ValidString(clipped) || len(clipped) > int(limit)+len("…") {
			t.Errorf("got %q and %q", safe, clipped)
		}
	})
}
