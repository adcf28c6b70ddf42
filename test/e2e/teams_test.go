package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/team"
	"podium/test/scripted"
)

// gatedTeam has an agent that notes each of its runs in a file of its task's name, and then waits at a gate.
func gatedTeam(t *testing.T, settings string) (*rig, *gate) {
	t.Helper()
	g, err := newGate()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.listener.Close() })
	script := `cat >"$PODIUM_ISSUE_TITLE.prompt"; echo run >>"$PODIUM_ISSUE_TITLE"; [ "$PODIUM_ISSUE_TITLE" != C ] || cat A B >seen; ` + g.script("$PODIUM_ISSUE_TITLE")
	return newRig(t, "agent: {kind: command, command: bash agent.sh, retry_base_delay_ms: 1}\nchecks: [test -e A]\n"+settings, "agent.sh", script), g
}

func (r *rig) fileABC() {
	r.create("Parent")
	r.create("A", "--parent", "POD-1")
	r.create("B", "--parent", "POD-1")
	r.create("C", "--parent", "POD-1", "--blocked-by", "POD-2,POD-3")
}

// bothArrive waits until two tasks are at work at once.
func (r *rig) bothArrive(g *gate, first, second string) (*arrival, *arrival) {
	r.Helper()
	a, b := r.arrives(g), r.arrives(g)
	if a.word != first {
		a, b = b, a
	}
	if a.word != first || b.word != second {
		r.Fatalf("%s and %s are at work, want %s and %s", a.word, b.word, first, second)
	}
	return a, b
}

func (r *rig) team() team.Status {
	r.Helper()
	return decode[team.Status](r, "team", "status", "-n", "POD-1")
}

// panes waits until the titles and the text of the panes that a team's attach command shows pass a test.
func (r *rig) panes(attach string, pass func(string) bool) {
	r.Helper()
	tmux, shown := strings.TrimSuffix(attach, " attach"), ""
	// tmux has no way to wait for a pane's text.
	for ctx := r.lasting(); !pass(shown); time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil {
			r.Fatalf("the panes show:\n%s", shown)
		}
		out, _ := r.command("sh", "-c", fmt.Sprintf(`%[1]s list-panes -a -F '#D #T' | while read id title; do echo "[$title]"; %[1]s capture-pane -p -t $id; done`, tmux)).Output()
		shown = string(out)
	}
}

func TestTeamRunsTasksAtOnceAndBringsOneBranch(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"goroutine", "tmux"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			r, g := gatedTeam(t, "team: {max_workers: 2, worker_mode: "+mode+"}")
			r.fileABC()
			scheduler := r.start("--until-empty")
			a, b := r.bothArrive(g, "A", "B")
			status := r.team()
			if status.Phase != model.TeamExec || status.Workers[0].Task != "POD-2" || status.Workers[1].Task != "POD-3" || (status.Attach != "") != (mode == "tmux") {
				t.Fatalf("the team is %+v", status)
			}
			if mode == "tmux" {
				whole := func(shown string) bool {
					return strings.Count(shown, "[worker-") == 2 && strings.Contains(shown, "== POD-2 A") && strings.Contains(shown, "== POD-3 B")
				}
				r.panes(status.Attach, whole)
				tmux := strings.TrimSuffix(status.Attach, " attach")
				// Whoever reaches the socket is still in a sandbox.
				out := strings.Fields(tmux)[2] + ".out"
				r.contains(r.sh(tmux+" run-shell 'cat "+r.repo+"/README.md >"+out+" 2>&1; true'; cat "+out), "Permission denied")
				r.sh(tmux + " kill-pane")
				r.panes(status.Attach, whole)
				r.sh(tmux + " kill-server")
				r.panes(status.Attach, whole)
			}
			a.release()
			b.release()
			r.arrives(g).release()
			r.end(scheduler, nil, 0)

			card := r.is("POD-1", "review")
			if seen := r.sh("git show podium/POD-1:seen"); seen != "run\nrun" || *card.Checks != model.Passed {
				t.Errorf("C saw %q, and the checks are %s", seen, *card.Checks)
			}
			r.contains(r.sh("git show podium/POD-1:C.prompt"), "POD-4: C", "one task of POD-1: Parent")
			r.contains(r.podium("report"), "1 ready")
			if r.leavesNoProcess(); mode == "tmux" {
				r.contains(scheduler.said(), status.Attach)
				if _, err := os.Stat(strings.Fields(status.Attach)[2]); !errors.Is(err, os.ErrNotExist) {
					t.Errorf("the socket is left: %v", err)
				}
			}
		})
	}
}

func TestTmuxModeWithoutTmuxIsRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	r, _ := gatedTeam(t, "")
	r.fileABC()
	r.sh("mkdir ../bin && ln -s $(command -v git) $(command -v bash) ../bin")
	r.env[0] = "PATH=" + r.home + "/bin"
	r.contains(r.exits(1, "team", "run", "--issue", "POD-1", "--worker-mode", "tmux"), "needs tmux")
	if card := r.is("POD-1", "todo"); card.Team != nil {
		t.Errorf("it has a team: %+v", card.Team)
	}
}

func TestTeamLosesNothingWhenAWorkerOrTheSchedulerIsKilled(t *testing.T) {
	t.Parallel()
	r, g := gatedTeam(t, "team: {worker_mode: tmux}")
	r.fileABC()
	scheduler := r.start()
	a, b := r.bothArrive(g, "A", "B")
	running := decode[control.Status](r, "status").Running
	r.must(syscall.Kill(r.pidAt(running[0].Identifier), syscall.SIGKILL))
	r.must(a.gone())
	if a = r.arrives(g); a.word != "A" {
		t.Fatalf("%s went on, want A", a.word)
	}

	r.end(scheduler, syscall.SIGKILL, -1)
	r.must(errors.Join(a.gone(), b.gone()))
	if health := decode[team.Health](r, "team", "health", "-n", "POD-1"); health.Dead != 2 {
		t.Errorf("the team's health is %+v", health)
	}
	scheduler = r.start("--until-empty")
	a, b = r.bothArrive(g, "A", "B")
	a.release()
	b.release()
	r.arrives(g).release()
	r.end(scheduler, nil, 0)
	r.is("POD-1", "review")
	if seen := r.sh("git show podium/POD-1:seen | wc -l"); seen != "5" {
		t.Errorf("A ran three times and B twice, and %s of their lines are kept", seen)
	}
	r.leavesNoProcess()
}

// pidAt finds the agent of an issue by its working folder.
func (r *rig) pidAt(id string) (pid int) {
	r.Helper()
	for _, process := range r.survivors() {
		dir, command, _ := strings.Cut(process, " ")
		if cwd, _ := os.Readlink(dir + "/cwd"); strings.HasSuffix(cwd, "/"+id) && strings.HasPrefix(command, "bash agent.sh") {
			_, err := fmt.Sscanf(dir, "/proc/%d", &pid)
			r.must(err)
			return pid
		}
	}
	r.Fatalf("no agent works on %s", id)
	return 0
}

