package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"podium/internal/model"
)

const scriptAgent = "agent: {kind: command, command: bash agent.sh}\n"

func TestDashboardTakesAnIssueToItsLanding(t *testing.T) {
	t.Parallel()
	r := newRig(t, scriptAgent+"checks: [echo all is well]")
	g := r.newGate()
	r.write("agent.sh", `if grep -q 'greet.py, line 2'; then sed -i 's/Hi/Hello/' greet.py; echo "Now it says Hello."; exit; fi
		`+g.script("working")+`
		printf 'def greet():\n    return "Hi"\n' >greet.py; echo notes >notes.txt; echo "Added **greet**."`)
	r.sh("git add -A && git commit -qm Agent")
	b := r.browse("serve")
	b.sees("#need", "Nothing needs you.")

	b.visit("/board")
	b.shortcuts("n")
	b.press("Greet people\tBe *polite*.")
	b.click("#create .primary")
	working := r.arrives(g)
	b.sees("#column-in_progress", "Greet people")
	b.sees(".beside #standing", "Working")
	b.sees(".beside #description em", "polite")
	working.release()
	b.sees("#need", "You are needed: 1 issue to review.")
	b.sees("#column-review .why", r.why("POD-1")[1:])
	b.sees("#attempts pre", "all is well")

	b.follow("#to-diff")
	b.sees(".line .keyword", "def")
	b.click(".file .line:nth-child(3) i")
	b.press("Say Hel")
	// Updates of the page around it leave a half-typed comment its text and its focus.
	r.podium("pause")
	b.sees(".scheduler", "Paused")
	r.podium("resume")
	b.sees(".scheduler", "Running")
	b.press("lo")
	b.holds(find(".remark textarea") + `.value === "Say Hello"`)
	b.visit("/issues/POD-1/diff")
	b.sees("#comment-count", "with 1 comment")
	b.click("[data-rework] button")

	b.sees(".switch [aria-current]", "Since your last look")
	b.sees(".line.removed", `"Hi"`)
	b.sees(".line.added", `"Hello"`)
	b.holds(`document.querySelectorAll(".file").length === 1 && !` + find(".remark"))
	r.contains(r.podium("logs", "POD-1"), "greet.py, line 2:", `> return "Hi"`, "Say Hello")
	b.sees("#review .meta", "Ready for review")
	b.click(".switch a:last-child")
	b.sees("#file-list", "notes.txt")

	b.click("#approve button")
	b.sees("#review .meta", "Done")
	r.contains(r.sh("git show main:greet.py"), "Hello")
	b.visit("/")
	b.sees("#group-landed", "Greet people")
	b.visit("/board?q=PEOPLE")
	b.sees("#column-done", "Greet people")
}

// why is the reason that the command gives.
func (r *rig) why(id string) string {
	r.Helper()
	return decode[struct{ Why string }](r, "why", id).Why
}

func TestDashboardApprovesOnlyWhatItShowed(t *testing.T) {
	t.Parallel()
	r := newRig(t, scriptAgent, "agent.sh", `echo "$PODIUM_RUN_ID" >>"$PODIUM_ISSUE_IDENTIFIER"; echo Done.`)
	one, two, three := r.create("One"), r.create("Two"), r.create("Three")
	r.podium("start", "--until-empty")
	b := r.browse("serve-web")
	b.shortcuts("jxjxjx")
	b.holds(`document.querySelectorAll(":checked[data-commit]").length === 3`)

	// A tick outlasts updates, but does not pass to newer work.
	was := *r.is(three, "review").Commit
	r.podium("rework", three, "--message", "Again")
	r.podium("start", "--until-empty")
	b.holds(fmt.Sprintf(`document.querySelectorAll("[data-commit]:not([data-commit='%s'])").length === 3`, was))
	b.click("#approve-ticked .primary")
	r.await(one, "done")
	r.await(two, "done")
	r.is(three, "review")

	// No view knows of a person's own commit, so the page is behind when they approve.
	b.visit("/issues/" + three)
	r.sh("git switch -q podium/" + three + " && touch mine && git add mine && git commit -qm Mine && git switch -q main")
	b.provoked.Store(true)
	b.click("#approve button")
	b.sees("#toast", "has changed since you looked")
	b.follow("#to-diff")
	b.sees("#file-list", "mine")

	// A comment whose line is gone is still there to be sent.
	b.click("[data-path=POD-3] .line.added i")
	b.press("Why this?")
	r.sh("git switch -q podium/" + three + " && echo other >POD-3 && git commit -qam Other && git switch -q main && podium pause")
	b.sees("#toast", "The work has changed")
	b.press(" Say.")
	b.holds(find("#strays textarea") + `?.value === "Why this? Say."`)
	b.click("#strays button")
	b.click("#approve button")
	r.await(three, "done")
}

