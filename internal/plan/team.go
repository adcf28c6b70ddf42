package plan

import (
	"cmp"
	"fmt"
	"slices"

	"podium/internal/model"
	"podium/internal/workflow"
)

// quarantineAfter is how many of a worker's runs may fail in a row.
const quarantineAfter = 3

// TakesTasks reports whether an issue's children are to work as its team.
func TakesTasks(parent *model.Issue, wf *workflow.Workflow) bool {
	if parent.Team != nil {
		return !parent.Team.Rivals
	}
	rival := parent.Member != nil && parent.Member.Rival
	return parent.Type == model.Code && wf.Lifecycle == workflow.Managed && wf.Team.Mode != workflow.NoTeams && !rival
}

// CanBecomeTask reports whether a child can still become a task. One that has begun alone goes on alone.
func CanBecomeTask(child *model.Issue) bool {
	return child.Member == nil && child.Team == nil && child.Ticket == nil && !child.Worked() && child.LiveRun == 0 && !child.State.Closed()
}

// InScope reports whether an issue is one of some, or works for one. An empty list has all.
func InScope(snapshot *model.Snapshot, only []string, issue *model.Issue) bool {
	for len(only) > 0 && !slices.Contains(only, issue.Identifier) {
		if issue.Member == nil || snapshot.Issues[issue.Parent] == nil {
			return false
		}
		issue = snapshot.Issues[issue.Parent]
	}
	return true
}

// leader returns the open issue that another works for, or will once that starts; or nil.
func (g *graph) leader(issue *model.Issue) *model.Issue {
	if issue.Parent == "" {
		return nil
	}
	switch parent := g.issues[issue.Parent]; {
	case parent == nil || parent.State.Closed():
	case issue.Member != nil:
		return parent
	case CanBecomeTask(issue) && parent.State != model.Review && parent.State != model.Landing && TakesTasks(parent, g.workflow):
		return parent
	}
	return nil
}

// root is the issue whose budget an issue spends.
func (g *graph) root(issue *model.Issue) *model.Issue {
	for issue.Member != nil && g.leader(issue) != nil {
		issue = g.leader(issue)
	}
	return issue
}

// within reports whether an issue works for a team, directly or not.
func (g *graph) within(issue, team *model.Issue) bool {
	for issue = g.leader(issue); issue != nil; issue = g.leader(issue) {
		if issue == team {
			return true
		}
	}
	return false
}

// reached reports whether a blocker's work is where a member will start from. A team's own issue never blocks it.
func (g *graph) reached(blocker, member *model.Issue) bool {
	if blocker.State == model.Done || g.within(member, blocker) {
		return true
	}
	for blocker.Member != nil && blocker.Member.Joined {
		if blocker = g.leader(blocker); blocker == nil {
			return false
		} else if g.within(member, blocker) {
			return true
		}
	}
	return false
}

// outsideBlocker returns an issue outside a team that one of its future tasks waits for. They
// are taken on only after it, since all start from the team's branch, which must have its work.
func (g *graph) outsideBlocker(team, under *model.Issue) *model.Issue {
	for _, child := range g.teams[under] {
		if blocker := g.outsiderOf(team, child); blocker != nil {
			return blocker
		}
	}
	return nil
}

func (g *graph) outsiderOf(team, child *model.Issue) *model.Issue {
	if child.Member != nil {
		return nil
	}
	for _, name := range child.BlockedBy {
		if blocker := g.issues[name]; !g.within(blocker, team) && !g.reached(blocker, child) {
			return blocker
		}
	}
	return g.outsideBlocker(team, child)
}

// NotYetTasks names the children that a team must not take on yet, because they wait for an issue outside it.
func NotYetTasks(snapshot *model.Snapshot, wf *workflow.Workflow, leader string) (names []string) {
	g, team := newGraph(snapshot, wf), snapshot.Issues[leader]
	for _, child := range g.teams[team] {
		if g.outsiderOf(team, child) != nil {
			names = append(names, child.Identifier)
		}
	}
	return names
}

// heldUpBy returns a blocker, its own or a future task's, that keeps an issue from starting, or nil.
func (g *graph) heldUpBy(issue *model.Issue) *model.Issue {
	if blocker := g.unready(issue); blocker != nil || issue.Leading() {
		return blocker
	}
	return g.outsideBlocker(issue, issue)
}

// resting returns the issue whose state keeps a member's agent from working, or nil.
func (p *planner) resting(member *model.Issue) *model.Issue {
	leader := p.graph.leader(member)
	switch {
	case member.Member == nil || leader == nil:
		return nil
	case !leader.State.Active() || p.missingLabel(leader) != "":
		return leader
	}
	return p.resting(leader)
}

