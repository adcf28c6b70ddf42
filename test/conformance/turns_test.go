package conformance

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"podium/internal/agent"
	"podium/test/scripted"
)

var errStopped = errors.New("stopped by the test")

func TestTwoTurnsCommitWorkAndCountExactly(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		session := r.start()
		if n := len(r.model.Requests()); n != 0 {
			t.Errorf("starting made %d model requests", n)
		}
		if result := r.turn(session, "echo one >file"); result != (agent.Result{Message: "done"}) {
			t.Errorf("got %+v", result)
		}
		r.wantExactUsage()
		r.turn(session, "echo two >>file && git add file && git commit -qm work")
		r.wantExactUsage()
		if got := r.git("show", "HEAD:file"); got != "one\ntwo" {
			t.Errorf("committed %q", got)
		}
		if status := r.git("status", "--porcelain"); status != "" {
			t.Errorf("the agent littered the workspace:\n%s", status)
		}
		if said := r.emitted(agent.Said); len(said) != 2 || said[1].Text != "done" {
			t.Errorf("said %+v", said)
		}
		if got := session.Conversation(); (got != "") != r.can(keepsConversation) {
			t.Errorf("the conversation is %q", got)
		}
		if !r.can(usesModel) {
			return
		}
		if last := r.lastRequest(); len(last.Messages) != 2 || r.name != "acp-gemini" && last.Conversation != session.Conversation() {
			t.Errorf("the second turn was in conversation %s with messages %q", last.Conversation, last.Messages)
		}
		started, finished := r.emitted(agent.ToolStarted), r.emitted(agent.ToolFinished)
		if len(started) != 2 || len(finished) != 2 || started[0].Tool != agent.ToolShell || !strings.Contains(started[0].Text, "echo one") {
			t.Errorf("started %+v, finished %+v", started, finished)
		}
	})
}

func TestMessageThatStartsWithASlashReachesTheModel(t *testing.T) {
	forEachKind(t, scripted.Steps(), func(t *testing.T, r *rig) {
		const message = "/cost is a route that returns 500"
		r.turn(r.start(), message)
		if got := r.lastRequest().Message(); got != message && (r.kindName != "acp" || got != "Message: "+message) {
			t.Errorf("the model got %q", got)
		}
	}, usesModel)
}

func TestSteeringWithNoTurnIsRefused(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		if err := r.start().Steer(r.ctx, "early"); !errors.Is(err, agent.ErrNotSteered) {
			t.Errorf("got %v", err)
		}
	})
}

func TestSteeringDuringACommandIsSeenBeforeTheTurnEnds(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		session, gate := r.start(), r.pipe("gate")
		wait := begin(r.ctx, session, "cat gate")
		held := gate.open(os.O_WRONLY)
		must(t, session.Steer(r.ctx, "echo steered >file"))
		must(t, held.Close())
		_, err := wait()
		must(t, err)
		if got := r.read("file"); got != "steered" {
			t.Errorf("got %q", got)
		}
		r.wantExactUsage()
	}, takesSteering)
}

func TestSteeringDuringTheLastRequestIsSeenBeforeTheTurnEnds(t *testing.T) {
	forEachKind(t, nil, func(t *testing.T, r *rig) {
		var session agent.Session
		started := make(chan struct{})
		r.rescript(func(request scripted.Request) scripted.Reply {
			if <-started; request.Message() == "first" && len(r.model.Requests()) == 1 {
				if err := session.Steer(r.ctx, "second"); err != nil {
					t.Error(err)
				}
			}
			return scripted.Say("saw " + request.Message())
		})
		session = r.start()
		close(started)
		if got := r.turn(session, "first").Message; got != "saw second" {
			t.Errorf("the last word was %q", got)
		}
	}, takesSteering)
}

func TestInterruptKillsTheCommandAndKeepsTheSession(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		session, alive := r.start(), r.pipe("alive")
		ctx, cancel := context.WithCancelCause(r.ctx)
		defer cancel(nil)
		wait := begin(ctx, session, "sleep 600 >alive")
		awaitEnd := alive.awaitWriter()
		cancel(errStopped)
		if _, err := wait(); !errors.Is(err, errStopped) {
			t.Fatalf("got %v", err)
		}
		awaitEnd()
		r.wantUsage(r.lostToInterrupt())
		if started, finished := len(r.emitted(agent.ToolStarted)), len(r.emitted(agent.ToolFinished)); started != finished {
			t.Errorf("%d tools started and %d finished", started, finished)
		}
		r.turn(session, "true")
		r.wantUsage(r.lostToInterrupt())
	})
}

