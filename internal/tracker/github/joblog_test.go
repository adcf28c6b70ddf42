package github

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func stamped(lines ...string) string {
	return "\ufeff2026-01-02T03:04:05.1234567Z " + strings.Join(lines, "\r\n2026-01-02T03:04:05.1234567Z ")
}

func TestFailingPartIsTheStepWithTheError(t *testing.T) {
	for name, c := range map[string]struct{ log, want string }{
		"among others": {stamped("##[group]Run setup", "fine", "##[group]Run make test", "##[endgroup]", "\x1b[31mFAIL\x1b[0m", "##[error]exit 2", "##[group]Run upload", "sent"),
			"Run make test\nFAIL\n##[error]exit 2"},
		"before the clean-up": {stamped("##[group]Run make", "##[error]exit 1", "Post job cleanup.", "git version"), "Run make\n##[error]exit 1"},
		"with no marks":       {"one\ntwo", "one\ntwo"},
	} {
		if got := failingPart(strings.NewReader(c.log)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func FuzzFailingPart(f *testing.F) {
	f.Add(stamped("##[group]Run x", strings.Repeat("é", 20_000), "##[error]\x1b]0;title\x07"))
	f.Fuzz(func(t *testing.T, log string) {
		if got := failingPart(strings.NewReader(log)); len(got) > 8*maxExcerpt || !utf8.ValidString(got) || strings.Contains(got, "\x1b") {
			t.Errorf("got %q", got)
		}
	})
}
