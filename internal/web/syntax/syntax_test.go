package syntax

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	for _, c := range []struct{ file, code, want string }{
		{"a.go", `return f("a\"b", 1.5) // done`, `<keyword return> <call f>(<string "a\"b">, <number 1.5>) <comment // done>`},
		{"a.go", "x /* one\ntwo */ if2", "x <comment /* one>\n<comment two */> if2"},
		{"a.py", "'''a\n#b''' # c", "<string '''a>\n<string #b'''> <comment # c>"},
		{"dir.go/run.sh", `echo $# it's`, `echo $# it's`},
		{"A.SQL", "Select 1", "<keyword Select> <number 1>"},
		{"notes.txt", `if "so"`, `if "so"`},
	} {
		lexer := For(c.file)
		var got strings.Builder
		for line := range strings.SplitSeq(c.code, "\n") {
			for _, token := range lexer.Line(line) {
				if token.Kind == "" {
					got.WriteString(token.Text)
				} else {
					fmt.Fprintf(&got, "<%s %s>", token.Kind, token.Text)
				}
			}
			got.WriteByte('\n')
		}
		if got.String() != c.want+"\n" {
			t.Errorf("%s: got %s", c.file, &got)
		}
	}
}

func FuzzTokensAddUpToTheLine(f *testing.F) {
	for _, file := range []string{"a.go", "a.py", "a.sh", "a.sql", "a.html", "a"} {
		f.Add(file, "x = `é\n\\` /* '''\n\n*/ \"\\é\" <!-- # 1.é \"\\")
	}
	f.Fuzz(func(t *testing.T, file, code string) {
		lexer := For(file)
		for line := range strings.SplitSeq(code, "\n") {
			var sum strings.Builder
			for _, token := range lexer.Line(line) {
				if sum.WriteString(token.Text); utf8.ValidString(line) && !utf8.ValidString(token.Text) {
					t.Errorf("%q splits a character of %q", token.Text, line)
				}
			}
			if sum.String() != line {
				t.Errorf("%q became %q", line, &sum)
			}
		}
	})
}
