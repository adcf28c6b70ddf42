package crew

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

// screen is the last lines in a worker's pane. Nothing else shows that a worker
// is busy, or why it has stopped: the programs' heartbeats take live workers for dead.
type screen struct {
	pane, text string
}

// parseScreens reads each pane's id, and its lines, which are indented.
func parseScreens(output string) []screen {
	var screens []screen
	for line := range strings.Lines(output) {
		if text, ok := strings.CutPrefix(line, " "); ok && len(screens) > 0 {
			screens[len(screens)-1].text += text
		} else if strings.HasPrefix(line, "%") {
			screens = append(screens, screen{pane: strings.TrimSpace(line)})
		}
	}
	return screens
}

// complaint is a way in which Codex or Claude Code says that it has no model.
type complaint struct {
	pattern *regexp.Regexp
	// cause is empty where the pattern captures an HTTP status, which then gives it.
	cause model.Cause
}

// complaints start with the mark that each program puts before an error of its
// own, so that the output of a worker's commands is not taken for one.
var complaints = sync.OnceValue(func() []complaint {
	line := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)^` + pattern) }
	return []complaint{
		{line(`■ .*\bstatus:? (\d{3})\b`), ""},
		{line(`■ .*(usage limit|quota exceeded)`), model.CauseQuota},
		{line(`■ .*(missing environment variable|sign in again)`), model.CauseLogin},
		{line(`■ .*(stream disconnected|connection failed|high demand)`), model.CauseOutage},
		{line(`(> )?1\. sign in with chatgpt`), model.CauseLogin},
		{line(`[∷⎿] (not logged in|invalid api key|.*please run /login)`), model.CauseLogin},
		{line(`[∷⎿] (you.ve hit your .*limit|credit balance)`), model.CauseQuota},
		{line(`[∷⎿] API Error: \D*\b([45]\d\d)\b`), ""},
		{line(`[∷⎿] API Error: .*(connect|timed out)`), model.CauseOutage},
	}
})

// complaintLines is how far from the bottom of a screen an error still is the worker's last word.
const complaintLines = 10

// trouble returns the failure that one of the screens ends with, or nil.
func trouble(screens []screen) error {
	for _, s := range screens {
		lines := strings.Split(strings.TrimSpace(s.text), "\n")
		for _, line := range slices.Backward(lines[max(0, len(lines)-complaintLines):]) {
			if cause := causeOf(line); cause != "" {
				return agent.Failure(cause, "a worker shows: "+line, time.Time{})
			}
		}
	}
	return nil
}

func causeOf(line string) model.Cause {
	for _, c := range complaints() {
		match := c.pattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		if c.cause != "" {
			return c.cause
		}
		status, _ := strconv.Atoi(match[1])
		return agent.CauseOfStatus(status)
	}
	return ""
}

// showing quotes the screens, for the end of a message.
func showing(screens []screen) string {
	var text strings.Builder
	for _, s := range screens {
		if shown := excerpt(s.text); shown != "" {
			text.WriteString("\nA worker last showed:\n" + shown)
		}
	}
	return text.String()
}
