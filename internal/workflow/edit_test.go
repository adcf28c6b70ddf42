package workflow

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"podium/internal/model"
)

const (
	commentedYAML = `---
# Who works.
agent:   # here
    model: "a # b"  # which
    max_turns: 2
checks:
  - a  # first
  - b

# Money.
budget: {day_usd: 1} # a day
hooks:
---
Prompt: text
`
	commentedTOML = "Notes\n```toml\n[github] # where\nrepos = [\n  \"a/b\",\n]\n\n[workers]\nmax_global = 3 # at once\n```\nMore\n"
)

func TestSettingChangesOnlyItsOwnLines(t *testing.T) {
	for _, c := range []struct{ text, key, given, old, new string }{
		{commentedYAML, "agent.model", "x: #y", `"a # b"`, `"x: #y"`},
		{commentedYAML, "agent.max_turns", "2", "", ""},
		{commentedYAML, "agent.fallback.kind", "claude", "# here\n", "# here\n    fallback:\n      kind: claude\n"},
		{commentedYAML, "checks", "[go test ./..., 'a, b']", "checks:\n  - a  # first\n  - b\n", "checks: [go test ./..., \"a, b\"]\n"},
		{commentedYAML, "budget.day_usd", "null", "{day_usd: 1}", "{day_usd: null}"},
		{commentedYAML, "budget.issue_usd", "2.5", "{day_usd: 1}", "{day_usd: 1, issue_usd: 2.5}"},
		{commentedYAML, "hooks.before_run", "a\nb\n", "hooks:\n", "hooks:\n  before_run: |\n    a\n    b\n"},
		{commentedYAML, "review.human", "false", "hooks:\n", "hooks:\nreview:\n  human: false\n"},
		{"Only a prompt.\n", "hours", "22:00-06:00", "Only", "---\nhours: \"22:00-06:00\"\n---\nOnly"},
		{commentedTOML, "workers.max_global", "5", "= 3", "= 5"},
		{commentedTOML, "github.repos", "[a/c]", "[\n  \"a/b\",\n]", `["a/c"]`},
		{commentedTOML, "workers.retry_limit", "0", "[workers]\n", "[workers]\nretry_limit = 0\n"},
		{commentedTOML, "policy.dry_run", "false", "once\n", "once\n\n[policy]\ndry_run = false\n"},
		{commentedTOML, "checks", "make", "[github]", "checks = \"make\"\n[github]"},
	} {
		t.Run(c.key, func(t *testing.T) {
			got, err := withSetting(FileName, c.text, c.key, c.given)
			must(t, err)
			wantEqual(t, strings.Replace(c.text, c.old, c.new, 1), got)
		})
	}
}

func setIn(t *testing.T, dir, key, given string) error {
	t.Helper()
	f, err := OpenFile(sourceIn(dir))
	must(t, err)
	_, err = f.Set(key, given)
	return err
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	raw, err := os.ReadFile(path)
	must(t, err)
	return string(raw)
}

func TestRefusedSettingLeavesTheFileAlone(t *testing.T) {
	for _, c := range []struct{ text, key, given, code, message string }{
		{commentedYAML, "agent.max_turns", "many", CodeValidation, "whole number"},
		{commentedYAML, "colour.of", "red", CodeValidation, "colour: unknown key"},
		{commentedYAML, "profiles.night.agent.colour", "red", CodeValidation, "agent.colour: unknown key"},
		{commentedYAML, "poll_interval_ms", "5", CodeValidation, "would be read as a contrabass one"},
		{commentedYAML, "checks.first", "a", model.CodeInvalid, "as a whole"},
		{commentedYAML, "checks", "[a", model.CodeInvalid, "not a list"},
		{front("review: {agent: &a {kind: claude}}\nagent: *a"), "review.agent.model", "m", model.CodeInvalid, "config edit"},
		{front("budget: {\n  day_usd: 1, # why\n  issue_usd: 2 }"), "budget.day_tokens", "5", model.CodeInvalid, "config edit"},
		{commentedTOML, "workers.max_global", "null", model.CodeInvalid, "config edit"},
	} {
		dir := newProject(t, files{FileName: c.text})
		wantError(t, setIn(t, dir, c.key, c.given), c.code, c.message)
		wantEqual(t, c.text, contentOf(t, filepath.Join(dir, FileName)))
	}
}

func TestSettingKeepsTheFilesEncodingModeAndLink(t *testing.T) {
	save := func(text string) string {
		saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		must(t, err)
		return saved
	}
	dir := newProject(t, files{"real.md": save(commentedYAML)})
	must(t, os.Symlink("real.md", filepath.Join(dir, FileName)))
	must(t, setIn(t, dir, "agent.max_turns", "3"))
	wantEqual(t, save(strings.Replace(commentedYAML, ": 2", ": 3", 1)), contentOf(t, filepath.Join(dir, "real.md")))
	info, err := os.Stat(filepath.Join(dir, "real.md"))
	must(t, err)
	wantEqual(t, os.FileMode(0o700), info.Mode())
}

func TestAProjectsFirstSettingKeepsItsDetectedChecks(t *testing.T) {
	dir := newProject(t, files{"go.mod": ""})
	must(t, setIn(t, dir, "review.human", "false"))
	wantEqual(t, front("checks: [go test ./...]\nreview:\n  human: false"), contentOf(t, filepath.Join(dir, FileName)))
}

func TestAnotherWritersChangeIsNotOverwritten(t *testing.T) {
	dir := newProject(t, files{FileName: commentedYAML})
	f, err := OpenFile(sourceIn(dir))
	must(t, err)
	must(t, setIn(t, dir, "agent.max_turns", "3"))
	_, err = f.Replace("Mine.")
	wantError(t, err, model.CodeWrongState, "in the meantime")
}

// FuzzSetting also holds the writers of YAML and TOML to their parsers: a text that is refused was written wrongly.
func FuzzSetting(f *testing.F) {
	for _, seed := range []string{"plain", "- a: 'b' # \"c\"\\", "a\n\n b\n", "\u00a0\t\x1b", "1e3", "~", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		if !utf8.ValidString(given) || given == "null" || strings.HasPrefix(given, "[") || strings.HasPrefix(given, "{") || isJSONLiteral(given) {
			return
		}
		for _, c := range [][2]string{{commentedYAML, "agent.model"}, {commentedYAML, "budget.x"}, {commentedYAML, "x.y"}, {commentedTOML, "codex.model"}} {
			text, err := withSetting(FileName, c[0], c[1], given)
			must(t, err)
			doc, err := splitDocument(FileName, text)
			must(t, err)
			tree, err := doc.parse(FileName)
			must(t, err)
			wantEqual(t, given, tree.at(c[1]).value.text)
		}
	})
}
