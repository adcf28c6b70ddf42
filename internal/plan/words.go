package plan

import (
	"fmt"
	"time"

	"podium/internal/model"
)

// ExplainVerdict puts a verdict into words.
func ExplainVerdict(verdict model.Verdict) string {
	switch verdict {
	case model.Passed, model.Failed:
		return "checks " + string(verdict)
	case model.Unchecked:
		return "unchecked"
	default:
		return "not checked yet"
	}
}

// ExplainReason puts a reason for parking into words.
func ExplainReason(reason model.Reason) string {
	return map[model.Reason]string{
		model.AgentFailed:  "the agent failed",
		model.SetupFailed:  "set-up failed",
		model.ChecksFailed: "the checks failed",
		model.NoChanges:    "nothing changed",
		model.NoProgress:   "no progress",
		model.OverBudget:   "over budget",
		model.Question:     "the agent asks",
		model.Conflict:     "a conflict",

		model.PullRequestClosed: "its pull request was closed",
	}[reason]
}

// ExplainHold says what is held, why, and until when.
func ExplainHold(hold *model.Hold, now time.Time) string {
	who := "dispatch"
	if hold.Agent != "" {
		who = hold.Agent
	}
	why := map[model.Cause]string{
		model.CauseQuota:   "its quota is used up",
		model.CauseLogin:   "its login was refused",
		model.CauseOutage:  "its model is unavailable",
		model.CauseMissing: "its program is missing",
		model.CauseStart:   "several issues failed to start alike",
		model.CauseDisk:    "the disk is nearly full",
		model.CauseMemory:  "memory is low",
	}[hold.Cause]
	var end string
	switch {
	case hold.Until.IsZero():
		end = "goes on when there is room"
	case hold.Trial != 0 || !now.Before(hold.Until):
		end = "one run tries now"
	default:
		end = "tries again at " + Clock(hold.Until, now)
	}
	return fmt.Sprintf("%s is held because %s (%s); %s", who, why, model.Clip(model.FirstLine(hold.Message), 300), end)
}

// Clock writes a moment in now's zone, with the day unless that is today.
func Clock(moment, now time.Time) string {
	moment = moment.In(now.Location())
	if moment.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return moment.Format(time.TimeOnly)
	}
	return moment.Format("Mon 2 Jan 15:04")
}