// lostToInterrupt is how many requests go uncounted when a command is cut short.
func (r *rig) lostToInterrupt() int64 {
	if r.can(countsInterrupted) {
		return 0
	}
	return 1
}

func TestInterruptEndsAModelRequestThatHangs(t *testing.T) {
	forEachKind(t, nil, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancelCause(r.ctx)
		defer cancel(nil)
		r.rescript(func(request scripted.Request) scripted.Reply {
			if request.Message() != "hang" {
				return scripted.Say("done")
			}
			cancel(errStopped)
			return scripted.Hang()
		})
		session := r.start()
		if _, err := session.Turn(ctx, "hang"); !errors.Is(err, errStopped) {
			t.Fatalf("got %v", err)
		}
		r.turn(session, "go on")
		r.wantExactUsage()
	}, usesModel)
}

func TestCloseLeavesNoProcess(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		session, alive := r.start(), r.pipe("alive")
		// Job control puts the first sleep in a process group of its own.
		wait := begin(r.ctx, session, `bash -c 'set -m; exec 3>alive; sleep 600 & sleep 600'`)
		awaitEnd := alive.awaitWriter()
		session.Close()
		awaitEnd()
		if _, err := wait(); err == nil {
			t.Error("a turn that was cut short succeeded")
		}
	})
}

func TestResumeCountsOnlyNewSpending(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		first := r.start()
		r.turn(first, "echo one")
		first.Close()

		r.launch.Resume = first.Conversation()
		second := r.start()
		r.turn(second, "echo two >file && git add file && git commit -qm work")
		if got := r.lastRequest().Messages; len(got) != 2 || got[0] != "echo one" || second.Conversation() != first.Conversation() {
			t.Errorf("resumed as %s with %q", second.Conversation(), got)
		}
		if got := r.git("show", "HEAD:file"); got != "two" {
			t.Errorf("committed %q", got)
		}
		r.wantExactUsage()
	}, keepsConversation)
}

func TestResumeAfterSIGKILL(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		first := r.start()
		r.turn(first, "echo one")
		// The pause lets the agent save its history, which it does in the background with no sign.
		// The command's parent is the agent itself.
		if _, err := first.Turn(r.ctx, "sleep 1; kill -KILL $PPID"); err == nil {
			t.Fatal("the turn of a killed agent succeeded")
		}
		first.Close()

		r.launch.Resume = first.Conversation()
		r.turn(r.start(), "echo three")
		if got := r.lastRequest().Messages; !slices.Contains(got, "echo one") {
			t.Errorf("resumed with %q", got)
		}
		r.wantUsage(r.lostToInterrupt())
	}, keepsConversation)
}

func TestResumeOfAnUnknownConversation(t *testing.T) {
	forEachKind(t, obey, func(t *testing.T, r *rig) {
		r.launch.Resume = "0198c0de-0000-7000-8000-000000000000"
		if _, err := r.kind.Start(r.ctx, r.launch); !errors.Is(err, agent.ErrNoConversation) {
			t.Errorf("got %v", err)
		}
	})
}

func TestQuestionEndsTheTurnAndItsAnswerResumesIt(t *testing.T) {
	script := func(r scripted.Request) scripted.Reply {
		if r.Message() == "yes" {
			return scripted.Say("thanks")
		}
		return scripted.Ask("Drop the table?")
	}
	forEachKind(t, script, func(t *testing.T, r *rig) {
		first := r.start()
		if got := r.turn(first, "migrate").Question; got != "Drop the table? (yes / no)" {
			t.Errorf("the question is %q", got)
		}
		if n := len(r.model.Requests()); n != 1 {
			t.Errorf("the agent went on, making %d requests", n)
		}
		r.wantExactUsage()
		first.Close()

		r.launch.Resume = first.Conversation()
		if got := r.turn(r.start(), "yes"); got != (agent.Result{Message: "thanks"}) {
			t.Errorf("got %+v", got)
		}
		if !strings.Contains(r.lastRequest().Body, "Drop the table?") {
			t.Error("the model got an answer without its question")
		}
		r.wantExactUsage()
	}, asksQuestions)
}
