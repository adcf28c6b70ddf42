package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/store"
	"podium/test/hosted"
)

// This file is the conformance suite: what holds for every kind of tracker.

func TestManagedTicketGoesFromPickupToDone(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		g := r.newGate()
		r.write("agent.sh", `cat >prompt; `+g.script("working"))
		r.use("", "", managed)
		t := r.add("first")
		t.comment("Mind the gap.")
		start := r.onRemote("rev-parse main")
		d := r.start("--until-empty")
		agent := r.arrives(g)
		r.shows(t, r.working)
		agent.release()
		r.end(d, nil, 0)
		r.shows(t, r.review)
		r.contains(r.podium("diff", t.id), "+"+t.id+": first", "+Mind the gap.")
		if refs := r.onRemote("for-each-ref --format='%(objectname)'"); refs != start || len(t.comments()) != 1 {
			r.Fatalf("before the approval, the remote has %s and the ticket %q", refs, t.comments())
		}

		r.podium("approve", t.id)
		r.shows(t, r.done)
		if landed := *r.is(t.id, "done").Landed; r.onRemote("rev-parse main") != landed || r.onRemote("rev-parse main~") != start {
			r.Errorf("main is not one commit ahead, at %s", landed)
		}
		if comments := t.comments(); r.front != nil && (len(comments) != 2 || !strings.Contains(comments[1], "landed on main")) {
			r.Errorf("the ticket has the comments %q", comments)
		}
		r.podium("start", "--until-empty")
		if card := r.is(t.id, "done"); card.Attempts != 1 {
			r.Errorf("it ran %d times", card.Attempts)
		}
		r.leavesNoProcess()
	})
}

func TestAgentLeadsItsTicketFromPickupToDone(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		// It tries to aim the push elsewhere, and leaves its last commit for the backstop.
		r.write("agent.sh", `set -e
if [ ! -e one ]; then
	git remote add origin /nowhere; git config url./nowhere.insteadOf http
	mkdir -p .git/hooks; printf '#!/bin/sh\ntouch `+r.root+`/hooked\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push
	env >one; git add -A; git commit -qm One
	"$PODIUM_BIN" tool push
	"$PODIUM_BIN" tool comment "Half way."
	! "$PODIUM_BIN" tool call no_such_tool {}
else
	git commit -q --amend -m "One, amended"
	"$PODIUM_BIN" tool move "`+r.done+`"
fi`)
		r.use("", "", led+"\nagent: {kind: command, command: bash agent.sh, env: [GITHUB_TOKEN, LINEAR_API_KEY]}")
		t := r.add("first")
		r.podium("start", "--until-empty")
		r.shows(t, r.done)
		branch := *r.is(t.id, "done").Branch
		if log := r.onRemote("log --format=%s " + branch); log != "One, amended\nStart" || r.onRemote("log --format=%s main") != "Start" {
			r.Errorf("the pushed branch has:\n%s", log)
		}
		if env := r.onRemote("show " + branch + ":one"); r.token != "" && strings.Contains(env, r.token) || strings.Contains(env, "Authorization") {
			r.Errorf("the agent had the token:\n%s", env)
		}
		if _, err := os.Stat(r.root + "/hooked"); err == nil || len(t.comments()) != 1 {
			r.Errorf("the agent's hook ran, or the ticket has the comments %q", t.comments())
		}
	})
}

func TestTurnsThatGetNowhereParkUntilAPersonMovesTheTicket(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.write("agent.sh", `! grep -q "Try this" || "$PODIUM_BIN" tool move "`+r.done+`"`)
		r.use("", "", led)
		t := r.add("stuck")
		r.exits(3, "start", "--until-empty")
		r.is(t.id, "parked:no_progress")
		t.comment("Try this.")
		r.exits(3, "start", "--until-empty")
		t.moveAway()
		r.start()
		if r.front != nil {
			r.must(until(r.stateDir(), func(tx *store.Tx) (bool, error) {
				issue, err := tx.Issue(t.id)
				return err == nil && issue.Ticket.Phase == model.PhaseWaiting, err
			}))
		}
		t.requeue()
		r.reaches(t, "done")
	})
}

