package workflow

import (
	"bytes"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parseTOML gives the same tree as parseFrontMatter.
func parseTOML(file fileName, text string) (*node, error) {
	// The library's decoder recurses once for each level.
	if strings.Count(text, "[")+strings.Count(text, "{")+strings.Count(text, "=")+strings.Count(text, ".") > maxTokens {
		return nil, file.errorf(CodeParse, 0, "the settings are past the limit of %d TOML tokens", maxTokens)
	}
	// Only the parser gives lines and the order of keys, and only the decoder finds a key that is set twice.
	var b tomlBuilder
	source := []byte(text)
	if err := toml.Unmarshal(source, new(struct{})); err != nil {
		line := 0
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = fault.Position()
			if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) {
				if err := file.refuseInvisible(line, lines[line-1]); err != nil {
					return nil, err
				}
			}
		}
		return nil, file.errorf(CodeParse, line, "invalid TOML: %s", shorten(strings.TrimPrefix(err.Error(), "toml: ")))
	}
	b.parser.Reset(source)
	root := &node{kind: mapNode}
	for table := root; b.parser.NextExpression(); {
		switch expression := b.parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			b.assign(table, expression)
		case unstable.Table:
			table = b.descend(root, expression.Key())
		case unstable.ArrayTable:
			list := b.descend(root, expression.Key())
			table = &node{kind: mapNode, line: b.line}
			list.kind, list.items = listNode, append(list.items, table)
		}
	}
	return root, nil
}

// tomlBuilder turns the expressions of a document that is known to be valid into nodes.
type tomlBuilder struct {
	parser unstable.Parser
	// line is that of the last key, and offset how far lines have been counted.
	line   int
	offset uint32
}

// descend returns the node at a dotted key, and makes maps of those that are missing.
func (b *tomlBuilder) descend(n *node, keys unstable.Iterator) *node {
	for keys.Next() {
		key := keys.Node()
		b.line = max(b.line, 1) + bytes.Count(b.parser.Data()[b.offset:key.Raw.Offset], []byte("\n"))
		b.offset = key.Raw.Offset
		if n.kind == listNode {
			n = n.items[len(n.items)-1]
		}
		next := n.find(string(key.Data)).value
		if next == nil {
			next = &node{kind: mapNode, line: b.line}
			n.entries = append(n.entries, entry{key: string(key.Data), line: b.line, value: next})
		}
		n = next
	}
	return n
}

func (b *tomlBuilder) assign(table *node, pair *unstable.Node) {
	b.fill(b.descend(table, pair.Key()), pair.Value())
}

func (b *tomlBuilder) fill(n *node, source *unstable.Node) {
	switch children := source.Children(); source.Kind {
	case unstable.InlineTable:
		for n.kind = mapNode; children.Next(); {
			b.assign(n, children.Node())
		}
	case unstable.Array:
		for n.kind = listNode; children.Next(); {
			item := &node{line: b.line}
			b.fill(item, children.Node())
			n.items = append(n.items, item)
		}
	default:
		n.kind, n.text, n.literal = scalarNode, string(source.Data), source.Kind != unstable.String
	}
}
