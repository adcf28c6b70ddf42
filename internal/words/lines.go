package words

import (
	"strings"

	"golang.org/x/text/width"

	"podium/internal/model"
)

// OneLine makes text one line that cannot act on a terminal.
func OneLine(text string) string {
	if text = model.Printable(text); strings.ContainsAny(text, "\n\t") {
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}

func cellsOf(r rune) int {
	if r >= 0x1100 {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			return 2
		}
	}
	return 1
}

// Cells is how wide text is on a terminal.
func Cells(text string) (total int) {
	for _, r := range text {
		total += cellsOf(r)
	}
	return total
}

// Fit puts text on one line of at most so many cells.
func Fit(text string, limit int) string {
	text = OneLine(model.Clip(text, 4*limit+4))
	if Cells(text) <= limit {
		return text
	}
	used := 1
	for i, r := range text {
		if used += cellsOf(r); used > limit {
			return text[:i] + "…"
		}
	}
	return text
}
