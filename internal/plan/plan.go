// Package plan makes every scheduling decision. It does no I/O and reads no
// clock: the scheduler applies what it returns, and `why` and `--dry-run` show it.
package plan

import (
	"cmp"
	"math"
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
	// Land is one batch, blockers first.
	Land []*model.Issue
	// Stop is for live runs, and Park for issues that have none.
	Stop []Ruling
	Park []Ruling
	// Waits covers every other open issue that is not running.
	Waits []Wait
	// Wake is when the plan changes even if nothing else does, or zero.
	Wake time.Time
	// Busy says that work goes on, or will, without a person.
	Busy bool
}

// Ruling is an outcome that the planner imposes on an issue.
type Ruling struct {
	Issue   *model.Issue
	Outcome *model.Outcome
}

type planner struct {
	Input
	Plan
	graph *graph
	day   DayBudget

	running        int
	runningByState map[string]int
	runningByRepo  map[string]int
	landing        bool
	// trying marks the holds, by agent, that this plan has given a trial.
	trying map[string]bool
}

// Next works out what should happen now.
func Next(in Input) Plan {
	p := &planner{
		Input:          in,
		graph:          newGraph(in.Snapshot, in.Workflow),
		day:            Day(in.Snapshot, in.Workflow, in.Now),
		runningByState: map[string]int{},
		runningByRepo:  map[string]int{},
		trying:         map[string]bool{},
	}
	var startable, landable []*model.Issue
	for _, issue := range inDispatchOrder(in.Snapshot) {
		switch {
		case issue.LiveRun != 0:
			p.supervise(issue)
		case issue.State.Closed(), len(in.Only) > 0 && !slices.Contains(in.Only, issue.Identifier):
		case issue.State == model.Todo, issue.State == model.Retry, p.graph.needsRestack(issue):
			startable = append(startable, issue)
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
	p.Busy = p.Busy || len(p.Start)+len(p.Land)+len(p.Park) > 0 || blind
	if raise := in.Snapshot.Controls.Raise; raise.Until.After(in.Now) {
		p.wakeAt(raise.Until)
	}
	return p.Plan
}

// inDispatchOrder sorts by priority, then age.
func inDispatchOrder(snapshot *model.Snapshot) []*model.Issue {
	issues := make([]*model.Issue, 0, len(snapshot.Issues))
	for _, issue := range snapshot.Issues {
		issues = append(issues, issue)
	}
	urgency := func(i *model.Issue) int {
		if i.Priority == nil {
			return math.MaxInt
		}
		return *i.Priority
	}
	slices.SortFunc(issues, func(a, b *model.Issue) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return issues
}

// supervise counts a live run, and stops it if it should not go on.
func (p *planner) supervise(issue *model.Issue) {
	p.Busy = true
	if issue.LiveFrom == model.Landing && issue.State != model.InProgress {
		// The batch sees for itself, before it moves the base, if an issue was withdrawn.
		p.landing = true
		return
	}
	p.occupy(issue, issue.LiveFrom)
	var outcome *model.Outcome
	switch {
	case issue.State != model.InProgress:
		outcome = model.Interrupt("moved to " + string(issue.State))
	case p.missingLabel(issue) != "":
		outcome = model.Interrupt("it lost the required label " + p.missingLabel(issue))
	case !issue.Work.Finished:
		outcome = Overspent(issue, p.day.Spent, p.day.Limits)
	}
	if outcome != nil {
		p.Stop = append(p.Stop, Ruling{issue, outcome})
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
	return []string{string(from), string(model.InProgress)}
}

func (p *planner) consider(issue *model.Issue) {
	if wait, waits := p.obstacle(issue); waits {
		wait.Issue = issue
		p.wait(wait)
		return
	}
	if issue.State.Active() {
		if outcome := OutOfAllowance(issue, p.day.Limits, p.Workflow); outcome != nil {
			p.Park = append(p.Park, Ruling{issue, outcome})
			return
		}
	}
	if wait, waits := p.shortfall(issue); waits {
		wait.Issue = issue
		p.wait(wait)
		return
	}
	for _, hold := range p.Snapshot.Controls.Holds {
		if Holds(hold, issue, p.Workflow) {
			p.trying[hold.Agent] = true
		}
	}
	p.occupy(issue, issue.State)
	p.Start = append(p.Start, issue)
}

// obstacle finds what, of the issue's own, keeps it from starting.
func (p *planner) obstacle(issue *model.Issue) (Wait, bool) {
	if blocker := p.graph.unready(issue); blocker != nil {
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
func (p *planner) shortfall(issue *model.Issue) (Wait, bool) {
	controls := &p.Snapshot.Controls
	switch {
	case controls.Paused(p.Now):
		return Wait{Kind: ForResume}, true
	case p.day.Exhausted():
		return Wait{Kind: ForDayBudget, Until: p.day.RoomAt}, true
	case p.Shortage != nil:
		return Wait{Kind: ForHold, Hold: p.Shortage}, true
	}
	for i := range controls.Holds {
		hold := &controls.Holds[i]
		if Holds(*hold, issue, p.Workflow) && (hold.Trial != 0 || p.trying[hold.Agent] || p.Now.Before(hold.Until)) {
			return Wait{Kind: ForHold, Hold: hold, Until: hold.Until}, true
		}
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
		if !slices.Contains(issue.Labels, label) {
			return cmp.Or(label, `""`)
		}
	}
	return ""
}

// batch picks the approved issues that can land together, blockers first.
func (p *planner) batch(approved []*model.Issue) {
	candidates := make(map[*model.Issue]bool, len(approved))
	for _, issue := range approved {
		candidates[issue] = true
	}
	joined := map[*model.Issue]bool{}
	var join func(*model.Issue) bool
	join = func(issue *model.Issue) bool {
		if !candidates[issue] {
			return joined[issue]
		}
		delete(candidates, issue)
		if p.rests(issue) {
			p.wait(Wait{Issue: issue, Kind: ForPull})
			return false
		}
		blockers := p.graph.blockers(issue)
		for _, blocker := range blockers {
			if blocker.State == model.Done {
				continue
			}
			ready := join(blocker)
			if Publishes(issue, p.Workflow) {
				ready = blocker == StacksOn(issue, blockers) && (ready || blocker.Work.Published())
			}
			if !ready {
				p.wait(Wait{Issue: issue, Kind: ForBlocker, Blocker: blocker})
				return false
			}
		}
		switch wait, awaits := awaited(issue); {
		case awaits:
			p.wait(wait)
		case p.Now.Before(issue.RetryAt):
			p.wait(Wait{Issue: issue, Kind: ForLanding, Until: issue.RetryAt})
		case p.landing, len(p.Land) > 0 && (p.Land[0].Work.Onto != issue.Work.Onto || p.Land[0].Work.Remote != issue.Work.Remote || Publishes(p.Land[0], p.Workflow) != Publishes(issue, p.Workflow)):
			p.wait(Wait{Issue: issue, Kind: ForBatch})
		default:
			p.Land = append(p.Land, issue)
			joined[issue] = true
		}
		return joined[issue]
	}
	for _, issue := range approved {
		join(issue)
	}
}

func (p *planner) wait(wait Wait) {
	p.Waits = append(p.Waits, wait)
	p.Busy = p.Busy || wait.Kind == ForRetry || wait.Kind == ForHold
	if wait.Until.After(p.Now) {
		p.wakeAt(wait.Until)
	}
}

func (p *planner) wakeAt(moment time.Time) {
	if p.Wake.IsZero() || moment.Before(p.Wake) {
		p.Wake = moment
	}
}
