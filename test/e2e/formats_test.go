package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podium/internal/store"
)

var saveFormat = flag.String("save-format", "", "make this `folder` of testdata/formats, with a database of this version")

// answer is what a command printed about a database, in the version that made that.
type answer struct {
	Command []string          `json:"command"`
	Printed []json.RawMessage `json:"printed"`
}

// A folder in testdata/formats is never changed. Later versions may say more of its database, but never less.
func TestDatabaseOfEveryFormatOpensWhole(t *testing.T) {
	t.Parallel()
	if *saveFormat != "" {
		makeFormatFolder(t, filepath.Join("testdata", "formats", *saveFormat))
	}
	folders, _ := filepath.Glob("testdata/formats/*")
	if len(folders) == 0 {
		t.Fatal("there is no database to open")
	}
	for _, folder := range folders {
		r := rigWithDatabase(t, folder)
		text, err := os.ReadFile(filepath.Join(folder, "answers.json"))
		r.must(err)
		var saved []answer
		r.must(json.Unmarshal(text, &saved))
		for _, then := range saved {
			if lost := firstLoss(r.decoded(then.Printed), r.decoded(r.answerTo(then.Command).Printed)); lost != "" {
				t.Errorf("%s: podium %s: %s", folder, strings.Join(then.Command, " "), lost)
			}
		}
		r.equal(r.create("Go on"), "POD-10")
	}
}

func rigWithDatabase(t *testing.T, folder string) *rig {
	r := newRig(t, "agent: {kind: command, command: 'true'}")
	r.podium("board", "init")
	database, err := os.ReadFile(filepath.Join(folder, store.FileName))
	r.must(err)
	r.write(filepath.Join(r.stateDir(), store.FileName), string(database))
	return r
}

func (r *rig) answerTo(command []string) answer {
	a := answer{Command: command}
	printed := strings.NewReplacer(r.stateDir(), "STATE", r.repo, "PROJECT").Replace(r.podium(command...))
	for values := json.NewDecoder(strings.NewReader(printed)); ; {
		var value json.RawMessage
		err := values.Decode(&value)
		if err == io.EOF {
			return a
		}
		r.must(err)
		a.Printed = append(a.Printed, value)
	}
}

func (r *rig) decoded(values []json.RawMessage) []any {
	all := make([]any, len(values))
	for i := range values {
		r.must(json.Unmarshal(values[i], &all[i]))
	}
	return all
}

// firstLoss names something that one JSON value has and another lacks, or returns "".
func firstLoss(then, now any) string {
	switch then := then.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range then {
			if lost := firstLoss(value, fields[name]); lost != "" {
				return "." + name + lost
			}
		}
	case []any:
		items, _ := now.([]any)
		if len(items) != len(then) {
			return fmt.Sprintf(" had %d items, and has %d", len(then), len(items))
		}
		for i := range then {
			if lost := firstLoss(then[i], items[i]); lost != "" {
				return fmt.Sprintf("[%d]%s", i, lost)
			}
		}
	default:
		if then != now {
			return fmt.Sprintf(" was %v, and is %v", then, now)
		}
	}
	return ""
}

func makeFormatFolder(t *testing.T, folder string) {
	r := newRig(t, "agent: {kind: command, command: sh agent.sh, max_attempts: 1}\nchecks: [test ! -e broken]\nmax_fix_loops: 0",
		"agent.sh", `echo "Did $PODIUM_ISSUE_TITLE."; echo $PODIUM_RUN_ID >"$PODIUM_ISSUE_TITLE"`,
		"tasks.json", `[{"id": "a", "subject": "first"}, {"id": "b", "subject": "second", "depends_on": ["a"]}]`,
		"backlog.csv", "id,title,description,labels,state\nX-1,Später,\"Two\nlines\",\"a,b\",backlog\n")
	r.must(os.MkdirAll(filepath.Dir(folder), 0o777))
	r.must(os.Mkdir(folder, 0o777))
	landed := r.create("landed", "--description", "In 日本語 too.", "--priority", "1")
	r.create("stacked", "--blocked-by", landed)
	r.create("broken")
	r.create("research", "--type", "research")
	r.podium("cancel", r.create("cancelled"))
	r.podium("board", "comment", landed, "--body", "Mind the tests.")
	r.podium("board", "import", "backlog.csv")
	r.exits(3, "start", "--until-empty")
	r.podium("approve", landed)
	r.podium("team", "run", "-n", "pair", "-t", "tasks.json")
	r.podium("channel", "create", "chat")
	r.podium("channel", "send", "chat", "Hello", "--as", "lead", "--to", "helper")
	r.podium("channel", "create", "forum", "--type", "forum")
	r.podium("channel", "post", "forum", "opened", "--as", "lead", "--thread", "bug", "--title", "A bug", "--labels", "a,b")
	r.podium("pause")
	r.must(os.WriteFile(filepath.Join(folder, store.FileName), []byte(r.textOf(filepath.Join(r.stateDir(), store.FileName))), 0o666))

	commands := [][]string{
		{"attempt", "list", "--json"}, {"workflow", "history", "--json"}, {"team", "events", "-n", "pair", "--json"},
		{"channel", "messages", "chat", "--raw"}, {"channel", "forum", "forum", "--raw"},
	}
	for _, card := range r.cards() {
		commands = append(commands, []string{"board", "show", card.Identifier, "--json"}, []string{"channel", "messages", card.Identifier, "--raw"})
	}
	// What they say of a copy comes from the database alone.
	alone := rigWithDatabase(t, folder)
	var lines []string
	for _, command := range commands {
		line, err := json.Marshal(alone.answerTo(command))
		r.must(err)
		lines = append(lines, string(line))
	}
	r.must(os.WriteFile(filepath.Join(folder, "answers.json"), []byte("[\n"+strings.Join(lines, ",\n")+"\n]\n"), 0o666))
}
