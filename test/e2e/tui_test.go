package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/words"
	"podium/test/scripted"
)

func TestTerminalUITakesAnIssueFromFilingToLanding(t *testing.T) {
	r, g := scriptedRig(t, "", func(g *gate) string {
		return `prompt=$(cat); case $prompt in
*"greeting, line 2:"*"> wrld"*"Spell it out"*) printf 'hello\nworld\n' >greeting ;;
*) ` + g.script("first") + `; printf 'hello\nwrld\n' >greeting ;;
esac; echo "Wrote the greeting."`
	})
	p := r.inTmux(80, 24, "start --log-file ../log")
	p.shows("Nothing needs you.", "There are no open issues.")
	p.press("n", "Greet", "C-j")
	p.enter("In two lines.")
	run := r.arrives(g)
	p.shows("In progress", "POD-1", "Greet", "working", "1 issue under way")
	run.release()
	p.shows("You are needed: 1 issue to review.", "Wrote the greeting.")

	p.press("d")
	p.shows("greeting", "+hello", "+wrld")
	p.press("G", "c")
	p.shows("Comment on greeting, line 2")
	p.enter("Spell it out")
	p.shows("┃ Spell it out", "1 comment to send")
	p.press("r", "Enter")
	p.shows("since your last look", "-wrld", "+world", "Ready for review")
	p.press("v")
	p.shows("+hello", "+world")

	p.press("a")
	p.shows("Approve POD-1 at " + model.Short(*r.is("POD-1", "review").Commit))
	p.press("y")
	p.shows("Done", "Approved POD-1.")
	p.press("q")
	p.shows("Just closed", "landed on main")
	if got := r.sh("git show main:greeting"); got != "hello\nworld" {
		t.Errorf("main has %q", got)
	}
	if card := r.is("POD-1", "done"); card.Description != "In two lines." {
		t.Errorf("the description is %q", card.Description)
	}
	p.press("L")
	p.shows("Log", "POD-1 done: landed")
	p.press("C-c")
	r.contains(p.ends(0), "See `podium report`.")
	r.contains(r.sh("cat ../log"), "issue_identifier=POD-1")
}

func TestTerminalUIAnswersSteersPausesCancelsAndRetries(t *testing.T) {
	r, g := scriptedRig(t, "", func(g *gate) string {
		return `case $(cat) in *"The blue one"*) ` + g.script("answered") + ` ;; *) "$PODIUM_BIN" tool ask 'Which one?' ;; esac`
	})
	id := r.create("Paint it")
	p := r.inTmux(80, 24, "start")
	p.shows("1 question to answer", "Which one?")
	p.press("p")
	p.shows("● paused")
	p.press("w")
	p.enter("The blue one")
	p.shows("dispatch is paused")
	p.press("p")
	run := r.arrives(g)
	p.shows("working")

	p.press("t", "s")
	p.enter("Two coats")
	p.shows("tester to agent: Two coats", "Sent to the agent of "+id)
	p.press("x")
	p.shows("Cancel " + id + "?")
	p.press("Enter", "n")
	p.loses("Cancel " + id + "?")
	r.is(id, "in_progress")
	p.press("x", "y")
	r.must(run.gone())
	r.await(id, "cancelled")
	p.shows("Cancelled " + id + ".")

	p.press("R", "y")
	p.shows("Queued " + id + ".")
}

func TestQuittingTheTerminalUIAsksAndSavesWork(t *testing.T) {
	for name, quit := range map[string]func(*pane){
		"key": func(p *pane) {
			p.press("q")
			p.shows("Stop the scheduler and quit?", "This stops 1 run.")
			p.press("y")
		},
		"SIGTERM": func(p *pane) { p.signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			r, g := scriptedRig(t, "", waitsAtGate)
			id := r.create("slow")
			p := r.inTmux(80, 24, "start")
			r.arrives(g)
			p.shows("working")
			quit(p)
			r.contains(p.ends(0), "saving the work of 1 run", "See `podium report`.")
			r.contains(r.sh("git show podium/"+id+":"+id), "slow")
		})
	}
}

func TestTerminalUIKeepsExitCodesAndErrors(t *testing.T) {
	r, g := scriptedRig(t, "", func(g *gate) string { return g.script("here") })
	r.create("Changes nothing")
	p := r.inTmux(80, 24, "serve --until-empty --port 0")
	run := r.arrives(g)
	p.shows("working", "http://127.0.0.1:")

	r.contains(r.inTmux(200, 24, "start").ends(1), "Error:", "pid "+p.read("pid"))
	run.release()
	r.contains(p.ends(3), "See `podium report`.")
	r.contains(r.inTmux(200, 24, "start --once --no-tui").ends(3), "See `podium report`.")
	r.contains(r.exits(1, "status", "--watch"), "needs a terminal")
}

func TestTerminalUIShowsWhatIsWrong(t *testing.T) {
	r, _ := scriptedRig(t, "max_attempts: 1", func(*gate) string { return `echo "out of cheese" >&2; exit 1` })
	r.create("Doomed")
	p := r.inTmux(80, 24, "start")
	p.shows("1 issue stuck", "out of cheese", "R retry")
	r.write("WORKFLOW.md", "---\nagent: [\n---\n")
	p.shows("! The workflow file cannot be used:", "L log")
	p.press("L")
	p.shows("newest first")
	r.podium("stop")
	p.ends(0)
	r.contains(r.inTmux(200, 24, "start").ends(1), "Error:", "WORKFLOW.md")
}