func TestTasksThatShareFilesTakeTurnsAndWorkersAreRestartedAndQuarantined(t *testing.T) {
	t.Parallel()
	r, g := gatedTeam(t, "")
	r.write(r.home+"/tasks.json", `[{"id":"a","subject":"A","file_ownership":["src/"]},{"id":"b","subject":"B","file_ownership":["./src/*.go"]},{"id":"d","subject":"D","file_ownership":["docs"]}]`)
	run := r.background("team", "run", "-n", "trio", "-t", r.home+"/tasks.json", "-w", "3")
	a, d := r.bothArrive(g, "A", "D")
	r.contains(r.podium("why", "POD-3"), "waits for POD-2, which also owns src/*.go")
	r.contains(r.exits(1, "team", "task", "claim", "b", "-n", "trio", "--worker", "me"), "also owns")

	// Mail reaches an agent that is at work, and waits for a worker that is not.
	r.podium("team", "message", "broadcast", "-n", "trio", "Mind the gap")
	if waiting := decode[[]team.Message](r, "team", "message", "list", "worker-3", "-n", "trio"); len(waiting) != 1 || r.podium("team", "message", "list", "worker-1", "-n", "trio", "--json") != "[]" {
		t.Errorf("worker-3 has %+v waiting, and worker-1 should have nothing", waiting)
	}
	r.podium("team", "restart", "-n", "trio", "--worker", "worker-1", "--max-retries", "1")
	r.must(a.gone())
	a = r.arrives(g)
	r.contains(r.exits(1, "team", "restart", "-n", "trio", "--worker", "worker-1", "--max-retries", "1"), "which is the limit")
	r.podium("team", "quarantine", "-n", "trio", "--worker", "worker-1", "--reason", "slow")
	r.must(a.gone())
	a = r.arrives(g)
	if status := r.team(); status.Tasks[0].Worker != "worker-3" || status.Workers[0].NeedsPerson != "quarantined: slow" {
		t.Errorf("A is with %s, and worker-1 is %+v", status.Tasks[0].Worker, status.Workers[0])
	}
	r.exits(124, "team", "events", "-n", "trio", "--type", "all_workers_idle", "--timeout", "1ms")

	idle := r.background("team", "events", "-n", "trio", "--type", "task_completed", "--task", "b", "--await")
	a.release()
	d.release()
	// D takes another turn, for the message.
	b, d := r.bothArrive(g, "B", "D")
	b.release()
	d.release()
	r.end(idle, nil, 0)
	r.end(run, nil, 0)
	r.contains(r.sh("git show podium/POD-1:A.prompt"), "Mind the gap", "Keep to these files")
	if card := r.is("POD-2", "landing"); card.Attempts != 1 {
		t.Errorf("a restart cost an attempt: %d", card.Attempts)
	}
}

func TestOneOfTwentyClaimsWinsAndAStaleTokenChangesNothing(t *testing.T) {
	t.Parallel()
	r, g := gatedTeam(t, "team: {max_workers: 1}")
	r.fileABC()
	scheduler := r.start()
	a := r.arrives(g)
	var claiming sync.WaitGroup
	tokens := make([]string, 20)
	for i := range tokens {
		cmd := r.command("podium", "team", "task", "claim", "POD-3", "-n", "POD-1", "--worker", fmt.Sprint("own-", i))
		claiming.Go(func() {
			out, err := cmd.Output()
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && !strings.Contains(string(exit.Stderr), "has it") {
				t.Errorf("a claim failed with %s", exit.Stderr)
			}
			tokens[i] = strings.TrimSpace(string(out))
		})
	}
	claiming.Wait()
	if tokens = slices.DeleteFunc(tokens, func(token string) bool { return token == "" }); len(tokens) != 1 {
		t.Fatalf("%d claims won", len(tokens))
	}
	r.contains(r.exits(1, "team", "task", "claim", "POD-4", "-n", "POD-1", "--worker", "me"), "blocked by POD-2")
	r.podium("team", "task", "release", "POD-3", "-n", "POD-1", "--token", tokens[0])

	// A lease runs out.
	r.configure("agent: {kind: command, command: bash agent.sh}\nteam: {max_workers: 1, claim_lease_seconds: 1}")
	lapsed := r.podium("team", "task", "claim", "POD-3", "-n", "POD-1", "--worker", "slow")
	r.podium("team", "events", "-n", "POD-1", "--type", "workers_stale", "--await")
	r.sh("git checkout WORKFLOW.md")

	token := r.podium("team", "task", "claim", "POD-3", "-n", "POD-1", "--worker", "me")
	for _, stale := range []string{tokens[0], lapsed, ""} {
		r.contains(r.exits(1, "team", "task", "transition", "POD-3", "-n", "POD-1", "--to", "failed", "--token", stale), "nothing was changed")
	}
	r.sh("git worktree add -q ../own podium/POD-3 && cd ../own && echo mine >B && git add B && git commit -qm B")
	r.podium("team", "task", "transition", "POD-3", "-n", "POD-1", "--to", "completed", "--token", token, "--result", "By hand")
	r.podium("team", "events", "-n", "POD-1", "--type", "task_completed", "--task", "POD-3", "--await")
	a.release()
	r.arrives(g).release()
	r.await("POD-1", "review")
	r.end(scheduler, syscall.SIGTERM, 0)
	if seen := r.sh("git show podium/POD-1:seen"); seen != "run\nmine" {
		t.Errorf("C saw %q", seen)
	}
}

