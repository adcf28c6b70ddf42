package words

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/plan"
)

// Tokens words a count that may be unknown.
func Tokens(count *int64) string {
	if count == nil {
		return "tokens unknown"
	}
	return humanize.Comma(*count) + " tokens"
}

// Dollars shows a cost too small for cents in full.
func Dollars(amount float64) string {
	if amount > 0 && amount < 0.01 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// Spent words tokens and cost; a cost that is unknown is left out.
func Spent(spend board.Spend) string {
	if spend.CostUSD == nil {
		return Tokens(spend.Tokens.Total)
	}
	return Tokens(spend.Tokens.Total) + ", " + Dollars(*spend.CostUSD)
}

// Elapsed is the time between two moments, to the second.
func Elapsed(from, to time.Time) string { return to.Sub(from).Round(time.Second).String() }

// Day words the last 24 hours against their limits.
func Day(budget control.Budget, now time.Time) string {
	if budget.DayTokens == nil {
		return "unknown: the agent reports no tokens, so only runs and time bound it"
	}
	text := humanize.Comma(*budget.DayTokens)
	if budget.DayTokensLimit != nil {
		text += " of " + humanize.Comma(*budget.DayTokensLimit)
	}
	text += " tokens"
	if budget.DayUSD != nil {
		text += "; " + Dollars(*budget.DayUSD)
	}
	if budget.DayUSDLimit != nil {
		text += " of " + Dollars(*budget.DayUSDLimit)
	}
	if !budget.RoomAt.IsZero() {
		text += "; spent, so dispatch waits until " + plan.Clock(budget.RoomAt, now)
	}
	return text
}

// Scheduler says whether one runs, and whether it is paused.
func Scheduler(status *control.Status, now time.Time) string {
	text := "not running"
	if live := status.Scheduler; live != nil {
		if text = fmt.Sprintf("running, pid %d", live.Pid); !live.StartedAt.IsZero() {
			text += ", for " + Elapsed(live.StartedAt, now)
		}
	}
	if status.Paused {
		text += "; paused until `podium resume`"
	} else if !status.PausesAt.IsZero() {
		text += "; pauses in " + Elapsed(now, status.PausesAt)
	}
	return text
}

// Tracker says when a hosted tracker was last read, and what is left of its quota.
func Tracker(status *control.TrackerStatus, now time.Time) string {
	text := status.Kind + "; never read"
	if !status.ReadAt.IsZero() {
		text = status.Kind + "; last read " + Elapsed(status.ReadAt, now) + " ago"
	}
	for _, quota := range status.Quotas {
		text += fmt.Sprintf("; %s of %s %s left", humanize.Comma(quota.Left), humanize.Comma(quota.Limit), quota.Name)
	}
	if status.Unsent > 0 {
		text += "; " + model.Count(status.Unsent, "write") + " not sent yet"
	}
	return text
}

// Counts lists how many issues are in each state.
func Counts(counts map[model.State]int) string {
	var parts []string
	for _, state := range model.States() {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
