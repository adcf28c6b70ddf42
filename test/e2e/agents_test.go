package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/test/agents"
	"podium/test/scripted"
)

// withAgents runs a test with the real Codex and with the real Claude Code.
func withAgents(t *testing.T, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range []string{"codex", "claude"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// useModel installs both agents in the rig's home, pointed at a scripted model.
func (r *rig) useModel(script scripted.Script) *scripted.Server {
	server := scripted.Start(script)
	r.Cleanup(server.Close)
	env, err := server.Install(r.home, scripted.NoRetries)
	r.must(err)
	r.env = append(r.env, env...)
	r.addToPath(agents.BinDir(r), r.folderOf("node"))
	return server
}

func (r *rig) folderOf(program string) string {
	path, err := exec.LookPath(program)
	r.must(err)
	return filepath.Dir(path)
}

func (r *rig) addToPath(dirs ...string) {
	r.env[0] = "PATH=" + strings.Join(dirs, ":") + ":" + strings.TrimPrefix(r.env[0], "PATH=")
}

func (r *rig) oneConversation(server *scripted.Server) {
	r.Helper()
	requests := server.Requests()
	for _, request := range requests {
		if request.Conversation != requests[0].Conversation {
			r.Fatalf("the model saw two conversations: %s and %s", requests[0].Conversation, request.Conversation)
		}
	}
}

func (r *rig) countsExactly(card *board.Card, server *scripted.Server) {
	r.Helper()
	want, got := server.Usage(), card.Tokens
	if got.Total == nil || *got.Input != want.Input || *got.Cached != want.Cached || *got.Output != want.Output || *got.Total != want.Tokens() {
		r.Errorf("the model reported %+v; Podium has %s", want, r.podium("board", "show", card.Identifier, "--json"))
	}
}

func TestFailedCheckIsFixedInTheSameConversation(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "agent: {kind: "+kind+"}\nchecks: [sh check.sh]", "check.sh", `grep -qx 42 answer || { echo "wrong answer"; exit 1; }`)
		server := r.useModel(func(request scripted.Request) scripted.Reply {
			if strings.Contains(request.Message(), "wrong answer") {
				return scripted.Steps(scripted.Shell("echo 42 >answer && git commit -qam 'Correct the answer'"), scripted.Say("Now it is 42."))(request)
			}
			// What it leaves running must not reach the files that are checked.
			return scripted.Steps(scripted.Shell("echo 41 >answer && git add -A && git commit -qm Answer; " +
				"setsid sh -c 'until [ $(cat answer) = 42 ]; do sleep 0.01; done; touch late' >/dev/null 2>&1 &"))(request)
		})
		id := r.create("Find the answer")
		r.podium("start", "--until-empty")
		card := r.is(id, "review")
		if *card.Checks != model.Passed || card.Summary != "Now it is 42." || card.Attempts != 1 || card.Change.Files != 1 {
			t.Errorf("got %+v", card)
		}
		if log := r.sh("git log --format=%s podium/" + id); log != "Correct the answer\nAnswer\nStart" {
			t.Errorf("the branch has:\n%s", log)
		}
		r.oneConversation(server)
		r.countsExactly(card, server)

		// Rework, in a new process and a pooled workspace, goes on with that conversation.
		r.podium("rework", id, "--message", "wrong answer again")
		r.podium("start", "--until-empty")
		r.oneConversation(server)
		r.countsExactly(r.is(id, "review"), server)
		r.leavesNoProcess()
	})
}

func TestRunDoesOneTaskWithNoWorkflow(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "", "Makefile", "test:\n\ttest -f done\n")
		r.useModel(scripted.Steps(scripted.Shell("touch done")))
		other := r.create("Not this one")
		r.sh("git switch -qc feature")
		r.contains(r.podium("run", "Finish it", "--agent", kind), "1 file changed", "on podium/POD-2", "checks passed", "podium approve POD-2")
		r.is(other, "todo")
		r.contains(r.podium("logs", "POD-2"), "check passed", "make test")
		r.contains(r.podium("approve", "POD-2"), "landed on feature")
	})
}

