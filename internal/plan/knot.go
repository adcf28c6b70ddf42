package plan

import (
	"fmt"
	"slices"

	"podium/internal/model"
)

// parkKnotted parks a team that waits for a blocker which waits for the team, and reports whether it did.
// The board refuses a cycle of blockers, but this one also goes through parents, and only if they are teams.
func (p *planner) parkKnotted(team, blocker *model.Issue) bool {
	if blocker == nil || len(p.graph.teams[team]) == 0 || !p.graph.waitsFor(blocker, team, map[*model.Issue]bool{}) {
		return false
	}
	p.Park = append(p.Park, Ruling{Issue: team, Outcome: model.Park(model.Conflict, fmt.Sprintf(
		"its team waits for %s, which waits for the team; make %[1]s a child of %s, or remove a link between them, and then retry", blocker.Identifier, team.Identifier))})
	return true
}

// waitsFor reports whether an issue cannot finish before a team has.
func (g *graph) waitsFor(issue, team *model.Issue, seen map[*model.Issue]bool) bool {
	switch {
	case issue == nil || seen[issue] || issue.State.Closed() || g.within(team, issue):
		return false
	case issue == team || g.within(issue, team):
		return true
	}
	seen[issue] = true
	needs := append(slices.Concat(g.blockers(issue), g.teams[issue]), g.leader(issue))
	return slices.ContainsFunc(needs, func(other *model.Issue) bool { return g.waitsFor(other, team, seen) })
}
