package plan

import (
	"slices"

	"podium/internal/model"
	"podium/internal/workflow"
)

// place finds the host of a cluster that is to run an issue: the one that has its workspace
// and conversation if that has room, else the least busy. Outside a cluster there is none to find.
func (p *planner) place(issue *model.Issue, fallback bool) (best *model.Host, wait Wait, waits bool) {
	if p.Snapshot.Hosts == nil {
		slots := p.Snapshot.Controls.Scheduler.Slots
		return nil, Wait{Kind: ForHost, Name: "waits for a slot: the scheduler was started with --slots"}, slots != nil && p.running >= *slots
	}
	if !slices.ContainsFunc(p.Snapshot.Hosts, p.hasRoom) {
		return nil, Wait{Kind: ForHost, Name: "waits for a worker with a free slot"}, true
	}
	wf := Assignment{Fallback: fallback}.Workflow(issue, p.Workflow)
	for _, host := range p.Snapshot.Hosts {
		switch {
		case !p.hasRoom(host) || !runs(host, wf):
		case host.Name == issue.Work.Host:
			return host, Wait{}, false
		case best == nil || p.runningByHost[host.Name]*best.Slots < p.runningByHost[best.Name]*host.Slots:
			best = host
		}
	}
	return best, Wait{Kind: ForHost, Name: "waits for a worker that has " + wf.Agent.Kind + " and a free slot"}, best == nil
}

// hasRoom passes over a host that has missed a few beats, so that no run waits out its loss.
func (p *planner) hasRoom(host *model.Host) bool {
	return host.Problem == "" && host.Silence < 3*model.BeatEvery && p.runningByHost[host.Name] < host.Slots
}

func runs(host *model.Host, wf *workflow.Workflow) bool {
	return slices.Contains(host.Kinds, wf.Agent.Kind) && (wf.Review.Agent == nil || slices.Contains(host.Kinds, wf.Review.Agent.Kind))
}
