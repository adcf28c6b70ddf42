package plan

import (
	"slices"

	"podium/internal/model"
	"podium/internal/workflow"
)

// graph answers what an issue's blockers allow.
type graph struct {
	issues   map[string]*model.Issue
	workflow *workflow.Workflow
	ready    map[*model.Issue]bool
	// teams has the open issues that work for each other, or will, oldest first.
	teams map[*model.Issue][]*model.Issue
}

func newGraph(snapshot *model.Snapshot, wf *workflow.Workflow) *graph {
	g := &graph{issues: snapshot.Issues, workflow: wf, ready: map[*model.Issue]bool{}, teams: map[*model.Issue][]*model.Issue{}}
	for _, issue := range snapshot.InOrder {
		if leader := g.leader(issue); leader != nil && !issue.State.Closed() {
			g.teams[leader] = append(g.teams[leader], issue)
		}
	}
	return g
}

func (g *graph) blockers(issue *model.Issue) []*model.Issue {
	var blockers []*model.Issue
	for _, name := range issue.BlockedBy {
		// A parent that waited for its own task would wait for ever.
		if blocker := g.issues[name]; !g.within(blocker, issue) {
			blockers = append(blockers, blocker)
		}
	}
	return blockers
}

// unready returns a blocker that the issue cannot be built on yet, or nil.
func (g *graph) unready(issue *model.Issue) *model.Issue {
	for _, blocker := range g.blockers(issue) {
		if inTeam := g.leader(issue) != nil; inTeam && !g.reached(blocker, issue) || !inTeam && !g.supports(blocker) {
			return blocker
		}
	}
	return nil
}

// supports reports whether other work may start from an issue's: it is done, or
// it is finished and rests on the current work of blockers that support it in turn.
func (g *graph) supports(issue *model.Issue) bool {
	if issue.State == model.Done {
		return true
	}
	ready, known := g.ready[issue]
	if !known {
		ready = g.workflow.Delivery.Stack && offersCode(issue) && !g.stale(issue) && g.unready(issue) == nil
		g.ready[issue] = ready
	}
	return ready
}

func offersCode(issue *model.Issue) bool {
	finished := issue.State == model.Review || issue.State == model.Landing
	return finished && issue.Type == model.Code && issue.Member == nil && issue.Work.Sound()
}

func (g *graph) stale(issue *model.Issue) bool { return Stale(issue, g.blockers(issue)) }

func (g *graph) needsRestack(issue *model.Issue) bool { return offersCode(issue) && g.stale(issue) }

// Stale reports whether an issue's work rests on anything but its blockers' current work.
func Stale(issue *model.Issue, blockers []*model.Issue) bool {
	for name := range issue.Work.StackedOn {
		if !slices.Contains(issue.BlockedBy, name) {
			return true
		}
	}
	return slices.ContainsFunc(blockers, func(blocker *model.Issue) bool {
		if head, stacked := issue.Work.StackedOn[blocker.Identifier]; stacked {
			return !blocker.Work.IsAt(head)
		}
		return blocker.State != model.Done
	})
}
