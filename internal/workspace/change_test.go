package workspace

import (
	"bufio"
	"bytes"
	"reflect"
	"testing"

	"podium/internal/model"
)

const samplePatch = `diff --git a/notes b/notes
@@ -1 +1,2 @@
--- a line that starts with dashes
+++ and one with pluses
+diff --git a/x b/x
diff --git "a/\345\205\210 a_test.go" "b/\345\205\210 a_test.go"
@@ -3 +2,0 @@
-func TestGone(t *testing.T) {
diff --git a/WORKFLOW.md b/old.md
similarity index 100%
rename from WORKFLOW.md
rename to old.md
diff --git a/web/a.spec.js b/web/a.spec.js
@@ -1 +1 @@
-it("works", () => {
+it.skip("works", () => {
diff --git a/src/lib.rs b/src/lib.rs
@@ -1,0 +2 @@
+    items.iter().skip(1)
`

func measure(patch []byte, chunk int) model.Change {
	m := &measurer{watched: Watched{Workflow: []string{"WORKFLOW.md"}}}
	_ = m.readPatch(bufio.NewReaderSize(bytes.NewReader(patch), chunk)) // It ends with the input.
	return m.result()
}

func TestMeasureCountsLinesAndRaisesConcerns(t *testing.T) {
	want := model.Change{Files: 5, Added: 4, Removed: 3, Guarded: true, Concerns: []string{
		"changes the workflow: WORKFLOW.md", "removes tests: 先 a_test.go", "skips tests: web/a.spec.js",
	}}
	if got := measure([]byte(samplePatch), 1<<20); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzMeasureIgnoresHowThePatchArrives(f *testing.F) {
	f.Add([]byte(samplePatch), uint8(3))
	f.Fuzz(func(t *testing.T, patch []byte, chunk uint8) {
		if whole, pieces := measure(patch, 1<<20), measure(patch, int(chunk)+1); !reflect.DeepEqual(whole, pieces) {
			t.Errorf("%+v at once, %+v in pieces", whole, pieces)
		}
	})
}
