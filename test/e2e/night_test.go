package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"podium/internal/board"
	"podium/internal/words"
	"podium/test/scripted"
)

var dashboardImage = flag.String("dashboard-image", "", "where to save a picture of the dashboard")

const pagingTest = `cat >paging_test.py <<'EOF'
from paging import page

# The last page may be short.
assert page([1, 2, 3], 2, size=2) == [3]
assert page([], 1) == []
EOF`

const pagingCode = `cat >paging.py <<'EOF'
def page(items, number, size=20):
    """Return one page of items. Pages count from 1."""
    if number < 1:
        raise ValueError(f"no page {number}")
    start = (number - 1) * size
    return items[start:start + size]
EOF`

// night has the real Claude Code, on a scripted model, leave an issue in each state, with two still at work.
func night(t *testing.T) *browser {
	needChromium(t)
	r := newRig(t, "agent: {kind: claude, max_concurrent_agents: 2, max_attempts: 1}\nchecks: [sh check.sh]\nmax_fix_loops: 0\nbudget: {issue_tokens: 8000, day_tokens: 40000, issue_usd: 0.05, day_usd: 0.5}",
		"check.sh", `test ! -f dates.py || { echo "FAIL: test_dates: expected 2 March, got 3 February"; exit 1; }`,
		"paging.py", "def page(items, number, size=20):\n    start = number * size\n    return items[start:start + size]\n")
	r.must(os.Rename(r.repo, filepath.Join(r.home, "bookshop")))
	r.repo = filepath.Join(r.home, "bookshop")
	shell, say := scripted.Shell, scripted.Say
	issues := []struct {
		title, flags string
		replies      []scripted.Reply
	}{
		{"Document the settings file", "--labels docs", []scripted.Reply{shell("seq 24 >SETTINGS.md"), say("Added SETTINGS.md.")}},
		{"Search skips its first page of results", "--labels bug --priority 1", []scripted.Reply{
			shell("grep -n 'number' paging.py"), shell(pagingCode), shell(pagingTest),
			say("Pages were counted from 0, so page 1 began at the 21st result. `page` now counts from 1 and refuses a lower number. I added tests for a short last page and an empty list."),
		}},
		{"Add a --quiet flag", "--labels cli", []scripted.Reply{shell("seq 9 >quiet.py"), say("Added `--quiet`, which prints only errors.")}},
		{"Export orders as CSV", "--labels export", []scripted.Reply{scripted.CallTool("ask", `{"question":"Should prices include tax?"}`)}},
		{"Parse dates in the shop's locale", "--labels bug", []scripted.Reply{shell("seq 14 >dates.py"), say("Dates now follow the locale.")}},
		{"Cache the cover images", "--labels speed", []scripted.Reply{shell("grep -rn cover ."), scripted.Hang()}},
		{"Show the page count in search", "--blocked-by POD-2", []scripted.Reply{shell("cat paging.py"), scripted.Hang()}},
		{"Email the monthly export", "--blocked-by POD-4,POD-5", nil},
		{"Preload the next page's covers", "--blocked-by POD-2,POD-6,POD-7 --labels speed", nil},
	}
	r.useModel(func(request scripted.Request) scripted.Reply {
		for _, issue := range issues {
			if strings.Contains(request.Messages[0], issue.title) {
				return scripted.Steps(issue.replies...)(request)
			}
		}
		return say("There is nothing to do.")
	})
	for _, issue := range issues {
		r.create(issue.title, strings.Fields(issue.flags)...)
	}
	b := r.browse("serve")
	r.await("POD-1", "review")
	r.podium("approve", "POD-1")
	b.sees("#need", "2 issues to review, 1 question to answer, 1 issue stuck")
	b.sees("#running-POD-6", "grep -rn cover")
	b.sees("#running-POD-7", "cat paging.py")
	return b
}

func TestDashboardShowsANight(t *testing.T) {
	t.Parallel()
	b := night(t)
	b.sees("#line-POD-2", words.Spent(decode[*board.Card](b.rig, "board", "show", "POD-2").Spend))
	b.sees("#line-POD-8 .why", b.why("POD-8")[1:])
	b.holds(`document.querySelectorAll("[role=meter]").length === 2`)
	if *dashboardImage != "" {
		b.resize(1440, 900)
		b.prefer("light")
		b.must(os.WriteFile(*dashboardImage, act(b, "take a picture", chromedp.CaptureScreenshot()), 0o644))
	}
	b.visit("/graph")
	b.holds(`document.querySelectorAll(".cluster").length === 2 && document.querySelectorAll(".node").length === 7`)
	b.visit("/activity")
	b.holds(`document.querySelectorAll(".chart .peak").length === 3 && document.querySelectorAll(".timeline > a").length === 7`)
	b.fitsAPhone("/", "/board", "/graph", "/activity", "/issues/POD-2", "/issues/POD-2/diff")
}
