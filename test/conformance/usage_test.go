package conformance

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/test/scripted"
)

// wantStopsNear interrupts an endless turn when over says that a budget is
// spent, which must be after the given number of requests.
func wantStopsNear(t *testing.T, r *rig, requests int, over func(model.Usage) bool) {
	t.Helper()
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	r.watch = func(event agent.Event) {
		if event.Kind == agent.Used && over(r.used()) {
			cancel(errStopped)
		}
	}
	if _, err := r.start().Turn(ctx, "work"); !errors.Is(err, errStopped) {
		t.Fatalf("got %v", err)
	}
	if n := len(r.model.Requests()); n < requests || n > requests+2 {
		t.Errorf("stopped after %d requests; the budget lasted %d", n, requests)
	}
}

func TestTokensArriveInTimeToStopATurn(t *testing.T) {
	// Gemini CLI ends a turn that repeats one command.
	script := func(r scripted.Request) scripted.Reply { return scripted.Shell(fmt.Sprint("echo ", r.Step)) }
	forEachKind(t, script, func(t *testing.T, r *rig) {
		wantStopsNear(t, r, 5, func(u model.Usage) bool { return u.Tokens() >= 5*scripted.TokensPerRequest })
	}, countsEarly)
}

func TestCostArrivesInTimeToStopATurn(t *testing.T) {
	forEachKind(t, always(scripted.Shell("true")), func(t *testing.T, r *rig) {
		wantStopsNear(t, r, 5, func(u model.Usage) bool { return u.USD > 4.5*usdPerRequest })
	}, reportsCost)
}

func TestSubAgentCanBeStoppedOnItsTokens(t *testing.T) {
	script := func(r scripted.Request) scripted.Reply {
		if r.Message() == "subtask" {
			return scripted.Shell("true")
		}
		return scripted.Steps(scripted.Delegate("subtask"), scripted.Hang())(r)
	}
	forEachKind(t, script, func(t *testing.T, r *rig) {
		wantStopsNear(t, r, 6, func(u model.Usage) bool { return u.Tokens() >= 6*scripted.TokensPerRequest })
	}, delegates)
}

func TestSubAgentCountsButDoesNotEndTheTurn(t *testing.T) {
	forEachKind(t, nil, func(t *testing.T, r *rig) {
		subAgentCounted := make(agent.Signal)
		r.watch = func(agent.Event) {
			if r.used().Tokens() >= 3*scripted.TokensPerRequest {
				subAgentCounted.Raise()
			}
		}
		r.rescript(func(request scripted.Request) scripted.Reply {
			if request.Message() == "subtask" {
				return scripted.Steps(scripted.Shell("echo sub >file"), scripted.Say("the sub-agent's word"))(request)
			}
			if request.Step == 0 {
				return scripted.Delegate("subtask")
			}
			select {
			case <-subAgentCounted:
			case <-r.ctx.Done():
			}
			return scripted.Say("the last word")
		})
		if got := r.turn(r.start(), "work").Message; got != "the last word" || r.read("file") != "sub" {
			t.Errorf("the turn ended with %q", got)
		}
		r.wantExactUsage()
	}, delegates)
}