func TestDashboardKeepsThePersonsPlace(t *testing.T) {
	t.Parallel()
	r := newRig(t, scriptAgent)
	id := r.create("Talk", "--labels", "chat")
	r.create("Other")
	say := func(from, to int) {
		r.sh(fmt.Sprintf(`for i in $(seq %d %d); do podium steer %s "message $i."; done`, from, to, id))
	}
	say(1, 65)
	b := r.browse("serve-web")
	b.visit("/board")
	b.shortcuts("/")
	b.press("tal")
	b.holds(`document.querySelectorAll(".card").length === 1`)
	b.press(kb.Enter)
	b.click(".card")
	b.sees(".log", "message 65.")
	log := find(".log")
	atEnd := fmt.Sprintf("%[1]s.scrollTop > 0 && %[1]s.scrollHeight - %[1]s.scrollTop - %[1]s.clientHeight < 2", log)
	say(66, 66)
	b.sees(".log", "message 66.")
	b.holds(atEnd)

	b.click("#edit summary")
	b.click("#say")
	b.press("Half a tho")
	act(b, "scroll up", chromedp.Evaluate[int](log+".scrollTop = 100"))
	say(67, 70)
	r.podium("board", "move", id, "backlog")
	b.sees("#column-backlog", "Talk")
	b.sees(".log", "message 70.")
	b.holds(log + `.scrollTop === 100 && ` + log + `.textContent.includes("message 7.") && ` + find("#edit") + `.open`)
	b.press("ught")
	b.click("#say + button")
	b.sees(".log", "Half a thought")
	b.holds(find("#say") + `.value === ""`)

	b.click(".log [data-gap] a")
	b.sees(".log", "message 1.")
	b.click("#edit [name=priority]")
	b.press("2" + kb.Enter)
	b.sees(".card", "P2")
	b.click("#move select")
	b.press("To" + kb.Enter)
	b.click("#move button")
	b.sees("#column-todo", "Talk")
	act(b, "drag", chromedp.DragAndDrop(chromedp.CSS(".card"), chromedp.CSS("#column-backlog")))
	b.sees("#column-backlog", "Talk")
	b.click(".beside .meta")
	b.press(kb.Escape)
	b.holds(`!` + find(".beside") + ` && document.activeElement.matches(".card")`)
}

func TestDashboardAnswersEditsAndTalks(t *testing.T) {
	t.Parallel()
	r := newRig(t, scriptAgent+"budget: {day_tokens: 1000}", "agent.sh", `grep -q Blue && echo "# Blue it is" || "$PODIUM_BIN" tool ask "Which colour?"`)
	id := r.create("Pick a colour", "--type", "research")
	r.podium("channel", "create", "chat")
	r.podium("channel", "create", "ideas", "--type", "forum")
	b := r.browse("serve")
	b.sees("#group-needs_answer", "Which colour?")
	b.click("#group-needs_answer textarea")
	b.press("Blue\t" + kb.Enter)
	b.sees("#group-ready", "Blue it is")
	b.follow("#group-ready .button")
	b.click("#edit-draft summary")
	b.press("\tEdited ")
	b.click("#edit-draft .primary")
	b.sees("#draft .prose", "Edited")
	r.contains(r.podium("draft", "show", id), "Edited", "Blue it is")

	b.visit("/channels/chat")
	b.shortcuts("m")
	b.press("Good morning")
	b.click(".talk .primary")
	b.sees(".log", "Good morning")
	b.follow("#channel-ideas a")
	b.click("#new-thread summary")
	b.press("\tDark mode" + kb.Enter)
	b.click("#threads a")
	b.click("#say")
	b.press("Yes please\t" + kb.Enter)
	b.sees(".log", "Yes please")
	b.click("#thread-status button")
	b.sees(".talk .badge", "Closed")

	b.visit("/activity")
	b.click("#raise-budget summary")
	b.press("\t5000" + kb.Enter)
	b.sees("#budget", "It is raised until")
}

