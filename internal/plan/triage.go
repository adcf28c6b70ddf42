package plan

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"podium/internal/model"
	"podium/internal/workflow"
)

const (
	// streakLength is how many issues must fail to start alike before the world is blamed.
	streakLength = 3
	// maxOutages is how many holds with no known end one issue may open before it is
	// blamed. Each was lifted in between, so the model does work.
	maxOutages = 5
	// freeTrials is how many trials under a hold for set-up cost nothing: by default, twenty minutes' worth.
	freeTrials = 8
	// minCoolDown keeps trials, which cost no attempt, from spinning.
	minCoolDown = time.Second
)

// HoldApplies reports whether a hold applies to an issue's workflow, through its agent or its reviewer.
func HoldApplies(hold model.Hold, wf *workflow.Workflow) bool {
	return hold.Agent == "" || hold.Agent == wf.Agent.Kind || wf.Review.Agent != nil && hold.Agent == wf.Review.Agent.Kind
}

// Answered records that an agent of a kind has shown in a run that it works. It
// lifts the holds which that disproves, and reports whether there were any.
func Answered(controls *model.Controls, agent string, run int64) (lifted bool) {
	controls.Streak = model.Streak{}
	before := len(controls.Holds)
	controls.Holds = slices.DeleteFunc(controls.Holds, func(hold model.Hold) bool {
		return hold.Cause == model.CauseStart || hold.Trial == run && hold.Agent == agent
	})
	return len(controls.Holds) < before
}

func endTrial(controls *model.Controls, run int64) {
	for i := range controls.Holds {
		if controls.Holds[i].Trial == run {
			controls.Holds[i].Trial = 0
		}
	}
}

// triage tells the issue's failure from the world's.
func (s Settlement) triage() (opened *model.Hold) {
	issue, fault := s.Issue, s.Outcome.Fault
	switch fault.Cause {
	case model.CauseQuota, model.CauseLogin, model.CauseMissing, model.CauseOutage:
		if fault.Cause != model.CauseMissing && fault.ResetsAt.IsZero() && s.hold(fault.Agent) == nil {
			if issue.Allowance.Outages >= maxOutages {
				s.fail()
				return nil
			}
			issue.Allowance.Outages++
		}
		s.refund()
		return s.impose(fault.Agent)
	case model.CauseStart:
		return s.triageStart()
	case model.CauseRemote:
		// A run in which an agent worked still counts, so that none can go on for ever.
		if s.requeue(); s.Agentless {
			issue.Allowance.Runs = max(0, issue.Allowance.Runs-1)
		}
		issue.State, issue.RetryAt = model.Retry, s.Now.Add(max(minCoolDown, backoff(s.Workflow, issue.Allowance.Postponed)))
		issue.Allowance.Postponed++
	case model.CauseDisk:
		// The scheduler measures the disk, and holds dispatch while it is short.
		s.requeue()
		issue.State, issue.RetryAt = model.Retry, s.Now.Add(backoff(s.Workflow, issue.Allowance.Runs-1))
	default:
		s.fail()
	}
	return nil
}

// triageStart handles a failure that may be either's. Once it holds dispatch it
// costs nothing, until so many trials have failed that the set-up is simply broken:
// that should end in parked issues, and not in an endless hold.
func (s Settlement) triageStart() (opened *model.Hold) {
	streak := &s.Controls.Streak
	if likeness := likenessOf(s.Outcome.Detail, s.Issue); likeness != streak.Likeness {
		*streak = model.Streak{Likeness: likeness}
	}
	if len(streak.Issues) < streakLength && !slices.Contains(streak.Issues, s.Issue.Identifier) {
		streak.Issues = append(streak.Issues, s.Issue.Identifier)
	}
	hold := s.hold("")
	if hold == nil && len(streak.Issues) < streakLength {
		s.fail()
		return nil
	}
	if hold != nil && hold.Trial == s.Run.ID && hold.Trials >= freeTrials {
		s.fail()
	} else {
		s.refund()
	}
	return s.impose("")
}

// likenessOf reduces a message to what two issues' failures would have in common.
func likenessOf(message string, issue *model.Issue) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, model.Clip(strings.ReplaceAll(model.FirstLine(message), issue.Key(), ""), 200))
}

func (s Settlement) hold(agent string) *model.Hold {
	for i := range s.Controls.Holds {
		if s.Controls.Holds[i].Agent == agent {
			return &s.Controls.Holds[i]
		}
	}
	return nil
}

// impose opens a hold, or extends the one that is there.
func (s Settlement) impose(agent string) (opened *model.Hold) {
	fault := s.Outcome.Fault
	hold := s.hold(agent)
	switch {
	case hold == nil:
		s.Controls.Holds = append(s.Controls.Holds, model.Hold{Agent: agent, Since: s.Now})
		hold = s.hold(agent)
		opened = hold
	case hold.Trial == s.Run.ID:
		hold.Trials++
	case !fault.ResetsAt.After(hold.Until):
		return nil // One more of the runs that were under way; nothing new.
	}
	hold.Cause, hold.Message = fault.Cause, s.Outcome.Detail
	hold.Until = s.Now.Add(max(minCoolDown, backoff(s.Workflow, hold.Trials)))
	if fault.ResetsAt.After(s.Now) {
		hold.Until = fault.ResetsAt
	}
	return opened
}
