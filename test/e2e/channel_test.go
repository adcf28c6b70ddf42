package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"podium/internal/channel"
	"podium/internal/control"
	"podium/internal/model"
	"podium/test/scripted"
)

func (r *rig) channel(args ...string) string {
	r.Helper()
	return r.podium(append([]string{"channel"}, args...)...)
}

func (r *rig) events(args ...string) (events []model.Event) {
	r.Helper()
	for line := range strings.Lines(r.channel(args...)) {
		var event model.Event
		r.must(json.Unmarshal([]byte(line), &event))
		events = append(events, event)
	}
	return events
}

// newChannel makes the channel "c", whose workers end with the test.
func (r *rig) newChannel() {
	r.channel("create", "c")
	r.Cleanup(func() {
		remove := exec.Command(filepath.Join(binDir, "podium"), "channel", "rm", "c")
		remove.Dir, remove.Env = r.repo, r.env
		r.must(remove.Run())
		r.leavesNoProcess()
	})
}

func (r *rig) waitFor(kind string) model.Event {
	r.Helper()
	return r.events("wait", "c", "--as", "main", "--kind", kind, "--timeout", "60")[0]
}

func TestRealAgentsAsChannelWorkers(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "")
		g := r.newGate()
		server := r.useModel(func(request scripted.Request) scripted.Reply {
			switch message := request.Message(); {
			case strings.HasSuffix(message, "hang"):
				return scripted.Shell("bash -c '" + g.script("hanging") + "'")
			case strings.HasSuffix(message, "report"):
				return scripted.Steps(scripted.Shell("touch made; podium channel send c --as w --to main 'from inside'"))(request)
			default:
				return scripted.Say(fmt.Sprint("remembers the first: ", strings.Contains(request.Body, "touch made")))
			}
		})
		r.newChannel()
		r.channel("spawn", "c", "--provider", kind, "--as", "w")
		r.channel("send", "c", "report", "--as", "main", "--to", "w")
		if said := r.waitFor("message"); said.Text != "from inside" || said.By != "w" {
			t.Errorf("got %+v", said)
		}
		r.waitFor("done")
		r.sh("test -e made")
		r.contains(r.channel("wait", "c", "--as", "x", "--since", "0", "--kind", "progress", "--include-progress", "--timeout", "60"), `"kind":"progress"`)
		if quiet := r.channel("messages", "c", "--no-progress"); strings.Contains(quiet, "[progress]") {
			t.Errorf("got %s", quiet)
		}

		r.channel("send", "c", "hang", "--as", "main", "--to", "w")
		hanging := r.arrives(g)
		r.channel("interrupt", "c", "stop that", "--as", "main", "--to", "w")
		r.must(hanging.gone())
		r.contains(r.waitFor("interrupted").Outcome, "interrupted")
		r.contains(r.waitFor("message").Text, "remembers the first: true")
		r.waitFor("done")
		r.channel("kill", "c", "--as", "w")
		r.leavesNoProcess()

		session := r.events("messages", "c", "--kind", "spawned", "--raw")[0].SessionID
		r.channel("spawn", "c", "--provider", kind, "--as", "again", "--resume", session)
		r.channel("send", "c", "and now?", "--as", "main", "--to", "again")
		r.contains(r.waitFor("message").Text, "remembers the first: true")
		r.waitFor("done")
		r.oneConversation(server)
		r.contains(r.exits(1, "channel", "spawn", "c", "--provider", kind, "--resume", "0b0b0b0b-0b0b-4b0b-8b0b-0b0b0b0b0b0b"), "has no conversation")

		if reply := r.channel("run", "--provider", kind, "--message", "hello"); reply != "remembers the first: false" {
			t.Errorf("run printed %q", reply)
		}
		if spent := *decode[control.Budget](r, "budget", "show").DayTokens; spent != server.Usage().Tokens() {
			t.Errorf("the day's budget counts %d of %d tokens", spent, server.Usage().Tokens())
		}
	})
}

func TestWorkerStopsAtTheDaysBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: codex}\nbudget: {day_tokens: 3000}")
	server := r.useModel(endless)
	for range 2 {
		r.contains(r.exits(1, "channel", "run", "--message", "go on for ever"), "the day's budget")
	}
	if requests := len(server.Requests()); requests < 3 || requests > 5 {
		t.Errorf("%d requests were made", requests)
	}
}

func TestIssuesChannelShowsSteersAndCannotBeErased(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "agent: {kind: "+kind+"}")
		g := r.newGate()
		server := r.useModel(func(request scripted.Request) scripted.Reply {
			if strings.Contains(request.Message(), "the other way") {
				return writeOneFile(request)
			}
			return scripted.Shell("touch first; bash -c '" + g.script("hanging") + "'")
		})
		id := r.create("Go one way")
		follow := r.command("podium", "channel", "messages", id, "--follow")
		shown, err := follow.StdoutPipe()
		r.must(err)
		r.must(follow.Start())
		scheduler := r.start("--until-empty")
		hanging := r.arrives(g)
		r.channel("send", id, "a hint", "--as", "main")
		r.channel("interrupt", id, "the other way", "--as", "main", "--to", "agent")
		r.must(hanging.gone())
		r.channel("wait", id, "--as", "main", "--kind", "done", "--timeout", "60")
		r.end(scheduler, nil, 0)
		var transcript string
		for lines := bufio.NewScanner(shown); !strings.Contains(transcript, "→ Ready for review") && lines.Scan(); {
			transcript += lines.Text() + "\n"
		}
		r.must(follow.Process.Kill())
		_ = follow.Wait()
		r.contains(transcript, "[turn_started]", "main -> agent: a hint", "[interrupted]", "[done]")
		if card := r.is(id, "review"); card.Attempts != 1 || card.Change.Files != 2 {
			t.Errorf("got %+v", card)
		}
		r.oneConversation(server)

		r.contains(r.channel("list")+r.channel("prune", "--all", "--yes"), "no channels", "nothing to prune")
		r.contains(r.channel("list", "--issues"), id)
		r.contains(r.exits(1, "channel", "rm", id)+r.exits(1, "channel", "create", id, "--force"), "cannot be erased")
		r.contains(r.exits(1, "channel", "send", id, "too late", "--as", "main"), "podium rework")
	})
}

