package workflow

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/osteele/liquid/parser"
)

// liquidWords matches, of an expression, each text, number, filter, keyword argument and dotted name.
var liquidWords = sync.OnceValue(func() *regexp.Regexp {
	const name = `[\pL_][\pL\pN_-]*\??`
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|\d+|\.\.|\|\s*` + name + `|\.?` + name + `(?:\.` + name + `)*:?`)
})

var liquidKeywords = []string{"and", "or", "contains", "in", "true", "false", "nil", "reversed"}

// checkNames finds an unknown variable, field or filter in any branch, taken or
// not, by looking each name up in the bindings of an issue that has everything.
func (t *template) checkNames(full PromptData) error {
	// A nil value is one whose fields are not known.
	scope := map[string]any(full.bindings())
	scope["issue"], scope["forloop"], scope["tablerowloop"] = scope["issue"].(issueValue).fields, nil, nil
	assigned := map[string]bool{}
	for _, token := range t.expressions {
		if words := liquidWords().FindAllString(token.Args, 1); len(words) > 0 && (token.Name == "assign" || token.Name == "capture") {
			assigned[words[0]], scope[words[0]] = true, nil
		}
	}
	for _, token := range t.expressions {
		words, item := liquidWords().FindAllString(token.Args, -1), ""
		if len(words) > 0 && (token.Name == "for" || token.Name == "tablerow") {
			item, words = words[0], words[1:]
		}
		var first any
		for i, word := range words {
			found, problem := t.lookUp(word, scope)
			if problem != "" {
				return t.file.errorf(CodeTemplateRender, token.SourceLoc.LineNo, "in %s: %s", shorten(token.Source), problem)
			}
			if list, _ := found.([]any); i == 1 && len(list) > 0 && !assigned[item] && !strings.ContainsAny(token.Args, "|[") {
				first = list[0]
			}
		}
		if item != "" {
			scope[item] = first
		}
	}
	return nil
}

// lookUp returns a word's value, if that is known, or else what is wrong with the word.
func (t *template) lookUp(word string, scope map[string]any) (found any, problem string) {
	if filter, ok := strings.CutPrefix(word, "|"); ok {
		return nil, t.checkFilter(strings.TrimSpace(filter))
	}
	if strings.ContainsAny(word[:1], `"'.0123456789`) || strings.HasSuffix(word, ":") || slices.Contains(liquidKeywords, word) {
		return nil, ""
	}
	names := strings.Split(word, ".")
	found, known := scope[names[0]]
	if !known {
		return nil, "undefined variable" + variablesHint
	}
	for i, name := range names[1:] {
		switch parent := found.(type) {
		case map[string]any:
			if found, known = parent[name]; !known && name != "size" {
				return nil, noField(strings.Join(names[:i+1], "."), name, parent)
			}
		case []any:
			if found = nil; len(parent) > 0 && (name == "first" || name == "last") {
				found = parent[0]
			} else if name != "size" && name != "first" && name != "last" {
				return nil, fmt.Sprintf("%s is a list, which has no field %q; it has first, last and size", strings.Join(names[:i+1], "."), name)
			}
		default:
			return nil, ""
		}
	}
	return found, ""
}

func noField(owner, name string, fields map[string]any) string {
	names := slices.Sorted(maps.Keys(fields))
	if meant := nearest(name, names); meant != "" {
		return fmt.Sprintf("%s has no field %q; did you mean %q?", owner, name, meant)
	}
	return fmt.Sprintf("%s has no field %q; it has %s", owner, name, strings.Join(names, ", "))
}

// checkFilter tries one, because the engine does not list them. Any other failure is that of the missing arguments.
func (t *template) checkFilter(name string) (problem string) {
	defer func() { _ = recover() }()
	if _, err := t.engine.ParseAndRenderString("{{ nil | "+name+" }}", nil); err != nil && strings.Contains(err.Error(), "undefined filter") {
		return fmt.Sprintf("undefined filter %q", name)
	}
	return ""
}

// CodeTemplateLanguage is the error for a prompt that is a template, but not Liquid.
const CodeTemplateLanguage = "unsupported_template_language"

// foreignLanguage names the language of a body that does not compile, and a line that shows it, if it is a known one.
func foreignLanguage(body string, firstLine int) (language string, line int) {
	goTemplate := regexp.MustCompile(`^\{\{-?\s*(\.[A-Za-z]|/\*|(if|range|with) |end\s*-?\}\})`)
	jinja := regexp.MustCompile(`^\{%-?\s*(set|elif|macro|block|extends)\s|\|\s*\w+\(`)
	for _, token := range parser.Scan(body, parser.SourceLoc{LineNo: firstLine}, nil) {
		switch {
		case token.Type == parser.TextTokenType:
		case goTemplate.MatchString(token.Source):
			return "a Go template", token.SourceLoc.LineNo
		case jinja.MatchString(token.Source):
			return "Jinja", token.SourceLoc.LineNo
		}
	}
	return "", 0
}
