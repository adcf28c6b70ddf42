package workflow

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
)

// A probe is a node that has every key and one item in every list. Each method of value
// notes on a probe what it would read, so readSettings itself yields the schema.
type probe struct {
	// kind is a JSON Schema type, and empty for a key that is only ever refused or ignored.
	kind    string
	choices []string
	least   int64
	// usual is the default, where that is a constant.
	usual *node
	// item is each of a list's items, and each is each value of a map whose keys are the person's own.
	item, each *node
}

// The kinds of probe that are no JSON Schema type.
const (
	anyScalar = "scalar"
	anyValue  = "any"
)

func newProbe() *node { return &node{kind: scalarNode, probe: new(probe)} }

func (n *node) isProbe() bool { return n != nil && n.probe != nil }

// expect notes what a probe is read as. Every scalar is read as text first, so that counts least.
func (v value) expect(as probe) {
	if v.node.isProbe() && (v.node.probe.kind == "" || v.node.probe.kind == anyScalar) {
		*v.node.probe = as
	}
}

// inner returns the probe for a list's item or a map's value.
func (v value) inner(slot **node) value {
	if *slot == nil {
		*slot = newProbe()
	}
	return v.as(*slot)
}

// probeSettings reads a probe once for each choice that decides which keys there are.
func probeSettings(trackers ...string) *node {
	root := newProbe()
	for _, kind := range trackers {
		for _, source := range []string{byLabels, byField} {
			root.at("tracker.kind").value.text, root.at("tracker.provider.priority.source").value.text = kind, source
			readSettings(value{reader: &reader{}, node: root}.section())
		}
	}
	return root
}

// Schema is the JSON Schema of the native front matter, for editors.
func Schema() *jsonschema.Schema {
	root := probeSettings(Board, GitHub, GitHubProject, Linear).schema()
	root.Schema, root.Title = "https://json-schema.org/draft/2020-12/schema", "The settings in Podium's WORKFLOW.md"
	root.Properties["profile"] = &jsonschema.Schema{Types: []string{"string", "null"}}
	root.Properties["profiles"] = &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: &jsonschema.Schema{Ref: "#"}}
	root.Defs = map[string]*jsonschema.Schema{
		"variable": {Types: []string{"string", "null"}, Pattern: `^\$(\w+|\{\w+\})$`},
		"text":     {Types: []string{"string", "number", "boolean", "null"}},
	}
	return root
}

// schema is nil for a key that nothing reads.
func (n *node) schema() *jsonschema.Schema {
	p, s := n.probe, new(jsonschema.Schema)
	switch {
	case p.kind == anyValue:
		return s
	case p.item != nil:
		// A single value is a list of one.
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: p.item.schema()}, p.item.schema()}}
	case p.each != nil:
		return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: p.each.schema()}
	case p.kind == anyScalar:
		return &jsonschema.Schema{Ref: "#/$defs/text"}
	case p.kind == "":
		return n.objectSchema()
	}
	s.Type = p.kind
	for _, choice := range p.choices {
		s.Enum = append(s.Enum, choice)
	}
	if p.least > 0 {
		s.Minimum = new(float64(p.least))
	}
	s = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Ref: "#/$defs/variable"}}}
	if p.usual != nil {
		s.Default = json.RawMessage(p.usual.text)
	}
	return s
}

func (n *node) objectSchema() *jsonschema.Schema {
	s := &jsonschema.Schema{
		Types: []string{"object", "null"}, Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: new(jsonschema.Schema)},
	}
	for _, e := range n.entries {
		if property := e.value.schema(); property != nil {
			s.Properties[e.key] = property
		}
	}
	if len(s.Properties) == 0 {
		return nil
	}
	return s
}

// usualSettings returns the defaults that are constants, or nil if a probe has none.
func (n *node) usualSettings() (usual *node) {
	for _, e := range n.entries {
		usual = usual.withEntry(entry{key: e.key, value: e.value.usualSettings()})
	}
	if usual.isEmpty() {
		return n.probe.usual
	}
	return usual
}