func TestTicketThatAPersonClosesOrMovesAwayStopsItsRunWithTheWorkSaved(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		g := r.newGate()
		r.write("agent.sh", `echo half >half; `+g.script("$PODIUM_ISSUE_TITLE"))
		r.use("", "", managed)
		tickets := map[string]*ticket{"closed": r.add("closed"), "moved": r.add("moved")}
		d := r.start()
		agents := []*arrival{r.arrives(g), r.arrives(g)}
		for _, t := range tickets {
			r.shows(t, r.working)
		}
		tickets["closed"].close()
		tickets["moved"].moveAway()
		for _, agent := range agents {
			r.must(agent.gone())
		}
		r.reaches(tickets["closed"], "done")
		r.reaches(tickets["moved"], "backlog")
		r.end(d, syscall.SIGTERM, 0)
		for name, t := range tickets {
			r.contains(r.podium("diff", t.id), "+half")
			_, err := os.Stat(filepath.Join(r.stateDir(), "workspaces", model.KeyOf(t.id)))
			if kept := err == nil; kept != (name == "moved" || r.front == nil) {
				r.Errorf("the workspace of the %s ticket: %v", name, err)
			}
		}
		if r.onRemote("log --format=%s --all") != "Start" {
			r.Error("something was pushed")
		}
	})
}

func TestBlockedTicketStacksOnItsBlockerOrWaitsForIt(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.write("agent.sh", `files=$(ls); echo "$files" >"$PODIUM_ISSUE_TITLE"`)
		r.use("", "", managed)
		second, first, outside, waiting := r.add("second"), r.add("first"), r.add("outside"), r.add("waiting")
		second.blockOn(first)
		waiting.blockOn(outside)
		outside.moveAway()
		r.podium("start", "--until-empty")
		r.contains(r.podium("diff", second.id), "+first")
		r.contains(r.podium("why", waiting.id), "blocked by "+outside.id)
		r.podium("approve", "--all")
		r.contains(r.onRemote("log --format=%s main"), "second ("+second.id+")\nfirst ("+first.id+")\nStart")

		r.start()
		r.awaitControls(func(c model.Controls) bool { return c.Scheduler.Host != 0 && !c.Sync.Unread })
		outside.close()
		r.reaches(waiting, "review")
	})
}

func TestDryRunReadsTheTrackerAndChangesNothing(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		first, second := r.add("first"), r.add("second")
		second.blockOn(first)
		before := len(r.cards())
		r.contains(r.podium("start", "--dry-run"), "would start", "blocked by "+first.id)
		if len(r.cards()) != before || r.front != nil && len(r.front.Requests(hosted.Writes)) > 0 {
			r.Error("it stored or wrote something")
		}
		r.podium("start", "--once")
		r.is(first.id, "review")
		r.is(second.id, "todo")
	})
}

func TestTicketIsReadAgainJustBeforeTheLaunch(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed+"\npolling: {interval_ms: 3600000}")
		closed, blocked, deleted, fine, blocker := r.add("closed"), r.add("blocked"), r.add("deleted"), r.add("fine"), r.add("blocker")
		blocker.moveAway()
		r.podium("pause")
		d := r.start()
		r.reaches(fine, "todo")
		closed.close()
		blocked.blockOn(blocker)
		deleted.remove()
		r.podium("resume")
		r.reaches(fine, "review")
		for t, want := range map[*ticket]string{closed: "done", blocked: "todo", deleted: "backlog"} {
			r.reaches(t, want)
			if card := r.is(t.id, want); card.Attempts != 0 || card.Branch != nil || t != deleted && t.state() == r.working {
				r.Errorf("%s was started: %+v", t.id, card)
			}
		}
		r.end(d, syscall.SIGTERM, 0)
		r.contains(r.exits(1, "board", "edit", fine.id, "--title", "x"), "edit it in the tracker")
		r.contains(r.exits(1, "board", "move", closed.id, "todo"), "open it again in the tracker")
	}, hostedKinds...)
}

func TestTrackersFailuresStopNoAgentAndLoseNothing(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		g := r.newGate()
		r.write("agent.sh", `echo work >"$PODIUM_ISSUE_TITLE"; [ $PODIUM_ISSUE_TITLE != running ] || { `+g.script("working")+`; }`)
		r.use("", "", managed)
		running := r.add("running")
		d := r.start()
		agent := r.arrives(g)
		r.shows(running, r.working)
		fails := func(fault hosted.Fault, code string) *hosted.Armed {
			armed := r.front.Inject(fault)
			r.awaitControls(func(c model.Controls) bool { return c.Sync.Failure != nil && c.Sync.Failure.Code == code })
			return armed
		}
		for code, fault := range map[string]hosted.Fault{"tracker_auth": hosted.Revoked(), "tracker_status": hosted.ServerError(502), "tracker_response": hosted.MalformedBody()} {
			fails(fault, code).Lift()
			r.awaitControls(func(c model.Controls) bool { return c.Sync.Failure == nil })
		}

		outage := fails(hosted.Outage(), "tracker_request")
		later := r.add("later")
		r.contains(r.podium("status"), "last read", " left", "The last read of the tracker failed: cannot reach")
		agent.release()
		r.reaches(running, "review")
		r.podium("approve", running.id)
		r.end(d, syscall.SIGTERM, 0)
		if status := decode[control.Status](r.rig, "status"); status.Tracker.Unsent == 0 || r.is(running.id, "done").Attempts != 1 {
			r.Errorf("got %+v", status.Tracker)
		}

		outage.Lift()
		r.podium("start", "--until-empty")
		r.is(later.id, "review")
		r.drainsOutbox()
		if running.state() != r.done || len(running.comments()) != 1 {
			r.Errorf("the ticket is in %s, with the comments %q", running.state(), running.comments())
		}
	}, hostedKinds...)
}

