// Package plan makes every scheduling decision. It does no I/O and reads no
// clock: the scheduler applies what it returns, and `why` and `--dry-run` show it.
package plan

import (
	"cmp"
	"slices"
	"time"

	"podium/internal/model"
	"podium/internal/workflow"
)

// Input is all that a plan depends on.
type Input struct {
	Snapshot *model.Snapshot
	Workflow *workflow.Workflow
	Now      time.Time
	// Shortage is set while the host lacks disk or memory.
	Shortage *model.Hold
	// Only limits the plan to some issues, unless it is empty.
	Only []string
	// LandOnly starts no agent.
	LandOnly bool
}

// Plan is what should happen now.
type Plan struct {
	// Start is in dispatch order.
	Start []*model.Issue
	// Assigned says, by issue, who is to take those that not just anyone does.
	Assigned map[int64]Assignment
	// Land is one batch, blockers first. Join has one for each team's branch.
	Land []*model.Issue
	Join [][]*model.Issue
	// Release lists the tasks whose lease has run out.
	Release []*model.Issue
	// Stop is for live runs, and Park for issues that have none.
	Stop []Ruling
	Park []Ruling
	// Teams lists the open issues in scope that have one.
	Teams []*model.Issue
	// Waits covers every other open issue that is not running.
	Waits []Wait
	// Wake is when the plan changes even if nothing else does, or zero.
	Wake time.Time
	// Busy says that work goes on, or will, without a person.
	Busy bool
}

// Assignment is who takes an issue.
type Assignment struct {
	// Worker is one of its team's.
	Worker string
	// Fallback says that its own agent is out of quota.
	Fallback bool
	// Host is nil outside a cluster.
	Host *model.Host
}

// Acts reports whether the plan changes anything in the store.
func (p *Plan) Acts() bool {
	return len(p.Start)+len(p.Land)+len(p.Join)+len(p.Park)+len(p.Release) > 0
}

// Ruling is an outcome that the planner imposes on an issue.
type Ruling struct {
	Issue   *model.Issue
	Outcome *model.Outcome
	// Stuck is the member that a team is parked for.
	Stuck string
}

// Parked returns the issue as a ruling to park leaves it.
func (r Ruling) Parked() *model.Issue {
	issue := *r.Issue
	issue.State, issue.Reason, issue.Detail = model.Parked, r.Outcome.Reason, r.Outcome.Detail
	if r.Stuck != "" {
		issue.Team = issue.Team.Clone()
		issue.Team.Stuck = r.Stuck
	}
	return &issue
}

type planner struct {
	Input
	Plan
	graph *graph
	day   DayBudget
	// opens is zero within the workflow's hours.
	opens time.Time

	running        int
	runningByState map[string]int
	runningByRepo  map[string]int
	runningByHost  map[string]int
	landing        bool
	// trying marks the holds, by agent, that this plan has given a trial.
	trying  map[string]bool
	takenBy map[*model.Issue][]*model.Issue
}

// Next works out what should happen now.
func Next(in Input) Plan {
	p := &planner{
		Input:          in,
		graph:          newGraph(in.Snapshot, in.Workflow),
		day:            Day(in.Snapshot, in.Workflow, in.Now),
		opens:          in.Workflow.Hours.Opens(in.Now),
		runningByState: map[string]int{},
		runningByRepo:  map[string]int{},
		runningByHost:  map[string]int{},
		trying:         map[string]bool{},
		takenBy:        map[*model.Issue][]*model.Issue{},
		Plan:           Plan{Assigned: map[int64]Assignment{}, Waits: make([]Wait, 0, len(in.Snapshot.Issues))},
	}
	var startable, landable []*model.Issue
	for _, issue := range p.inDispatchOrder() {
		if issue.Team != nil && InScope(in.Snapshot, in.Only, issue) {
			p.Teams = append(p.Teams, issue)
		}
		switch {
		case issue.LiveRun != 0:
			p.supervise(issue)
		case issue.State.Closed(), !InScope(in.Snapshot, in.Only, issue):
		case issue.State == model.Todo, issue.State == model.Retry, p.graph.needsRestack(issue):
			startable = append(startable, issue)
		case issue.Leading():
			if p.lead(issue) {
				startable = append(startable, issue)
			}
		case issue.Member != nil:
			p.idleMember(issue)
		case issue.State == model.Landing:
			landable = append(landable, issue)
		default:
			p.wait(Wait{Issue: issue, Kind: ForPerson, Blocker: p.graph.unready(issue)})
		}
	}
	if len(in.Snapshot.Controls.Holds) > 0 {
		// Trials take turns, so that an issue which is itself at fault cannot keep a hold up.
		slices.SortStableFunc(startable, func(a, b *model.Issue) int {
			return cmp.Or(cmp.Compare(a.Allowance.Failures+a.Allowance.Outages, b.Allowance.Failures+b.Allowance.Outages), a.UpdatedAt.Compare(b.UpdatedAt))
		})
	}
	for _, issue := range startable {
		p.consider(issue)
	}
	p.batch(landable)
	// A tracker that cannot be read is not an empty one.
	sync := &in.Snapshot.Controls.Sync
	blind := (sync.Unread || sync.Failure != nil) && len(in.Only) == 0
	p.Busy = p.Busy || p.Acts() || blind
	if raise := in.Snapshot.Controls.Raise; raise.Until.After(in.Now) {
		p.wakeAt(raise.Until)
	}
	return p.Plan
}

