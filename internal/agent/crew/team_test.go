package crew

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
	"podium/internal/model"
)

// phase is how a team looks from some time on.
type phase struct {
	from time.Duration
	// start is nil for a start that has ended well.
	start *answer
	tasks string
	// screen is that of the one worker, which has none if it is empty. A busy one counts seconds.
	screen string
	busy   bool
}

const pending status = "pending"

var starting = &answer{code: notYet}

// listed renders the answer to list-tasks, for tasks with these statuses.
func listed(statuses ...status) string {
	var tasks []string
	for i, s := range statuses {
		tasks = append(tasks, fmt.Sprintf(`{"id":"%d","subject":"Part","status":%q,"owner":"worker-%[1]d","result":"Word %[1]d."}`, i+1, s))
	}
	return `{"ok":true,"operation":"list-tasks","data":{"tasks":[` + strings.Join(tasks, ",") + `]}}`
}

// stage plays leader.sh, for a team that goes through phases.
type stage struct {
	phases  []phase
	events  []agent.Event
	stdin   *io.PipeWriter
	stdout  *io.PipeReader
	stopped bool
}

func (s *stage) Stdin() io.WriteCloser { return s.stdin }
func (s *stage) Stdout() io.Reader     { return s.stdout }
func (s *stage) Wait() error           { return nil }
func (s *stage) Stop()                 { s.stopped, _, _ = true, s.stdin.Close(), s.stdout.Close() }

func (s *stage) spawn(string, []string) (agent.Process, error) {
	var in *io.PipeReader
	var out *io.PipeWriter
	in, s.stdin = io.Pipe()
	s.stdout, out = io.Pipe()
	began := time.Now()
	go func() {
		for lines := bufio.NewScanner(in); lines.Scan(); {
			a := s.answer(request(lines.Text()), time.Since(began))
			_, _ = fmt.Fprintf(out, "|%s\n=%d\n", strings.ReplaceAll(a.text, "\n", "\n|"), a.code)
		}
	}()
	return s, nil
}

func (s *stage) answer(r request, at time.Duration) answer {
	var now phase
	for _, p := range s.phases {
		if p.from <= at {
			now = p
		}
	}
	switch {
	case r == startResult && now.start != nil:
		return *now.start
	case r == listTasks && now.tasks == "":
		return answer{code: notYet}
	case r == listTasks:
		return answer{text: now.tasks}
	case r == showScreens && now.busy:
		return answer{text: fmt.Sprintf("%%1\n %s\n Working (%s)", now.screen, at)}
	case r == showScreens && now.screen != "":
		return answer{text: "%1\n " + now.screen}
	}
	return answer{}
}

