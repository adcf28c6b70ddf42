package worker

import (
	"context"

	"podium/internal/agent"
)

// Examine says how the agent is logged in, or "" for a kind that cannot tell without a turn.
func (w *Worker) Examine(ctx context.Context) (login string, err error) {
	if examiner, can := w.session.(agent.Examiner); can {
		return examiner.Examine(ctx)
	}
	return "", nil
}
