package cli

import (
	"slices"
	"strings"

	"podium/internal/model"
)

// An excerpt keeps a text's opening, the first signs of failure with what follows each, and its end.
const (
	excerptOpening = 1
	excerptSigns   = 3
	excerptContext = 3
	excerptEnd     = 3
	// excerptWhole is the most lines that are not worth cutting.
	excerptWhole = 20
)

// excerpt shortens a text that ends in a check's output, in which a verbose test
// runner buries the cause among all that passed. --verbose shows it whole.
func (a *app) excerpt(text string) string {
	lines := strings.Split(text, "\n")
	if a.verbose || len(lines) <= excerptWhole {
		return text
	}
	var kept []string
	through, signs, left := excerptOpening, 0, 0
	for i, line := range lines {
		if i >= through && signs < excerptSigns && showsFailure(line) {
			through, signs = i+1+excerptContext, signs+1
		}
		if i >= through && i < len(lines)-excerptEnd {
			left++
			continue
		}
		if left > 0 {
			kept = append(kept, "["+model.Count(left, "line")+" left out; --verbose shows all]")
		}
		kept, left = append(kept, line), 0
	}
	return strings.Join(kept, "\n")
}

// showsFailure goes by whole words, since the names of tests that pass are full of "Fail" and "Error".
func showsFailure(line string) bool {
	return strings.HasPrefix(line, "not ok") || slices.ContainsFunc(strings.Fields(line), func(word string) bool {
		switch word = strings.TrimRight(word, ":"); word {
		case "FAIL", "FAILED", "ERROR", "error", "panic", "panicked", "Traceback", "✕", "✖", "●":
			return true
		}
		return strings.HasPrefix(word, "error[") || strings.Contains(line, word+":") && strings.HasSuffix(word, "Error") && !strings.HasPrefix(word, "Test")
	})
}
