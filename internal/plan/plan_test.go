package plan

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"podium/internal/model"
	"podium/internal/workflow"
)

func TestMain(m *testing.M) {
	// A flag on the command line still wins.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func codexWorkflow() *workflow.Workflow {
	wf := workflow.Defaults()
	wf.Agent.Kind = "codex"
	return wf
}

func newIssue(n int, state model.State) *model.Issue {
	return &model.Issue{ID: int64(n), Identifier: fmt.Sprint("I-", n), State: state, Type: model.Code, CreatedAt: noon.Add(time.Duration(n-100) * time.Minute)}
}

func drawInput(t *rapid.T) Input {
	sometimes := func(label string) bool { return rapid.IntRange(0, 5).Draw(t, label) == 5 }
	around := func(label string) time.Time {
		return noon.Add(time.Duration(rapid.IntRange(-2, 2).Draw(t, label)) * time.Minute)
	}
	wf, snapshot := codexWorkflow(), new(model.Snapshot)
	wf.Agent.MaxConcurrent, wf.Delivery.Stack = rapid.IntRange(1, 6).Draw(t, "slots"), !sometimes("no stacking")
	if sometimes("limit by state") {
		wf.Agent.MaxConcurrentByState = map[string]int{"retry": 1}
	}
	if sometimes("paused") {
		snapshot.Controls.PauseAt = around("pause")
	}
	if sometimes("held") {
		snapshot.Controls.Holds = []model.Hold{{Agent: "codex", Cause: model.CauseLogin, Until: around("hold")}}
	}
	if sometimes("spend") {
		snapshot.Spend = []model.Spend{{Minute: around("minute").Add(-model.Day), Tokens: wf.Budget.DayTokens - rapid.Int64Range(0, 3).Draw(t, "left")*reserveTokens}}
	}
	for n := range rapid.IntRange(0, 14).Draw(t, "issues") {
		issue := newIssue(n, rapid.SampledFrom(append(model.States(), model.Todo, model.Todo, model.Landing)).Draw(t, "state"))
		issue.Priority, issue.Work = rapid.Ptr(rapid.IntRange(0, 2), true).Draw(t, "priority"), model.Work{Head: "new", StackedOn: map[string]string{}}
		for blocker := range n {
			if name := fmt.Sprint("I-", blocker); rapid.IntRange(0, 9).Draw(t, "blocked") == 9 {
				issue.BlockedBy = append(issue.BlockedBy, name)
				issue.Work.StackedOn[name] = rapid.SampledFrom([]string{"new", "new", "old"}).Draw(t, "stacked")
			}
		}
		switch issue.State {
		case model.Review, model.Landing:
			issue.Work.Verdict = model.Passed
		case model.Retry:
			issue.RetryAt = around("retry")
		case model.InProgress, model.Cancelled:
			issue.LiveRun, issue.LiveFrom = int64(n+1), rapid.SampledFrom([]model.State{model.Todo, model.Retry}).Draw(t, "from")
		default:
		}
		if sometimes("used up") {
			issue.Allowance = rapid.SampledFrom([]model.Allowance{{Runs: wf.Agent.MaxRuns}, {Tokens: wf.Budget.IssueTokens}}).Draw(t, "allowance")
		}
		snapshot.Put(issue)
	}
	return Input{Snapshot: snapshot, Workflow: wf, Now: noon}
}

func property(t *testing.T, holds func(*rapid.T, Input, Plan)) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawInput(t)
		holds(t, in, Next(in))
	})
}

func TestEveryOpenIssueRunsOrHasOneExplanation(t *testing.T) {
	property(t, func(t *rapid.T, in Input, next Plan) {
		mentioned := slices.Concat(next.Start, next.Land)
		for _, ruling := range next.Park {
			mentioned = append(mentioned, ruling.Issue)
		}
		for _, wait := range next.Waits {
			if why, _ := wait.Explain(in.Now); why == "" {
				t.Fatalf("%+v has no explanation", wait)
			}
			mentioned = append(mentioned, wait.Issue)
		}
		for _, issue := range in.Snapshot.Issues {
			got := len(slices.DeleteFunc(slices.Clone(mentioned), func(other *model.Issue) bool { return other != issue }))
			if idle := issue.LiveRun == 0 && !issue.State.Closed(); got > 1 || idle != (got == 1) {
				t.Fatalf("%+v is in the plan %d times", issue, got)
			}
			stopped := slices.ContainsFunc(next.Stop, func(r Ruling) bool { return r.Issue == issue })
			if issue.LiveRun != 0 && !stopped && (issue.State.Closed() || issue.Allowance.Tokens > 0) {
				t.Fatalf("%+v should be stopped", issue)
			}
		}
	})
}

