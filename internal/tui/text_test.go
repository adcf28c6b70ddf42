package tui

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestBreakLineLosesNothingAndFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("ab  é日本🙂"))).Draw(t, "text")
		width := rapid.IntRange(2, 30).Draw(t, "width")
		pieces := breakLine(text, width)
		if strings.Join(pieces, "") != text {
			t.Fatalf("got %q", pieces)
		}
		for _, piece := range pieces {
			if line(piece).width() > width {
				t.Fatalf("%q is too wide", piece)
			}
		}
	})
}
