package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/store"
	"podium/test/scripted"
)

// scriptedRig has a command agent that runs a bash script, kept outside the repository.
func scriptedRig(t *testing.T, agentSettings string, script func(*gate) string) (*rig, *gate) {
	t.Helper()
	t.Parallel()
	r := newRig(t, "")
	g := r.newGate()
	r.write(filepath.Join(r.root, "agent.sh"), script(g))
	r.configure(r.agentSettings(agentSettings))
	r.sh("git add -A && git commit -qm Workflow")
	return r, g
}

func (r *rig) agentSettings(more string) string {
	return "agent: {kind: command, command: bash " + r.root + "/agent.sh, " + more + "}\n"
}

// waitsAtGate writes a file, and then waits unless its title is "quick".
func waitsAtGate(g *gate) string {
	return `cat >>"$PODIUM_ISSUE_IDENTIFIER"; [ "$PODIUM_ISSUE_TITLE" = quick ] && exit; ` + g.script("$PODIUM_ISSUE_IDENTIFIER")
}

func TestSecondSchedulerIsRefusedAndNamesTheFirst(t *testing.T) {
	r, g := scriptedRig(t, "", waitsAtGate)
	id := r.create("slow")
	first := r.start()
	r.arrives(g)
	pid := "pid " + strconv.Itoa(first.Process.Pid)
	r.contains(r.exits(1, "start", "--once"), "already running", pid)
	elsewhere := r.command("podium", "start", "--once")
	elsewhere.Env = append(elsewhere.Env, "PODIUM_HOME="+filepath.Join(r.root, "other"))
	r.contains(r.expect(1, elsewhere), pid)
	r.contains(r.podium("status"), "running, "+pid, "Running", id)

	// A slow issue holds up no other, and `run` hands its task to the live scheduler.
	r.contains(r.podium("run", "quick"), "ready for review; unchecked")

	r.contains(r.podium("stop"), pid)
	r.end(first, nil, 0)
	r.sh("git show " + *r.is(id, "todo").Branch + ":" + id)
	r.contains(r.podium("stop"), "No scheduler is running")
	r.leavesNoProcess()
}

func TestPauseCancelSteerAndRetry(t *testing.T) {
	r, g := scriptedRig(t, "", waitsAtGate)
	r.podium("pause")
	id := r.create("slow")
	scheduler := r.start()
	r.awaitControls(func(c model.Controls) bool { return c.Scheduler.Host != 0 })
	r.contains(r.podium("why", id), "paused", "podium resume")
	r.podium("resume")

	working := r.arrives(g)
	r.contains(r.exits(1, "retry", id), "is running")
	r.podium("cancel", id)
	r.must(working.gone())
	r.await(id, "cancelled")
	r.sh("git show podium/" + id + ":" + id)

	// An agent that cannot be steered within its turn gets another.
	r.podium("retry", id)
	working = r.arrives(g)
	r.podium("steer", id, "one more thing")
	working.release()
	r.arrives(g).release()
	r.contains(r.podium("logs", id, "-f"), "→ Ready for review")
	r.contains(r.sh("git show podium/"+id+":"+id), "Message from tester:\none more thing")
	r.end(scheduler, os.Interrupt, 0)
}

func TestUntilStopsAtItsTime(t *testing.T) {
	r, g := scriptedRig(t, "", waitsAtGate)
	id := r.create("slow")
	scheduler := r.start("--until", "3s")
	working := r.arrives(g)
	r.end(scheduler, nil, 0)
	r.must(working.gone())
	r.sh("git show " + *r.is(id, "todo").Branch + ":" + id)
}