func (s *stage) open(t *testing.T) agent.Session {
	session, err := OMX().Start(t.Context(), agent.Launch{
		Home: t.TempDir(), Sandboxed: true, Spawn: s.spawn, Emit: func(e agent.Event) { s.events = append(s.events, e) },
		Crew: agent.CrewOptions{TeamSpec: "2", PollInterval: time.Second, StartupTimeout: 20 * time.Second},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session
}

func (s *stage) texts(kind agent.EventKind) (texts []string) {
	for _, e := range s.events {
		if e.Kind == kind {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

func TestHowATurnEnds(t *testing.T) {
	const refused = "■ unexpected status 401 Unauthorized: no such key"
	for name, test := range map[string]struct {
		phases []phase
		after  time.Duration
		cause  model.Cause
		says   string
	}{
		"the last task decides, not the first": {
			phases: []phase{{tasks: listed(completed, inProgress), busy: true}, {from: time.Hour, tasks: listed(completed, completed)}},
			after:  time.Hour, says: "Word 1.\n\nWord 2.",
		},
		"tasks may still be added during the start": {
			phases: []phase{{start: starting, tasks: listed(completed), busy: true}, {from: time.Minute, tasks: listed(completed, failed), busy: true}},
			after:  time.Minute, cause: model.CauseIssue, says: "task 2 (worker-2) failed: Word 2.",
		},
		"after a failure the others finish their work": {
			phases: []phase{{tasks: listed(failed, inProgress), busy: true}, {from: time.Minute, tasks: listed(failed, completed), busy: true}},
			after:  time.Minute, cause: model.CauseIssue, says: "task 1 (worker-1) failed",
		},
		"a task that drops from the list is not done": {
			phases: []phase{{tasks: listed(completed, inProgress), busy: true}, {from: time.Second, tasks: listed(completed)}},
			after:  time.Second, cause: model.CauseIssue, says: "have all exited:\ntask 2 (worker-2) in progress",
		},
		"a team without tasks is not done": {
			phases: []phase{{tasks: listed(), busy: true}},
			after:  2 * time.Second, cause: model.CauseIssue, says: "the team has no tasks",
		},
		"one list may fail": {
			phases: []phase{{tasks: "Error: EAGAIN", busy: true}, {from: time.Second, tasks: listed(completed)}},
			after:  time.Second, says: "Word 1.",
		},
		"idle workers get one reminder": {
			phases: []phase{{tasks: listed(inProgress), screen: "Shall I go on?"}},
			after:  2 * idle, cause: model.CauseIssue, says: "Shall I go on?",
		},
		"an error ends the turn once the worker has stopped": {
			phases: []phase{{start: starting, tasks: listed(pending), screen: refused}},
			after:  settled, cause: model.CauseLogin, says: "no such key",
		},
		"an error is nothing while the worker is busy": {
			phases: []phase{{tasks: listed(inProgress), screen: refused, busy: true}, {from: time.Minute, tasks: listed(completed)}},
			after:  time.Minute, says: "Word 1.",
		},
		"a failed start is blamed on what the worker showed": {
			phases: []phase{{start: starting, screen: refused}, {from: time.Second, start: &answer{text: "worker_notify_failed", code: 1}}},
			after:  time.Second, cause: model.CauseLogin, says: "no such key",
		},
		"a failed start is no success, whatever the tasks say": {
			phases: []phase{{start: &answer{text: "Error: no pane\n    at start (team.js:1)", code: 1}, tasks: listed(completed)}},
			cause:  model.CauseStart, says: "did not start: Error: no pane",
		},
		"the program gives up its workers, and yet starts": {
			phases: []phase{{start: starting}, {from: glance, start: starting, screen: "Trust this folder?"}, {from: 2 * glance, tasks: listed(pending)}},
			after:  time.Second, cause: model.CauseStart, says: "Trust this folder?",
		},
		"no worker comes": {
			phases: []phase{{start: starting}},
			after:  20 * time.Second, cause: model.CauseStart, says: "omx.startup_timeout_ms",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, began := &stage{phases: test.phases}, time.Now()
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
				defer cancel()
				result, err := s.open(t).Turn(ctx, "work")
				said := result.Message
				if err != nil {
					said = err.Error()
				}
				if cause, after := agenttest.Cause(err), time.Since(began); cause != test.cause || after != test.after || !strings.Contains(said, test.says) {
					t.Errorf("after %s, with cause %q: %s", after, cause, said)
				}
				if !s.stopped {
					t.Error("the team was not shut down")
				}
				if started, finished := s.texts(agent.ToolStarted), s.texts(agent.ToolFinished); len(started) != len(finished) {
					t.Errorf("%q started and %q finished", started, finished)
				}
			})
		})
	}
}

func TestEachTaskIsReportedOnceAndOnlyWhenTakenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{phases: []phase{
			{tasks: listed(pending, inProgress), busy: true},
			{from: 3 * time.Second, tasks: listed(pending, completed), busy: true},
			{from: 6 * time.Second, tasks: listed(completed, completed)},
		}}
		if _, err := s.open(t).Turn(t.Context(), "work"); err != nil {
			t.Fatal(err)
		}
		want := []string{"task 2 (worker-2): Part", "task 1 (worker-1): Part", "task 2 (worker-2) completed: Word 2.", "task 1 (worker-1) completed: Word 1."}
		if got := slices.Concat(s.texts(agent.ToolStarted), s.texts(agent.Said)); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestInterruptAndCloseShutTheTeamDown(t *testing.T) {
	errInterrupted := errors.New("interrupted")
	for _, want := range []error{errInterrupted, agent.ErrClosed} {
		synctest.Test(t, func(t *testing.T) {
			s := &stage{phases: []phase{{tasks: listed(inProgress), busy: true}}}
			session, began := s.open(t), time.Now()
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, errInterrupted)
			defer cancel()
			if errors.Is(want, agent.ErrClosed) {
				time.AfterFunc(time.Minute-time.Millisecond, session.Close)
			}
			if _, err := session.Turn(ctx, "work"); !errors.Is(err, want) || !s.stopped || time.Since(began) > time.Minute {
				t.Errorf("got %v after %s, want %v; stopped: %t", err, time.Since(began), want, s.stopped)
			}
		})
	}
}