// teamObstacle finds what, of its team, keeps an issue from starting or from joining the team's branch.
func (p *planner) teamObstacle(issue *model.Issue) (Wait, bool) {
	leader := p.graph.leader(issue)
	if leader == nil {
		return Wait{}, false
	}
	if resting := p.resting(issue); resting != nil {
		return Wait{Kind: ForLeader, Other: resting}, true
	}
	ready := issue.Member != nil && leader.Leading() && leader.Work.Head != "" && !leader.Team.Phase.Planning() && !p.steered(leader)
	return Wait{Kind: ForLeader, Other: leader}, !ready
}

// steered reports whether a team's issue has a message to pass on.
func (p *planner) steered(leader *model.Issue) bool { return leader.InboxLast > leader.InboxRead }

// lead decides for an issue whose members do the work. It needs a run when they
// have all finished, or when there is someone to take on or something to pass on.
func (p *planner) lead(issue *model.Issue) (needsRun bool) {
	if issue.Work.Head == "" || issue.Team.Phase.Planning() || p.steered(issue) {
		return true
	}
	var moving, stuck, idle *model.Issue
	handed := false
	for _, member := range p.graph.teams[issue] {
		switch {
		case member.Member == nil && p.graph.outsideBlocker(issue, issue) == nil:
			return true
		case member.Member == nil:
			idle = cmp.Or(idle, member)
		case member.Handed():
			handed = true
		case member.State == model.Parked:
			if stuck == nil || member.Reason == model.Question && stuck.Reason != model.Question {
				stuck = member
			}
		case member.State == model.InProgress, member.State == model.Landing, member.State.Active() && p.graph.heldUpBy(member) == nil:
			moving = cmp.Or(moving, member)
		default:
			idle = cmp.Or(idle, member)
		}
	}
	switch {
	case moving != nil && p.deserted(issue):
		p.Park = append(p.Park, Ruling{Issue: issue, Stuck: moving.Identifier, Outcome: model.Park(model.AgentFailed, p.whyDeserted(issue, stuck))})
	case moving != nil:
		p.wait(Wait{Issue: issue, Kind: ForTeam, Other: moving})
	case issue.Team.Rivals && handed, stuck == nil && idle == nil:
		return true
	case stuck != nil:
		p.Park = append(p.Park, Ruling{Issue: issue, Stuck: stuck.Identifier, Outcome: model.Park(stuck.Reason, describeStuck(stuck))})
	case !p.parkKnotted(issue, p.graph.outsideBlocker(issue, issue)):
		p.wait(Wait{Issue: issue, Kind: ForTeam, Other: idle})
	}
	return false
}

func describeStuck(member *model.Issue) string {
	if member.Member.Rival {
		return "no try succeeded; " + member.Identifier + ": " + member.Detail
	}
	return "its task " + member.Identifier + ": " + member.Detail
}

// deserted reports whether a team has tasks to start, and nobody to give them to.
func (p *planner) deserted(leader *model.Issue) bool {
	// A team within the team needs a worker again before it can finish.
	busy := slices.ContainsFunc(p.graph.teams[leader], func(m *model.Issue) bool {
		return m.IsTask() && m.TaskStatus() == model.TaskInProgress && !m.Leading()
	})
	return len(leader.Team.Records) > 0 && !busy && p.freeWorker(leader, "") == ""
}

func (p *planner) whyDeserted(leader, stuck *model.Issue) string {
	if stuck == nil {
		return "all its workers are quarantined; see `podium team health -n " + leader.Team.Name + "`"
	}
	return describeStuck(stuck) + "\nAll its workers are quarantined."
}

// taken lists a team's tasks that a worker has, or whose work has yet to join the branch.
func (p *planner) taken(leader *model.Issue) []*model.Issue {
	if _, known := p.takenBy[leader]; !known {
		p.takenBy[leader] = slices.DeleteFunc(slices.Clone(p.graph.teams[leader]), func(m *model.Issue) bool {
			return !m.IsTask() || m.TaskStatus() != model.TaskInProgress && m.LiveRun == 0
		})
	}
	return p.takenBy[leader]
}

// freeWorker returns a worker that may take a task, the preferred one if possible, or "".
func (p *planner) freeWorker(leader *model.Issue, preferred string) (free string) {
	busy := map[string]bool{}
	for _, task := range p.taken(leader) {
		if assigned := p.Assigned[task.ID].Worker; assigned != "" {
			busy[assigned] = true
		} else if task.Member.Lease != nil || task.LiveRun != 0 && task.LiveFrom != model.Landing {
			busy[task.Member.Worker] = true
		}
	}
	for n := p.Workflow.Team.Of(leader.Team).MaxWorkers; n > 0; n-- {
		if name := model.WorkerName(n); !busy[name] && leader.Team.Record(name).Quarantine == "" {
			if free = name; name == preferred {
				break
			}
		}
	}
	return free
}

