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

func TestPatchNamesFilesAndTheirModes(t *testing.T) {
	files := parsePatch(`diff --git a/run b/run
old mode 100644
new mode 100755
diff --git a/old name b/new name
similarity index 100%
rename from old name
rename to new name
diff --git a/notes b/notes
index 1111111..2222222 100644
--- a/notes
+++ b/notes
@@ -1 +1 @@
-diff --git a/x b/x
+GIT binary patch
`)
	var got []string
	for _, f := range files {
		got = append(got, f.name+": "+f.note+f.withheld)
	}
	if want := "run: executable|new name: was old name|notes: "; strings.Join(got, "|") != want || files[2].lines != 2 {
		t.Errorf("got %q, want %q", got, want)
	}
}
