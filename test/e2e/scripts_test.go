package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"podium/internal/board"
)

// TestScripts runs testdata/*.txtar. Each starts in $WORK, with a scratch home, and has these commands:
//
//	repo                    make ./repo a repository on main with its files committed, and enter it
//	exits CODE PROGRAM ...  like exec, for an exact exit code
//	is ID STATE[:REASON]    check an issue's state
//	await ID STATE[:REASON] wait until it has that state and no live run
func TestScripts(t *testing.T) {
	t.Parallel()
	params := scriptParams()
	params.Dir = "testdata"
	testscript.Run(t, params)
}

// TestScriptsOnPostgreSQL runs again some that look at no branch, for the sake of their SQL.
func TestScriptsOnPostgreSQL(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"board", "channel_forum", "channel_import", "channel_workers", "exchange_contrabass"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, params := databases.Database(t), scriptParams()
			setUp := params.Setup
			params.Files = []string{filepath.Join("testdata", name+".txtar")}
			params.Setup = func(env *testscript.Env) error {
				env.Vars = append(env.Vars, "PODIUM_DATABASE_URL="+address)
				repo := filepath.Join(env.WorkDir, "repo")
				return errors.Join(setUp(env), os.MkdirAll(repo, 0o755), nameDatabase(env.WorkDir, repo), nameDatabase(repo, repo))
			}
			testscript.Run(t, params)
		})
	}
}

// nameDatabase gives a folder a workflow that has a database, or adds one to the workflow that it has.
func nameDatabase(dir, remote string) error {
	path := filepath.Join(dir, "WORKFLOW.md")
	text, err := os.ReadFile(path)
	if err != nil {
		text = []byte("---\n---\n")
	}
	settings := "---\ndatabase: {url: $PODIUM_DATABASE_URL}\nrepository: {clone_url: " + remote + "}\n"
	return os.WriteFile(path, []byte(strings.Replace(string(text), "---\n", settings, 1)), 0o644)
}

func scriptParams() testscript.Params {
	return testscript.Params{
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, baseEnv(env.WorkDir)...)
			home := filepath.Join(env.WorkDir, "home")
			return errors.Join(os.MkdirAll(home, 0o755), os.MkdirAll(filepath.Join(env.WorkDir, "tmp"), 0o755),
				os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[user]\nname = Tester\nemail = tester@example.com\n"), 0o644))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"repo": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(os.MkdirAll(ts.MkAbs("repo"), 0o755))
				ts.Check(ts.Chdir("repo"))
				ts.Check(ts.Exec("sh", "-ec", "git init -q -b main; git add -A; git commit -q --allow-empty -m Start"))
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code, err := 0, ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					code, err = exit.ExitCode(), nil
				}
				if ts.Check(err); strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
			"is": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec("podium", "board", "show", args[0], "--json"))
				var card board.Card
				ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &card))
				if got := standing(card.State, card.Reason); got != args[1] {
					_ = ts.Exec("podium", "logs", args[0])
					ts.Fatalf("%s is %s, want %s: %s", args[0], got, args[1], card.Detail)
				}
			},
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec("podium", "status"))
				_, rest, _ := strings.Cut(ts.ReadFile("stdout"), "\nState ")
				dir, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
				ts.Check(untilIssue(dir, args[0], args[1]))
			},
		},
	}
}
