package workflow

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// notation is one way to write a tree on a single line.
type notation struct {
	// assign stands between a key and its value.
	assign      string
	key, scalar func(string) string
	literal     func(string) string
}

var (
	yamlNotation = notation{assign: ": ", key: yamlText, scalar: yamlText, literal: strings.TrimSpace}
	tomlNotation = notation{assign: " = ", key: tomlKey, scalar: quote, literal: strings.ToLower}
	jsonNotation = notation{assign: ": ", key: quote, scalar: quote, literal: jsonLiteral}
)

func (o notation) inline(n *node) string {
	var parts []string
	switch {
	case n == nil || n.kind == nullNode:
		return "null"
	case n.kind == listNode:
		for _, item := range n.items {
			parts = append(parts, o.inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case n.kind == mapNode:
		for _, e := range n.entries {
			parts = append(parts, o.pair(e.key, e.value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case n.literal:
		return o.literal(n.text)
	}
	return o.scalar(n.text)
}

func (o notation) pair(key string, value *node) string {
	return o.key(key) + o.assign + o.inline(value)
}

// block writes a map as indented YAML.
func (n *node) block(indent string) string {
	var text strings.Builder
	for _, e := range n.entries {
		text.WriteString(indent + yamlText(e.key) + ":" + e.value.blockValue(indent+"  "))
	}
	return text.String()
}

func (n *node) blockValue(indent string) string {
	const width = 80
	inline := yamlNotation.inline(n)
	var text strings.Builder
	switch {
	case len(n.entries) > 0:
		return "\n" + n.block(indent)
	case n.kind == listNode && len(inline) > width:
		for _, item := range n.items {
			text.WriteString(indent + "- " + yamlNotation.inline(item) + "\n")
		}
		return "\n" + text.String()
	case isScript(n.text):
		for line := range strings.Lines(n.text) {
			text.WriteString(strings.TrimRight(indent+strings.TrimSuffix(line, "\n"), " ") + "\n")
		}
		return " |\n" + text.String()
	}
	return " " + inline + "\n"
}

// isScript reports whether YAML's | gives a text back exactly.
func isScript(text string) bool {
	return text == strings.TrimSpace(text)+"\n" && text != "\n" && !strings.Contains(text, " \n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

// yamlText leaves out the quotes only where no YAML reader could take the text for something else.
func yamlText(text string) string {
	plain := text != "" && text == strings.TrimSpace(text) && !strings.ContainsAny(text[:1], "0123456789-") && !strings.HasPrefix(text, "...") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !isNameCharacter(r) && !strings.ContainsRune(" $./-", r) })
	_, notNumber := strconv.ParseFloat(text, 64)
	if plain && notNumber != nil && !(States{"null", "true", "false", "yes", "no", "off", ".inf", ".nan"}).Has(text) {
		return text
	}
	return quote(text)
}

func tomlKey(key string) string {
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return !isNameCharacter(r) && r != '-' }) {
		return quote(key)
	}
	return key
}

// quote uses only the escapes that JSON, YAML and TOML share.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case r == '\n':
			quoted.WriteString(`\n`)
		case r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&quoted, `\u%04x`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

func jsonLiteral(text string) string {
	if n, err := parseWhole(text); err == nil {
		return strconv.FormatInt(n, 10)
	}
	if lower := strings.ToLower(text); isJSONLiteral(lower) {
		return lower
	}
	return quote(text)
}

// isJSONLiteral reports whether a text is true, false or a number as JSON writes one.
func isJSONLiteral(text string) bool {
	return text == "true" || text == "false" || text == strings.TrimSpace(text) && json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "-0123456789")
}
