package workflow

import (
	"testing"

	"github.com/goccy/go-yaml"
)

func againstSchema(t *testing.T, text string) error {
	t.Helper()
	doc, err := splitDocument(FileName, text)
	must(t, err)
	var settings any
	must(t, yaml.Unmarshal([]byte(doc.frontMatter), &settings))
	schema, err := Schema().Resolve(nil)
	must(t, err)
	return schema.Validate(settings)
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	for settings, valid := range map[string]bool{
		"checks: make\nagent: {max_turns: $SLOTS, candidates: [{kind: codex}, {kind: claude}]}\nbudget: {day_usd: 2.5, day_tokens: null, prices: {m: {input: 1, output: 2}}}": true,
		"tracker: {kind: github-project, provider: {project_id: P, priority: {source: project-field, field: F, values: {High: 1}}}, moves: {done: null}}":                     true,
		"tracker: {kind: linear, provider: {team: A}}\ndelivery: {github: {api_url: 'https://example.com'}}\ncodex: {turn_sandbox_policy: {type: readOnly}}":                  true,
		"routes: [{labels: a, review: {agent: {kind: codex}}}]\nprofile: p\nprofiles: {p: {server: {port: 0}}}":                                                               true,

		"agent: {max_turns: 0}":             false,
		"agent: {kind: emacs}":              false,
		"agent: {max_sessions: 1}":          false,
		"sandbox: {enabled: maybe}":         false,
		"routes: [{lables: a}]":             false,
		"profiles: {local: {chekcs: a}}":    false,
		"budget: {prices: {m: {input: x}}}": false,
	} {
		_, read := Load(sourceIn(newProject(t, files{FileName: front(settings)})))
		if err := againstSchema(t, front(settings)); (err == nil) != valid || (read == nil) != valid {
			t.Errorf("%s\nthe schema says %v, and the reader %v", settings, err, read)
		}
	}
}