func TestLeadTakesAnIssueThroughEveryPhase(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "agent: {kind: "+kind+"}\nteam: {execution_mode: team}\nchecks: [sh check.sh]", "check.sh", `cmp left right || { echo "they differ"; exit 1; }`)
		server := r.useModel(func(request scripted.Request) scripted.Reply {
			switch message := request.Message(); {
			case strings.Contains(message, "Split the plan"):
				if request.Step == 1 && !strings.Contains(request.Result(), "cycle") {
					return scripted.Say("The cycle was not refused.")
				}
				return scripted.Steps(
					scripted.CallTool("plan_tasks", `{"tasks":[{"id":"l","subject":"Left","depends_on":["l"]}]}`),
					scripted.CallTool("plan_tasks", `{"tasks":[{"id":"l","subject":"Left","file_ownership":["left"]},{"id":"r","subject":"Right"}]}`),
					scripted.Say("Both must be the same."))(request)
			case strings.Contains(message, "write a plan"):
				return scripted.Say("Make two halves.")
			case !strings.Contains(message, "Make two halves.") || !strings.Contains(message, "Both must be the same."):
				return scripted.Say("I was not given the plan.")
			case strings.Contains(message, "they differ"):
				return scripted.Steps(scripted.Shell("cp left right"))(request)
			case strings.Contains(message, "POD-2: Left"):
				return scripted.Steps(scripted.Shell("echo 1 >left"), scripted.CallTool("team_message", `{"to":"leader","body":"Left is 1"}`))(request)
			}
			return scripted.Steps(scripted.Shell("echo 2 >right"))(request)
		})
		id := r.create("Two halves")
		r.podium("start", "--until-empty")
		r.countsExactly(r.is(id, "review"), server)
		var phases []string
		for _, event := range decode[[]team.Event](r, "team", "events", "-n", id, "--type", "phase_started,pipeline_completed") {
			phases = append(phases, event.Text)
		}
		if got := strings.Join(phases, " "); got != "team-plan team-prd team-exec team-verify team-fix team-verify complete" || r.team().FixLoops != 1 {
			t.Errorf("the phases were %s", got)
		}
		r.contains(r.podium("team", "message", "list", "leader", "-n", id), "Left is 1")
		r.podium("approve", id)
		if landed := r.sh("cat left right"); landed != "1\n1" {
			t.Errorf("main has %q", landed)
		}
	})
}

func TestChildrenShareTheirParentsBudget(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"tasks": "agent: {kind: codex}", "tries": "agent: {candidates: [{kind: codex}, {kind: claude}]}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, settings+"\nbudget: {issue_tokens: 10000}")
			server := r.useModel(endless)
			if name == "tasks" {
				r.fileABC()
			} else {
				r.create("Parent")
			}
			r.exits(3, "start", "--until-empty")
			r.is("POD-1", "parked:budget")
			if spent := server.Usage().Tokens(); spent < 10000 || spent > 16000 {
				t.Errorf("two agents spent %d tokens of a shared 10,000", spent)
			}
		})
	}
}