// staff finds a worker for a task whose files no other is changing.
func (p *planner) staff(task *model.Issue) (worker string, wait Wait, waits bool) {
	leader := p.graph.leader(task)
	if !task.IsTask() || leader == nil || task.Member.Reported {
		return "", Wait{}, false
	}
	if other, file := Clash(task, p.taken(leader)); other != nil {
		return "", Wait{Kind: ForFiles, Other: other, Name: file}, true
	}
	worker = p.freeWorker(leader, task.Member.Worker)
	return worker, Wait{Kind: ForWorker, Other: leader, Limit: p.Workflow.Team.Of(leader.Team).MaxWorkers}, worker == ""
}

// Clash returns one of some tasks that owns a file of another's.
func Clash(task *model.Issue, others []*model.Issue) (other *model.Issue, file string) {
	for _, other := range others {
		if file := task.Member.SharedFile(other.Member); file != "" && other.ID != task.ID {
			return other, file
		}
	}
	return nil, ""
}

// idleMember decides for a member that no run holds and that is not queued.
func (p *planner) idleMember(issue *model.Issue) {
	leader, lease := p.graph.leader(issue), issue.Member.Lease
	switch {
	case issue.Handed():
		p.wait(Wait{Issue: issue, Kind: ForDelivery})
	case lease != nil && p.Now.Before(lease.Until):
		p.wait(Wait{Issue: issue, Kind: ForLease, Until: lease.Until})
	case lease != nil:
		p.Release = append(p.Release, issue)
	case issue.State != model.Landing || leader == nil:
		p.wait(Wait{Issue: issue, Kind: ForPerson})
	default:
		p.queueToJoin(issue, leader)
	}
}

func joining(task *model.Issue) bool { return task.LiveFrom == model.Landing }

// queueToJoin puts a finished task in its team's batch. Each team has a queue of its own, so none waits for the base branch's checks.
func (p *planner) queueToJoin(task, leader *model.Issue) {
	wait, waits := p.teamObstacle(task)
	switch {
	case waits:
		wait.Issue = task
		p.wait(wait)
	case p.Now.Before(task.RetryAt):
		p.wait(Wait{Issue: task, Kind: ForRetry, Until: task.RetryAt})
	case slices.ContainsFunc(p.taken(leader), joining):
		p.wait(Wait{Issue: task, Kind: ForBatch})
	default:
		at := slices.IndexFunc(p.Join, func(batch []*model.Issue) bool { return batch[0].Parent == task.Parent })
		if at < 0 {
			at, p.Join = len(p.Join), append(p.Join, nil)
		}
		p.Join[at] = append(p.Join[at], task)
	}
}

// Release queues a task again that a worker from outside had claimed.
func Release(task *model.Issue, why string) {
	member := *task.Member
	member.Lease = nil
	task.State, task.Detail, task.Member = model.Todo, why, &member
}

// NoteResult updates the record of the worker that had a task, and reports whether that put it in quarantine.
func NoteResult(leader *model.Issue, worker string, failed bool) (quarantined bool) {
	leader.Team = leader.Team.Clone()
	record := leader.Team.Record(worker)
	if record.Errors++; !failed {
		record.Errors, record.Restarts = 0, 0
	}
	if quarantined = record.Errors >= quarantineAfter && record.Quarantine == ""; quarantined {
		record.Quarantine = fmt.Sprintf("%d errors in a row", record.Errors)
	}
	leader.Team.Remember(record)
	return quarantined
}

// Resume sets a team to work again for the sake of one member, with a fresh allowance if that has work to do.
func Resume(leader, member *model.Issue) {
	if leader.State == model.Parked && !member.State.Closed() {
		leader.Allowance = model.Allowance{}
	}
	leader.State, leader.Reason, leader.Detail, leader.Work.Approved = model.InProgress, "", "", ""
	leader.Team = leader.Team.Clone()
	if leader.Team.Stuck = ""; leader.Team.Phase == model.TeamVerify && !leader.Team.Rivals {
		leader.Team.Phase = model.TeamExec
	}
	// Otherwise it might have nobody to go on with.
	leader.Team.Records = slices.DeleteFunc(leader.Team.Records, func(r model.WorkerRecord) bool { return r.Errors >= quarantineAfter })
}
