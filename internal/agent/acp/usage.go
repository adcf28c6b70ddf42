package acp

import (
	sdk "github.com/coder/acp-go-sdk"

	"podium/internal/agent"
	"podium/internal/model"
)

// usage counts what is certain to have been spent. Tokens are stated only when a
// turn ends, and not if it is cancelled. Meanwhile the growth of the context
// stands in for them: what is new to it cannot have come from a cache.
type usage struct {
	// context is the size last stated in this turn, and early the growth counted in it.
	context, early int64
	// cost is the session's total as last stated. A resumed session starts from one that is not known.
	cost      float64
	costKnown bool
}

// stated takes the size of the context and the session's cost.
func (u *usage) stated(update *sdk.SessionUsageUpdate, inTurn bool) (increase model.Usage) {
	if u.context > 0 && update.Used > u.context {
		increase.Input, increase.Counted = update.Used-u.context, true
		u.early += increase.Input
	}
	if inTurn {
		u.context = update.Used
	}
	if cost := update.Cost; cost != nil && cost.Currency == "USD" {
		if u.costKnown && cost.Amount > u.cost {
			increase.USD, increase.Priced = cost.Amount-u.cost, true
		}
		u.cost, u.costKnown = max(u.cost, cost.Amount), true
	}
	return increase
}

// turnEnded takes the turn's tokens, which may be nil, and returns those that were not counted early.
func (u *usage) turnEnded(stated *sdk.Usage) model.Usage {
	early := u.early
	u.context, u.early = 0, 0
	if stated == nil {
		return model.Usage{}
	}
	read, written := orZero(stated.CachedReadTokens), orZero(stated.CachedWriteTokens)
	rest := model.Usage{Input: stated.InputTokens + written, Cached: read, Output: stated.OutputTokens + orZero(stated.ThoughtTokens), Counted: true}
	// Agents differ on whether the input includes the cache. Their total tells.
	if stated.TotalTokens < stated.InputTokens+stated.OutputTokens+read+written {
		rest.Input = stated.InputTokens - read
	}
	// Some of the growth was output.
	return agent.Excess(rest, model.Usage{Input: early, Output: max(early-rest.Input, 0)})
}

func orZero(count *int64) int64 {
	if count == nil {
		return 0
	}
	return *count
}
