package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
	"podium/internal/model"
)

// ID stands for the id of the request that a line answers.
func result(fields string) string { return `{"id":ID,"result":{` + fields + `}}` }

func update(kind, fields string) string {
	return `{"method":"session/update","params":{"sessionId":"S","update":{"sessionUpdate":"` + kind + `",` + fields + `}}}`
}

func chunk(text string) string {
	return update("agent_message_chunk", `"content":{"type":"text","text":"`+text+`"}`)
}

func contextAt(used int, cost float64) string {
	return update("usage_update", fmt.Sprintf(`"used":%d,"size":9000,"cost":{"amount":%v,"currency":"USD"}`, used, cost))
}

func permission(call, options string) string {
	return `{"id":0,"method":"session/request_permission","params":{"sessionId":"S","toolCall":{"toolCallId":"c",` + call + `},"options":[` + options + `]}}`
}

const allow = `{"optionId":"forever","kind":"allow_always","name":""},{"optionId":"now","kind":"allow_once","name":""}`

var endTurn = result(`"stopReason":"end_turn"`)

// script holds what a peer says to each method. Under "" is what it says to a reply.
type script map[string][]string

// speaking returns a peer that follows a script after the usual handshake, and a channel of the replies that it gets.
func speaking(t testing.TB, lines script) (*agenttest.Peer, <-chan string) {
	usual := script{
		"initialize":  {result(`"protocolVersion":1,"agentCapabilities":{"loadSession":true}`)},
		"session/new": {result(`"sessionId":"S"`)},
	}
	replies := make(chan string, 1)
	peer := agenttest.New(t, func(p *agenttest.Peer) {
		var id json.RawMessage
		for m := (agent.RPCMessage[json.RawMessage]{}); p.Receive(&m); m = (agent.RPCMessage[json.RawMessage]{}) {
			if m.Method == "" {
				select {
				case replies <- string(m.Result):
				default:
				}
			} else if m.ID != nil {
				id = m.ID
			}
			answer, ok := lines[m.Method]
			if !ok {
				answer = usual[m.Method]
			}
			for _, line := range answer {
				if line == "exit" {
					p.Exit(nil)
				}
				p.Say(strings.Replace(line, `"id":ID`, `"id":`+string(id), 1))
			}
		}
	})
	peer.Launch.Command = "some-agent"
	return peer, replies
}

func prompted(t testing.TB, lines ...string) *agenttest.Peer {
	peer, _ := speaking(t, script{"session/prompt": lines})
	return peer
}

func TestOnlyEndTurnIsSuccess(t *testing.T) {
	refusal := func(code int, text string) string {
		return fmt.Sprintf(`{"id":ID,"error":{"code":%d,"message":"Internal error","data":{"details":%q}}}`, code, text)
	}
	for line, want := range map[string]model.Cause{
		endTurn:                              "",
		result(`"stopReason":"cancelled"`):   model.CauseIssue,
		result(`"stopReason":"max_tokens"`):  model.CauseIssue,
		result(``):                           model.CauseIssue,
		"exit":                               model.CauseIssue,
		refusal(-32603, "no such file"):      model.CauseIssue,
		refusal(-32603, "invalid x-api-key"): model.CauseLogin,
		refusal(codeAuthRequired, ""):        model.CauseLogin,
		refusal(429, ""):                     model.CauseQuota,
	} {
		if _, err := prompted(t, chunk("done"), line).OneTurn(t, Kind{}); agenttest.Cause(err) != want {
			t.Errorf("%s gives %v, want the cause %q", line, err, want)
		}
	}
}

func TestAProgramThatHidesFailuresMustHaveALastWord(t *testing.T) {
	peer := prompted(t, chunk("Let me see."), update("tool_call", `"toolCallId":"c","title":"ls","status":"completed"`), endTurn)
	peer.Launch.Command = "gemini --acp"
	if _, err := peer.OneTurn(t, Kind{}); err == nil || !strings.Contains(err.Error(), "no last word") {
		t.Errorf("got %v", err)
	}
}

func TestPiecesMakeOneMessage(t *testing.T) {
	peer := prompted(t, chunk("one "), chunk("two"), update("tool_call", `"toolCallId":"c","title":"ls"`), chunk("three"), endTurn)
	got, err := peer.OneTurn(t, Kind{})
	if said := peer.Events(agent.Said); err != nil || got.Message != "three" || len(said) != 2 || said[0].Text != "one two" {
		t.Errorf("said %+v, and got %+v (%v)", said, got, err)
	}
}

func TestALongLineDoesNotEndTheConnection(t *testing.T) {
	if _, err := prompted(t, `{"method":"_diff","params":"`+strings.Repeat("x", 11<<20)+`"}`, endTurn).OneTurn(t, Kind{}); err != nil {
		t.Error(err)
	}
}

func TestACancelledTurnIsNoSuccessWhateverTheAgentSays(t *testing.T) {
	peer, _ := speaking(t, script{"session/prompt": {chunk("working")}, "session/cancel": {endTurn}})
	stopped := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(t.Context())
	peer.Launch.Emit = func(e agent.Event) {
		if e.Kind == agent.Alive {
			cancel(stopped)
		}
	}
	session, err := Kind{}.Start(t.Context(), peer.Launch)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if _, err := session.Turn(ctx, "work"); !errors.Is(err, stopped) {
		t.Errorf("got %v", err)
	}
}

