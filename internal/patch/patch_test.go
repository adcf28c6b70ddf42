package patch

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestFiles(t *testing.T) {
	added := func(name, mode string) string {
		return "diff --git a/" + name + " b/" + name + "\nnew file mode " + mode + "\n--- /dev/null\n+++ b/" + name + "\n"
	}
	text := "diff --git a/a b/b\nold mode 100644\nnew mode 100755\nrename from a\nrename to b\n--- a/a\n+++ b/b\n@@ -4,2 +4,2 @@ func f()\n same\n--- old\n+diff --git a/x b/x\n" +
		"diff --git \"a/\\033 c\" \"b/\\033 c\"\nnew file mode 100644\nindex 0000000..1111111\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\n" +
		added("huge", "100644") + "@@ -0,0 +1,30000 @@\n" + strings.Repeat("+"+strings.Repeat("x", 99)+"\n", 30000) +
		added("wide", "100644") + "@@ -0,0 +1 @@\n+" + strings.Repeat("x", 99999) + "\n\\ No newline at end of file\n" +
		"diff --git a/l b/l\ndeleted file mode 100644\n--- a/l\n+++ /dev/null\n@@ -1 +0,0 @@\n-was\n" + added("l", "120000") + "@@ -0,0 +1 @@\n+there\n"
	var reader Reader
	if _, err := io.Copy(&reader, iotest.HalfReader(strings.NewReader(text))); err != nil {
		t.Fatal(err)
	}
	got, err := reader.Files()
	if err != nil {
		t.Fatal(err)
	}
	first := Line{Op: Hunk, Text: "@@ -0,0 +1,1 @@"}
	want := []File{
		{Path: "b", Note: "renamed from a, made executable", Added: 1, Removed: 1, Lines: []Line{
			{Op: Hunk, Text: "@@ -4,2 +4,2 @@ func f()"}, {Keep, 4, 4, "same"}, {Remove, 5, 0, "-- old"}, {Add, 0, 5, "diff --git a/x b/x"},
		}},
		{Path: "\x1b c", Note: "new file", Binary: true},
		{Path: "huge", Note: "new file", Added: 30000, TooLarge: true},
		{Path: "wide", Note: "new file", Added: 1, Lines: []Line{first, {Add, 0, 1, strings.Repeat("x", maxLine-1) + " … and 95904 more bytes"}}},
		{Path: "l", Note: "replaced by a new symbolic link", Added: 1, Removed: 1, Lines: []Line{
			{Op: Hunk, Text: "@@ -1,1 +0,0 @@"}, {Remove, 1, 0, "was"}, first, {Add, 0, 1, "there"},
		}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(File{}, "Size")); diff != "" {
		t.Error(diff)
	}
}
