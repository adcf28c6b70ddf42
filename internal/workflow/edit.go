package workflow

import (
	"cmp"
	"slices"
	"strings"

	"podium/internal/model"
)

// withSetting returns a workflow's text with one setting changed, and its comments and all
// else as they were. key is dotted, as the file's own dialect spells it. given is a
// text, a number, true, false, null, or a list or map in YAML's brackets.
func withSetting(file fileName, text, key, given string) (string, error) {
	doc, err := splitDocument(file, text)
	if err == nil && !doc.framed {
		doc, err = splitDocument(file, fence+"\n"+fence+"\n"+text)
	}
	if err != nil {
		return "", err
	}
	e := editor{file: file, doc: doc, lines: strings.Split(doc.text, "\n"), notation: yamlNotation}
	if doc.toml {
		e.notation = tomlNotation
	}
	if e.before, err = doc.parse(file); err != nil {
		return "", err
	}
	setting, err := parseGiven(given)
	if err != nil {
		return "", err
	}
	e.after = e.before.with(key, entry{value: setting})
	keys := strings.Split(key, ".")
	if slices.Contains(keys, "") || strings.Contains(key, "[") || e.after.at(key).value != setting {
		return "", model.Errorf(model.CodeInvalid, "%s does not lead through maps to a setting; a list is set as a whole", quote(key))
	}
	if e.after.equal(e.before) {
		return text, nil
	}
	if edited, ok := e.edit(keys); ok {
		return edited, nil
	}
	return "", model.Errorf(model.CodeInvalid, "%s cannot be given that value without a change to other settings or comments; use `podium config edit`", key)
}

func parseGiven(given string) (*node, error) {
	switch {
	case given == "null":
		return &node{text: given}, nil
	case isJSONLiteral(given):
		return literalNode(given), nil
	case !strings.HasPrefix(given, "[") && !strings.HasPrefix(given, "{"):
		return textNode(given), nil
	}
	parsed, err := parseFrontMatter("", "value: "+given)
	if err != nil || len(parsed.entries) != 1 {
		return nil, model.Errorf(model.CodeInvalid, "the value is not a list such as [a, b] or a map such as {a: 1}; put a text that starts with a bracket in a list, in quotes")
	}
	return parsed.entries[0].value, nil
}

// editor changes lines of text. It knows little of either syntax: it proposes
// edits, and takes the first after which the parser finds what it should.
type editor struct {
	file  fileName
	doc   document
	lines []string
	notation
	before, after *node
}

// maxValueLines bounds the search for the end of a value.
const maxValueLines = 300

// edit starts from the deepest of the keys that the file has.
func (e editor) edit(keys []string) (string, bool) {
	for depth := len(keys); depth > 0; depth-- {
		path := strings.Join(keys[:depth], ".")
		found := e.before.at(path)
		if found.value == nil {
			continue
		}
		if depth < len(keys) {
			if text, ok := e.insert(found, keys[depth:], e.after.at(path).value); ok {
				return text, true
			}
		}
		if text, ok := e.replace(found, e.after.at(path).value, depth == len(keys)); ok {
			return text, true
		}
	}
	end, last := e.doc.settingsEnd, len(keys)-1
	setting := e.after.at(strings.Join(keys, ".")).value
	switch {
	case !e.doc.toml:
		return e.try(end, end, new(node).with(strings.Join(keys, "."), entry{value: setting}).block(""), e.after)
	case last == 0:
		// Below a table's header it would be that table's.
		start := len(e.doc.frontMatter) - len(strings.TrimLeft(e.doc.frontMatter, "\n"))
		return e.try(min(start, end), min(start, end), e.pair(keys[0], setting), e.after)
	}
	return e.try(end, end, "\n["+dottedTOML(keys[:last])+"]\n"+e.pair(keys[last], setting), e.after)
}

func dottedTOML(keys []string) string {
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = tomlKey(key)
	}
	return strings.Join(quoted, ".")
}

func (e editor) indentOf(line int) string {
	text := e.lines[line-1]
	return text[:len(text)-len(strings.TrimLeft(text, " \t"))]
}

// insert adds the keys that a parent lacks, on the line below its own.
func (e editor) insert(parent entry, keys []string, wanted *node) (string, bool) {
	setting := wanted.at(strings.Join(keys, ".")).value
	if e.doc.toml {
		if len(keys) > 1 {
			return "", false
		}
		return e.try(parent.line, parent.line, e.pair(keys[0], setting), e.after)
	}
	indent := e.indentOf(parent.line) + "  "
	if siblings := parent.value.entries; len(siblings) > 0 {
		indent = e.indentOf(siblings[0].line)
	}
	return e.try(parent.line, parent.line, new(node).with(strings.Join(keys, "."), entry{value: setting}).block(indent), e.after)
}

// replace writes an entry anew on its first line, whose comment stays. Comments further down
// go with the value that they are about, so only the setting's own may have any.
func (e editor) replace(old entry, wanted *node, own bool) (string, bool) {
	at := old.line - 1
	head, _, found := strings.Cut(e.lines[at], strings.TrimSpace(e.assign))
	if !found {
		return "", false
	}
	line := strings.TrimRight(head, " ") + e.assign + e.inline(wanted) + e.commentOn(at)
	for end := at + 1; end <= min(e.doc.settingsEnd, at+maxValueLines); end++ {
		if !own && end > at+1 && e.commentOn(end-1) != "" {
			break
		}
		if text, ok := e.try(at, end, line, e.after); ok {
			return text, true
		}
	}
	return "", false
}

// commentOn returns a line's comment with the spaces before it: the longest ending from a # that makes no difference.
func (e editor) commentOn(at int) string {
	line := e.lines[at]
	for i, r := range line {
		if r != '#' {
			continue
		}
		code := strings.TrimRight(line[:i], " \t")
		if _, same := e.try(at, at+1, code, e.before); same {
			return line[len(code):]
		}
	}
	return ""
}

// try replaces some lines, and reports whether the settings are then the wanted ones.
func (e editor) try(from, to int, replacement string, wanted *node) (string, bool) {
	text := strings.Join(slices.Concat(e.lines[:from], []string{strings.TrimSuffix(replacement, "\n")}, e.lines[to:]), "\n")
	doc, err := splitDocument(e.file, text)
	if err != nil || doc.toml != e.doc.toml || doc.body != e.doc.body {
		return "", false
	}
	got, err := doc.parse(e.file)
	return text, err == nil && got.equal(cmp.Or(wanted, &node{}))
}
