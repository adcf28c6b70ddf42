package workflow

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The parser's cost grows with the square of a document's depth and width, and
// aliases multiply what it yields. Real settings are far below these bounds.
const (
	maxTokens     = 20_000
	maxFlowDepth  = 32
	maxListColumn = 200
	maxExpanded   = 4 * maxFileSize
	// nodeWeight is what a node counts towards maxExpanded, beside its text.
	nodeWeight = 64
)

type nodeKind int

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	mapNode
)

// node is a YAML value with its aliases and merges resolved. A scalar keeps its
// text as written, so that `true` can be a command and `1.10` a branch.
type node struct {
	kind nodeKind
	line int
	text string
	// literal says that a scalar is a bare number or boolean.
	literal bool
	items   []*node
	entries []entry
	// weight estimates the node's size with every alias written out.
	weight int
	// probe is nil for a node of a file.
	probe *probe
}

type entry struct {
	key   string
	line  int
	value *node
	// origin is the entry's path in the file, if a profile or a translation has moved it.
	origin string
}

func (n *node) find(key string) entry {
	if n != nil {
		if i := slices.IndexFunc(n.entries, func(e entry) bool { return e.key == key }); i >= 0 {
			return n.entries[i]
		}
	}
	if n.isProbe() {
		n.entries = append(n.entries, entry{key: key, value: newProbe()})
		return n.find(key)
	}
	return entry{}
}

// parseFrontMatter returns the settings' map, or nil if there are none.
func parseFrontMatter(file fileName, text string) (root *node, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	// A half-typed file must not bring down a scheduler that reloads it.
	defer func() {
		if recover() != nil {
			root, err = nil, file.errorf(CodeParse, 0, "the front matter is not valid YAML")
		}
	}()
	tokens := lexer.Tokenize(text)
	if err := checkTokens(file, tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(file, text, err)
	}
	b := builder{file: file, anchors: map[string]*node{}}
	for _, doc := range parsed.Docs {
		if doc.Body == nil {
			continue
		}
		if root != nil {
			return nil, file.errorf(CodeParse, lineOf(doc.Body), "the front matter holds a second YAML document; close it with --- alone on a line")
		}
		if root, err = b.build(doc.Body); err != nil {
			return nil, err
		}
	}
	if root != nil && root.kind != mapNode && root.kind != nullNode {
		return nil, file.errorf(CodeNotAMap, root.line, "the front matter must be a map of `key: value` lines")
	}
	return root, nil
}

func checkTokens(file fileName, tokens token.Tokens) error {
	if len(tokens) > maxTokens {
		return file.errorf(CodeParse, 0, "the front matter is past the limit of %d YAML tokens", maxTokens)
	}
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if depth > maxFlowDepth || t.Type == token.SequenceEntryType && t.Position.Column > maxListColumn {
			return file.errorf(CodeParse, t.Position.Line, "the settings are nested too deeply")
		}
		if t.Type == token.StringType {
			if err := file.refuseInvisible(t.Position.Line, t.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

// syntaxError leaves out the excerpt that the library adds: it may hold a secret.
func syntaxError(file fileName, text string, err error) error {
	cause, ok := errors.AsType[yaml.Error](err)
	if !ok || cause.GetToken() == nil {
		return file.errorf(CodeParse, 0, "the front matter is not valid YAML")
	}
	line := cause.GetToken().Position.Line
	if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) && strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t") {
		return file.errorf(CodeParse, line, "this line is indented with a tab; YAML takes only spaces")
	}
	return file.errorf(CodeParse, line, "invalid YAML: %s; check the indentation, and put quotes around a value that holds \": \" or starts with a symbol", cause.GetMessage())
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

// builder turns the library's syntax tree into nodes. An alias shares its
// anchor's node, so a bomb is weighed without being expanded.
type builder struct {
	file    fileName
	anchors map[string]*node
}

func (b builder) build(source ast.Node) (*node, error) {
	n := &node{line: lineOf(source), weight: nodeWeight}
	switch source := source.(type) {
	case *ast.AnchorNode:
		anchored, err := b.build(source.Value)
		b.anchors[source.Name.GetToken().Value] = anchored
		return anchored, err
	case *ast.AliasNode:
		if anchored := b.anchors[source.Value.GetToken().Value]; anchored != nil {
			return anchored, nil
		}
		return nil, b.file.errorf(CodeParse, n.line, "this alias has no anchor above it; put quotes around a value that starts with *")
	case *ast.TagNode:
		// Dropping the tag would turn the check `! grep TODO` into its opposite.
		if !strings.HasPrefix(source.Start.Value, "!!") {
			return nil, b.file.errorf(CodeParse, n.line, "YAML reads a leading ! as a tag; put quotes around the value")
		}
		return b.build(source.Value)
	case *ast.MappingKeyNode:
		return b.build(source.Value)
	case *ast.MappingNode:
		if err := b.fillMap(n, source.Values); err != nil {
			return nil, err
		}
	case *ast.SequenceNode:
		n.kind = listNode
		for _, element := range source.Values {
			item, err := b.build(element)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
			n.weight += item.weight
		}
	case *ast.NullNode:
		if t := source.GetToken(); t.Type != token.ImplicitNullType {
			n.text = t.Value
		}
	case *ast.LiteralNode:
		n.kind, n.text = scalarNode, source.Value.Value
	case *ast.StringNode:
		n.kind, n.text = scalarNode, source.Value
	case ast.ScalarNode:
		n.kind, n.text, n.literal = scalarNode, source.GetToken().Value, true
	default:
		return nil, b.file.errorf(CodeParse, n.line, "a YAML %s cannot be used here", source.Type().YAMLName())
	}
	if n.weight += len(n.text); n.weight > maxExpanded {
		return nil, b.file.errorf(CodeParse, n.line, "aliases expand the settings past the limit of %d MiB", maxExpanded>>20)
	}
	return n, nil
}

func (b builder) fillMap(n *node, pairs []*ast.MappingValueNode) error {
	n.kind = mapNode
	lines := make(map[string]int, len(pairs))
	var merged []*node
	for _, pair := range pairs {
		key, err := b.build(pair.Key)
		if err != nil {
			return err
		}
		value, err := b.build(pair.Value)
		if err != nil {
			return err
		}
		n.weight += key.weight + value.weight
		first, repeated := lines[key.text]
		switch {
		case pair.Key.IsMergeKey() && value.kind == listNode:
			merged = append(merged, value.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case repeated:
			return b.file.errorf(CodeParse, key.line, "duplicate key %q, first set on line %d; join the two", shorten(key.text), first)
		default:
			lines[key.text] = key.line
			n.entries = append(n.entries, entry{key: key.text, line: key.line, value: value})
		}
	}
	for _, source := range merged {
		if source.kind != mapNode {
			return b.file.errorf(CodeParse, n.line, "<< can only merge maps")
		}
		for _, e := range source.entries {
			if _, overridden := lines[e.key]; !overridden {
				lines[e.key] = e.line
				n.entries = append(n.entries, e)
			}
		}
	}
	return nil
}
