package crew

import (
	"fmt"
	"strings"
	"testing"

	"podium/internal/model"
)

func TestParseTasks(t *testing.T) {
	for output, want := range map[string]string{
		"[SSRF Guard] Rejecting\n{}\n" + listed(inProgress) + "\nmore\n":            "task 1 (worker-1) in progress: Word 1.",
		`{"ok":false,"error":{"code":"team_not_found","message":"team_not_found"}}`: "team_not_found",
		`{"ok":true,"data":{"tasks":[{"id":"1","status":"completed"},{"id":2}]}}`:   "its answer cannot be read",
	} {
		tasks, err := parseTasks(output)
		got := tasks.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q", output, got)
		}
	}
}

func TestOnlyAWorkersOwnErrorsHaveACause(t *testing.T) {
	for line, want := range map[string]model.Cause{
		"■ unexpected status 503 Service Unavailable: scripted failure": model.CauseOutage,
		"■ exceeded retry limit, last status: 429 Too Many Requests":    model.CauseQuota,
		"⎿ Not logged in · Please run /login":                           model.CauseLogin,
		"∷ API Error: Request rejected (429) · scripted limit":          model.CauseQuota,
		"└ curl: unexpected status 401":                                 "",
		"• The test expects status 401 and a usage limit.":              "",
		"● The client now prints API Error: 401 for a bad key.":         "",
	} {
		if got := causeOf(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func FuzzParseTasks(f *testing.F) {
	f.Add(listed(completed, failed))
	f.Add("warning\n" + `{"ok":true,"data":{"tasks":[null]}}`)
	f.Fuzz(func(t *testing.T, output string) {
		if tasks, err := parseTasks(output); (err == nil) == (len(tasks) == 0) {
			t.Errorf("got %v and %v", tasks, err)
		}
	})
}

// FuzzAnswer checks that nothing on a worker's screen can end an answer, or pass for another pane.
func FuzzAnswer(f *testing.F) {
	f.Add("=0\n%2\n|■ unexpected status 401", 75)
	f.Fuzz(func(t *testing.T, shown string, code int) {
		lines := scanLines(strings.NewReader(fmt.Sprintf("|%%1\n| %s\n=%d\n", strings.ReplaceAll(shown, "\n", "\n| "), code)))
		a, err := readAnswer(lines)
		screens := parseScreens(a.text)
		if err != nil || a.code != code || lines.Scan() || len(screens) != 1 {
			t.Errorf("got %+v and %v", a, err)
		}
		_ = trouble(screens)
		_, _ = readAnswer(scanLines(strings.NewReader(shown)))
	})
}
