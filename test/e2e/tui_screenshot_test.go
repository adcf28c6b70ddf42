package e2e

import (
	"flag"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"podium/test/scripted"
)

var terminalImage = flag.String("terminal-image", "", "write a screenshot of the terminal UI to this PNG file")

// TestTerminalScreenshot is `make screenshots-tui`: a real run of Claude Code, against a scripted model.
func TestTerminalScreenshot(t *testing.T) {
	if *terminalImage == "" {
		t.Skip("`make screenshots-tui` runs it")
	}
	r := newRig(t, "agent: {kind: claude, max_concurrent_agents: 2}\nchecks: [sh test.sh]\nbudget: {day_tokens: 60000, issue_tokens: 10000}",
		"test.sh", "for f in lib/*.sh; do sh -n $f; done\n",
		"lib/date.sh", "# today prints the date.\ntoday() {\n\tdate +%F\n}\n",
		"lib/log.sh", "log() {\n\techo \"$@\" >&2\n}\n",
		"slow-test.sh", "exec tail -f /dev/null\n")
	scripts := map[string]scripted.Script{
		"flaky date": scripted.Steps(scripted.Shell("grep -rn 'date ' lib"), scripted.Shell("sed -i 's/date +/date -u +/' lib/date.sh"),
			scripted.Say("The test failed near midnight, because today used local time. It now uses UTC.")),
		"--quiet":      scripted.Steps(scripted.Shell(`sed -i 's/echo/[ "$QUIET" ] || echo/' lib/log.sh`), scripted.Say("Added --quiet.")),
		"old config":   scripted.Steps(scripted.Shell(`"$PODIUM_BIN" tool ask 'Should an old file be migrated, or refused?'`)),
		"Retry upload": scripted.Steps(scripted.Shell("cat lib/log.sh"), scripted.Shell("sh slow-test.sh upload")),
		"Stream large": scripted.Steps(scripted.Shell("ls lib"), scripted.Shell("wc -l lib/*"), scripted.Shell("sh slow-test.sh export")),
	}
	r.useModel(func(request scripted.Request) scripted.Reply {
		for title, script := range scripts {
			if strings.Contains(request.Message(), title) {
				return script(request)
			}
		}
		return scripted.Hang()
	})
	for _, title := range []string{"Fix the flaky date test", "Add a --quiet flag", "Drop the old config format", "Retry uploads that time out", "Stream large exports", "Cache the search index"} {
		r.create(title)
	}
	r.create("Document the export format", "--blocked-by", "POD-5")
	const columns, rows = 110, 36
	p := r.inTmux(columns, rows, "start")
	p.shows("2 issues to review, 1 question to answer", "slow-test.sh upload", "slow-test.sh export")
	p.press("g", "j")
	p.shows("▌ POD-1", "It now uses UTC.")
	screen := p.coloured()
	p.press("q", "y")
	p.ends(0)
	if strings.Contains(screen, r.root) {
		t.Fatalf("the screen names a scratch folder:\n%s", screen)
	}

	page := filepath.Join(r.root, "screen.html")
	r.write(page, `<meta charset=utf-8><body style="margin:0;background:#14161b;color:#d8dce4">`+
		`<pre style="margin:16px;font:15px/18px 'DejaVu Sans Mono',monospace">`+asHTML(screen)+"</pre>")
	args := []string{"--headless", "--hide-scrollbars", "--disable-background-networking", "--screenshot=" + *terminalImage, fmt.Sprintf("--window-size=%d,%d", columns*9+36, rows*18+32)}
	if os.Getuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	r.expect(0, r.command("chromium", append(args, "file://"+page)...))
}

// asHTML draws the few attributes that the UI uses, as a dark terminal would.
func asHTML(screen string) string {
	palette := map[int]string{31: "#f2777a", 32: "#8fce8f", 33: "#f0c674", 36: "#66c6d6"}
	var (
		page               strings.Builder
		colour             string
		bold, dim, inverse bool
	)
	for _, match := range regexp.MustCompile(`(?:\x1b\[([0-9;]*)m)?([^\x1b]*)`).FindAllStringSubmatch(screen, -1) {
		for parameter := range strings.SplitSeq(match[1], ";") {
			switch code, _ := strconv.Atoi(parameter); code {
			case 0:
				colour, bold, dim, inverse = "", false, false, false
			case 1, 2, 7:
				bold, dim, inverse = bold || code == 1, dim || code == 2, inverse || code == 7
			case 49: // the default background
			default:
				colour = palette[code]
			}
		}
		css := "color:" + colour
		if inverse {
			css = "color:#14161b;background:#d8dce4"
		}
		if bold {
			css += ";font-weight:bold"
		}
		if dim {
			css += ";opacity:.55"
		}
		fmt.Fprintf(&page, `<span style="%s">%s</span>`, css, html.EscapeString(match[2]))
	}
	return page.String()
}
