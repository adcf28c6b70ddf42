package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
	"podium/internal/model"
)

const (
	completed   = `{"method":"turn/completed","params":{"threadId":"T","turn":{"id":"U","status":"completed"}}}`
	interrupted = `{"method":"turn/completed","params":{"threadId":"T","turn":{"id":"U","status":"interrupted"}}}`
)

// answer waits for a request of the given method, and gives it a result.
func answer(p *agenttest.Peer, method, result string) {
	for {
		var request agent.RPCMessage[json.RawMessage]
		if !p.Receive(&request) {
			return
		}
		if request.Method == method || method == "thread/start" && request.Method == "thread/resume" {
			p.Say(fmt.Sprintf(`{"id":%s,"result":%s}`, request.ID, result))
			return
		}
	}
}

func handshake(p *agenttest.Peer) {
	answer(p, "initialize", `{}`)
	answer(p, "thread/start", `{"thread":{"id":"T"}}`)
}

// server is the least that passes for an app server, up to the start of a turn.
func server(t testing.TB, turn func(*agenttest.Peer)) *agenttest.Peer {
	return agenttest.New(t, func(p *agenttest.Peer) {
		handshake(p)
		answer(p, "turn/start", `{"turn":{"id":"U"}}`)
		turn(p)
	})
}

// saying is a server that writes lines during its turn and then exits 0.
func saying(t testing.TB, lines ...string) *agenttest.Peer {
	return server(t, func(p *agenttest.Peer) {
		p.Say(lines...)
		p.Exit(nil)
	})
}

func failed(turnError string) string {
	return `{"method":"turn/completed","params":{"turn":{"id":"U","status":"failed","error":` + turnError + `}}}`
}

func total(thread, turn string, total, last int) string {
	return fmt.Sprintf(`{"method":"thread/tokenUsage/updated","params":{"threadId":%q,"turnId":%q,`+
		`"tokenUsage":{"total":{"inputTokens":%d},"last":{"inputTokens":%d}}}}`, thread, turn, total, last)
}

func TestOutcomeOfATurn(t *testing.T) {
	for name, c := range map[string]struct {
		lines []string
		want  model.Cause
	}{
		"exit after the result":  {[]string{completed}, ""},
		"bare result":            {[]string{`{"method":"turn/completed"}`}, ""},
		"noise":                  {[]string{"starting…", "[1]", `{"id":99,"result":{}}`, `{"method":"new","params":7}`, completed}, ""},
		"exit with no result":    {nil, model.CauseIssue},
		"a sub-agent's result":   {[]string{strings.Replace(completed, `"T"`, `"sub"`, 1)}, model.CauseIssue},
		"another turn's result":  {[]string{strings.Replace(completed, `"U"`, `"old"`, 1)}, model.CauseIssue},
		"interrupted by another": {[]string{interrupted}, model.CauseIssue},
		"unreadable status":      {[]string{strings.Replace(completed, `"completed"`, `{"failed":{}}`, 1)}, model.CauseIssue},
		"older failure":          {[]string{`{"method":"turn/failed"}`}, model.CauseIssue},
		"context window":         {[]string{failed(`{"message":"full","codexErrorInfo":"contextWindowExceeded"}`)}, model.CauseIssue},
		"overloaded":             {[]string{failed(`{"message":"busy","codexErrorInfo":"serverOverloaded"}`)}, model.CauseOutage},
		"a status in words":      {[]string{failed(`{"message":"unexpected status 401 Unauthorized","codexErrorInfo":"other"}`)}, model.CauseLogin},
		"no key, in words":       {[]string{failed(`{"message":"Missing environment variable: KEY","codexErrorInfo":"other"}`)}, model.CauseLogin},
		"an outage in words":     {[]string{failed(`{"message":"request timed out","codexErrorInfo":"other"}`)}, model.CauseOutage},
		"a quoted status":        {[]string{failed(`{"message":"curl: unexpected status 401","codexErrorInfo":"other"}`)}, model.CauseIssue},
		"endless reconnection": {
			[]string{`{"method":"error","params":{"willRetry":true,"error":{"message":"Reconnecting... waiting for network"}}}`}, model.CauseOutage,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := saying(t, c.lines...).OneTurn(t, Kind{}); agenttest.Cause(err) != c.want {
				t.Errorf("got %#v, want cause %q", err, c.want)
			}
		})
	}
}