func endless(request scripted.Request) scripted.Reply {
	return scripted.Shell(fmt.Sprintf("touch file%d", request.Step))
}

func TestBusyTurnStopsAtItsBudget(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "agent: {kind: "+kind+"}\nbudget: {issue_tokens: 10000}")
		server := r.useModel(endless)
		id := r.create("Never ends")
		r.exits(3, "start", "--until-empty")
		card := r.is(id, "parked:budget")
		requests := len(server.Requests())
		t.Logf("%d requests of %d tokens under a budget of 10,000", requests, scripted.TokensPerRequest)
		if reaching := 10000 / scripted.TokensPerRequest; requests < reaching || requests > reaching+2 {
			t.Errorf("%d requests were made; the budget is reached at %d", requests, reaching)
		}
		r.sh("git show " + *card.Branch + ":file0 " + *card.Branch + ":file8")

		r.exits(3, "start", "--until-empty")
		if len(server.Requests()) != requests {
			t.Error("it went on after a restart")
		}
		r.contains(r.podium("why", id), "budget.issue_tokens is 10,000", "podium retry")
		r.leavesNoProcess()
	})
}

func TestDollarBudgetStopsATurn(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		// The prices are for Codex; Claude Code reports its own cost.
		r := newRig(t, "agent: {kind: "+kind+"}\nbudget:\n  issue_usd: 0.02\n  prices: {"+scripted.CodexModel+": {input: 5, cached: 0, output: 5}}")
		server := r.useModel(endless)
		id := r.create("Never ends")
		r.exits(3, "start", "--until-empty")
		card := r.is(id, "parked:budget")
		if *card.CostUSD < 0.02 || len(server.Requests()) > 7 {
			t.Errorf("stopped at $%f, after %d requests", *card.CostUSD, len(server.Requests()))
		}
		if want := float64(*card.Tokens.Total) * 5 / 1e6; kind == "codex" && math.Abs(*card.CostUSD-want) > 1e-9 {
			t.Errorf("the cost is $%f, want $%f", *card.CostUSD, want)
		}
	})
}

func TestTenAgentsDoNotEachSpendTheDaysRemainder(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: codex}\nbudget: {day_tokens: 5000}")
	server := r.useModel(endless)
	for range 10 {
		r.create("Never ends")
	}
	r.contains(r.podium("start", "--until-empty"), "10 waiting: the day's budget is spent; dispatch waits until")
	if spent := server.Usage().Tokens(); spent < 5000 || spent > 7000 {
		t.Errorf("%d tokens were spent", spent)
	}
	if card := r.is("POD-1", "todo"); card.Attempts != 0 || card.Branch == nil {
		t.Errorf("the stop should keep the work and cost no attempt: %+v", card)
	}
	r.contains(r.podium("why", "POD-2"), "the day's budget is spent; dispatch waits until")

	r.contains(r.exits(1, "budget", "raise", "--day-tokens", "10", "--for", "1h"), "is 5,000 already")
	r.contains(r.podium("budget", "raise", "--day-tokens", "12000", "--for", "1h"), "of 12,000 tokens", "Raised until")
	r.podium("start", "--until-empty")
	if spent := *decode[control.Budget](r, "budget", "show").DayTokens; spent < 12000 || spent > 14000 {
		t.Errorf("after the raise, %d tokens were spent", spent)
	}
}

func held(cause model.Cause, trials int) func(model.Controls) bool {
	return func(c model.Controls) bool {
		return len(c.Holds) == 1 && c.Holds[0].Cause == cause && c.Holds[0].Trials >= trials
	}
}

var writeOneFile = scripted.Steps(scripted.Shell(`touch "$PODIUM_ISSUE_IDENTIFIER"`))

