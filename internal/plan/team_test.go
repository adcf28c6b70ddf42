package plan

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"podium/internal/model"
)

// teamPlay plays the scheduler and the runner for one issue with children, some of which have their own.
type teamPlay struct {
	*rapid.T
	Input
	// all is oldest first, and live has those whose runs have yet to end.
	all, live []*model.Issue
	runs      int64
}

func drawTeam(t *rapid.T) *teamPlay {
	p := &teamPlay{T: t, Input: Input{Snapshot: new(model.Snapshot), Workflow: codexWorkflow(), Now: noon}}
	p.Workflow.Agent.MaxConcurrent, p.Workflow.Team.MaxWorkers = rapid.IntRange(1, 4).Draw(t, "slots"), rapid.IntRange(1, 3).Draw(t, "workers")
	for n := range rapid.IntRange(2, 9).Draw(t, "issues") {
		issue := newIssue(n+1, model.Todo)
		if n > 0 {
			issue.Parent = rapid.SampledFrom(p.all[:min(n, 3)]).Draw(t, "parent").Identifier
		}
		for _, other := range p.all {
			if rapid.IntRange(0, 4).Draw(t, "blocked") == 4 {
				issue.BlockedBy = append(issue.BlockedBy, other.Identifier)
			}
		}
		p.all = append(p.all, issue)
		p.Snapshot.Put(issue)
	}
	return p
}

func (p *teamPlay) children(parent *model.Issue) []*model.Issue {
	return slices.DeleteFunc(slices.Clone(p.all), func(issue *model.Issue) bool { return issue.Parent != parent.Identifier })
}

func (p *teamPlay) descends(issue, from *model.Issue) bool {
	return issue.Parent != "" && (issue.Parent == from.Identifier || p.descends(p.Snapshot.Issues[issue.Parent], from))
}

func (p *teamPlay) begin(issue *model.Issue) {
	p.runs++
	issue.LiveRun, issue.LiveFrom, p.live = p.runs, issue.State, append(p.live, issue)
}

func (p *teamPlay) commit(next Plan) {
	for _, ruling := range next.Park {
		*ruling.Issue = *ruling.Parked()
	}
	for _, issue := range next.Start {
		for _, name := range issue.BlockedBy {
			if blocker := p.Snapshot.Issues[name]; !p.descends(issue, blocker) && (blocker.Member == nil || !blocker.Member.Joined) {
				p.Fatalf("%s starts without the work of %s", issue.Identifier, name)
			}
		}
		p.begin(issue)
		Claim(issue, &p.Snapshot.Controls, p.Workflow, next.Assigned[issue.ID].Worker)
	}
	for _, task := range slices.Concat(next.Join...) {
		p.begin(task)
	}
	for _, ruling := range next.Stop {
		p.end(ruling.Issue, ruling.Outcome)
	}
}

func (p *teamPlay) requireLimits() {
	working := slices.DeleteFunc(slices.Clone(p.live), func(issue *model.Issue) bool { return issue.LiveFrom == model.Landing })
	if len(working) > p.Workflow.Agent.MaxConcurrent {
		p.Fatalf("%d run at once", len(working))
	}
	for i, a := range working {
		for _, b := range working[:i] {
			if a.Parent == b.Parent && (a.Member.Worker == b.Member.Worker || a.Member.SharedFile(b.Member) != "") {
				p.Fatalf("%+v and %+v run at once", a.Member, b.Member)
			}
		}
	}
}

// carryOut does to the issues what a run does, and returns its outcome.
func (p *teamPlay) carryOut(issue *model.Issue) *model.Outcome {
	if issue.LiveFrom == model.Landing {
		if rapid.IntRange(0, 5).Draw(p.T, "conflicts") == 5 {
			return &model.Outcome{Ending: model.Returned}
		}
		issue.Member.Joined = true
		return &model.Outcome{Ending: model.Joined}
	}
	issue.Work.Head, issue.Work.Branch = "head", "branch"
	children := p.children(issue)
	if len(children) == 0 && rapid.Bool().Draw(p.T, "fails") {
		return rapid.SampledFrom([]*model.Outcome{
			{Ending: model.Faulted, Reason: model.AgentFailed, Fault: model.Fault{Cause: model.CauseIssue}}, {Ending: model.Crashed}, model.Park(model.Question, "?"),
		}).Draw(p.T, "failure")
	}
	for _, child := range children {
		if CanBecomeTask(child) {
			child.Member = &model.Member{}
			if len(p.children(child)) == 0 {
				child.Member.Files = rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a/b", "c"}), 0, 1).Draw(p.T, "files")
			}
		}
		if issue.Team == nil {
			issue.Team = model.NewTeam(issue, model.TeamExec)
		}
	}
	if slices.ContainsFunc(children, func(child *model.Issue) bool { return !child.Handed() }) {
		return &model.Outcome{Ending: model.Delegated}
	}
	issue.Work.Verdict = model.Unchecked
	return &model.Outcome{Ending: model.Ready}
}

