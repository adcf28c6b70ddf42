package workflow

import (
	"slices"
	"strings"
)

// Trees of nodes are never changed in place: an alias shares its anchor's node.

func textNode(text string) *node { return &node{kind: scalarNode, text: text} }

func literalNode(text string) *node { return &node{kind: scalarNode, text: text, literal: true} }

func textsNode(texts ...string) *node {
	list := &node{kind: listNode}
	for _, text := range texts {
		list.items = append(list.items, textNode(text))
	}
	return list
}

func (n *node) isMap() bool { return n != nil && n.kind == mapNode }

// at finds the entry at a dotted path. Its value is nil if there is none.
func (n *node) at(path string) entry {
	e := entry{value: n}
	for key := range strings.SplitSeq(path, ".") {
		e = e.value.find(key)
	}
	return e
}

// with returns the tree with an entry at a dotted path. An entry with no value
// removes what is there, and the maps that this leaves empty. A path that leads
// through something other than a map changes nothing, for the reader to report.
func (n *node) with(path string, e entry) *node {
	if n != nil && n.kind != mapNode && n.kind != nullNode {
		return n
	}
	key, rest, nested := strings.Cut(path, ".")
	if parent := n.find(key); nested {
		if e.value == nil && parent.value.at(rest).value == nil {
			return n
		}
		if parent.value = parent.value.with(rest, e); parent.value.isMap() && len(parent.value.entries) == 0 {
			parent.value = nil
		}
		e = parent
	}
	e.key = key
	return n.withEntry(e)
}

func (n *node) withEntry(e entry) *node {
	changed := &node{kind: mapNode}
	if n != nil {
		changed.line, changed.entries = n.line, slices.Clone(n.entries)
	}
	switch i := slices.IndexFunc(changed.entries, func(old entry) bool { return old.key == e.key }); {
	case i >= 0 && e.value == nil:
		changed.entries = slices.Delete(changed.entries, i, i+1)
	case i >= 0:
		changed.entries[i] = e
	case e.value != nil:
		changed.entries = append(changed.entries, e)
	}
	return changed
}

// overlaid merges maps key by key, and lets any other value of over replace n's.
// Unless origin is empty, it is over's place in the file.
func (n *node) overlaid(over *node, origin string) *node {
	for _, e := range over.entries {
		if origin != "" {
			e.origin = origin + "." + e.key
		}
		if e.value.isMap() {
			under := n.find(e.key).value
			if !under.isMap() {
				under = &node{kind: mapNode}
			}
			e.value, e.origin = under.overlaid(e.value, e.origin), ""
		}
		n = n.withEntry(e)
	}
	return n
}

// changesFrom returns what must be laid over base to get n.
func (n *node) changesFrom(base *node) *node {
	changes := &node{kind: mapNode}
	for _, e := range n.entries {
		old := base.find(e.key).value
		if e.value.equal(old) {
			continue
		}
		if e.value.isMap() && old.isMap() {
			e.value = e.value.changesFrom(old)
		}
		changes.entries = append(changes.entries, e)
	}
	for _, e := range base.entries {
		if n.find(e.key).value == nil {
			changes.entries = append(changes.entries, entry{key: e.key, value: &node{text: "null"}})
		}
	}
	return changes
}

// equal leaves out lines, quotes and the order of keys.
func (n *node) equal(other *node) bool {
	if n == nil || other == nil {
		return n == other
	}
	return n.kind == other.kind && (n.kind == nullNode || n.text == other.text) &&
		slices.EqualFunc(n.items, other.items, (*node).equal) && len(n.entries) == len(other.entries) &&
		!slices.ContainsFunc(n.entries, func(e entry) bool { return !e.value.equal(other.find(e.key).value) })
}
