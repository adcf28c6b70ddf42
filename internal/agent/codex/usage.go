package codex

import (
	"podium/internal/agent"
	"podium/internal/model"
)

// usage follows one thread's tokens. Raw events announce each request as it
// ends, but only on a thread that this process began. Totals always come, but
// only after the request's tool has finished.
type usage struct {
	meter agent.Meter
	// total is the thread's last stated total, and spent the part of it that this process added.
	total, spent model.Usage
	stated       bool
}

func (t tokens) usage() model.Usage {
	return model.Usage{Input: t.Input - t.Cached, Cached: t.Cached, Output: t.Output, Counted: true}
}

func (s *session) totalUpdated(n notification) {
	thread := s.thread(n.ThreadID)
	u, total := &thread.usage, n.TokenUsage.Total.usage()

	// Any thread but a new one of ours may begin with tokens that were counted elsewhere.
	if !u.stated && (s.launch.Resume != "" || n.ThreadID != s.threadID) {
		switch {
		case n.TurnID != "" && n.TurnID != thread.liveTurn:
			u.total = total // the replay of an earlier process's total
		case n.TokenUsage.Last != nil:
			u.total = agent.Excess(total, n.TokenUsage.Last.usage())
		}
	}
	// Summing increases, in place of subtracting the first total, survives a total that restarts.
	u.spent = u.spent.Add(agent.Excess(total, u.total))
	u.total, u.stated = total, true
	s.report.Used(u.meter.Total(u.spent), s.model)
}
