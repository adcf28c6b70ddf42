package control

import (
	"context"
	"time"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Pause keeps new runs from starting. Live ones go on.
func Pause(p *project.Project) error {
	return p.Store.ChangeControls(func(c *model.Controls) { c.PauseAt = time.Now() })
}

// Resume lifts a pause, and has every hold tried at once. With a duration, runs may start for so
// long even outside the workflow's hours. Then it pauses, unless only those hours held it before.
func Resume(p *project.Project, duration time.Duration) error {
	wf, err := p.Workflow()
	hasHours := err == nil && wf.Hours != nil
	return p.Store.ChangeControls(func(c *model.Controls) {
		now := time.Now()
		pauses := duration > 0 && (!hasHours || !c.PauseAt.IsZero())
		if c.PauseAt, c.OpenUntil = (time.Time{}), now.Add(duration); pauses {
			c.PauseAt = c.OpenUntil
		}
		for i := range c.Holds {
			c.Holds[i].Until, c.Holds[i].Trials = now, 0
		}
	})
}

// Refresh has a live scheduler read its tracker now. It reports whether that was asked for already.
func Refresh(p *project.Project) (coalesced bool, err error) {
	controls, err := store.Get(p.Store, (*store.Tx).Controls)
	if err != nil || controls.Scheduler.Host == 0 || controls.Scheduler.Refresh {
		return controls.Scheduler.Refresh, err
	}
	return false, p.Store.ChangeControls(func(c *model.Controls) { c.Scheduler.Refresh = true })
}

// AskToStop asks the scheduler, if there is one, to save its runs and end.
func AskToStop(p *project.Project) error {
	return p.Store.ChangeControls(func(c *model.Controls) { c.Scheduler.Stop = c.Scheduler.Host != 0 })
}

// Stop asks the scheduler to save its runs and end, and waits until it has.
// It returns that scheduler's pid, or 0 if none was running.
func Stop(ctx context.Context, p *project.Project) (int, error) {
	pid, began, seen := p.SchedulerPid(), time.Now(), false
	// The lock is released last, with no commit after it, so this has to poll.
	for pause := time.Millisecond; pid != 0 && p.SchedulerPid() == pid; pause = min(2*pause, 100*time.Millisecond) {
		// One that is only just starting has yet to say who it is, and will clear the request.
		controls, err := store.Get(p.Store, (*store.Tx).Controls)
		if err == nil && controls.Scheduler.Host != 0 && !controls.Scheduler.Stop {
			err = AskToStop(p)
		}
		if err != nil {
			return pid, err
		}
		if seen = seen || controls.Scheduler.Host != 0; !seen && time.Since(began) > startAllowance {
			return pid, model.Errorf(model.CodeSchedulerRunning, "the scheduler (pid %d) uses another state folder; run `podium stop` with its PODIUM_HOME, or `kill %d`", pid, pid)
		}
		select {
		case <-ctx.Done():
			return pid, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
	return pid, nil
}

// startAllowance is how long a scheduler may hold the lock without being in the store.
const startAllowance = 5 * time.Second