func TestReloadKeepsTheLastGoodWorkflow(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string { return "cat >prompt" })
	save := func(text string) { // as editors do, by rename
		r.write("WORKFLOW.md.swp", text)
		r.must(os.Rename(filepath.Join(r.repo, "WORKFLOW.md.swp"), filepath.Join(r.repo, "WORKFLOW.md")))
	}
	promptOfNext := func() string {
		id := r.create("Next")
		r.await(id, "review")
		return r.sh("git show podium/" + id + ":prompt")
	}
	scheduler := r.start()
	promptOfNext()

	save("---\n" + r.agentSettings("") + "sandbox: {enabled: false}\n---\nSecond {{ issue.title }}")
	r.awaitControls(func(c model.Controls) bool { return len(c.Scheduler.RestartDue) > 0 })
	r.contains(r.podium("status"), "A restart is due for sandbox.enabled")
	r.contains(promptOfNext(), "Second Next")

	for text, cause := range map[string]string{
		"---\n" + r.agentSettings("") + "---\n{{ issue.titel }}": "WORKFLOW.md:4",
		"---\nagent: {kind: command, command: gone}\n---\nThird": `"gone" was not found`,
	} {
		save(text)
		r.awaitControls(func(c model.Controls) bool { return strings.Contains(c.Scheduler.WorkflowError, cause) })
		r.contains(decode[control.Status](r, "status").WorkflowError, cause)
		r.contains(promptOfNext(), "Second Next")
	}
	r.end(scheduler, syscall.SIGTERM, 0)
}

// fakeCodex speaks just enough of the protocol to misbehave in the way that the issue's title says.
func fakeCodex(*gate) string {
	return `
[ "$PODIUM_ISSUE_TITLE" = handshake ] && exec sleep 600
while read -r line; do
	id=$(sed -n 's/.*"id":\([0-9]*\).*/\1/p' <<<"$line")
	case $line in
	*'"initialize"'*) echo '{"id":'$id',"result":{}}' ;;
	*thread/start*) echo '{"id":'$id',"result":{"thread":{"id":"t"}}}' ;;
	*turn/start*)
		echo '{"id":'$id',"result":{"turn":{"id":"u"}}}'
		touch "$PODIUM_ISSUE_TITLE"
		status=completed
		case $PODIUM_ISSUE_TITLE in
		long) printf '{"method":"item/completed","params":{"threadId":"t","item":{"type":"agentMessage","text":"%s"}}}\n' "$(head -c 11000000 /dev/zero | tr '\0' x)" ;;
		silent) exec sleep 600 ;;
		busy) while echo '{"method":"item/agentMessage/delta","params":{"threadId":"t"}}'; do sleep 0.1; done ;;
		exits) exit 0 ;;
		failed) status=failed ;;
		esac
		echo '{"method":"turn/completed","params":{"threadId":"t","turn":{"id":"u","status":"'$status'"}}}'
		[ "$PODIUM_ISSUE_TITLE" = stays ] && trap '' TERM && exec sleep 600
		[ "$PODIUM_ISSUE_TITLE" = hasty ] && exit 0 ;;
	esac
done`
}

func TestEachMisbehavingAgentEndsInAClearState(t *testing.T) {
	r, _ := scriptedRig(t, "", fakeCodex)
	stall := slowdown * 4 * time.Second
	r.configure(fmt.Sprintf("agent: {kind: codex, command: bash %s/agent.sh, max_attempts: 1, timeout_ms: %d}\ncodex: {read_timeout_ms: 1500, stall_timeout_ms: %d}",
		r.root, 3*stall.Milliseconds(), stall.Milliseconds()))
	cases := [][3]string{
		{"healthy", "review", ""}, {"long", "review", ""}, {"stays", "review", ""}, {"hasty", "review", ""},
		{"handshake", "parked:agent_failed", "did not start"}, {"silent", "parked:agent_failed", "silent for " + stall.String() + " (codex.stall_timeout_ms)"},
		{"busy", "parked:budget", "agent.timeout_ms"}, {"exits", "parked:agent_failed", ""}, {"failed", "parked:agent_failed", ""},
	}
	for _, c := range cases {
		r.create(c[0])
	}
	r.exits(3, "start", "--until-empty")
	for i, c := range cases {
		card := r.is(fmt.Sprint("POD-", i+1), c[1])
		r.contains(card.Detail, c[2])
		if c[0] != "handshake" {
			r.sh("git show " + *card.Branch + ":" + c[0])
		}
	}
	r.leavesNoProcess()
}

