package exchange

import (
	"encoding/csv"
	"strings"
	"testing"

	"podium/internal/board"
	"podium/internal/model"
)

func awkwardBoard(t *testing.T) *rig {
	t.Helper()
	r := newRig(t)
	for _, draft := range []board.Draft{
		{Issue: model.Issue{Title: "=1+1", Labels: []string{"+a", "b c"}, Assignee: "@team", Priority: new(0)}, Description: "- a list\n\n# Heading\nBlocked by: 9\n  > quoted\n```"},
		{Issue: model.Issue{Title: "'=kept (blocked by nothing)", Type: model.Research, Parent: "POD-1", BlockedBy: []string{"POD-1"}}, Description: "\tindented; \"a\", b "},
		{Issue: model.Issue{Title: "[x] ~~not done~~", State: model.Backlog}, Description: " =2"},
		{Issue: model.Issue{Title: "'tis <b>done</b>", State: model.Cancelled, BlockedBy: []string{"POD-2", "POD-3"}}},
	} {
		_, err := board.Create(t.Context(), r.p, draft, "tester")
		r.must(err)
	}
	return r
}

func TestExportComesBackTheSame(t *testing.T) {
	from := awkwardBoard(t)
	want := from.cards()
	for _, format := range []string{"json", "csv", "markdown"} {
		t.Run(format, func(t *testing.T) {
			to := newRig(t)
			to.load(to.file("", from.export(format)))
			got := to.cards()
			for i := range min(len(got), len(want)) {
				got[i].UpdatedAt = want[i].UpdatedAt
			}
			same(t, want, got)
		})
	}
}

func TestExportedCellsStayText(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(awkwardBoard(t).export("csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	same(t, "'=1+1", rows[1][1])
	for _, row := range rows {
		for _, cell := range row {
			if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t") == 0 {
				t.Errorf("a spreadsheet would evaluate %q", cell)
			}
		}
	}
}
