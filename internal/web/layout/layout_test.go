package layout

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNothingOverlaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, acyclic := rapid.IntRange(1, 12).Draw(t, "count"), rapid.Bool().Draw(t, "acyclic")
		node := rapid.IntRange(0, count-1)
		edges := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Edge { return Edge{node.Draw(t, "from"), node.Draw(t, "to")} })).Draw(t, "edges")
		edges = slices.DeleteFunc(edges, func(e Edge) bool { return acyclic && e.From <= e.To })
		d := Draw(count, edges)
		for i, cell := range d.Nodes {
			if slices.Index(d.Nodes, cell) != i || cell.Column >= d.Columns || cell.Row >= d.Rows {
				t.Fatalf("node %d is on another, or outside: %+v", i, d)
			}
		}
		for i, route := range d.Routes {
			if route == nil && !acyclic {
				continue
			}
			if len(route) < 2 || route[0] != d.Nodes[edges[i].From] || route[len(route)-1] != d.Nodes[edges[i].To] {
				t.Fatalf("edge %d misses its ends: %+v", i, d)
			}
			if slices.ContainsFunc(route[1:len(route)-1], func(c Cell) bool { return slices.Contains(d.Nodes, c) }) {
				t.Fatalf("edge %d runs through a node: %+v", i, d)
			}
		}
	})
}
