package exchange

import (
	"fmt"
	"strings"
	"testing"

	"podium/internal/board"
	"podium/internal/model"
)

func TestSecondImport(t *testing.T) {
	const head = "ID,Title,Status,Blocked by\n"
	const abc = head + "1,A,,\n2,B,,\n3,C,,\n"
	for name, c := range map[string]struct {
		first, second string
		want          []string
	}{
		"extended and reordered": {abc, head + "4,D,,1\n3,C,,\n1,A,,\n2,B,,\n", []string{"todo A", "todo B", "todo C", "todo D <1"}},
		"renumbered":             {abc, head + "1,D,,3\n2,A,,\n3,B,,\n4,C,,\n", []string{"todo A", "todo B", "todo C", "todo D <2"}},
		"blocker filtered out":   {abc, head + "2,B,,\n3,C,,\n4,D,,1\n", []string{"todo A", "todo B", "todo C", "todo D <1"}},
		"finished since":         {abc, head + "1,A,Done,\n2,B,Won't do,\n3,C,Doing,1\n", []string{"done A", "cancelled B", "todo C"}},
		"not reopened":           {head + "1,A,Done,\n", head + "1,A,Todo,\n", []string{"done A"}},
		"another file":           {abc, head + "1,X,Done,\n2,Y,,1\n3,Z,,9\n", []string{"todo A", "todo B", "todo C", "done X", "todo Y <4", "backlog Z"}},
		"another with named ids": {head + "T-1,A,,\n", head + "T-1,X,,\n", []string{"todo A", "todo X"}},
		"one row in common":      {abc, head + "1,A,,\n2,Y,,\n3,Z,,\n", []string{"todo A", "todo B", "todo C", "backlog A", "todo Y", "todo Z"}},
		"number with new title":  {abc, head + "1,A,,\n2,B,,\n3,Z,,\n", []string{"todo A", "todo B", "todo C", "backlog Z"}},
		"key with new title":     {"Issue key,Summary\nW-1,A\n", "Issue key,Summary\nW-1,Z\n", []string{"todo A"}},
		"same title, other key":  {head + "W-1,A,,\n", head + "W-2,A,,W-1\n", []string{"todo A", "todo A <1"}},
		"same title twice":       {"- A\n- A\n", "- A\n- A\n- A\n", []string{"todo A", "todo A", "todo A"}},
		"twins swapped":          {"- A\n  one\n- A\n  two\n", "- [x] A\n  two\n- A\n  one\n", []string{"todo A", "done A"}},
		"description edited":     {"- A\n  one\n", "- A\n  two\n", []string{"todo A"}},
		"names the board":        {abc, "- X (blocked by pod-2)\n  Parent: POD-1\n", []string{"todo A", "todo B", "todo C", "todo X ^1 <2"}},
		"another board's export": {abc, "ID,Title,Created,Blocked by\nPOD-1,A,2020-01-01T00:00:00Z,POD-2\n", []string{"todo A", "todo B", "todo C", "backlog A"}},
		"another repository": {
			`{"number":1,"title":"A","url":"https://x.example/a/issues/1"}`, `{"number":1,"title":"A","url":"https://x.example/b/issues/1"}`,
			[]string{"todo A", "todo A"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for range 2 {
				r.load(r.file("", c.first))
				r.load(r.file("", c.second))
				r.holds(c.want...)
			}
		})
	}
}

func TestAFileIsKnownByItsNameWhenMostRowsAreNew(t *testing.T) {
	r := newRig(t)
	r.load(r.file("todo.md", "- A\n- B\n- C\n"))
	r.load(r.file("todo.md", "- C\n- D\n- E\n"))
	r.holds("todo A", "todo B", "todo C", "todo D", "todo E")
}

func TestAPersonsMovesStand(t *testing.T) {
	r := newRig(t)
	r.load(r.file("", "- [ ] A\n- [ ] B\n- [x] C\n"))
	r.move("POD-1", model.InProgress)
	r.move("POD-3", model.Todo)
	const finished = "- [x] A\n- [x] B\n- [x] C\n"
	contains(t, fmt.Sprint(r.load(r.file("", finished)).Issues[0].Notes), "has begun here")
	r.holds("in_progress A", "done B", "todo C")
	r.move("POD-2", model.Todo)
	r.load(r.file("", finished))
	r.holds("in_progress A", "todo B", "todo C")
}

func TestTickingAnExportClosesItsIssue(t *testing.T) {
	r := newRig(t)
	_, err := board.Create(t.Context(), r.p, board.Draft{Issue: model.Issue{Title: "A"}}, "tester")
	r.must(err)
	r.load(r.file("", strings.NewReplacer("[ ] A", "[x] Renamed").Replace(r.export("markdown"))))
	r.holds("done A")
}

func TestDryRunForetellsTheImport(t *testing.T) {
	r := newRig(t)
	r.load(r.file("", "- A\n"))
	before := r.export("json")
	backlog, err := Read(fixture("jira.csv"))
	r.must(err)
	preview, err := Import(t.Context(), r.p, backlog, "tester", true)
	r.must(err)
	same(t, before, r.export("json"))
	preview.DryRun = false
	same(t, preview, r.load(fixture("jira.csv")))
}

func TestContrabassNumbering(t *testing.T) {
	unused := newRig(t)
	unused.load(fixture("contrabass"))
	same(t, "CB-12", unused.load(unused.file("", "- Next\n")).Issues[0].Identifier)

	used := newRig(t)
	used.load(used.file("", "- First\n"))
	used.load(fixture("contrabass"))
	used.holds("todo First", "done Add login", "todo Add tests ^2 <4", "backlog Add logout")
}

func TestLongChain(t *testing.T) {
	const length = 10_000
	var text strings.Builder
	text.WriteString("ID,Title,Blocked by\n")
	for i := 1; i < length; i++ {
		fmt.Fprintf(&text, "%d,Same,%d\n", i, i+1)
	}
	r := newRig(t)
	_, err := r.try(r.file("", fmt.Sprintf("%s%d,Last,1\n", &text, length)))
	contains(t, fmt.Sprint(err), "cycle: row 2")
	same(t, length, r.load(r.file("", fmt.Sprintf("%s%d,Last,\n", &text, length))).Created)
}
