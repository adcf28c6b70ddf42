package workflow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"podium/internal/model"
)

const secret = "s3cret-value"

type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProject(t testing.TB, content files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range content {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o700))
	}
	return dir
}

func front(settings string) string { return "---\n" + settings + "\n---\n" }

func sourceIn(dir string) Source {
	return Source{ProjectDir: dir, Environ: []string{"HOME=/home/me", "TOKEN=" + secret, "SLOTS=4", "DATA=/data", "EMPTY="}}
}

func mustLoad(t testing.TB, text string) *Workflow {
	t.Helper()
	w, err := Load(sourceIn(newProject(t, files{FileName: text})))
	must(t, err)
	return w
}

func wantEqual(t *testing.T, want, got any) {
	t.Helper()
	options := cmp.Options{cmpopts.IgnoreUnexported(Workflow{}), cmpopts.IgnoreFields(Workflow{}, "OpenCode", "Crews", "Team"), cmpopts.IgnoreFields(Workflow{}, "Path", "Standalone"), cmpopts.EquateEmpty()}
	if diff := cmp.Diff(want, got, options); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// wantError returns the key that the error names.
func wantError(t *testing.T, err error, code, message string) string {
	t.Helper()
	e, ok := errors.AsType[*model.Error](err)
	if !ok || e.Code != code || !strings.Contains(e.Message, message) || strings.Contains(e.Message, secret) {
		t.Fatalf("got %#v\nwant %s with %q and no secret", err, code, message)
	}
	return e.Path
}

func defaults() *Workflow {
	return &Workflow{
		Tracker:   Tracker{Kind: Board},
		Lifecycle: Managed,
		Server:    Server{Host: "127.0.0.1"},
		Polling:   Polling{Interval: 30 * time.Second},
		Workspace: Workspace{Strategy: Git, Retention: 14 * 24 * time.Hour},
		Hooks:     Hooks{Timeout: time.Minute},
		Agent: Agent{
			MaxMemory: Size{Fraction: 0.5}, MaxConcurrent: 10, MaxTurns: 20, MaxAttempts: 3, MaxRuns: 10,
			RetryBaseDelay: 10 * time.Second, MaxRetryBackoff: 5 * time.Minute, Timeout: 2 * time.Hour,
		},
		Codex:       Codex{StallTimeout: 5 * time.Minute, TurnTimeout: time.Hour, ReadTimeout: 5 * time.Second},
		MaxFixLoops: 3,
		Budget:      Budget{IssueTokens: 3_000_000, DayTokens: 50_000_000, QuotaReserve: 0.1},
		Sandbox:     Sandbox{Enabled: true},
		Review:      Review{Human: true},
		Delivery:    Delivery{Mode: Merge, Stack: true},
	}
}

func TestOnlyAProjectWithNoFileGetsDetectedChecks(t *testing.T) {
	w, err := Load(Source{ProjectDir: newProject(t, files{"go.mod": ""})})
	must(t, err)
	want := defaults()
	want.Checks = []string{"go test ./..."}
	wantEqual(t, want, w)
	wantEqual(t, "", w.Path)

	dir := newProject(t, files{"go.mod": "", FileName: "Do it."})
	w, err = Load(Source{ProjectDir: dir})
	must(t, err)
	wantEqual(t, defaults(), w)
	wantEqual(t, filepath.Join(dir, FileName), w.Path)
}

func TestUnreadableFiles(t *testing.T) {
	dir := t.TempDir()
	_, err := Load(Source{ProjectDir: dir, File: filepath.Join(dir, "other.md")})
	wantError(t, err, CodeMissingFile, "other.md does not exist")
	_, err = Load(Source{ProjectDir: dir, File: dir})
	wantError(t, err, CodeMissingFile, "not a regular file")
	must(t, os.Symlink("nowhere", filepath.Join(dir, FileName)))
	_, err = Load(Source{ProjectDir: dir})
	wantError(t, err, CodeMissingFile, "does not exist")
}

func TestPathsAndDotEnvComeFromTheirOwnFolders(t *testing.T) {
	dir := newProject(t, files{
		".git/HEAD":    "",
		"app/.env":     "\ufeffSLOTS=9\r\nexport NAME=\"ws\"\r\n",
		"app/cfg/w.md": front("workspace: {root: ./$NAME}\nagent: {max_concurrent_agents: $SLOTS}"),
	})
	src := sourceIn(filepath.Join(dir, "app"))
	src.File = filepath.Join(dir, "app/cfg/w.md")
	w, err := Load(src)
	must(t, err)
	wantEqual(t, filepath.Join(dir, "app/cfg/ws"), w.Workspace.Root)
	wantEqual(t, 4, w.Agent.MaxConcurrent)
	wantEqual(t, map[string]string{"SLOTS": "9", "NAME": "ws"}, w.DotEnv)
	wantEqual(t, false, w.Standalone)
}

func TestBrokenDotEnvStopsOnlyWhatNeedsIt(t *testing.T) {
	load := func(settings string) (*Workflow, error) {
		return Load(sourceIn(newProject(t, files{".env": "KEY=\"" + secret + "\n", FileName: front(settings)})))
	}
	w, err := load("agent: {max_turns: $SLOTS, env: [TOKEN]}")
	must(t, err)
	wantEqual(t, []string{".env does not parse as NAME=value lines; it is ignored"}, w.Warnings)
	for _, settings := range []string{"agent: {model: $KEY}", "agent: {env: [KEY]}"} {
		_, err = load(settings)
		wantError(t, err, CodeValidation, "$KEY is not in the environment, and .env does not parse")
	}
}

func TestDotEnvGivesWholeValuesOrNone(t *testing.T) {
	load := func(settings string) (*Workflow, error) {
		const dotEnv = "ROOT=$HOME/work\nKEY=" + secret + "$Word\nUNSET= # fill this in\nCOLOR=#fff\nHOST=db\nURL=\"https://${HOST}/a\"\nQUOTED='a$B'\nESCAPED=a\\$B\n"
		return Load(sourceIn(newProject(t, files{".env": dotEnv, FileName: front(settings)})))
	}
	w, err := load("")
	must(t, err)
	wantEqual(t, map[string]string{"UNSET": "", "COLOR": "#fff", "HOST": "db", "URL": "https://db/a", "QUOTED": "a$B", "ESCAPED": "a$B"}, w.DotEnv)
	wantEqual(t, 2, len(w.Warnings))
	for _, settings := range []string{"workspace: {root: $ROOT}", "agent: {env: [KEY]}"} {
		_, err = load(settings)
		wantError(t, err, CodeValidation, "a $VARIABLE that no line above it sets")
	}
}

func TestLookingForADatabaseReadsNoMoreThanLoadWould(t *testing.T) {
	dir := newProject(t, files{FileName: "database" + strings.Repeat(" ", maxFileSize)})
	wantEqual(t, false, sourceIn(dir).MayNameDatabase())
	wantEqual(t, true, Source{ProjectDir: t.TempDir(), Text: front("database: {url: $URL}")}.MayNameDatabase())
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "---\nchecks: [make test] # why\nhooks:\n  before_run: |\n    a\n    b\n---\n先 {{ issue.title }}\n\n---\nend\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		must(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM":              "\ufeff" + clean,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"mixed endings":    strings.Replace(clean, "\n", "\r\n", 5),
		"trailing spaces":  strings.Replace(clean, "---\n", "--- \t\n", 2),
		"blank lines":      "\n  \n" + clean,
		"no final newline": strings.TrimSuffix(clean, "\n"),
	} {
		t.Run(name, func(t *testing.T) {
			w := mustLoad(t, text)
			want := defaults()
			want.Checks, want.Hooks.BeforeRun = []string{"make test"}, "a\nb"
			wantEqual(t, want, w)
			prompt, err := w.Prompt(PromptData{Issue: &model.Issue{Title: "T"}})
			must(t, err)
			wantEqual(t, "先 T\n\n---\nend", prompt)
		})
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("\na%d: &a%[1]d [%s]", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return front(text)
}

func TestMalformedFiles(t *testing.T) {
	for name, c := range map[string]struct{ text, code, message string }{
		"unclosed":         {"\n---\nchecks: x\n", CodeParse, "WORKFLOW.md:2: the front matter that starts here is never closed"},
		"tab":              {front("agent:\n\tkind: codex"), CodeParse, ":3: this line is indented with a tab"},
		"tab in a list":    {front("checks:\n\t- a"), CodeParse, ":3: this line is indented with a tab"},
		"no-break space":   {front("checks:\n  -\u00a0a\n  - b"), CodeParse, "invisible character U+00A0"},
		"duplicate":        {front("checks: a\nagent: {}\nchecks: b"), CodeParse, `:4: duplicate key "checks", first set on line 2`},
		"syntax":           {front("notify:\n  - url: \"https://" + secret), CodeParse, ":3: invalid YAML"},
		"list":             {front("- a"), CodeNotAMap, ":2: "},
		"scalar":           {front("words"), CodeNotAMap, ":2: "},
		"after a comment":  {"# notes\n\n" + front("checks: a"), CodeParse, `:4: "checks" looks like a setting`},
		"after prose":      {"<!--\nnotes\n-->\n" + front("name: x\nbudget: {}"), CodeParse, `:6: "budget" looks like a setting`},
		"no fences":        {"agent:\n  kind: codex\n", CodeParse, `:1: "agent" looks like a setting`},
		"closed too early": {front("agent: {}") + "checks: a\n---\n", CodeParse, `:4: "checks" looks like a setting`},
		"negated check":    {front("checks:\n  - ! grep TODO x"), CodeParse, ":3: YAML reads a leading ! as a tag"},
		"bare glob":        {front("workspace:\n  copy:\n    - *.env"), CodeParse, ":4: this alias has no anchor"},
		"own alias":        {front("a: &a [*a]"), CodeParse, "no anchor"},
		"alias bomb":       {aliasBomb(), CodeParse, "aliases expand"},
		"deep":             {front("a: " + strings.Repeat("[", 5000)), CodeParse, "nested too deeply"},
		"wide":             {front("a: [" + strings.Repeat("x,", maxTokens) + "]"), CodeParse, "YAML tokens"},
		"too large":        {strings.Repeat("x", maxFileSize+1), CodeParse, "limit of 1 MiB"},
		"Latin-1":          {"a\ncaf\xe9", CodeParse, ":2: this is not UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Load(sourceIn(newProject(t, files{FileName: c.text})))
			wantError(t, err, c.code, c.message)
		})
	}
}

func TestWith(t *testing.T) {
	const text = "lifecycle: agent\nhooks: {after_create: git clone x .}\nagent: {command: claude -x, model: m, effort: e}"
	w := mustLoad(t, front(text))
	wantEqual(t, w, w.With(model.Overrides{Agent: "claude"}))

	want := defaults()
	want.Agent.Kind, want.Agent.Command, want.Checks = "codex", "codex app-server", []string{"c"}
	wantEqual(t, want, w.With(model.Overrides{Agent: "codex", Checks: []string{"c"}}))
	wantEqual(t, mustLoad(t, front(text)), w)
}

func FuzzLoad(f *testing.F) {
	f.Add(everyKey, "A=1\nB=\"$A\" # c\n")
	f.Add(aliasBomb(), "A='")
	f.Add(front("x: &x {max_turns: 2}\nagent:\n  <<: *x\n  ? model\n  : !!str >-\n    m"), "")
	f.Add("{% for b in issue.blocked_by %}{{- b.id | plus: 1 -}}{% endfor %}{% raw %}{{{% endraw %}", "")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text, dotEnv string) {
		must(t, os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, dotEnvName), []byte(dotEnv), 0o600))
		w, err := Load(sourceIn(dir))
		if err != nil {
			if e, ok := errors.AsType[*model.Error](err); !ok || !strings.Contains(e.Message, FileName) || strings.Contains(e.Message, secret) {
				t.Fatalf("the error must be a model.Error that names the file and no secret: %#v", err)
			}
			return
		}
		if w.Agent.MaxConcurrent < 1 || w.Polling.Interval <= 0 || w.Agent.Timeout <= 0 || w.Budget.DayTokens < 0 ||
			w.Lifecycle == Managed && w.Workspace.Strategy != Git {
			t.Fatalf("unusable settings were accepted: %+v", w)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	src := sourceIn(newProject(b, files{FileName: everyKey}))
	for b.Loop() {
		_, err := Load(src)
		must(b, err)
	}
}