// inDispatchOrder sorts by priority, then age. A team's members have its place, so that it is not starved halfway.
func (p *planner) inDispatchOrder() []*model.Issue {
	// The keys are copied out, since following a pointer for each comparison takes several times as long.
	type place struct {
		key   [6]int64
		issue *model.Issue
	}
	places := make([]place, 0, len(p.Snapshot.Issues))
	for _, issue := range p.Snapshot.InOrder {
		root := p.graph.root(issue)
		places = append(places, place{[...]int64{root.Urgency(), root.CreatedAt.UnixMilli(), root.ID, issue.Urgency(), issue.CreatedAt.UnixMilli(), issue.ID}, issue})
	}
	slices.SortFunc(places, func(a, b place) int { return slices.Compare(a.key[:], b.key[:]) })
	issues := make([]*model.Issue, len(places))
	for i := range places {
		issues[i] = places[i].issue
	}
	return issues
}

// supervise counts a live run, and stops it if it should not go on.
func (p *planner) supervise(issue *model.Issue) {
	p.Busy = true
	if issue.LiveFrom == model.Landing && issue.State != model.InProgress {
		// The batch sees for itself, before it moves the base, if an issue was withdrawn.
		p.landing = p.landing || issue.Member == nil
		return
	}
	p.occupy(issue, issue.LiveFrom)
	p.runningByHost[issue.LiveOn]++
	var outcome *model.Outcome
	recalled := issue.Member != nil && issue.Member.Recall.Run == issue.LiveRun
	switch {
	case issue.State != model.InProgress:
		outcome = model.Interrupt("moved to " + string(issue.State))
	case p.missingLabel(issue) != "":
		outcome = model.Interrupt("it lost the required label " + p.missingLabel(issue))
	case p.resting(issue) != nil:
		outcome = model.Interrupt(p.resting(issue).Identifier + ", which it works for, was stopped")
	case recalled && !p.Now.Before(issue.Member.Recall.At):
		outcome = model.Interrupt(issue.Member.Recall.Why)
	case !issue.Work.Finished:
		outcome = Overspent(p.graph.root(issue), p.day.Spent, p.day.Limits)
	}
	if outcome != nil {
		p.Stop = append(p.Stop, Ruling{Issue: issue, Outcome: outcome})
	} else if recalled {
		p.wakeAt(issue.Member.Recall.At)
	}
}

func (p *planner) occupy(issue *model.Issue, from model.State) {
	p.running++
	for _, state := range limitedStates(issue, from) {
		p.runningByState[state]++
	}
	if issue.Ticket != nil {
		p.runningByRepo[issue.Ticket.Repo]++
	}
}

// limitedStates are those whose limits a run counts against: its ticket's, or on the board the one it came from and in_progress.
func limitedStates(issue *model.Issue, from model.State) []string {
	if issue.Ticket != nil {
		return []string{model.Fold(issue.Ticket.State)}
	}
	if from == model.InProgress {
		return []string{string(from)}
	}
	return []string{string(from), string(model.InProgress)}
}

func (p *planner) consider(issue *model.Issue) {
	if wait, waits := p.obstacle(issue); waits {
		if wait.Issue = issue; !issue.State.Active() || !p.parkKnotted(issue, wait.Blocker) {
			p.wait(wait)
		}
		return
	}
	// What a team has paid for is checked even if nothing more can be spent: each turn has a check of its own.
	if issue.State.Active() && !issue.Leading() {
		if outcome := outOfAllowance(issue, p.graph.root(issue), p.day.Limits, p.Workflow); outcome != nil {
			p.Park = append(p.Park, Ruling{Issue: issue, Outcome: outcome})
			return
		}
	}
	var assigned Assignment
	wf := p.Workflow
	if len(p.Snapshot.Controls.Holds) > 0 {
		wf, assigned.Fallback = p.choose(issue)
	}
	wait, waits := p.shortfall(issue, wf)
	if !waits {
		assigned.Worker, wait, waits = p.staff(issue)
	}
	if !waits {
		assigned.Host, wait, waits = p.place(issue, assigned.Fallback)
	}
	if waits {
		wait.Issue = issue
		p.wait(wait)
		return
	}
	if assigned.Host != nil {
		p.runningByHost[assigned.Host.Name]++
	}
	for _, hold := range p.Snapshot.Controls.Holds {
		if HoldApplies(hold, wf) {
			p.trying[hold.Agent] = true
		}
	}
	if assigned != (Assignment{}) {
		p.Assigned[issue.ID] = assigned
	}
	if leader := p.graph.leader(issue); assigned.Worker != "" {
		p.takenBy[leader] = append(p.taken(leader), issue)
	}
	p.occupy(issue, issue.State)
	p.Start = append(p.Start, issue)
}

