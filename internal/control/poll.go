package control

import (
	"context"
	"log/slog"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/tickets"
)

// Poll mirrors the hosted tracker once, and starts nothing.
func Poll(ctx context.Context, p *project.Project, log *slog.Logger) error {
	wf, err := p.Workflow()
	if err != nil {
		return err
	}
	if !wf.Tracker.Hosted() {
		return model.Errorf(model.CodeWrongState, "the issues are on Podium's own board, so there is no tracker to read")
	}
	if pid := p.SchedulerPid(); pid != 0 {
		return model.Errorf(model.CodeSchedulerRunning, "a scheduler is running (pid %d), and reads the tracker itself", pid)
	}
	mirror, err := tickets.New(p, wf, log)
	if err != nil {
		return err
	}
	return mirror.Once(ctx)
}