func TestNoStartPassesALimit(t *testing.T) {
	property(t, func(t *rapid.T, in Input, next Plan) {
		if len(next.Start) == 0 {
			return
		}
		running, retries := 0, 0
		for _, issue := range in.Snapshot.Issues {
			if starts := slices.Contains(next.Start, issue); starts || issue.LiveRun != 0 {
				if running++; issue.LiveFrom == model.Retry || issue.State == model.Retry {
					retries++
				}
				if starts && (issue.RetryAt.After(noon) || issue.State.Active() && issue.Allowance != model.Allowance{}) {
					t.Fatalf("%+v starts", issue)
				}
			}
		}
		controls, day := in.Snapshot.Controls, Day(in.Snapshot, in.Workflow, noon)
		startsRetry := slices.ContainsFunc(next.Start, func(i *model.Issue) bool { return i.State == model.Retry })
		left := day.Limits.DayTokens - day.Spent.Tokens
		switch {
		case running > in.Workflow.Agent.MaxConcurrent, startsRetry && retries > 1 && len(in.Workflow.Agent.MaxConcurrentByState) > 0:
			t.Fatalf("%d run, %d of them retries", running, retries)
		case controls.Paused(noon), left <= 0, running > 1 && left < int64(running)*reserveTokens:
			t.Fatalf("%d run with %d tokens left and %+v", running, left, controls)
		case len(controls.Holds) > 0 && (len(next.Start) > 1 || controls.Holds[0].Until.After(noon)):
			t.Fatalf("%d start under %+v", len(next.Start), controls.Holds)
		}
	})
}

func TestNothingGoesAheadOfItsBlockers(t *testing.T) {
	property(t, func(t *rapid.T, in Input, next Plan) {
		var requireUsable func(*model.Issue)
		requireUsable = func(issue *model.Issue) {
			for _, name := range issue.BlockedBy {
				blocker := in.Snapshot.Issues[name]
				if blocker.State == model.Done {
					continue
				}
				if !in.Workflow.Delivery.Stack || !blocker.Work.Sound() || slices.Contains(slices.Collect(maps.Values(blocker.Work.StackedOn)), "old") {
					t.Fatalf("work starts on %+v", blocker)
				}
				requireUsable(blocker)
			}
		}
		for _, issue := range next.Start {
			requireUsable(issue)
		}
		for i, issue := range next.Land {
			for _, name := range issue.BlockedBy {
				blocker := in.Snapshot.Issues[name]
				if issue.State != model.Landing || issue.Work.StackedOn[name] == "old" || blocker.State != model.Done && !slices.Contains(next.Land[:i], blocker) {
					t.Fatalf("%+v lands on %+v", issue, blocker)
				}
			}
		}
	})
}

func TestSlotsGoByPriorityThenAge(t *testing.T) {
	property(t, func(t *rapid.T, _ Input, next Plan) {
		rank := func(issue *model.Issue) int64 {
			if issue.Priority == nil {
				return math.MaxInt32 + issue.ID
			}
			return 100*int64(*issue.Priority) + issue.ID
		}
		for _, wait := range next.Waits {
			for _, started := range next.Start {
				if wait.Kind == ForSlot && wait.Name == "" && rank(wait.Issue) < rank(started) {
					t.Fatalf("%+v starts before %+v", started, wait.Issue)
				}
			}
		}
	})
}

func TestPlanStandsUntilItsWake(t *testing.T) {
	property(t, func(t *rapid.T, in Input, next Plan) {
		if !reflect.DeepEqual(Next(in), next) {
			t.Fatal("the same input gave another plan")
		}
		later := in
		if later.Now = next.Wake.Add(-time.Second); next.Wake.IsZero() {
			later.Now = noon.Add(model.Day)
		}
		if starts := len(Next(later).Start); len(next.Start) == 0 && starts > 0 {
			t.Fatalf("%d could start at %v, before the wake at %v", starts, later.Now, next.Wake)
		}
	})
}

