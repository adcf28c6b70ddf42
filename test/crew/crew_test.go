//go:build slow

package crew

import (
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"podium/internal/model"
	"podium/test/agents"
	"podium/test/scripted"
)

func TestTeamTakesAnIssueToReview(t *testing.T) {
	withBoth(t, "2", func(t *testing.T, kind, settings string) {
		const title = `Fix a, write docs and add tests; $(touch spliced) 1. one 2. two`
		chosen := map[string]string{"omx": "chosen-model", "omc": "claude-opus-4-7"}[kind]
		r := newRig(t, settings+"agent: {kind: "+kind+", model: "+chosen+", effort: low, max_runs: 1, env: [PLANTED]}\nchecks: [test -s worker-1 -a -s worker-2]", worker(
			shell(`claim; stay_busy`),
			shell(`brief | head -n 1 >$me; if test -f "$PLANTED" && ! cat "$PLANTED"; then complete "Wrote $me."; else give_up unconfined; fi`),
		))
		r.env = append(r.env, "PLANTED="+r.planted())
		r.create(title)
		r.work()
		card := r.is("review")
		if *card.Checks != model.Passed || card.Tokens.Total != nil {
			t.Errorf("got %+v", card)
		}
		r.contains(card.Summary, "Wrote worker-1.", "Wrote worker-2.")
		r.saved("worker-1", "worker-2")
		r.contains(r.run("git", "show", "podium/"+issue+":worker-2"), title)
		r.contains(r.log(), "task 1 (worker-1) completed", "task 2 (worker-2) completed", kind+".ralph has no effect")
		for _, request := range r.model.Requests() {
			if len(request.Results) > 0 && (request.Model != chosen || !strings.Contains(request.Body, `"effort":"low"`)) {
				t.Fatalf("a worker asked for %s, or not for low effort", request.Model)
			}
		}
		r.leavesNoProcess()
	})
}

func TestLaterTurnsGoOnFromUncommittedWork(t *testing.T) {
	withBoth(t, "1", func(t *testing.T, kind, settings string) {
		// The project has files of its own in the program's folder, and a worker adds one.
		own := "." + kind + "/plans/"
		r := newRig(t, settings+"agent: {kind: "+kind+"}\nchecks: [sh check.sh]", worker(
			shell(`claim; stay_busy`),
			shell(`case $(brief) in
				*"in words"*) echo forty-two >>answer; git add -A; git commit -qm Words ;;
				*"one more"*) echo $(($(cat answer) + 1)) >answer ;;
				*) echo 41 >answer; touch `+own+`new.md ;;
				esac; complete Answered.`),
		), "check.sh", `grep -qx 42 answer || { echo "one more"; exit 1; }`, own+"old.md", "A plan.", "AGENTS.md", "Be brief.")
		r.create("Find the answer")
		r.work()
		r.is("review")
		r.run("podium", "rework", issue, "--message", "Say it in words too")
		r.work()
		if card := r.is("review"); card.Attempts != 2 {
			t.Errorf("it took %d runs:\n%s", card.Attempts, r.log())
		}
		r.contains(r.run("git", "show", "podium/"+issue+":answer"), "42\nforty-two")
		r.saved(own+"new.md", "answer")
		r.leavesNoProcess()
	})
}

func TestOneFailedTaskFailsTheRunAndKeepsAllWork(t *testing.T) {
	withBoth(t, "2", func(t *testing.T, kind, settings string) {
		r := newRig(t, settings+"agent: {kind: "+kind+", max_runs: 1}", worker(
			shell(`claim; stay_busy`),
			shell(`touch $me; if [ $n = 1 ]; then complete Done.; else give_up "It cannot be tested"; fi`),
		))
		r.create("Try")
		r.work()
		r.is("parked")
		r.contains(r.log(), "the team did not finish", "task 2 (worker-2) failed: It cannot be tested")
		r.saved("worker-1", "worker-2")
		r.leavesNoProcess()
	})
}

func TestWorkIsSavedWhenPodiumIsEnded(t *testing.T) {
	withBoth(t, "1", func(t *testing.T, kind, settings string) {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(signal.String(), func(t *testing.T) {
				written := make(chan struct{})
				tell := sync.OnceFunc(func() { close(written) })
				r := newRig(t, settings+"agent: {kind: "+kind+"}", func(request scripted.Request) scripted.Reply {
					if strings.Contains(request.Result(), "half is written") {
						tell()
						return scripted.Hang()
					}
					return worker(shell(`claim; stay_busy; if [ -f half ]; then touch rest; complete Done.; else touch half; echo half is written; fi`))(request)
				})
				r.create("Write both halves")
				scheduler := r.command("podium", "start", "--no-tui")
				r.must(scheduler.Start())
				ended := make(chan error, 1)
				go func() { ended <- scheduler.Wait() }()
				select {
				case <-written:
				case err := <-ended:
					t.Fatalf("the scheduler ended first: %v\n%s", err, r.log())
				}
				r.must(scheduler.Process.Signal(signal))
				if err := <-ended; signal == syscall.SIGTERM {
					r.must(err)
					r.saved("half")
					r.leavesNoProcess()
				}
				r.work()
				r.is("review")
				r.saved("half", "rest")
				r.leavesNoProcess()
			})
		}
	})
}

