package control

import (
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"podium/internal/agent"
	"podium/internal/agent/kinds"
	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
)

// Budget is spend against each limit. A limit that is null is none.
type Budget struct {
	// DayTokens is null when the agent reports none.
	DayTokens      *int64   `json:"day_tokens"`
	DayTokensLimit *int64   `json:"day_tokens_limit"`
	DayUSD         *float64 `json:"day_usd"`
	DayUSDLimit    *float64 `json:"day_usd_limit"`
	// RoomAt is when a day's budget that is spent lets runs start again.
	RoomAt           time.Time    `json:"room_at,omitzero"`
	IssueTokensLimit *int64       `json:"issue_tokens_limit"`
	IssueUSDLimit    *float64     `json:"issue_usd_limit"`
	MaxRuns          int          `json:"max_runs"`
	QuotaReserve     float64      `json:"quota_reserve"`
	RaisedUntil      time.Time    `json:"raised_until,omitzero"`
	Issues           []IssueSpend `json:"issues,omitempty"`
}

// IssueSpend is what an open issue has used of its allowance.
type IssueSpend struct {
	Identifier string   `json:"identifier"`
	Runs       int      `json:"runs"`
	Tokens     *int64   `json:"tokens"`
	USD        *float64 `json:"usd"`
}

// Budget adds up the spend.
func (o *Outlook) Budget(withIssues bool) Budget {
	day := plan.Day(o.Snapshot, o.Workflow, o.Now)
	limits := day.Limits
	budget := Budget{
		DayTokens: &day.Spent.Tokens, DayTokensLimit: board.OrNull(limits.DayTokens), DayUSD: board.OrNull(day.Spent.USD), DayUSDLimit: board.OrNull(limits.DayUSD),
		RoomAt: day.RoomAt, IssueTokensLimit: board.OrNull(limits.IssueTokens), IssueUSDLimit: board.OrNull(limits.IssueUSD),
		MaxRuns: o.Workflow.Agent.MaxRuns, QuotaReserve: o.Workflow.Budget.QuotaReserve,
	}
	kind, known := kinds.Lookup(o.Workflow.Agent.Kind)
	if known && day.Spent.Tokens == 0 && !kind.Needs(agent.Host{}).ReportsTokens {
		budget.DayTokens = nil
	} else if day.Spent.Tokens == 0 || limits.DayUSD > 0 {
		budget.DayUSD = &day.Spent.USD
	}
	if raise := o.Snapshot.Controls.Raise; raise.Until.After(o.Now) {
		budget.RaisedUntil = raise.Until
	}
	if !withIssues {
		return budget
	}
	for _, issue := range o.Open {
		if used := issue.Allowance; used.Runs > 0 || used.Tokens > 0 {
			spend := IssueSpend{Identifier: issue.Identifier, Runs: used.Runs}
			if issue.Usage.Counted {
				spend.Tokens = &used.Tokens
			}
			if issue.Usage.Priced {
				spend.USD = &used.USD
			}
			budget.Issues = append(budget.Issues, spend)
		}
	}
	return budget
}

// Raise replaces limits for a while. Each must be above the one that the workflow sets.
func Raise(p *project.Project, to model.Limits, duration time.Duration) error {
	wf, err := p.Workflow()
	if err != nil {
		return err
	}
	if duration <= 0 || to == (model.Limits{}) {
		return model.Errorf(model.CodeInvalid, "say which limit to raise and for how long, as in `podium budget raise --day-tokens 80000000 --for 8h`")
	}
	own := wf.Budget
	for _, limit := range []struct {
		key         string
		own, raised float64
	}{
		{"issue_tokens", float64(own.IssueTokens), float64(to.IssueTokens)}, {"issue_usd", own.IssueUSD, to.IssueUSD},
		{"day_tokens", float64(own.DayTokens), float64(to.DayTokens)}, {"day_usd", own.DayUSD, to.DayUSD},
	} {
		switch {
		case limit.raised == 0:
		case limit.own == 0:
			return model.Errorf(model.CodeInvalid, "budget.%s has no limit, so there is none to raise", limit.key)
		case !(limit.raised > limit.own) || math.IsInf(limit.raised, 0):
			return model.Errorf(model.CodeInvalid, "budget.%s is %s already; give the new limit, above that", limit.key, humanize.Commaf(limit.own))
		}
	}
	return p.Store.ChangeControls(func(c *model.Controls) { c.Raise = model.Raise{Limits: to, Until: time.Now().Add(duration)} })
}
