package workflow

import (
	"strconv"
	"strings"
)

// Continuation is the file's message for each turn after the first, where the agent leads, or "" if it has none.
func (w *Workflow) Continuation(turns int, summary string) string {
	text, _ := fillContinuation(w.ContinuationGuidance, turns, summary)
	return text
}

func readContinuation(v value, lifecycle Lifecycle) string {
	text := v.verbatim()
	if _, valid := fillContinuation(text, 1, ""); !valid {
		v.fail("takes no tags, and no variables but {{lastTurnSummary}} and {{cumulativeTurnCount}}")
	} else if text != "" && lifecycle != AgentLed {
		v.warnAs(CodeIgnoredKey, "is ignored: it is for `lifecycle: agent`")
	}
	return text
}

func fillContinuation(template string, turns int, summary string) (text string, valid bool) {
	variables := map[string]string{"lastTurnSummary": summary, "cumulativeTurnCount": strconv.Itoa(turns)}
	parts := strings.Split(template, "{{")
	for i, part := range parts[1:] {
		name, rest, closed := strings.Cut(part, "}}")
		filling, known := variables[strings.TrimSpace(name)]
		if !closed || !known {
			return "", false
		}
		parts[i+1] = filling + rest
	}
	return strings.Join(parts, ""), !strings.Contains(template, "{%")
}