// drainsOutbox runs a scheduler until every write has reached the tracker.
func (r *hostedRig) drainsOutbox() {
	d := r.start()
	r.awaitControls(func(c model.Controls) bool { return c.Scheduler.Host != 0 })
	r.awaitNoWrites()
	r.end(d, syscall.SIGTERM, 0)
}

func (r *hostedRig) awaitNoWrites() {
	r.must(until(r.stateDir(), func(tx *store.Tx) (bool, error) {
		unsent, err := tx.TicketWrites()
		return unsent == 0, err
	}))
}

func TestWriteWhoseAnswerIsLostIsNeitherDoubledNorTakenForAPersons(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		g := r.newGate()
		r.write("agent.sh", `echo work >file; `+g.script("working"))
		r.use("", "", managed)
		t := r.add("first")
		// Each write is applied and loses its answer, the first time that it is sent.
		var sent []string
		dropped := r.front.Inject(hosted.DropAfterWrite().On(func(request hosted.Request) bool {
			repeated := slices.Contains(sent, request.Path+request.Body)
			sent = append(sent, request.Path+request.Body)
			return !repeated
		}))
		r.start()
		agent := r.arrives(g)
		r.shows(t, r.working)
		r.awaitNoWrites()
		agent.release()
		r.reaches(t, "review")
		r.shows(t, r.review)
		r.podium("approve", t.id)
		r.awaitNoWrites()
		if t.state() != r.done || len(t.comments()) != 1 || r.is(t.id, "done").Attempts != 1 || dropped.Hits() < 4 {
			r.Errorf("after %d lost answers the ticket is in %s, with the comments %q", dropped.Hits(), t.state(), t.comments())
		}
	}, hostedKinds...)
}

func TestBadTokenOrScopeIsOneClearErrorAtTheStart(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.add("first")
		refused := func(provider, tracker string, want ...string) {
			r.Helper()
			r.use(provider, tracker, managed)
			r.contains(r.exits(1, "start", "--json"), want...)
		}
		refused("token: $UNSET", "", "missing_tracker_secret", "set UNSET")
		r.write(".env", "WRONG=a-wrong-token-0\n")
		refused("token: $WRONG", "", "tracker_auth")
		if r.kind != "github" {
			refused("", "active_states: [Ready]", "invalid_tracker_config", `no state \"Ready\"`, "In Progress")
			refused("", "moves: {review: QA}", `"path":"tracker.moves.review"`)
		}
		r.provider = strings.NewReplacer("acme/shop", "acme/none", "projects/1", "projects/9", "project_slug:", "team: NONE, project_slug:").Replace(r.provider)
		refused("", "", "invalid_tracker_config", `"path":"tracker.provider.`)
		if cards := decode[[]*board.Card](r.rig, "board", "list"); len(cards) > 0 {
			r.Errorf("it mirrored %+v", cards[0])
		}
	}, hostedKinds...)
}

func TestPersonsMoveBetweenPollsIsNotOverwritten(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		g := r.newGate()
		r.write("agent.sh", `echo work >file; `+g.script("working"))
		r.use("", "", managed+"\npolling: {interval_ms: 3600000}")
		t := r.add("first")
		d := r.start("--until-empty")
		agent := r.arrives(g)
		r.shows(t, r.working)
		r.awaitNoWrites()
		t.moveAway()
		away := t.state()
		agent.release()
		r.end(d, nil, 0)
		if r.is(t.id, "review"); t.state() != away {
			r.Errorf("the ticket was moved from %q to %q", away, t.state())
		}
		r.podium("approve", t.id)
		r.shows(t, r.done)
	}, hostedKinds...)
}

func TestTicketIsReadAgainBeforeItsWorkLands(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		closed, sentBack, fine := r.add("closed"), r.add("sent-back"), r.add("fine")
		r.podium("start", "--until-empty")
		closed.close()
		sentBack.requeue()
		r.contains(r.exits(3, "approve", "--all"), closed.id+" its ticket is in")
		r.is(sentBack.id, "todo")
		if log := r.onRemote("log --format=%s main"); log != "fine ("+fine.id+")\nStart" {
			r.Errorf("main has:\n%s", log)
		}
	}, hostedKinds...)
}