func TestRunPastItsMemoryIsStoppedWithItsWorkSaved(t *testing.T) {
	r, _ := scriptedRig(t, "max_memory: 60MiB, max_attempts: 1", func(*gate) string {
		return `touch saved; [ "$PODIUM_ISSUE_TITLE" = quick ] || setsid -w sh -c '{ head -c 120000000 /dev/zero; sleep 600; } | tail'`
	})
	hungry, modest := r.create("hungry"), r.create("quick")
	r.exits(3, "start", "--until-empty")
	r.is(modest, "review")
	card := r.is(hungry, "parked:agent_failed")
	r.contains(card.Detail, "agent.max_memory allows 60 MiB")
	r.sh("git show " + *card.Branch + ":saved")
	r.leavesNoProcess()
}

func TestLikeSetupFailuresHoldDispatchUntilATrialSucceeds(t *testing.T) {
	r, _ := scriptedRig(t, "max_concurrent_agents: 3, retry_base_delay_ms: 100", waitsAtGate)
	registry := filepath.Join(r.root, "registry")
	r.write(filepath.Join(registry, "status"), "down")
	r.configure(r.agentSettings("max_concurrent_agents: 3, retry_base_delay_ms: 100") +
		"workspace: {setup: grep -q up " + registry + "/status}\nsandbox: {readable: [" + registry + "]}")
	for range 12 {
		r.create("quick")
	}
	scheduler := r.start("--until-empty")
	r.awaitControls(held(model.CauseStart, 1))
	r.contains(r.podium("why", "POD-12"), "several issues failed to start alike", "grep -q up")
	r.write(filepath.Join(registry, "status"), "up")
	r.end(scheduler, nil, 0)
	r.is("POD-12", "review")
}

func TestIssuesThatFailByTheirOwnFaultHoldNobody(t *testing.T) {
	r, _ := scriptedRig(t, "max_concurrent_agents: 1, max_attempts: 1", func(*gate) string {
		return `case $PODIUM_ISSUE_TITLE in crash) exit 1 ;; quick) touch done ;; esac`
	})
	for range 4 {
		r.create("crash")
		r.create("idle")
	}
	healthy := r.create("quick")
	scheduler := r.start("--until-empty")
	r.end(scheduler, nil, 3)
	r.is(healthy, "review")
	if strings.Contains(scheduler.said(), "held") {
		t.Error("dispatch was held")
	}
}

func TestAgentThatGoesMissingCostsNoAttempt(t *testing.T) {
	r, _ := scriptedRig(t, "", waitsAtGate)
	program := filepath.Join(r.root, "tools", "agent")
	r.write(program, "#!/bin/sh\ntouch done\n")
	r.configure("agent: {kind: command, command: " + program + ", max_attempts: 1, retry_base_delay_ms: 100}")
	scheduler := r.start()
	r.await(r.create("Before"), "review")
	r.must(os.Rename(program, program+".old"))
	id := r.create("During an upgrade")
	r.awaitControls(held(model.CauseMissing, 0))
	r.must(os.Rename(program+".old", program))
	r.await(id, "review")
	r.end(scheduler, syscall.SIGTERM, 0)
}

func TestFullDiskHoldsDispatchAndLosesNothing(t *testing.T) {
	r, g := scriptedRig(t, "retry_base_delay_ms: 100, max_attempts: 1", func(g *gate) string {
		return `echo work >>"$PODIUM_ISSUE_IDENTIFIER"; [ "$PODIUM_ISSUE_TITLE" = quick ] || [ -s more ] || { ` + g.script("working") + `; head -c 100000 /dev/urandom >more; }`
	})
	disk := filepath.Join(r.home, ".local")
	r.must(os.MkdirAll(disk, 0o755))
	if out, err := r.command("mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk).CombinedOutput(); err != nil {
		t.Skipf("a small disk has to be mounted, which takes root: %s", out)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, 2) }) // detached, since the scheduler may still hold it
	id := r.create("slow")
	later := r.create("quick", "--blocked-by", id)
	scheduler := r.start("--until-empty")
	working := r.arrives(g)
	r.sh("cat /dev/zero >" + disk + "/filler || true")
	working.release()

	r.must(until(r.stateDir(), func(tx *store.Tx) (bool, error) {
		issue, err := tx.Issue(id)
		return err == nil && issue.State == model.Retry, err
	}))
	r.sh("cat /dev/zero >>" + disk + "/filler || true")
	r.contains(r.podium("status"), "the disk is nearly full")
	r.must(os.Remove(disk + "/filler"))
	r.arrives(g).release()
	r.end(scheduler, nil, 0)
	r.is(later, "review")
	if card, file := r.is(id, "review"), r.sh("git show podium/"+id+":"+id); file != "work\nwork" || card.Attempts != 1 {
		t.Errorf("after %d attempts the file holds %q", card.Attempts, file)
	}
}

