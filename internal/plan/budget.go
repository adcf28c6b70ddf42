package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"podium/internal/model"
	"podium/internal/workflow"
)

// A run is started only if the day's remainder covers this much for each live
// run: about one large model request, which is paid for before it can be counted.
const (
	reserveTokens = 100_000
	reserveUSD    = 1.0
)

// Limits returns the budgets in force: the workflow's, or a person's raise.
func Limits(wf *workflow.Workflow, controls *model.Controls, now time.Time) model.Limits {
	var raised model.Limits
	if now.Before(controls.Raise.Until) {
		raised = controls.Raise.Limits
	}
	return model.Limits{
		IssueTokens: higher(wf.Budget.IssueTokens, raised.IssueTokens),
		IssueUSD:    higher(wf.Budget.IssueUSD, raised.IssueUSD),
		DayTokens:   higher(wf.Budget.DayTokens, raised.DayTokens),
		DayUSD:      higher(wf.Budget.DayUSD, raised.DayUSD),
	}
}

func higher[N int64 | float64](limit, raised N) N {
	if limit == 0 {
		return 0
	}
	return max(limit, raised)
}

func reached[N int64 | float64](spent, limit N) bool { return limit > 0 && spent >= limit }

// DayBudget is the last 24 hours' spend against the limits.
type DayBudget struct {
	Limits model.Limits
	Spent  model.Spend
	// RoomAt is when an exhausted budget has room for a run again.
	RoomAt time.Time
	// easesAt is when the oldest spend stops counting.
	easesAt time.Time
}

// Day adds up a snapshot's spend.
func Day(snapshot *model.Snapshot, wf *workflow.Workflow, now time.Time) DayBudget {
	day := DayBudget{Limits: Limits(wf, &snapshot.Controls, now)}
	expiry := func(minute model.Spend) time.Time { return minute.Minute.Add(model.Day + time.Minute) }
	recent := snapshot.Spend
	for len(recent) > 0 && !now.Before(expiry(recent[0])) {
		recent = recent[1:]
	}
	for _, minute := range recent {
		day.easesAt = cmp.Or(day.easesAt, expiry(minute))
		day.Spent.Tokens += minute.Tokens
		day.Spent.USD += minute.USD
	}
	for later := day; later.Exhausted() && len(recent) > 0; recent = recent[1:] {
		later.Spent.Tokens -= recent[0].Tokens
		later.Spent.USD -= recent[0].USD
		day.RoomAt = expiry(recent[0])
	}
	return day
}

// Exhausted reports whether a daily limit is reached.
func (d DayBudget) Exhausted() bool {
	return reached(d.Spent.Tokens, d.Limits.DayTokens) || reached(d.Spent.USD, d.Limits.DayUSD)
}

// covers reports whether so many runs may share the remainder. One always may.
func (d DayBudget) covers(runs int) bool {
	tokens := d.Spent.Tokens + int64(runs)*min(reserveTokens, cmp.Or(d.Limits.IssueTokens, reserveTokens))
	usd := d.Spent.USD + float64(runs)*min(reserveUSD, cmp.Or(d.Limits.IssueUSD, reserveUSD))
	return runs == 1 || (d.Limits.DayTokens == 0 || tokens <= d.Limits.DayTokens) && (d.Limits.DayUSD == 0 || usd <= d.Limits.DayUSD)
}

// Overspent returns the outcome for an issue whose agent may spend no more, or nil.
func Overspent(issue *model.Issue, day model.Spend, limits model.Limits) *model.Outcome {
	used, verb := issue.Allowance, "used"
	if issue.Team != nil {
		verb = "used, with all who work for " + issue.Identifier + ","
	}
	switch {
	case reached(used.Tokens, limits.IssueTokens):
		return model.Park(model.OverBudget, fmt.Sprintf("%s %s tokens; budget.issue_tokens is %s", verb, humanize.Comma(used.Tokens), humanize.Comma(limits.IssueTokens)))
	case reached(used.USD, limits.IssueUSD):
		return model.Park(model.OverBudget, fmt.Sprintf("%s $%.2f; budget.issue_usd is $%.2f", verb, used.USD, limits.IssueUSD))
	case DayBudget{Limits: limits, Spent: day}.Exhausted():
		return model.Defer("stopped at the day's budget")
	}
	return nil
}

// outOfAllowance returns the outcome for an issue that may not have another run, or nil. It spends the budget of payer.
func outOfAllowance(issue, payer *model.Issue, limits model.Limits, wf *workflow.Workflow) *model.Outcome {
	if issue.Allowance.Runs >= wf.Agent.MaxRuns {
		return model.Park(model.OverBudget, fmt.Sprintf("had %s; agent.max_runs is %d", model.Count(issue.Allowance.Runs, "run"), wf.Agent.MaxRuns))
	}
	return Overspent(payer, model.Spend{}, limits)
}
