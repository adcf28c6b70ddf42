package github

import (
	"fmt"
	"testing"
)

func TestBlockersAsPeopleWriteThem(t *testing.T) {
	for body, want := range map[string]string{
		"Blocked by: #1": "[{a/b 1}]",
		"Text.\r\n\r\nDEPENDS ON #1, #2 and #3\r\n":                "[{a/b 1} {a/b 2} {a/b 3}]",
		"- **Requires:** c/d#4 (the API), #4":                      "[{c/d 4} {a/b 4}]",
		"- [ ] blocked by https://github.com/c/d/issues/5":         "[{c/d 5}]",
		"Blocked by #1, but see #2 for the history":                "[{a/b 1}]",
		"Blocked by: #1\nBlocked by: #1":                           "[{a/b 1}]",
		"This is no longer blocked by #1":                          "[]",
		"Requires a fix like that of #1":                           "[]",
		"```\nBlocked by: #1\n```\nBlocked by: #2":                 "[{a/b 2}]",
		"<!-- For example:\nBlocked by: #123\n-->\nBlocked by: #2": "[{a/b 2}]",
		"```make test``` fails.\nBlocked by: #2":                   "[{a/b 2}]",
		"```\n~~~~^^^\nRequires #1\n```\nBlocked by: #2":           "[{a/b 2}]",
		"````md\n```\nRequires #1\n````\nBlocked by: #2":           "[{a/b 2}]",
		"<!--\n```\n-->\nBlocked by: #2":                           "[{a/b 2}]",
		"Blocked by: ../..#1":                                      "[]",
	} {
		if got := fmt.Sprint(referencesIn(body, "a/b")); got != want {
			t.Errorf("%q gives %s, want %s", body, got, want)
		}
	}
}

func FuzzReferences(f *testing.F) {
	f.Add("Blocked by: #1, c/d#2\n```\n<!--")
	f.Fuzz(func(t *testing.T, body string) {
		if found := referencesIn(body, "a/b"); len(found) > maxWritten+1 {
			t.Errorf("found %d references", len(found))
		}
	})
}
