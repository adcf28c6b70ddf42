package conformance

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// row is the subject's line in the table of abilities.
func (s subject) row(pinned map[string]string) string {
	cells := []string{"`" + s.kindName + "`", ""}
	if s.npmPackage != "" {
		cells[1] = "`" + s.npmPackage + "` " + pinned[s.npmPackage]
	}
	word := map[bool]string{true: "yes", false: "no"}
	for _, a := range []ability{keepsConversation, takesSteering, asksQuestions, delegates, takesEffort} {
		cells = append(cells, word[s.can(a)])
	}
	tokens := "no"
	switch {
	case s.can(countsEarly) && s.kindName == "acp":
		tokens = "most, early"
	case s.can(countsEarly):
		tokens = "each request"
	case s.can(usesModel):
		tokens = "in part, late"
	}
	cells = append(cells, tokens, word[s.can(reportsCost)])
	return strings.ReplaceAll("| "+strings.Join(cells, " | ")+" |", "|  |", "| |")
}

// The other tests hold each subject to its abilities, and this one the docs to those.
func TestDocsGiveEachKindsAbilitiesAndVersion(t *testing.T) {
	var manifest struct {
		Pinned map[string]string `json:"dependencies"`
	}
	for _, name := range []string{"../agents/package.json", "../agents/slow/package.json"} {
		data, err := os.ReadFile(name)
		must(t, err)
		must(t, json.Unmarshal(data, &manifest))
	}
	docs, err := os.ReadFile("../../docs/agents.md")
	must(t, err)
	table := "| Kind | Tested with | Resume | Steering in a turn | Questions | Sub-agents counted | Effort | Tokens | Cost |\n|---|---|---|---|---|---|---|---|---|\n"
	for _, s := range subjects {
		table += s.row(manifest.Pinned) + "\n"
	}
	if !strings.Contains(string(docs), table) {
		t.Errorf("the table in docs/agents.md must start:\n%s", table)
	}
}