func TestWorldsFailureHoldsDispatchAndLiftsItself(t *testing.T) {
	for _, test := range []struct {
		name    string
		issues  int
		cause   model.Cause
		failure func() scripted.Reply
	}{
		{"bad login", 20, model.CauseLogin, func() scripted.Reply { return scripted.Fail(401) }},
		{"quota", 3, model.CauseQuota, func() scripted.Reply { return scripted.OutOfQuota(time.Now().Add(2 * time.Second)) }},
		{"outage", 1, model.CauseOutage, func() scripted.Reply { return scripted.Fail(500) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			withAgents(t, func(t *testing.T, kind string) {
				r := newRig(t, "agent: {kind: "+kind+", max_attempts: 1, max_runs: 1, max_concurrent_agents: 3, retry_base_delay_ms: 100, max_retry_backoff_ms: 100}")
				var recovered atomic.Bool
				r.useModel(func(request scripted.Request) scripted.Reply {
					if !recovered.Load() {
						return test.failure()
					}
					return writeOneFile(request)
				})
				for range test.issues {
					r.create("Write a file")
				}
				scheduler := r.start("--until-empty")
				r.awaitControls(held(test.cause, 2))
				r.contains(r.podium("status"), kind+" is held because")
				for _, card := range r.cards() {
					if card.State != model.InProgress && (card.State != model.Todo || card.Attempts != 0) {
						t.Errorf("%s is %s with %d attempts", card.Identifier, card.State, card.Attempts)
					}
				}

				recovered.Store(true)
				r.end(scheduler, nil, 0)
				for _, card := range r.cards() {
					if card.State != model.Review || card.Attempts != 1 {
						t.Errorf("%s is %s with %d attempts", card.Identifier, card.State, card.Attempts)
					}
				}
				if said := strings.Count(scheduler.said(), "is held because"); said != 1 {
					t.Errorf("the hold was announced %d times", said)
				}
			})
		})
	}
}

func TestQuotaReserveIsLeftForThePerson(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: codex}")
	resets := time.Now().Add(time.Hour).Truncate(time.Second)
	server := r.useModel(func(request scripted.Request) scripted.Reply {
		return endless(request).WithQuota(float64(86+2*request.Step)/100, resets)
	})
	id := r.create("Never ends")
	scheduler := r.start()
	r.awaitControls(func(c model.Controls) bool { return held(model.CauseQuota, 0)(c) && c.Holds[0].Until.Equal(resets) })
	r.contains(r.podium("why", id), "budget.quota_reserve leaves you 10%", "tries again at")
	r.end(scheduler, syscall.SIGTERM, 0)
	if requests := len(server.Requests()); requests < 3 || requests > 5 {
		t.Errorf("90%% was reported with the third request, and %d were made", requests)
	}
}

func TestQuestionParksAndAnswerResumes(t *testing.T) {
	for name, ask := range map[string]scripted.Reply{
		"host tool": scripted.CallTool("ask", `{"question":"Tabs or spaces?"}`),
		"own means": scripted.Ask("Tabs or spaces?"),
	} {
		t.Run(name, func(t *testing.T) {
			withAgents(t, func(t *testing.T, kind string) {
				r := newRig(t, "agent: {kind: "+kind+"}")
				server := r.useModel(func(request scripted.Request) scripted.Reply {
					if strings.Contains(request.Message(), "Use tabs") {
						return writeOneFile(request)
					}
					if request.Step > 2 {
						return endless(request) // It does not end its turn, as it was told to.
					}
					return scripted.Steps(
						scripted.CallTool("comment", `{"body":"A note"}`), scripted.CallTool("file_follow_up", `{"title":"Later work"}`), ask)(request)
				})
				id := r.create("Indent it")
				r.exits(3, "start", "--until-empty")
				card := r.is(id, "parked:question")
				r.contains(card.Detail, "Tabs or spaces?")
				if later := r.is("POD-2", "backlog"); *later.FollowUpOf != id || len(card.Comments) != 1 || card.Comments[0].Author != "agent" {
					t.Errorf("got %+v and %+v", card, later)
				}
				r.podium("answer", id, "Use tabs")
				r.podium("start", "--until-empty")
				r.is(id, "review")
				r.oneConversation(server)
			})
		})
	}
}