func TestFallbackTakesOverFromTheCheckpoint(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: codex, fallback: {kind: claude}, max_attempts: 1}")
	r.useModel(func(request scripted.Request) scripted.Reply {
		if request.Model == scripted.CodexModel {
			return scripted.Steps(scripted.Shell("echo half >work"), scripted.OutOfQuota(time.Now().Add(time.Hour)))(request)
		}
		return scripted.Steps(scripted.Shell("echo rest >>work"))(request)
	})
	id := r.create("Work")
	r.podium("start", "--until-empty")
	r.is(id, "review")
	if work := r.sh("git show podium/" + id + ":work"); work != "half\nrest" {
		t.Errorf("the work is %q", work)
	}
}

// triesTeamRoutes uses each of them once.
func (c *apiClient) triesTeamRoutes() {
	const one = " /api/v1/teams/pair"
	c.podium("pause")
	formed := parsed[team.Status](c.rig, c.gives(201, "POST /api/v1/teams", `{"name":"Pair","tasks":[{"id":"a","subject":"A"}]}`))
	c.contains(c.gives(400, "POST /api/v1/teams", `{"name":"x","tasks":[{"id":"a","subject":"A","depends_on":["a"]}]}`), "cycle")
	c.gives(201, "POST"+one+"/tasks", `{"id":"b","subject":"B","depends_on":["a"]}`)
	c.contains(c.ok("GET /api/v1/teams", ""), formed.Issue)
	claim := func() string {
		return parsed[team.Claimed](c.rig, c.ok("POST"+one+"/tasks/a/claim", `{"worker":"me"}`)).Token
	}
	c.ok("POST"+one+"/tasks/a/release", `{"claim_token":"`+claim()+`"}`)
	token := claim()
	c.contains(c.gives(409, "POST"+one+"/tasks/a/claim", `{"worker":"you"}`), team.CodeClaimConflict)
	c.contains(c.ok("GET"+one+"/tasks?worker=me", ""), `"leased_until"`)
	if shown := c.ok("GET"+one, ""); strings.Contains(shown, token) {
		c.Errorf("the token is shown: %s", shown)
	}
	c.contains(c.ok("POST"+one+"/tasks/a/transition", `{"to":"failed","claim_token":"`+token+`"}`), `"status":"failed"`)
	sent := parsed[[]team.Message](c.rig, c.ok("POST"+one+"/messages", `{"to":"me","body":"Hello"}`))
	c.contains(c.ok("GET"+one+"/workers/me/messages", ""), "Hello")
	c.contains(c.ok(fmt.Sprintf("POST%s/workers/me/messages/%d/delivered", one, sent[0].ID), ""), "delivered_at")
	c.ok("POST"+one+"/workers/me/quarantine", "")
	c.contains(c.ok("GET"+one+"/health", ""), `"quarantined_workers":1`)
	c.ok("POST"+one+"/restart", `{"worker":"me"}`)
	c.contains(c.ok("GET"+one+"/events?type=worker_restarted&await_ms=60000", ""), `"worker":"me"`)
	c.contains(c.ok("POST"+one+"/cancel", ""), `"phase":"cancelled"`)
}

func TestBothUIsShowATeam(t *testing.T) {
	t.Parallel()
	r, g := gatedTeam(t, "team: {max_workers: 3}")
	r.fileABC()
	b := r.browse("start", "--no-tui", "--port", "0")
	a, _ := r.bothArrive(g, "A", "B")
	b.visit("/issues/POD-1")
	b.sees("#phases [aria-current]", "Execute")
	b.sees("#worker-worker-2", "POD-3")
	b.sees("#task-POD-4", "Pending")
	b.click("#worker-worker-1 form:last-child button")
	b.sees("#worker-worker-1", "quarantined")
	r.must(a.gone())
	r.arrives(g).release()
	b.sees("#task-POD-2", "Completed")
	b.fitsAPhone("/issues/POD-1")

	p := r.inTmux(80, 40, "status --watch")
	p.shows("Parent")
	p.press("/")
	p.enter("Parent")
	p.shows("▌ POD-1")
	p.press("Enter")
	p.shows("Team issue-pod-1  Execute", "POD-4 C  ← POD-2, POD-3", "worker-1  quarantined", "worker-2  working POD-3")
}
