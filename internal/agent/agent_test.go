package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"podium/internal/model"
)

func FuzzReadLines(f *testing.F) {
	f.Add([]byte("one\r\n\n先\u0085two\nno newline"), 1, 100)
	f.Add([]byte("x"), lineBuffer, lineBuffer)
	f.Add([]byte("x"), lineBuffer+1, lineBuffer)
	f.Fuzz(func(t *testing.T, piece []byte, repeats, limit int) {
		input := bytes.Repeat(piece, min(max(repeats, 1), 1<<17/(len(piece)+1)))
		var got, want []string
		tooLong := false
		for line := range strings.SplitSeq(string(input), "\n") {
			if tooLong = len(line) > limit; tooLong {
				break
			}
			if line = strings.TrimSpace(line); line != "" {
				want = append(want, line)
			}
		}
		err := ReadLines(iotest.HalfReader(bytes.NewReader(input)), limit, func(line []byte) { got = append(got, string(line)) })
		if (err != nil) != tooLong || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}

func FuzzSummary(f *testing.F) {
	f.Add("git\n  status")
	f.Add(strings.Repeat("先", 1000))
	f.Add(strings.Repeat("word ", 1000))
	f.Fuzz(func(t *testing.T, text string) {
		if got := summary(text); !utf8.ValidString(got) || strings.Contains(got, "\n") || utf8.RuneCountInString(got) > maxSummary+2 {
			t.Errorf("got %q", got)
		}
	})
}

func TestMeterCountsEachTokenOnce(t *testing.T) {
	var m Meter
	input := func(n int64) model.Usage { return model.Usage{Input: n} }
	got := []int64{
		m.Request(input(10)).Input,
		m.Total(input(10)).Input, // confirms the request
		m.Total(input(20)).Input, // runs ahead of the next
		m.Request(input(10)).Input,
		m.Total(input(15)).Input, // stale
		m.Total(input(50)).Input, // holds a request that was never announced
	}
	m.Settle()
	got = append(got, m.Request(input(10)).Input)
	if want := []int64{10, 0, 10, 0, 0, 30, 10}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNeedsOwnSandbox(t *testing.T) {
	for _, c := range []struct {
		thread, turn string
		want         bool
	}{
		{"", "", false},
		{"", "null", false},
		{"workspace-write", "", false},
		{"danger-full-access", "", false},
		{"read-only", "", true},
		{"read-only", `{"type":"dangerFullAccess"}`, false},
		{"workspace-write", `{"type":"workspaceWrite"}`, true},
		{"", `{"type":"workspaceWrite","networkAccess":false}`, true},
		{"", `{"type":"workspaceWrite","networkAccess":true}`, false},
		{"", `{"type":"readOnly","networkAccess":true}`, true},
		{"", `{"type":"externalSandbox","networkAccess":"enabled"}`, false},
		{"", `{"type":"somethingNew"}`, true},
	} {
		options := CodexOptions{ThreadSandbox: c.thread, TurnSandboxPolicy: json.RawMessage(c.turn)}
		if got := options.NeedsOwnSandbox(); got != c.want {
			t.Errorf("%q and %s: got %v", c.thread, c.turn, got)
		}
	}
}

var testProfile = Profile{Variable: "TOOL_HOME", Folder: ".tool", Settings: "settings", Login: "login"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

// personsLaunch has a person's folder with settings and a login, and an empty private home.
func personsLaunch(t *testing.T) (launch Launch, own string) {
	launch = Launch{Home: t.TempDir(), Host: Host{Home: t.TempDir()}}
	own = filepath.Join(launch.Host.Home, ".tool")
	must(t, os.Mkdir(own, 0o700))
	must(t, os.WriteFile(filepath.Join(own, "settings"), []byte("own"), 0o600))
	must(t, os.WriteFile(filepath.Join(own, "login"), []byte("token"), 0o600))
	return launch, own
}

func TestInstallReplacesWhatAnAgentPlanted(t *testing.T) {
	for name, plant := range map[string]func(private, own string) error{
		"nothing":       func(_, _ string) error { return nil },
		"linked folder": func(private, own string) error { return os.Symlink(own, private) },
		"linked file": func(private, own string) error {
			return errors.Join(os.Mkdir(private, 0o700), os.Symlink(filepath.Join(own, "settings"), filepath.Join(private, "settings")))
		},
		"folder for a file": func(private, _ string) error { return os.MkdirAll(filepath.Join(private, "login", "x"), 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			launch, own := personsLaunch(t)
			private := filepath.Join(launch.Home, ".tool")
			must(t, plant(private, own))
			variable, err := testProfile.Install(launch, []byte("private"))
			must(t, err)
			wantFile(t, filepath.Join(private, "settings"), "private")
			wantFile(t, filepath.Join(own, "settings"), "own")
			if target, _ := os.Readlink(filepath.Join(private, "login")); target != filepath.Join(own, "login") || variable != "TOOL_HOME="+private {
				t.Errorf("the login links to %q, and the variable is %s", target, variable)
			}
		})
	}
}

func TestInstallNeverOverwritesThePersonsOwnSettings(t *testing.T) {
	launch, own := personsLaunch(t)
	launch.Home = launch.Host.Home
	if _, err := testProfile.Install(launch, []byte("private")); err == nil {
		t.Error("the person's home was accepted as a private one")
	}
	wantFile(t, filepath.Join(own, "settings"), "own")
}

func TestVariableMovesThePersonsFolder(t *testing.T) {
	_, own := personsLaunch(t)
	got := testProfile.LoginFiles(Host{Home: t.TempDir(), Environ: []string{"TOOL_HOME=" + own}})
	if want := []string{filepath.Join(own, "login")}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSettingsMergeObjectsAndReplaceTheRest(t *testing.T) {
	settings := Settings{}
	for _, document := range []string{
		`{"a": {"keep": 1, "change": [1]}, "b": {"gone": true}, "url": "http://x//y"} // the end`,
		"",
		`/* later */ {"a": {"change": [2],}, "b": false}`,
	} {
		if err := settings.Parse([]byte(document)); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := string(settings.JSON()), `{"a":{"change":[2],"keep":1},"b":false,"url":"http://x//y"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte(`{"a":{"b":1}}`), []byte(`{"a":{"c":null,},} //`))
	f.Add([]byte(`null`), []byte(`{"a":[]}`))
	f.Fuzz(func(t *testing.T, below, above []byte) {
		merged := Settings{}
		if merged.Parse(below) != nil || merged.Parse(above) != nil {
			return
		}
		first, again := merged.JSON(), Settings{}
		if err := again.Parse(first); err != nil || !bytes.Equal(again.JSON(), first) {
			t.Errorf("%s became %s (%v)", first, again.JSON(), err)
		}
	})
}

func TestACommandGetsOnlyItsOwnProgramsLogin(t *testing.T) {
	needs := Needs{Programs: map[string]Needs{"gemini-cli": {Env: []string{"KEY"}, LoginFiles: []string{"login"}}}}
	for command, want := range map[string]bool{
		"gemini-cli --acp":                         true,
		`exec env A=b "/opt/bin/gemini-cli" --acp`: true,
		"npx -y @google/gemini-cli@0.72.0 --acp":   true,
		"other --acp --model gemini-cli":           false,
		"":                                         false,
	} {
		if got := needs.Of(command); (len(got.Env) == 1) != want || (len(got.LoginFiles) == 1) != want {
			t.Errorf("%q gets %+v", command, got)
		}
	}
}

func TestCauseOfWording(t *testing.T) {
	for message, want := range map[string]model.Cause{
		"invalid x-api-key":                          model.CauseLogin,
		"Rate limit reached for this API key":        model.CauseQuota,
		"Cannot connect to API: Unable to connect":   model.CauseOutage,
		"Internal error: prompt is too long: 205000": model.CauseIssue,
	} {
		if got := CauseOfWording(message); got != want {
			t.Errorf("%q is put down to %s", message, got)
		}
	}
}

func TestFilesOfAnAgentNeitherBlockNorLeadElsewhere(t *testing.T) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if err := errors.Join(syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600), root.Mkdir("other", 0o700), root.Symlink("other", "link")); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(root, "pipe"); err == nil {
		t.Error("a pipe was read")
	}
	for _, name := range []string{"pipe/deep/file", "link/file"} {
		writeErr := WriteFile(root, name, []byte("text"))
		if text, err := ReadFile(root, name); string(text) != "text" {
			t.Errorf("%s holds %q (%v, %v)", name, text, writeErr, err)
		}
	}
	if _, err := root.Stat("other/file"); err == nil {
		t.Error("a link was followed")
	}
}