func TestDashboardShowsHostileTextAsText(t *testing.T) {
	t.Parallel()
	const (
		hostile = "<img src=x onerror=console.error(1)><script>console.error(2)</script>\x1b[2J\u202eevil"
		shown   = `<img src=x onerror=console.error(1)><script>console.error(2)</script>\x1b[2J\u202eevil`
	)
	r := newRig(t, scriptAgent+"checks: [cat text]", "text", hostile+"\n\n![a](http://images.invalid/a.png) [b](javascript:console.error(3))\n", "agent.sh", `
		cp text copy.js; cp text "$(printf '<i id=name>"\033\342\200\256.go')"; head -c 3000 /dev/urandom | tr a '\0' >binary
		seq 4000 >long; seq 900000 >vast; head -c 500000 /dev/zero | tr '\0' x >wide; cat text`)
	text := r.sh("cat text")
	id := r.create(hostile+strings.Repeat("W", 200), "--description", text, "--labels", "<b>label")
	r.podium("board", "comment", id, "--body", text)
	r.podium("start", "--until-empty")
	r.create("Next", "--blocked-by", id)
	r.podium("channel", "create", "chat", "--description", hostile)
	r.podium("channel", "send", "chat", "--as", "someone", text)
	b := r.browse("serve-web")
	paths := []string{"/", "/board", "/board?issue=" + id, "/graph", "/activity", "/channels", "/channels/chat", "/issues/" + id, "/issues/" + id + "/diff"}
	for _, path := range paths {
		b.visit(path)
		b.sees("main", shown[:30])
		b.holds(`!` + find("main :is(img, script, #name, [href^=javascript])") + ` && !/[\x1b\u202e]/.test(document.title + document.body.innerText)`)
	}
	b.sees("[data-path='copy.js'] .line", shown)
	b.sees("#file-list", `<i id=name>"\x1b\u202e.go`)
	b.sees("[data-path=binary]", "A binary file")
	b.sees("[data-path=vast]", "Too large")
	b.sees("[data-path=wide]", "more bytes")
	b.click("[data-path=long] .fold a")
	b.sees(".files .pager", "1 to 1,500 of 4,001")
	b.fitsAPhone(paths...)
}

func TestDashboardRefusesWhatIsNotThere(t *testing.T) {
	t.Parallel()
	r := newRig(t, scriptAgent)
	id := r.create("Here")
	c := r.serveAPI("serve-web")
	for path, want := range map[string]int{
		"/nowhere": 404, "/issues/POD-9": 404, "/issues/POD-9/diff": 404, "/channels/none": 404, "/board?state=nonsense": 400,
		"/board?state=done&page=99999999999&q=%25_!": 200, "/graph?page=-1": 200, "/activity?period=x": 200, "/issues/" + id + "/diff?file=x": 200, "/issues/" + id + "?before=1": 200,
	} {
		if got := c.open("GET "+path, "").StatusCode; got != want {
			t.Errorf("%s: got %d, want %d", path, got, want)
		}
	}
	etag := c.open("GET /board", "").Header.Get("ETag")
	if got := c.open("GET /board", "", "If-None-Match", etag).StatusCode; got != http.StatusNotModified {
		t.Errorf("an unchanged page: got %d", got)
	}
}

func TestDashboardPagesALargeBoard(t *testing.T) {
	t.Parallel()
	r := newRig(t, scriptAgent)
	sheet := "title,state\n"
	for i := 1; i <= 70; i++ {
		sheet += fmt.Sprintf("Open %[1]d.,todo\nÉté %[1]d.,done\n", i)
	}
	r.write("issues.csv", sheet)
	r.podium("board", "import", "issues.csv")
	c := r.serveAPI("serve-web")
	shows := func(path string, parts ...string) {
		t.Helper()
		r.contains(c.page(path), parts...)
	}
	shows("/?not_started=7", "70 not started", "61 to 70 of 70", "Open 70.")
	shows("/board", "Show all 70", "Open 1.", "Été 70.")
	shows("/board?state=done&page=9", "61 to 70 of 70", "Été 1.")
	shows("/board?q=%C3%A9t%C3%A9+3.", `Done <span class="count">1<`, "Été 3.")

	r.podium("board", "move", "POD-2", "todo")
	r.podium("board", "move", "POD-4", "cancelled")
	shows("/board", "Show all 71", "Show all 68")
	shows("/board?state=cancelled", "Été 2.")
}

// page fetches one that must be there.
func (c *apiClient) page(path string) string {
	c.Helper()
	response := c.open("GET "+path, "")
	html, err := io.ReadAll(response.Body)
	if c.must(err); response.StatusCode != http.StatusOK {
		c.Fatalf("%s: got %d: %s", path, response.StatusCode, html)
	}
	return string(html)
}

func TestDashboardShowsImportedEventsThatLackTheirFields(t *testing.T) {
	t.Parallel()
	r := newRig(t, scriptAgent)
	log := ""
	for i, kind := range []model.EventKind{model.EventCreate, model.EventSpawned, model.EventProgress, model.EventKilled, model.EventDone, model.EventError} {
		log += fmt.Sprintf(`{"kind":%q,"by":"old","seq":%d,"ts":"2026-01-02T03:04:05.000Z"}`+"\n", kind, i+1)
	}
	r.write("bare.jsonl", log+`{"kind":"message","by":"old","text":"The last word","seq":9,"ts":"2026-01-02T03:04:05.000Z"}`)
	r.podium("channel", "import", "bare.jsonl")
	r.contains(r.serveAPI("serve-web").page("/channels/bare"), "The last word")
}

func TestDashboardCountsATeamOnceAsTheReportDoes(t *testing.T) {
	t.Parallel()
	r, g := gatedTeam(t, "")
	r.fileABC()
	r.start()
	r.bothArrive(g, "A", "B")
	r.contains(r.podium("report"), "1 under way;")
	r.contains(r.serveAPI("serve-web").page("/"), "1 under way;")
}
