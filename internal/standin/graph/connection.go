package graph

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// DefaultPageSize applies when neither first nor last is given.
const DefaultPageSize = 50

// Rank is a node's place in a connection, lowest first. A cursor holds a rank and not an offset,
// so it stays good when nodes come and go.
type Rank [2]int64

func (r Rank) compare(other Rank) int { return slices.Compare(r[:], other[:]) }

// Entry is a candidate for a page.
type Entry struct {
	Rank Rank
	Node func() *Object
}

// List resolves a connection over items, in the order given.
func List[T any](nodeType string, items []T, node func(T) *Object) Resolver {
	return func(args *Args) (any, error) {
		entries := make([]Entry, len(items))
		for i, item := range items {
			entries[i] = Entry{Rank{int64(i)}, func() *Object { return node(item) }}
		}
		return Connection(nodeType, entries, args)
	}
}

// Connection returns the page of a Relay connection that the arguments ask for.
func Connection(nodeType string, entries []Entry, args *Args) (*Object, error) {
	slices.SortFunc(entries, func(a, b Entry) int { return a.Rank.compare(b.Rank) })
	start, end := 0, len(entries)
	for _, name := range []string{"after", "before"} {
		text := args.String(name)
		if text == "" {
			continue
		}
		from, ok := parseCursor(text)
		if !ok {
			return nil, &Error{Type: "INVALID_CURSOR_ARGUMENTS", Message: fmt.Sprintf("`%s` does not appear to be a valid cursor.", text)}
		}
		at, found := slices.BinarySearchFunc(entries, from, func(e Entry, r Rank) int { return e.Rank.compare(r) })
		switch {
		case name == "before":
			end = max(start, at)
		case found:
			start = at + 1
		default:
			start = at
		}
	}
	first, last := args.Int("first"), args.Int("last")
	size := max(first, last)
	if size == 0 {
		size = DefaultPageSize
	}
	if last > 0 {
		start = max(start, end-size)
	} else {
		end = min(end, start+size)
	}

	info := Fields{"hasPreviousPage": start > 0, "hasNextPage": end < len(entries), "startCursor": nil, "endCursor": nil}
	var nodes, edges []*Object
	for i, entry := range entries[start:end] {
		node, at := entry.Node(), entry.Rank.cursor()
		nodes = append(nodes, node)
		edges = append(edges, &Object{nodeType + "Edge", Fields{"node": node, "cursor": at}})
		if i == 0 {
			info["startCursor"] = at
		}
		info["endCursor"] = at
	}
	return &Object{nodeType + "Connection", Fields{
		"nodes": nodes, "edges": edges, "totalCount": len(entries), "pageInfo": &Object{"PageInfo", info},
	}}, nil
}

func (r Rank) cursor() string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%d %d", r[0], r[1]))
}

func parseCursor(text string) (r Rank, ok bool) {
	_, err := fmt.Fscan(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)), &r[0], &r[1])
	return r, err == nil
}
