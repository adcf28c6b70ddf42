package crew

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

const (
	// A busy worker counts seconds on its screen. One that shows an error has stopped for
	// good once its screen stands still for settled; one that shows none, after idle.
	settled = 5 * time.Second
	idle    = 30 * time.Second

	glance = 300 * time.Millisecond

	reminder = "Nobody will answer you. If a task of yours is still open, finish it now and set it to completed, or to failed with the reason."

	// maxUnread is how many lists of tasks in a row may fail. One may meet a file that is being written.
	maxUnread = 3

	terminals = "/dev/pts"
)

// team is one turn's.
type team struct {
	*session
	leader *leader
	began  time.Time
	// started says that the program's start has ended well.
	started bool
	tasks   taskList
	unread  int
	// screens has the last of every worker, since the programs close the pane of one that
	// fails to start. deserted says that no pane is left.
	screens  []screen
	deserted bool
	// changed is when a screen or a task last did.
	changed time.Time
	// reminded says that the workers have had a reminder since a task last changed.
	reminded bool
}

// start sets the program going. follow learns how that ends.
func (t *team) start(ctx context.Context) error {
	usage, err := t.leader.do(ctx, findPrograms)
	if err != nil {
		return err
	}
	if _, err := t.leader.do(ctx, makeRoom); err != nil {
		return fmt.Errorf("%s needs a folder of its own in the workspace: %w", t.kind.name, err)
	}
	if _, err := t.leader.do(ctx, openTerminal); err != nil {
		if t.launch.Sandboxed && !slices.Contains(t.launch.Writable, terminals) {
			return fmt.Errorf("%s runs its workers in tmux, which needs terminals: add %s to sandbox.writable in WORKFLOW.md and restart (tmux: %w)", t.kind.name, terminals, err)
		}
		return fmt.Errorf("tmux: %w", err)
	}
	start := startTeam
	if t.launch.Crew.Ralph && strings.Contains(usage, "team [ralph]") {
		start = startRalph
	} else if t.launch.Crew.Ralph {
		t.noticeOnce(fmt.Sprintf("%[1]s.ralph has no effect, because this version of %[1]s has no `team ralph`. "+
			"Podium's checks do that job: while they fail, the work goes back to a team", t.kind.name))
	}
	t.began, t.changed = time.Now(), time.Now()
	_, err = t.leader.do(ctx, start)
	return err
}

// follow returns when all of the team's tasks are completed, or cannot be.
func (t *team) follow(ctx context.Context) (agent.Result, error) {
	for {
		// Tasks are read last, so that a worker which finishes and leaves is not missed for dead.
		for _, step := range []func(context.Context) error{t.readStart, t.readScreens, t.readTasks} {
			if err := step(ctx); err != nil {
				return agent.Result{}, err
			}
		}
		t.returnLogins()
		if t.started && t.unread == 0 && len(t.tasks.unfinished()) == 0 {
			return agent.Result{Message: t.tasks.summary()}, nil
		}
		if err := t.keepGoing(ctx); err != nil {
			return agent.Result{}, err
		}
		if err := t.pause(ctx); err != nil {
			return agent.Result{}, err
		}
	}
}

// pause waits for the next look. During the start it keeps reading the screens,
// because OMC closes a worker's pane about a second after an error shows there.
func (t *team) pause(ctx context.Context) error {
	over := time.After(t.launch.Crew.PollInterval)
	for {
		var again <-chan time.Time
		if !t.started {
			again = time.After(glance)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-over:
			return nil
		case <-again:
			if err := t.readScreens(ctx); err != nil {
				return err
			}
		}
	}
}

func (t *team) readStart(ctx context.Context) error {
	if t.started {
		return nil
	}
	a, err := t.leader.ask(ctx, startResult)
	switch {
	case err != nil:
		return agent.StartFault(err)
	case a.code == notYet:
		return nil
	case a.code == 0:
		t.started = true
		return nil
	case strings.Contains(a.text, "native mutex process error"):
		return &model.Fault{Cause: model.CauseMissing, Message: "OMX cannot run its native runtime, omx-runtime. " +
			"`npm install -g oh-my-codex` downloads it; or build it from that package and export " + runtimeVariable}
	}
	if err := trouble(t.screens); err != nil {
		return err
	}
	return agent.StartFault(fmt.Errorf("%w%s", a.err(), showing(t.screens)))
}

func (t *team) readScreens(ctx context.Context) error {
	output, err := t.leader.do(ctx, showScreens)
	if err != nil {
		return err
	}
	screens := parseScreens(output)
	t.deserted = len(screens) == 0
	for _, now := range screens {
		i := slices.IndexFunc(t.screens, func(s screen) bool { return s.pane == now.pane })
		if i < 0 {
			i, t.screens = len(t.screens), append(t.screens, screen{})
		}
		if t.screens[i] != now {
			t.screens[i], t.changed = now, time.Now()
			t.report.Alive()
		}
	}
	return nil
}

func (t *team) readTasks(ctx context.Context) error {
	a, err := t.leader.ask(ctx, listTasks)
	if err != nil {
		return err
	}
	tasks, err := parseTasks(a.text)
	if a.code == notYet {
		err = errors.New("it has no team")
	}
	switch {
	case err == nil:
		t.unread = 0
		if t.tasks.update(tasks, &t.report) {
			t.changed, t.reminded = time.Now(), false
		}
	case t.started:
		if t.unread++; t.unread == maxUnread {
			return fmt.Errorf("%s does not list the team's tasks: %w", t.kind.name, err)
		}
	}
	return nil
}

// keepGoing returns the reason why the team will not finish, if there is one.
func (t *team) keepGoing(ctx context.Context) error {
	still := time.Since(t.changed)
	if still >= settled || t.started && t.deserted {
		if err := trouble(t.screens); err != nil {
			return err
		}
	}
	open := t.tasks.unfinished()
	switch limit := t.launch.Crew.StartupTimeout; {
	case !t.started && t.screens == nil && time.Since(t.began) >= limit:
		return agent.StartFault(fmt.Errorf("%[1]s opened no worker within %[2]s (%[1]s.startup_timeout_ms)", t.kind.name, limit))
	case !t.started || t.unread > 0:
		return nil
	case open.any(failed) && !open.any(inProgress):
		return fmt.Errorf("the team did not finish:\n%s", open)
	case t.deserted && !t.tasks.takenUp():
		return agent.StartFault(fmt.Errorf("no worker took up a task%s", showing(t.screens)))
	case t.deserted:
		return fmt.Errorf("the team's workers have all exited:\n%s%s", open, showing(t.screens))
	case still < idle:
		return nil
	case t.reminded:
		return fmt.Errorf("the team's workers have stopped, also after a reminder:\n%s%s", open, showing(t.screens))
	}
	t.report.Notice("the workers are idle with tasks open, so they get a reminder")
	t.changed, t.reminded = time.Now(), true
	_, err := t.leader.do(ctx, remindWorkers)
	return err
}
