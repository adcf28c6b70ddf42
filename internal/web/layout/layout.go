// Package layout places a directed graph on a grid, so that every edge runs from left to right and through no node.
package layout

import (
	"cmp"
	"slices"
)

// Cell is a place on the grid.
type Cell struct{ Column, Row int }

// Edge joins two nodes, by their numbers.
type Edge struct{ From, To int }

// Drawing is a graph with its places.
type Drawing struct {
	Columns, Rows int
	Nodes         []Cell
	// Routes holds for each edge the cells that it visits, one a column, from its start to its end.
	// An edge that closes a cycle has none.
	Routes [][]Cell
}

// stop is a node, or a cell that is kept free for the edges of one node to pass through.
type stop struct {
	Cell
	before []*stop
}

// Draw places nodes 0 to count-1. Each is one column after the last that leads to it, and as near their rows as there is room.
func Draw(count int, edges []Edge) Drawing {
	drawing := Drawing{Nodes: make([]Cell, count), Routes: make([][]Cell, len(edges))}
	depths := depthsOf(count, edges)
	columns := make([][]*stop, count)
	// stops finds by node and column the node itself, or the passage of its edges.
	stops := map[[2]int]*stop{}
	at := func(node, column int) *stop {
		key := [2]int{node, column}
		if stops[key] == nil {
			stops[key] = &stop{Cell: Cell{Column: column}}
			columns[column] = append(columns[column], stops[key])
		}
		return stops[key]
	}
	for node, depth := range depths {
		at(node, depth)
	}
	routes := make([][]*stop, len(edges))
	for i, edge := range edges {
		if depths[edge.From] >= depths[edge.To] {
			continue
		}
		for column := depths[edge.From]; column < depths[edge.To]; column++ {
			routes[i] = append(routes[i], at(edge.From, column))
		}
		routes[i] = append(routes[i], at(edge.To, depths[edge.To]))
		for j, next := range routes[i][1:] {
			next.before = append(next.before, routes[i][j])
		}
	}
	for _, column := range columns {
		if len(column) > 0 {
			drawing.Columns, drawing.Rows = drawing.Columns+1, max(drawing.Rows, arrange(column))
		}
	}
	for node, depth := range depths {
		drawing.Nodes[node] = at(node, depth).Cell
	}
	for i, route := range routes {
		for _, s := range route {
			drawing.Routes[i] = append(drawing.Routes[i], s.Cell)
		}
	}
	return drawing
}

// arrange gives rows to a column, once the one before has them, and returns how many it takes.
func arrange(column []*stop) (rows int) {
	for _, s := range column {
		for _, before := range s.before {
			s.Row += before.Row
		}
		s.Row /= max(1, len(s.before))
	}
	slices.SortStableFunc(column, func(a, b *stop) int { return cmp.Compare(a.Row, b.Row) })
	for _, s := range column {
		s.Row = max(s.Row, rows)
		rows = s.Row + 1
	}
	return rows
}

// depthsOf measures the longest path to each node.
func depthsOf(count int, edges []Edge) []int {
	into := make([][]int, count)
	for _, edge := range edges {
		into[edge.To] = append(into[edge.To], edge.From)
	}
	depths, seen := make([]int, count), make([]bool, count)
	var measure func(node int) int
	measure = func(node int) int {
		if !seen[node] {
			// Until it is known, a cycle that comes back here adds nothing.
			seen[node], depths[node] = true, -1
			depth := 0
			for _, from := range into[node] {
				depth = max(depth, measure(from)+1)
			}
			depths[node] = depth
		}
		return depths[node]
	}
	for node := range count {
		measure(node)
	}
	return depths
}