// TestNoIssueRunsForEver plays the scheduler against runs that end in any way that is not the world's fault.
func TestNoIssueRunsForEver(t *testing.T) {
	outcomes := []*model.Outcome{
		{Ending: model.Continues}, {Ending: model.Ready}, {Ending: model.Crashed}, model.Park(model.Question, "?"),
		{Ending: model.Faulted, Reason: model.AgentFailed, Fault: model.Fault{Cause: model.CauseIssue}},
		{Ending: model.Faulted, Reason: model.SetupFailed, Fault: model.Fault{Cause: model.CauseStart}},
		{Ending: model.Faulted, Reason: model.AgentFailed, Fault: model.Fault{Cause: model.CauseDisk}},
	}
	rapid.Check(t, func(t *rapid.T) {
		in := Input{Snapshot: new(model.Snapshot), Workflow: codexWorkflow(), Now: noon}
		possible := rapid.SliceOfN(rapid.SampledFrom(outcomes), 1, 3).Draw(t, "outcomes")
		count := rapid.IntRange(1, 5).Draw(t, "issues")
		for n := range count {
			in.Snapshot.Put(newIssue(n, model.Todo))
		}
		var runs int64
		for next := Next(in); next.Busy; next = Next(in) {
			for _, ruling := range next.Park {
				ruling.Issue.State = model.Parked
			}
			for _, issue := range next.Start {
				runs++
				issue.LiveRun = runs
				Claim(issue, &in.Snapshot.Controls, in.Workflow, "")
			}
			for _, issue := range next.Start {
				run := &model.Run{ID: issue.LiveRun, Kind: model.WorkRun}
				issue.LiveRun = 0
				outcome := rapid.SampledFrom(possible).Draw(t, "outcome")
				Settlement{Issue: issue, Controls: &in.Snapshot.Controls, Run: run, Outcome: outcome, Workflow: in.Workflow, Now: in.Now}.Settle()
			}
			if len(next.Start)+len(next.Park) == 0 {
				if wait := next.Wake.Sub(in.Now); wait <= 0 || wait > in.Workflow.Agent.MaxRetryBackoff {
					t.Fatalf("it waits for %v", wait)
				}
				in.Now = next.Wake
			}
			// Under a hold, some trials go free, and the runs that were under way.
			if runs > int64(2*count*in.Workflow.Agent.MaxRuns+freeTrials) {
				t.Fatalf("%d runs so far", runs)
			}
		}
		for _, issue := range in.Snapshot.Issues {
			if issue.State != model.Parked && issue.State != model.Review {
				t.Fatalf("%+v is stuck", issue)
			}
		}
	})
}

func TestRetriesBackOffUpToTheCap(t *testing.T) {
	wf, issue := codexWorkflow(), newIssue(1, model.Todo)
	wf.Agent.MaxAttempts, wf.Agent.MaxRetryBackoff = 5, 30*time.Second
	var waits []time.Duration
	for issue.State != model.Parked {
		Claim(issue, &model.Controls{}, wf, "")
		outcome := &model.Outcome{Ending: model.Faulted, Reason: model.AgentFailed}
		Settlement{Issue: issue, Controls: &model.Controls{}, Run: &model.Run{}, Outcome: outcome, Workflow: wf, Now: noon}.Settle()
		if issue.State == model.Retry {
			waits = append(waits, issue.RetryAt.Sub(noon)/time.Second)
		}
	}
	if !slices.Equal(waits, []time.Duration{10, 20, 30, 30}) {
		t.Errorf("waited %d seconds", waits)
	}
	if Renew(issue); issue.Allowance != (model.Allowance{}) || issue.Attempts != 5 {
		t.Errorf("a retry should renew the allowance and keep the history: %+v", issue)
	}
}

func TestIssueThatAloneBreaksTheModelIsBlamedInTheEnd(t *testing.T) {
	wf, issue, controls := codexWorkflow(), newIssue(1, model.Todo), &model.Controls{}
	outage := &model.Outcome{Ending: model.Faulted, Reason: model.AgentFailed, Fault: model.Fault{Cause: model.CauseOutage, Agent: "codex"}}
	holds := 0
	for run := int64(1); issue.State != model.Parked && run < 100; run++ {
		Claim(issue, controls, wf, "")
		if (Settlement{Issue: issue, Controls: controls, Run: &model.Run{ID: run}, Outcome: outage, Workflow: wf, Now: noon}).Settle() != nil {
			holds++
			controls.Holds[0].Trial = -1 // Another issue tries, and the model answers it.
			Answered(controls, "codex", -1)
		}
	}
	if issue.State != model.Parked || holds != maxOutages {
		t.Errorf("after %d holds it is %s", holds, issue.State)
	}
}

func TestDayIsAny24Hours(t *testing.T) {
	wf := codexWorkflow()
	snapshot := &model.Snapshot{Spend: []model.Spend{
		{Minute: noon.Add(-25 * time.Hour), Tokens: wf.Budget.DayTokens},
		{Minute: noon.Add(-13 * time.Hour), Tokens: wf.Budget.DayTokens / 2},
		{Minute: noon.Add(-time.Hour), Tokens: wf.Budget.DayTokens / 2},
	}}
	if day := Day(snapshot, wf, noon); !day.Exhausted() || !day.RoomAt.Equal(noon.Add(11*time.Hour+time.Minute)) {
		t.Errorf("got %+v", day)
	}
	snapshot.Controls.Raise = model.Raise{Limits: model.Limits{DayTokens: 2 * wf.Budget.DayTokens}, Until: noon.Add(time.Hour)}
	if Day(snapshot, wf, noon).Exhausted() || !Day(snapshot, wf, noon.Add(time.Hour)).Exhausted() {
		t.Error("a raise should hold until its end, and no longer")
	}
}
