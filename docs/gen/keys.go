package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/google/jsonschema-go/jsonschema"
)

// keysTemplate gives each key its place and its meaning. The schema gives its type and default.
//
//go:embed keys.md.tmpl
var keysTemplate string

// keyReference fails unless the template and the schema have the same keys.
func keyReference(schema *jsonschema.Schema, text string) ([]byte, error) {
	described := map[string]bool{}
	// key makes a row's first three cells. A default that is no constant is told in words.
	key := func(path string, usual ...string) (string, error) {
		s := schema
		for name := range strings.SplitSeq(path, ".") {
			if s = children(s)[name]; s == nil {
				return "", fmt.Errorf("the workflow has no key %s", path)
			}
		}
		if s.Default != nil {
			if len(usual) > 0 {
				return "", fmt.Errorf("the schema gives the default of %s; leave it out", path)
			}
			usual = []string{"`" + string(s.Default) + "`"}
		}
		described[path] = true
		return fmt.Sprintf("`%s` | %s | %s", path, typeOf(s), cmp.Or(strings.Join(usual, ""), "none")), nil
	}
	parsed, err := template.New("docs/gen/keys.md.tmpl").Delims("[[", "]]").Funcs(template.FuncMap{"key": key}).Parse(text)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	if err := parsed.Execute(&page, nil); err != nil {
		return nil, err
	}
	if missing := undescribed(schema, "", described); len(missing) > 0 {
		return nil, fmt.Errorf("%s needs a row for %s", parsed.Name(), strings.Join(missing, ", "))
	}
	return page.Bytes(), nil
}

// itemOf returns what a list holds, and nil for anything else.
func itemOf(s *jsonschema.Schema) *jsonschema.Schema {
	if len(s.AnyOf) > 0 {
		return s.AnyOf[0].Items
	}
	return nil
}

// children returns the keys of a map, or of each map in a list.
func children(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	return cmp.Or(itemOf(s), s).Properties
}

// undescribed lists the keys that have no row. A map's row covers its keys, since its type names them.
func undescribed(s *jsonschema.Schema, prefix string, described map[string]bool) (missing []string) {
	keys := children(s)
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		switch path := prefix + name; {
		case described[path]:
		case len(children(keys[name])) == 0:
			missing = append(missing, path)
		default:
			missing = append(missing, undescribed(keys[name], path+".", described)...)
		}
	}
	return missing
}

func typeOf(s *jsonschema.Schema) string {
	switch {
	case itemOf(s) != nil:
		return "list of " + typeOf(itemOf(s))
	case len(s.AnyOf) > 0:
		return typeOf(s.AnyOf[0]) // The other is a $VARIABLE, which any value may be.
	case len(s.Properties) > 0:
		return "{" + codeList(slices.Sorted(maps.Keys(s.Properties))) + "}"
	case s.AdditionalProperties != nil:
		return "name → " + typeOf(s.AdditionalProperties)
	case len(s.Enum) > 0:
		var choices []string
		for _, choice := range s.Enum {
			choices = append(choices, fmt.Sprint(choice))
		}
		return codeList(choices)
	case s.Minimum != nil:
		return fmt.Sprintf("%s ≥ %g", s.Type, *s.Minimum)
	case s.Ref == "#":
		return "settings"
	case s.Ref != "" || s.Type == "string" || slices.Contains(s.Types, "string"):
		return "text"
	}
	return cmp.Or(s.Type, "text or map")
}