func TestIdleWorkerIsRemindedOfItsTask(t *testing.T) {
	withBoth(t, "1", func(t *testing.T, kind, settings string) {
		r := newRig(t, settings+"agent: {kind: "+kind+", max_runs: 1}", func(request scripted.Request) scripted.Reply {
			if strings.Contains(request.Message(), "Nobody will answer") {
				return scripted.Steps(shell(`complete Done.`))(request)
			}
			return worker(shell(`claim; stay_busy; touch work`))(request)
		})
		r.create("Forget to finish")
		r.work()
		r.is("review")
	})
}

func TestWorkersQuestionParksTheIssue(t *testing.T) {
	withBoth(t, "1", func(t *testing.T, kind, settings string) {
		r := newRig(t, settings+"agent: {kind: "+kind+", max_runs: 1}", worker(shell(`claim; stay_busy; "$PODIUM_BIN" tool ask "Which colour?"; complete Asked.`)))
		r.create("Paint it")
		r.work()
		if card := r.is("parked"); *card.Reason != model.Question || card.Detail != "Which colour?" {
			t.Errorf("it is parked for %s: %s", *card.Reason, card.Detail)
		}
	})
}

func TestSlowModelIsNeitherLateNorIdle(t *testing.T) {
	withBoth(t, "1", func(t *testing.T, kind, settings string) {
		r := newRig(t, settings+"agent: {kind: "+kind+", max_runs: 1}", func(request scripted.Request) scripted.Reply {
			if len(request.Results) < 2 {
				// Longer than the programs wait for a claim by themselves, and than a worker may be idle.
				select {
				case <-time.After(50 * time.Second):
				case <-t.Context().Done():
				}
			}
			return worker(shell(`claim`), shell(`touch work; complete Done.`))(request)
		})
		r.create("Think first")
		r.work()
		r.is("review")
		if log := r.log(); strings.Contains(log, "reminder") {
			t.Errorf("a busy worker was taken for idle:\n%s", log)
		}
	})
}

func TestOMCRunsCodexBesideClaudeCodeFromItsOwnPath(t *testing.T) {
	r := newRig(t, withTerminals+"agent: {kind: omc, max_runs: 1, env: [SCRIPTED_API_KEY]}\nomc: {team_spec: '1:claude,1:codex', binary_path: $OMC_PATH}",
		worker(shell(`claim; touch $OMC_WORKER_AGENT_TYPE; complete Done.`)))
	r.env = append(r.env, "OMC_PATH="+r.installed(".bin/omc"))
	r.dropFromPath(r.installed(".bin"))
	r.create("Work together")
	r.work()
	r.is("review")
	r.saved("claude", "codex")
}

func TestModelFailuresNameTheirCause(t *testing.T) {
	withBoth(t, "1", func(t *testing.T, kind, settings string) {
		for cause, reply := range map[model.Cause]scripted.Reply{
			model.CauseLogin: scripted.Fail(401), model.CauseQuota: scripted.OutOfQuota(time.Now().Add(time.Hour)), model.CauseOutage: scripted.Fail(503),
		} {
			t.Run(string(cause), func(t *testing.T) {
				r := newRig(t, settings+"agent: {kind: "+kind+"}", func(scripted.Request) scripted.Reply { return reply })
				r.failsFor(cause, "a worker shows")
			})
		}
		t.Run("no key", func(t *testing.T) {
			r := newRig(t, settings+"agent: {kind: "+kind+"}", worker())
			r.env = slices.DeleteFunc(r.env, func(pair string) bool { return strings.Contains(pair, "_API_KEY=") })
			r.failsFor(model.CauseLogin, "a worker shows")
		})
	})
}

func TestFailedStartSaysWhatIsLacking(t *testing.T) {
	t.Run("terminals", func(t *testing.T) {
		newRig(t, "agent: {kind: omc}", worker()).failsFor(model.CauseStart, "add /dev/pts to sandbox.writable")
	})
	t.Run("worker", func(t *testing.T) {
		r := newRig(t, withTerminals+"agent: {kind: omc}", worker())
		r.dropFromPath(agents.BinDir(t))
		r.failsFor(model.CauseStart, "claude is not on PATH")
	})
	// OMX finds this out only when its workers are at work.
	t.Run("runtime", func(t *testing.T) {
		r := newRig(t, withTerminals+"agent: {kind: omx}", worker(shell(`claim; stay_busy`)))
		r.must(os.Remove(r.runtime()))
		r.failsFor(model.CauseStart, "OMX_RUNTIME_BINARY")
	})
}