func TestWatchAttachesAndLeavesTheSchedulerRunning(t *testing.T) {
	r, g := scriptedRig(t, "", waitsAtGate)
	first, second := r.create("first", "--backlog"), r.create("second", "--backlog")
	p := r.inTmux(80, 24, "status --watch")
	p.shows("no scheduler", "▌ "+first)
	p.press("j")
	p.shows("▌ " + second)

	// The selection stays on its issue as that moves to the top, and as another passes it.
	r.podium("board", "move", second, "todo")
	p.shows("Work is waiting, and no scheduler is running.", "▌ "+second)
	d := r.start()
	r.arrives(g)
	r.create("quick")
	p.shows("scheduler running", "1 issue to review", "working", "▌ "+second)

	p.tmux("resize-window", "-x", "30", "-y", "8")
	p.shows("too small")
	p.tmux("resize-window", "-x", "120", "-y", "40")
	p.shows("▌ "+second, strings.Repeat("─", 120))
	p.press("/")
	p.enter("FIRST")
	p.shows("▌ " + first)
	p.loses(second)
	p.press("?")
	p.shows("Approve the commit that is shown")
	p.press("q", "q")
	p.ends(0)
	r.is(second, "in_progress")
	r.end(d, syscall.SIGTERM, 0)
}

func TestTerminalUIApprovesOnlyWhatItShowed(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string { return `echo agent >file` })
	id := r.create("Write it")
	r.podium("start", "--until-empty")
	p := r.inTmux(80, 24, "status --watch")
	p.shows(id)
	p.press("d")
	p.shows("+agent")
	r.sh("git switch -q podium/" + id + " && echo unseen >>file && git commit -qam More && git switch -q main")
	p.press("a", "y")
	if screen := p.shows("has changed since you looked", "u shows the new"); strings.Contains(screen, "unseen") {
		t.Errorf("the diff changed under the reader:\n%s", screen)
	}
	r.is(id, "review")
	p.press("u")
	p.shows("+unseen")
	// With no scheduler, the UI lands it.
	p.press("a", "y")
	r.await(id, "done")
}

func TestTerminalUIShowsHostileTextAsText(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string {
		return `evil=$(printf '\033]2;owned\007\033[41m\033[2J')
echo "code$evil" >"a$evil"; printf '\0\1\2' >b.bin; seq 5000 >c.txt; seq 600000 >d.txt; echo "said$evil"`
	})
	r.create("日本語のタイトルはとても長いので切り詰められます <b>\u202e", "--description", "text\x1b]2;owned\a")
	r.podium("start", "--until-empty")
	r.env = append(r.env, "NO_COLOR=1")
	p := r.inTmux(80, 24, "status --watch")
	colour := regexp.MustCompile(`\x1b\[([0-9]+;)*([349][0-8]|10[0-7])[;m]`)
	inert := func(parts ...string) {
		t.Helper()
		p.shows(parts...)
		if screen := p.coloured(); colour.MatchString(screen) || strings.Contains(screen, "\u202e") || strings.Contains(p.tmux("display", "-p", "#{pane_title}"), "owned") {
			t.Errorf("something acted on the terminal:\n%q", screen)
		}
	}
	inert("日本語のタイトル", `said\x1b]2;owned\a`, " now\n")
	p.press("Enter")
	inert(`a\x1b]2;owned`, "Description")
	p.press("d")
	inert(`▾ a\x1b]2;owned`, `+code\x1b]2;owned`, "b.bin  new file, binary", "5000 lines folded", "too large; `podium diff` shows it")
	p.press("]", "]", "Enter", "G")
	inert("+5000")
}

func TestTerminalUIAgreesWithWhyAndStatus(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: claude}")
	r.useModel(scripted.Steps(scripted.Shell("touch done")))
	worked := r.create("Worked")
	r.podium("start", "--until-empty")
	r.create("Blocked", "--blocked-by", r.create("Later", "--backlog"))
	status := decode[*control.Status](r, "status")
	spend := words.Spent(r.is(worked, "review").Spend)
	if !strings.Contains(spend, "$") {
		t.Fatalf("nothing was spent: %s", spend)
	}
	_, day, _ := strings.Cut(r.podium("status"), "Last 24 hours")
	want := []string{spend, model.FirstLine(day)}
	for _, waiting := range status.Waiting {
		want = append(want, decode[control.Standing](r, "why", waiting.Identifier).Why)
	}
	r.inTmux(200, 30, "status --watch").shows(want...)
}

func TestTerminalUIPagesALargeBoard(t *testing.T) {
	r, _ := scriptedRig(t, "", waitsAtGate)
	var backlog strings.Builder
	backlog.WriteString("title\n")
	for i := range 10_000 {
		fmt.Fprintf(&backlog, "Task number %d.\n", i+1)
	}
	r.must(os.WriteFile(r.root+"/backlog.csv", []byte(backlog.String()), 0o600))
	r.podium("board", "import", r.root+"/backlog.csv")
	p := r.inTmux(80, 24, "status --watch")
	p.shows("10,000", "Task number 1.")
	p.press("G")
	p.shows("▌ POD-10000", "filed by tester: Task number 10000.")
}
