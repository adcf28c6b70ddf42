package sandbox

import (
	"os"
	"slices"
	"testing"
)

func TestOnlyScriptsThatAreRunCount(t *testing.T) {
	for script, want := range map[string][]string{
		"hooks/a.sh --flag /etc/data":           {"hooks/a.sh"},
		"cd x && bash -e 'my hook.sh' other.sh": {"my hook.sh"},
		"exec env A=1 python3 /opt/agent.py":    {"/opt/agent.py"},
		"cat /home/me/.ssh/key; sh -c ./x":      nil,
		`sh "$PODIUM_WORKSPACE_PATH_UNSET/x"`:   nil,
		"python3 -m pytest tests/":              nil,
	} {
		if got := FilesRunBy(script); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", script, got)
		}
	}
}

func TestOnlyAPlainlyMissingProgramIsRefused(t *testing.T) {
	for command, refused := range map[string]bool{
		"no-such-agent --x": true, "/no/such/agent": true, "sh agent.sh": false, "exit 1": false, "./made-by-setup": false, "cd x && no-such-agent": false,
	} {
		if err := RequireProgram("agent.command", command); (err != nil) != refused {
			t.Errorf("%s: got %v", command, err)
		}
	}
}

func TestOnlyBareWordsSkipTheShell(t *testing.T) {
	env := []string{"PATH=" + os.Getenv("PATH")}
	if got := direct(" cat --number=1  a/b.txt", env); !slices.Equal(got, []string{"cat", "--number=1", "a/b.txt"}) {
		t.Errorf("got %q", got)
	}
	for _, text := range []string{"", "cat $A", "cat *", "cat ~", "cat 'a b'", "cat >a", "cat\ncat", "cat # a", "A=1 cat", "time cat", "cd a", "./cat", "no-such-agent"} {
		if got := direct(text, env); got != nil {
			t.Errorf("%q: got %q", text, got)
		}
	}
	for _, variable := range []string{"PATH=/elsewhere", "BASH_ENV=/profile"} {
		if got := direct("cat", append(env, variable)); got != nil {
			t.Errorf("with %s: got %q", variable, got)
		}
	}
}

func FuzzScriptIsUnchangedUnlessAFileMoves(f *testing.F) {
	f.Add("a=1 ./x $(sh y `./z`) | node -e 1")
	f.Fuzz(func(t *testing.T, text string) {
		s := parse(text)
		if got, _ := s.inProject("/p", func(string) bool { return false }); got != text {
			t.Errorf("got %q", got)
		}
		if got, files := s.inProject("/p", func(string) bool { return true }); len(files) == 0 && got != text {
			t.Errorf("got %q", got)
		}
	})
}