func (p *teamPlay) end(issue *model.Issue, outcome *model.Outcome) {
	run, failures := &model.Run{ID: issue.LiveRun, Kind: model.WorkRun}, issue.Allowance.Failures
	if issue.LiveFrom == model.Landing {
		run.Kind = model.LandRun
	}
	issue.LiveRun, issue.LiveFrom, p.live = 0, "", slices.DeleteFunc(p.live, func(other *model.Issue) bool { return other == issue })
	Settlement{Issue: issue, Controls: &p.Snapshot.Controls, Run: run, Outcome: outcome, Agentless: issue.Team != nil, Workflow: p.Workflow, Now: p.Now}.Settle()
	if failed := issue.Allowance.Failures > failures; issue.Team == nil && issue.Member != nil && (failed || outcome.Ending == model.Ready) {
		NoteResult(p.Snapshot.Issues[issue.Parent], issue.Member.Worker, failed)
	}
}

// quarantine is a person's doing, at any moment.
func (p *teamPlay) quarantine() {
	if top := p.all[0]; top.Team != nil && rapid.IntRange(0, 9).Draw(p.T, "quarantine") == 9 {
		top.Team.Remember(model.WorkerRecord{Name: model.WorkerName(rapid.IntRange(1, 3).Draw(p.T, "worker")), Quarantine: "by hand"})
	}
}

func TestTeamEndsInReviewOrWithAPerson(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawTeam(t)
		for next := Next(p.Input); next.Busy; next = Next(p.Input) {
			p.commit(next)
			p.requireLimits()
			switch {
			case p.runs > int64(2*len(p.all)*p.Workflow.Agent.MaxRuns):
				t.Fatalf("%d runs so far", p.runs)
			case len(p.live) > 0:
				issue := p.live[rapid.IntRange(0, len(p.live)-1).Draw(t, "ends")]
				p.end(issue, p.carryOut(issue))
				p.quarantine()
			case !next.Acts() && len(next.Stop) == 0:
				if p.Now = next.Wake; next.Wake.IsZero() {
					t.Fatal("it is busy, and nothing will wake it")
				}
			}
		}
		var states []string
		for _, issue := range p.all {
			states = append(states, fmt.Sprint(issue.Identifier, " under ", issue.Parent, ": ", issue.State))
		}
		whole := !slices.ContainsFunc(p.all[1:], func(task *model.Issue) bool { return task.Member == nil || !task.Handed() })
		if top := p.all[0]; top.State != model.Parked && (top.State != model.Review || !whole) {
			t.Fatalf("nothing moves, and nobody is asked: %q", states)
		}
	})
}

func TestClosingATaskGrantsNoBudget(t *testing.T) {
	for state, want := range map[model.State]int64{model.Cancelled: 5, model.Todo: 0} {
		leader := &model.Issue{State: model.Parked, Team: &model.Team{}, Allowance: model.Allowance{Tokens: 5}}
		if Resume(leader, &model.Issue{State: state}); leader.Allowance.Tokens != want {
			t.Errorf("for a task in %s, the team has used %d tokens", state, leader.Allowance.Tokens)
		}
	}
}

func TestTeamsOwnRunWaitsForAJoinToEnd(t *testing.T) {
	leader, task := newIssue(1, model.InProgress), newIssue(2, model.Landing)
	leader.Team, leader.Work.Head = model.NewTeam(leader, model.TeamExec), "head"
	task.Parent, task.Member, task.LiveRun, task.LiveFrom = leader.Identifier, &model.Member{Joined: true}, 1, model.Landing
	snapshot := new(model.Snapshot)
	snapshot.Put(leader, task)
	if next := Next(Input{Snapshot: snapshot, Workflow: codexWorkflow(), Now: noon}); len(next.Start) > 0 {
		t.Error("it starts")
	}
}