func TestNotificationsArriveOnceThroughAFlakyWebhook(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string { return `[ "$PODIUM_ISSUE_IDENTIFIER" = POD-2 ] || touch done` })
	type notice struct {
		Event, Identifier, Text, Content string
	}
	received, calls := make(chan notice, 16), atomic.Int64{}
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var n notice
		if body, _ := io.ReadAll(request.Body); calls.Add(1) == 1 || json.Unmarshal(body, &n) != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		received <- n
	}))
	defer hook.Close()
	told := filepath.Join(r.root, "told")
	r.configure(r.agentSettings("max_concurrent_agents: 1") + "notify:\n- url: " + hook.URL + "/secret-path\n" +
		`- {command: 'echo "$PODIUM_EVENT $PODIUM_ISSUE_IDENTIFIER" >>` + told + `', on: [parked]}`)
	r.create("<!channel> $(touch pwned)")
	r.create("Does nothing")
	scheduler := r.start()
	got := []notice{<-received, <-received, <-received}
	r.end(scheduler, syscall.SIGTERM, 0)
	got = append(got, <-received)
	for i, want := range []string{"review POD-1", "parked POD-2", "finished ", "stopped "} {
		if got[i].Event+" "+got[i].Identifier != want {
			t.Errorf("notice %d is %+v, want %s", i, got[i], want)
		}
	}
	r.contains(got[0].Text, "&lt;!channel&gt; $(touch pwned)", "podium review POD-1")
	r.contains(got[2].Content, "1 ready for review, 1 parked")
	if len(received) > 0 || r.sh("cat "+told) != "parked POD-2" || strings.Contains(scheduler.said(), "secret-path") {
		t.Errorf("%d more notices; the command got %q", len(received), r.sh("cat "+told))
	}
}

func TestIssueThatTheModelAloneRefusesHoldsNobodyForLong(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: codex, max_concurrent_agents: 1, retry_base_delay_ms: 100, max_retry_backoff_ms: 100}")
	r.useModel(func(request scripted.Request) scripted.Reply {
		if strings.Contains(request.Messages[0], "Filtered") {
			return scripted.Fail(403)
		}
		return writeOneFile(request)
	})
	r.create("Filtered", "--priority", "1")
	first, second := r.create("Healthy"), r.create("Healthy")
	scheduler := r.start()
	r.await(first, "review")
	r.await(second, "review")
	r.end(scheduler, syscall.SIGTERM, 0)
}

func TestSchedulerOutlivesCtrlZAndItsLogsReader(t *testing.T) {
	r, g := scriptedRig(t, "max_runs: 1", waitsAtGate)
	id := r.create("slow")
	reader, writer, err := os.Pipe()
	r.must(err)
	scheduler := &daemon{Cmd: r.command("podium", "start")}
	scheduler.Stderr = writer
	r.must(errors.Join(scheduler.Start(), writer.Close()))
	r.arrives(g)
	r.must(scheduler.Process.Signal(syscall.SIGTSTP))
	for lines := bufio.NewScanner(reader); lines.Scan() && !strings.Contains(lines.Text(), "not suspending"); {
		t.Log(lines.Text())
	}
	r.must(reader.Close())
	r.end(scheduler, syscall.SIGINT, 0)
	r.sh("git show " + *r.is(id, "todo").Branch + ":" + id)
	r.contains(r.podium("start", "--dry-run"), "would start") // A clean stop uses up no run.
}