func TestIssuesFirstTurnIsNotTakenForAReply(t *testing.T) {
	r, g := scriptedRig(t, "", func(g *gate) string { return "echo x >>file; grep -q 'a hint' || { " + g.script("working") + "; }" })
	id := r.create("Work")
	scheduler := r.start("--until-empty")
	working := r.arrives(g)
	sent := r.events("send", id, "a hint", "--as", "main")[0]
	working.release()
	if done := r.events("wait", id, "--as", "main", "--kind", "done", "--timeout", "60")[0]; done.InputSeq != sent.Seq {
		t.Errorf("got %+v", done)
	}
	r.end(scheduler, nil, 0)
}

func TestWorkerWhoseHostIsKilledIsRecordedAsDead(t *testing.T) {
	r, g := scriptedRig(t, "", func(g *gate) string { return g.script("working") })
	r.newChannel()
	host := decode[channel.Spawned](r, "channel", "spawn", "c", "--as", "w")
	r.channel("send", "c", "go", "--as", "main", "--to", "w")
	working := r.arrives(g)
	r.must(syscall.Kill(host.Pid, syscall.SIGKILL))
	r.must(working.gone())
	if last := r.waitFor("done,killed"); last.Reason != "crash" {
		t.Errorf("got %+v", last)
	}
	r.contains(r.channel("list"), "0/1")
}

func TestLiveWorkerLimitHoldsForSpawnsAtOnce(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string { return "true" })
	r.newChannel()
	started := r.sh("for i in 1 2 3 4 5 6 7 8 9 10; do podium channel spawn c --as w$i --max-live-workers 3 2>/dev/null & done; wait")
	if strings.Count(started, "pid") != 3 {
		t.Errorf("these started:\n%s", started)
	}
	r.contains(r.channel("list"), "3/3")
}

func TestSendersThatAreKilledLeaveNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.newChannel()
	var acknowledged sync.Map
	var sending sync.WaitGroup
	for sender := range uint64(20) {
		random := rand.New(rand.NewPCG(*seed, sender))
		sending.Go(func() {
			for n := range 50 {
				text := fmt.Sprint(sender, "-", n)
				send := r.command("podium", "channel", "send", "c", text, "--as", fmt.Sprint("s", sender))
				if err := send.Start(); err != nil {
					t.Error(err)
					return
				}
				doomed := random.IntN(5) == 0
				if doomed {
					time.AfterFunc(time.Duration(random.IntN(30000))*time.Microsecond, func() { _ = send.Process.Kill() })
				}
				if err := send.Wait(); err == nil {
					acknowledged.Store(text, true)
				} else if !doomed {
					t.Errorf("%s: %v", text, err)
				}
			}
		})
	}
	sending.Wait()
	texts := map[string]bool{}
	for i, event := range r.events("messages", "c", "--raw") {
		if event.Seq != int64(i+1) || texts[event.Text] {
			t.Fatalf("event %d is %+v", i+1, event)
		}
		texts[event.Text] = true
	}
	for text := range acknowledged.Range {
		if !texts[fmt.Sprint(text)] {
			t.Errorf("%s was acknowledged, and is lost", text)
		}
	}
	t.Logf("%d of 1,000 messages were stored", len(texts)-1)
}

func TestOwnAgentUsesTheBoardAndChannelsOverMCP(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string { return "echo pong" })
	r.newChannel()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: r.command("podium", "mcp")}, nil)
	r.must(err)
	defer func() { r.must(session.Close()) }()
	for _, step := range [][3]string{
		{"board_create", `{"title":"By my agent","priority":1}`, `"identifier":"POD-1"`},
		{"board_comment", `{"id":"POD-1","text":"A note"}`, `"body":"A note"`},
		{"board_move", `{"id":"POD-1","state":"backlog"}`, `"state":"backlog"`},
		{"board_list", `{}`, "By my agent"},
		{"board_show", `{"id":"POD-9"}`, "not found"},
		{"board_answer", `{"id":"POD-1","text":"yes"}`, "has asked nothing"},
		{"board_report", `{}`, `"not_started":1`},
		{"channel_spawn", `{"channel":"c","as":"w"}`, `"worker":"w"`},
		{"channel_send", `{"channel":"c","as":"lead","to":["w"],"text":"ping"}`, `"origin":"api"`},
		{"channel_wait", `{"channel":"c","as":"lead","timeout":"1s"}`, `unknown field "timeout"`},
		{"channel_wait", `{"channel":"c","as":"lead","kinds":["message"],"timeout_ms":60000}`, `"text":"pong"`},
		{"channel_kill", `{"channel":"c","as":"w"}`, `"as":"w"`},
		{"channel_messages", `{"channel":"c","last":1}`, `"kind":"killed"`},
		{"channel_create", `{"channel":"f","type":"forum"}`, `"f"`},
		{"channel_post", `{"channel":"f","as":"lead","action":"opened","thread":"t"}`, `"seq":2`},
		{"channel_forum", `{"channel":"f"}`, `"thread":"t"`},
		{"channel_list", `{}`, `"workersTotal":1`},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: step[0], Arguments: json.RawMessage(step[1])})
		r.must(err)
		text, _ := result.Content[0].(*mcp.TextContent)
		r.contains(text.Text, step[2])
	}
}
