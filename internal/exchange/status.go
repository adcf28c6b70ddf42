package exchange

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"podium/internal/model"
)

// stateNamed places another tracker's status. InProgress stands for all work that
// somebody has begun, and "" for a status that cannot be placed.
func stateNamed(status string) model.State {
	switch squeeze(status) {
	case "todo", "open", "opened", "new", "ready", "notstarted", "unstarted", "reopened", "selectedfordevelopment", "readyfordevelopment",
		"readyfordev", "upnext", "next", "retry":
		return model.Todo
	case "backlog", "triage", "icebox", "later", "someday", "draft", "onhold", "deferred", "blocked", "parked":
		return model.Backlog
	case "inprogress", "doing", "started", "wip", "indevelopment", "review", "inreview", "codereview", "humanreview", "testing", "intesting",
		"qa", "inqa", "landing", "merging", "rework":
		return model.InProgress
	case "done", "closed", "complete", "completed", "finished", "resolved", "fixed", "merged", "shipped", "released", "✅", "✓", "✔":
		return model.Done
	case "cancelled", "canceled", "wontdo", "wontfix", "notplanned", "duplicate", "rejected", "declined", "abandoned", "dropped", "obsolete",
		"invalid", "cannotreproduce":
		return model.Cancelled
	default:
		return ""
	}
}

var anyDate = pattern(`\d[-/.]\w+[-/.]\d|\d:\d\d|\b(19|20)\d\d\b`)

// happened reads a column such as Completed, which holds a tick, a time or a share.
func happened(cell string) (yes, understood bool) {
	figure, percent := strings.CutSuffix(fold(cell), "%")
	if n, err := strconv.ParseFloat(strings.TrimSpace(figure), 64); err == nil && n <= 100 {
		yes = n == 100 || n == 1 && !percent
		return yes, yes || n == 0
	}
	switch squeeze(cell) {
	case "true", "yes", "y", "x", "☑", "☒":
		return true, true
	case "false", "no", "n", "☐":
		return false, true
	}
	// Programs written in Go print a time that is not set as the year 1.
	if saysNothing(cell) || strings.HasPrefix(cell, "0001-") {
		return false, true
	}
	yes = stateNamed(cell).Closed() || anyDate().MatchString(cell)
	return yes, yes
}

// stateOf weighs all that a row says of its progress. Where it is held in the
// backlog against its status, why says so.
func stateOf(e *entry) (state model.State, why string) {
	status := e.one(fieldStatus)
	state, category := stateNamed(status), stateNamed(e.one(fieldCategory))
	// A team names its own statuses, but Jira fixes their categories.
	if state == "" || category.Closed() && !state.Closed() || category == model.InProgress && state == model.Todo {
		state = category
	}
	if status == "" {
		status = e.one(fieldCategory)
	}
	completed, completedKnown := happened(e.one(fieldCompleted))
	cancelled, cancelledKnown := happened(e.one(fieldCancelled))
	resolution := stateNamed(e.one(fieldResolution))
	cancelled = cancelled || resolution == model.Cancelled
	finished := completed || cancelled || resolution == model.Done
	switch {
	case state == model.Cancelled, cancelled && (state == "" || state == model.Done):
		return model.Cancelled, ""
	case state == model.Done, finished && state == "":
		return model.Done, ""
	case finished:
		return model.Backlog, fmt.Sprintf("its status was %s, yet it was also marked as finished", quote(status))
	case state == model.InProgress:
		return model.Backlog, fmt.Sprintf("its status was %s, so somebody may be working on it", quote(status))
	case state == model.Backlog && squeeze(status) != string(model.Backlog):
		return model.Backlog, "its status was " + quote(status)
	case state != "":
		return state, ""
	case status != "":
		return model.Backlog, fmt.Sprintf("its status %s is not one that Podium knows", quote(status))
	case !completedKnown || !cancelledKnown:
		return model.Backlog, fmt.Sprintf("%s does not say whether it is finished", quote(e.one(fieldCompleted)+e.one(fieldCancelled)))
	default:
		return model.Todo, ""
	}
}

// priorityOf reads a number, a P-number or a name. Lower is more urgent.
func priorityOf(text string) (priority *int, understood bool) {
	switch squeeze(text) {
	case "urgent", "highest", "blocker", "critical":
		return new(1), true
	case "high", "major":
		return new(2), true
	case "medium", "normal":
		return new(3), true
	case "low", "minor":
		return new(4), true
	case "lowest", "trivial":
		return new(5), true
	case "nopriority":
		return nil, true
	}
	number, err := strconv.ParseFloat(strings.TrimPrefix(fold(text), "p"), 64)
	if err != nil || number != math.Trunc(number) || number < 0 || number > math.MaxInt32 {
		return nil, saysNothing(text)
	}
	return new(int(number)), true
}