func TestSteeringReachesALiveTurn(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "agent: {kind: "+kind+"}")
		g := r.newGate()
		r.useModel(func(request scripted.Request) scripted.Reply {
			switch {
			case strings.Contains(request.Body, "left instead") && !strings.Contains(request.Body, "touch left"):
				return scripted.Shell("touch left")
			case strings.Contains(request.Body, "touch left"):
				return scripted.Say("Turned left.")
			case request.Step == 0:
				return scripted.Shell("bash -c '" + g.script("working") + "'")
			}
			return scripted.Shell("true") // The turn ends only by being steered.
		})
		id := r.create("Go right")
		scheduler := r.start("--until-empty")
		working := r.arrives(g)
		r.podium("steer", id, "left instead")
		working.release()
		r.end(scheduler, nil, 0)
		r.sh("git show " + *r.is(id, "review").Branch + ":left")
		if turns := strings.Count(r.podium("logs", id), "takes a turn"); turns != 1 {
			t.Errorf("it took %d turns", turns)
		}
	})
}

func TestStopOrCrashSavesWorkAndResumesTheConversation(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			withAgents(t, func(t *testing.T, kind string) {
				r := newRig(t, "agent: {kind: "+kind+"}")
				g := r.newGate()
				server := r.useModel(func(request scripted.Request) scripted.Reply {
					if strings.Contains(request.Message(), "interrupted") {
						return scripted.Steps(scripted.Shell("cp first second"))(request)
					}
					return scripted.Shell("touch first; setsid -w env -i bash -c '" + g.script("escaped") + "'")
				})
				id := r.create("Two files")
				scheduler := r.start()
				escaped := r.arrives(g)
				r.must(until(r.stateDir(), hasConversation(id)))
				r.end(scheduler, signal, code)
				r.must(escaped.gone())
				if signal == syscall.SIGTERM {
					r.sh("git show " + *r.is(id, "todo").Branch + ":first")
				} else {
					r.contains(r.podium("why", id), "its scheduler died")
				}

				r.podium("start", "--until-empty")
				card := r.is(id, "review")
				r.sh("git show " + *card.Branch + ":first " + *card.Branch + ":second")
				if card.Attempts != 1 {
					t.Errorf("%d attempts were charged", card.Attempts)
				}
				r.oneConversation(server)
				r.leavesNoProcess()
			})
		})
	}
}

func TestCodexWithoutNetworkRunsInBubblewrap(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: codex}\ncodex:\n  turn_sandbox_policy: {type: workspaceWrite, networkAccess: false}")
	r.write(filepath.Join(r.home, "secret"), "planted")
	g := r.newGate()
	address := strings.Replace(g.listener.Addr().String(), ":", "/", 1)
	r.useModel(scripted.Steps(scripted.Shell(
		"{ cat " + r.home + "/secret || echo no file; bash -c ': <>/dev/tcp/" + address + "' || echo no network; } >seen 2>/dev/null; mkdir $GOCACHE && git add -A && git commit -qm Seen")))
	r.must(os.Symlink(agents.BinDir(r), filepath.Join(r.home, "linked")))
	for i := range r.env {
		r.env[i] = strings.ReplaceAll(r.env[i], agents.BinDir(r), filepath.Join(r.home, "linked"))
	}
	id := r.create("Look around")
	r.podium("start", "--until-empty")
	if got := r.sh("git show -s --format=%s " + *r.is(id, "review").Branch + "; git show podium/" + id + ":seen"); got != "Seen\nno file\nno network" {
		t.Errorf("got:\n%s", got)
	}
	r.leavesNoProcess()
}
