package cli

import (
	"strings"
	"testing"
)

func TestExcerptFindsTheFailureAmongWhatPassed(t *testing.T) {
	passed := strings.Repeat("=== RUN   TestFailOnError\n--- PASS: TestFailOnError (0.00s)\n", 30)
	for _, cause := range []string{"--- FAIL: TestSum (0.01s)", "E   AssertionError: 1 != 2", "error[E0308]: mismatched types", "not ok 7 - sum", "  ● sum › adds"} {
		text := "check failed: make test\n" + passed + cause + "\n  got 3\n" + passed + "make: *** [test] Error 1"
		short := new(app).excerpt(text)
		for _, part := range []string{"check failed: make test\n[60 lines left out", cause + "\n  got 3\n", "[56 lines left out", "Error 1"} {
			if !strings.Contains(short, part) {
				t.Errorf("%q is not in:\n%s", part, short)
			}
		}
		if whole := (&app{verbose: true}).excerpt(text); whole != text {
			t.Errorf("--verbose gave:\n%s", whole)
		}
	}
}