// choose returns an issue's workflow, with the fallback agent while its own is out of quota.
func (p *planner) choose(issue *model.Issue) (wf *workflow.Workflow, fallback bool) {
	wf = p.Workflow.For(issue)
	if hold := p.heldBy(wf); hold != nil && hold.Cause == model.CauseQuota && wf.Agent.Fallback != nil && p.heldBy(wf.OnFallback()) == nil {
		return wf.OnFallback(), true
	}
	return wf, false
}

// heldBy returns a hold that keeps a workflow's agents from starting now, or nil.
func (p *planner) heldBy(wf *workflow.Workflow) *model.Hold {
	for i := range p.Snapshot.Controls.Holds {
		hold := &p.Snapshot.Controls.Holds[i]
		if HoldApplies(*hold, wf) && (hold.Trial != 0 || p.trying[hold.Agent] || p.Now.Before(hold.Until)) {
			return hold
		}
	}
	return nil
}

// obstacle finds what, of the issue's own, keeps it from starting.
func (p *planner) obstacle(issue *model.Issue) (Wait, bool) {
	if wait, waits := p.teamObstacle(issue); waits {
		return wait, true
	}
	// A join moves the team's branch after it has marked its tasks, and so would a run of the team's own.
	if at := slices.IndexFunc(p.graph.teams[issue], joining); at >= 0 {
		return Wait{Kind: ForTeam, Other: p.graph.teams[issue][at]}, true
	}
	if blocker := p.graph.heldUpBy(issue); blocker != nil {
		return Wait{Kind: ForBlocker, Blocker: blocker}, true
	}
	if label := p.missingLabel(issue); label != "" {
		return Wait{Kind: ForLabel, Name: label}, true
	}
	if p.LandOnly {
		return Wait{Kind: ForScheduler}, true
	}
	return p.ticketObstacle(issue)
}

// shortfall finds what the project lacks to start the issue now.
func (p *planner) shortfall(issue *model.Issue, wf *workflow.Workflow) (Wait, bool) {
	controls := &p.Snapshot.Controls
	switch {
	case controls.Paused(p.Now):
		return Wait{Kind: ForResume}, true
	case !p.opens.IsZero() && !issue.Overrides.Now && len(p.Only) == 0 && !p.Now.Before(controls.OpenUntil):
		return Wait{Kind: ForHours, Until: p.opens, Name: p.Workflow.Hours.Text}, true
	case p.day.Exhausted():
		return Wait{Kind: ForDayBudget, Until: p.day.RoomAt}, true
	case p.Shortage != nil:
		return Wait{Kind: ForHold, Hold: p.Shortage}, true
	}
	if hold := p.heldBy(wf); hold != nil {
		return Wait{Kind: ForHold, Hold: hold, Until: hold.Until}, true
	}
	if p.Now.Before(issue.RetryAt) {
		return Wait{Kind: ForRetry, Until: issue.RetryAt}, true
	}
	if limit := p.Workflow.Agent.MaxConcurrent; p.running >= limit {
		return Wait{Kind: ForSlot, Limit: limit}, true
	}
	for _, state := range limitedStates(issue, issue.State) {
		if limit, limited := p.Workflow.Agent.MaxConcurrentByState[state]; limited && p.runningByState[state] >= limit {
			return Wait{Kind: ForSlot, Limit: limit, Name: state}, true
		}
	}
	if ticket, limit := issue.Ticket, p.Workflow.Tracker.MaxPerRepo; ticket != nil && limit > 0 && p.runningByRepo[ticket.Repo] >= limit {
		return Wait{Kind: ForRepo, Limit: limit, Name: ticket.Repo}, true
	}
	if !p.day.covers(p.running + 1) {
		return Wait{Kind: ForRemainder, Until: p.day.easesAt}, true
	}
	return Wait{}, false
}

func (p *planner) missingLabel(issue *model.Issue) string {
	for _, label := range p.Workflow.Tracker.RequiredLabels {
		if issue.Member == nil && !slices.Contains(issue.Labels, label) {
			return cmp.Or(label, `""`)
		}
	}
	return ""
}

func (p *planner) wait(wait Wait) {
	p.Waits = append(p.Waits, wait)
	p.Busy = p.Busy || wait.Kind == ForRetry || wait.Kind == ForHold || wait.Kind == ForLease || wait.Kind == ForHost && p.Snapshot.Hosts != nil
	if wait.Until.After(p.Now) {
		p.wakeAt(wait.Until)
	}
}

func (p *planner) wakeAt(moment time.Time) {
	if p.Wake.IsZero() || moment.Before(p.Wake) {
		p.Wake = moment
	}
}
