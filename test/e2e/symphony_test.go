package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestEveryTestThatTheSymphonyPageNamesExists(t *testing.T) {
	page, err := os.ReadFile("../../docs/symphony.md")
	if err != nil {
		t.Fatal(err)
	}
	sources, err := exec.Command("grep", "-rhE", "--include=*_test.go", "--exclude-dir=node_modules", "^func (Test|Fuzz)", "../../internal", "..").Output()
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "\n| Items | Tests |")
	for row := range strings.Lines(table) {
		cells := strings.Split(strings.TrimSuffix(strings.TrimSpace(row), "|"), "|")
		for _, name := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(cells[len(cells)-1], -1) {
			if _, err := os.Stat("testdata/" + name[1] + ".txtar"); err != nil && !strings.Contains(string(sources), "func "+name[1]+"(") {
				t.Errorf("there is no test %s", name[1])
			}
		}
	}
}

func TestSilentTurnEndsAtItsTimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: command, command: 'touch work; sleep 600', max_attempts: 1}\ncodex: {turn_timeout_ms: 500}")
	id := r.create("one")
	r.exits(3, "start", "--until-empty")
	r.contains(r.is(id, "parked:agent_failed").Detail, "codex.turn_timeout_ms")
}

func TestReloadedFiltersAndStatesApplyToTheNextPoll(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		const slow = managed + "\npolling: {interval_ms: 3600000}"
		r.use("", "required_labels: [' BUG ', Ready]", slow)
		first, second := r.add("first"), r.add("second")
		second.moveAway()
		r.start()
		r.reaches(first, "todo")
		r.contains(r.podium("why", first.id), "lacks the required label ready")
		r.use("", "required_labels: ' BUG ', active_states: ["+map[bool]string{true: "open, 's:todo'", false: "Todo, Icebox, Backlog"}[r.kind == "github"]+"]", slow)
		r.reaches(first, "review")
		r.reaches(second, "review")
	}, hostedKinds...)
}
