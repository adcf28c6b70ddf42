package crew

import (
	"context"

	"podium/internal/agent"
)

// session is what the teams of one launch share. They run one at a time.
type session struct {
	kind    Kind
	launch  agent.Launch
	workers []worker
	// env is what the workers' programs need.
	env     []string
	report  agent.Reporter
	noticed map[string]bool
}

func (s *session) runTeam(ctx context.Context, message string) (agent.Result, error) {
	if err := s.writeFolder(message); err != nil {
		return agent.Result{}, agent.StartFault(err)
	}
	leader, err := s.spawnLeader()
	if err != nil {
		return agent.Result{}, agent.StartFault(err)
	}
	defer s.report.FinishTools()
	defer s.returnLogins()
	defer leader.stop()

	t := &team{session: s, leader: leader}
	if err := t.start(ctx); err != nil {
		return agent.Result{}, agent.StartFault(err)
	}
	return t.follow(ctx)
}

func (s *session) returnLogins() {
	for _, w := range s.workers {
		if w.returnLogin == nil {
			continue
		}
		if err := w.returnLogin(s.launch); err != nil {
			s.noticeOnce(err.Error())
		}
	}
}

func (s *session) noticeOnce(text string) {
	if !s.noticed[text] {
		s.noticed[text] = true
		s.report.Notice(text)
	}
}
