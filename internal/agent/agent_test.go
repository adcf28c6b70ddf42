package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