func TestLongLines(t *testing.T) {
	message := func(size int) string {
		return `{"method":"item/completed","params":{"item":{"type":"agentMessage","text":"` + strings.Repeat("x", size) + `"}}}`
	}
	if result, err := saying(t, message(11<<20), completed).OneTurn(t, Kind{}); err != nil || len(result.Message) != 11<<20 {
		t.Errorf("got %d bytes and %v", len(result.Message), err)
	}
	if _, err := saying(t, message(agent.MaxLine), completed).OneTurn(t, Kind{}); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v, want an error that names the limit", err)
	}
}

func TestEveryRequestGetsAReplyOfItsOwnShape(t *testing.T) {
	for _, c := range []struct{ method, confined, otherwise string }{
		{"item/commandExecution/requestApproval", `{"decision":"accept"}`, `{"decision":"decline"}`},
		{"item/fileChange/requestApproval", `{"decision":"accept"}`, `{"decision":"decline"}`},
		{"execCommandApproval", `{"decision":"approved"}`, `{"decision":{"denied":`},
		{"item/permissions/requestApproval", `{"permissions":{"network":{"enabled":true}}}`, `{"permissions":{}}`},
		{"mcpServer/elicitation/request", `{"action":"decline"}`, `{"action":"decline"}`},
		{"item/tool/call", `"success":false`, `"success":false`},
		{"something/new", `"code":-32601`, `"code":-32601`},
	} {
		for sandbox, want := range map[string]string{"workspace-write": c.confined, "read-only": c.otherwise} {
			var reply json.RawMessage
			peer := server(t, func(p *agenttest.Peer) {
				// The id is one that the adapter has used for a request of its own.
				p.Say(`{"id":3,"method":"` + c.method + `","params":{"tool":"unknown","permissions":{"network":{"enabled":true}}}}`)
				p.Receive(&reply)
				p.Say(completed)
			})
			peer.Launch.Sandboxed, peer.Launch.Codex.ThreadSandbox = true, sandbox
			if _, err := peer.OneTurn(t, Kind{}); err != nil || !strings.HasPrefix(string(reply), `{"id":3,`) || !strings.Contains(string(reply), want) {
				t.Errorf("%s under %s: replied %s (%v), want %s", c.method, sandbox, reply, err, want)
			}
		}
	}
}

func TestSandboxPolicy(t *testing.T) {
	for _, c := range []struct {
		sandboxed  bool
		asked, set string
	}{
		{true, "", `{"type":"externalSandbox","networkAccess":"enabled"}`},
		{false, "", `{"networkAccess":true,"type":"workspaceWrite","writableRoots":["/w/.git","/h"]}`},
		{false, `{"type":"dangerFullAccess"}`, `{"type":"dangerFullAccess"}`},
		{
			true, `{"type":"workspaceWrite","excludeSlashTmp":true,"writableRoots":["/x"]}`,
			`{"excludeSlashTmp":true,"type":"workspaceWrite","writableRoots":["/x","/w/.git","/h"]}`,
		},
	} {
		launch := agent.Launch{Workspace: "/w", Home: "/h", Sandboxed: c.sandboxed}
		launch.Codex.TurnSandboxPolicy = json.RawMessage(c.asked)
		if got, err := json.Marshal(turnSandbox(launch)); err != nil || string(got) != c.set {
			t.Errorf("asked for %s: got %s (%v)", c.asked, got, err)
		}
	}
}

