package plan

import "podium/internal/model"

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