func TestPermissions(t *testing.T) {
	const outside = `"kind":"edit","locations":[{"path":"/workspace/../etc/file"}]`
	for name, c := range map[string]struct {
		request   string
		sandboxed bool
		failure   string
	}{
		"anything in the sandbox":   {permission(outside, allow), true, ""},
		"an edit in the workspace":  {permission(`"kind":"edit","locations":[{"path":"/workspace/file"}]`, allow), false, ""},
		"an edit outside it":        {permission(outside, allow), false, "refused permission"},
		"one with no way to say so": {permission(`"title":"Deploy"`, `{"optionId":"no","kind":"reject_once","name":""}`), true, "Deploy"},
	} {
		t.Run(name, func(t *testing.T) {
			peer, replies := speaking(t, script{"session/prompt": {c.request}, "": {endTurn}})
			peer.Launch.Sandboxed = c.sandboxed
			_, err := peer.OneTurn(t, Kind{})
			reply, granted := <-replies, c.failure == ""
			if strings.Contains(reply, `"now"`) != granted || (err == nil) != granted || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Errorf("replied %s, and got %v", reply, err)
			}
			peer.CheckEvents(t)
		})
	}
}

func TestUsageIsNeverMoreThanWasSpent(t *testing.T) {
	ended := func(usage string) string { return result(`"stopReason":"end_turn","usage":{` + usage + `}`) }
	for name, c := range map[string]struct {
		lines []string
		want  model.Usage
	}{
		"input without the cache": {
			[]string{ended(`"inputTokens":70,"outputTokens":15,"thoughtTokens":5,"cachedReadTokens":30,"cachedWriteTokens":9,"totalTokens":129`)},
			model.Usage{Input: 79, Cached: 30, Output: 20, Counted: true},
		},
		"input with the cache, and growth counted once": {
			[]string{contextAt(1000, 0), contextAt(1090, 0), ended(`"inputTokens":100,"outputTokens":25,"cachedReadTokens":30,"totalTokens":125`)},
			model.Usage{Input: 90, Cached: 30, Output: 5, Counted: true},
		},
		"growth alone, across a compaction": {
			[]string{contextAt(1000, 0.25), contextAt(1200, 0.75), contextAt(300, 0.75), contextAt(350, 0.5), endTurn},
			model.Usage{Input: 250, USD: 0.75, Counted: true, Priced: true},
		},
		"nothing stated": {[]string{endTurn}, model.Usage{}},
	} {
		peer := prompted(t, c.lines...)
		if _, err := peer.OneTurn(t, Kind{}); err != nil || peer.Used() != c.want {
			t.Errorf("%s: used %+v (%v)", name, peer.Used(), err)
		}
	}
}

func TestHistoryIsNeitherSaidNorChargedAgain(t *testing.T) {
	history := append(slices.Repeat([]string{chunk("old")}, 2000), contextAt(500, 3), result(""))
	peer, _ := speaking(t, script{"session/load": history, "session/prompt": {contextAt(900, 3.5), chunk("new"), endTurn}})
	peer.Launch.Resume = "S"
	got, err := peer.OneTurn(t, Kind{})
	if err != nil || got.Message != "new" || peer.Used() != (model.Usage{USD: 0.5, Priced: true}) {
		t.Errorf("got %+v, having used %+v (%v)", got, peer.Used(), err)
	}
}

func TestAChoiceThatCannotBeMadeFailsTheStart(t *testing.T) {
	for _, choose := range []func(*agent.Launch){func(l *agent.Launch) { l.Model = "big" }, func(l *agent.Launch) { l.Effort = "high" }} {
		peer := prompted(t, endTurn)
		choose(&peer.Launch)
		if _, err := peer.OneTurn(t, Kind{}); agenttest.Cause(err) != model.CauseStart || !strings.Contains(err.Error(), "no such choice") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzAgentOutput(f *testing.F) {
	f.Add(chunk("done") + "\n" + contextAt(10, 1) + "\n" + result(`"stopReason":"end_turn","usage":{"inputTokens":-1,"outputTokens":1,"totalTokens":0}`))
	f.Add(update("tool_call", `"toolCallId":"c","title":"ls","kind":"execute","status":"in_progress"`))
	f.Add(update("tool_call_update", `"toolCallId":"c","status":"failed","locations":null`) + "\n" + permission(`"kind":"edit"`, allow))
	f.Add(`{"id":"x","method":"fs/write_text_file"}`)
	f.Fuzz(func(t *testing.T, output string) {
		peer := prompted(t, append(strings.Split(output, "\n"), "exit")...)
		if _, err := peer.OneTurn(t, Kind{}); err == nil && !strings.Contains(output, "end_turn") && !strings.Contains(output, `\u`) {
			t.Error("the turn succeeded with no result")
		}
		peer.CheckEvents(t)
	})
}