func TestQuestionInAMessageEndsTheTurn(t *testing.T) {
	peer := server(t, func(p *agenttest.Peer) {
		p.Say(`{"method":"item/completed","params":{"item":{"type":"agentMessage","questions":[{"title":"Which?","options":["a","b"]}]}}}`)
		answer(p, "turn/interrupt", `{}`)
		p.Say(interrupted)
	})
	if result, err := peer.OneTurn(t, Kind{}); err != nil || result.Question != "Which? (a / b)" {
		t.Errorf("got %+v and %v", result, err)
	}
}

func TestAgentThatIgnoresAnInterruptIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer := server(t, func(*agenttest.Peer) {})
		session, err := Kind{}.Start(t.Context(), peer.Launch)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		began := time.Now()
		_, err = session.Turn(ctx, "work")
		if took := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || took != time.Hour+agent.InterruptGrace || peer.Wait() == nil {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

func TestUnansweredRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, err := agenttest.New(t, handshake).OneTurn(t, Kind{}); agenttest.Cause(err) != model.CauseStart {
			t.Errorf("turn/start: got %#v", err)
		}
		peer := agenttest.New(t, func(p *agenttest.Peer) { answer(p, "initialize", `{}`) })
		peer.Launch.Resume = "T"
		if _, err := peer.OneTurn(t, Kind{}); !errors.Is(err, agent.ErrNoConversation) {
			t.Errorf("thread/resume: got %#v", err)
		}
	})
}

func TestTotalsBecomeIncreases(t *testing.T) {
	for name, c := range map[string]struct {
		resume string
		lines  []string
		want   int64
	}{
		"repeated":         {"", []string{total("T", "U", 10, 10), total("T", "U", 10, 10), total("T", "U", 30, 20)}, 30},
		"replayed late":    {"T", []string{total("T", "old", 500, 100), total("T", "U", 510, 10)}, 10},
		"not replayed":     {"T", []string{total("T", "U", 510, 10)}, 10},
		"restarted":        {"", []string{total("T", "U", 50, 50), total("T", "U", 0, 0), total("T", "U", 10, 10)}, 60},
		"forked sub-agent": {"", []string{`{"method":"turn/started","params":{"threadId":"S","turn":{"id":"V"}}}`, total("S", "V", 510, 10)}, 10},
	} {
		peer := saying(t, append(c.lines, completed)...)
		peer.Launch.Resume = c.resume
		if _, err := peer.OneTurn(t, Kind{}); err != nil || peer.Used().Input != c.want {
			t.Errorf("%s: used %+v (%v), want %d", name, peer.Used(), err, c.want)
		}
	}
}

func TestQuotaIsTheFullestWindow(t *testing.T) {
	peer := saying(t, `{"method":"account/rateLimits/updated","params":{"rateLimits":`+
		`{"primary":{"usedPercent":20,"resetsAt":100},"secondary":{"usedPercent":75,"resetsAt":900}}}}`, completed)
	_, err := peer.OneTurn(t, Kind{})
	if seen := peer.Events(agent.QuotaSeen); err != nil || len(seen) != 1 || seen[0].Quota != agent.Window(0.75, 900) {
		t.Errorf("saw %+v (%v)", seen, err)
	}
}

func FuzzServerOutput(f *testing.F) {
	f.Add(completed)
	f.Add(total("T", "U", 10, 10) + "\n" + failed(`{"codexErrorInfo":{"httpConnectionFailed":{"httpStatusCode":401}}}`))
	f.Add(`{"method":"item/started","params":{"item":{"type":"commandExecution","id":"c","command":"ls"}}}`)
	f.Add(`{"id":0,"method":"item/tool/requestUserInput","params":{"questions":[{"question":"Which?"}]}}`)
	f.Add(`{"method":"account/rateLimits/updated","params":{"rateLimits":{"primary":{"usedPercent":101}}}}`)
	f.Fuzz(func(t *testing.T, output string) {
		peer := saying(t, output)
		result, err := peer.OneTurn(t, Kind{})
		if err == nil && result.Question == "" && !strings.Contains(output, "completed") && !strings.Contains(output, `\u`) {
			t.Error("the turn succeeded with no result")
		}
		peer.CheckEvents(t)
	})
}
