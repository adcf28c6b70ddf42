package claude

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/shell"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
	"podium/internal/model"
)

const success = `{"type":"result","subtype":"success","is_error":false,"result":"done"}`

// respond answers the adapter's next control request.
func respond(p *agenttest.Peer, response string) {
	var request requestLine
	p.Receive(&request)
	p.Say(fmt.Sprintf(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":%s}}`, request.RequestID, response))
}

// cli is the least that passes for Claude Code, up to the start of a turn.
func cli(t testing.TB, turn func(*agenttest.Peer)) *agenttest.Peer {
	return agenttest.New(t, func(p *agenttest.Peer) {
		respond(p, `{}`)
		p.Receive(new(userLine))
		turn(p)
	})
}

// saying writes lines during its turn and then exits 0.
func saying(t testing.TB, lines ...string) *agenttest.Peer {
	return cli(t, func(p *agenttest.Peer) {
		p.Say(lines...)
		p.Exit(nil)
	})
}

func retrying(attempt, status, delayMS int) string {
	return fmt.Sprintf(`{"type":"system","subtype":"api_retry","attempt":%d,"error_status":%d,"retry_delay_ms":%d}`, attempt, status, delayMS)
}

func TestOutcomeOfATurn(t *testing.T) {
	for name, c := range map[string]struct {
		lines []string
		want  model.Cause
	}{
		"exit after the result":    {[]string{success}, ""},
		"noise":                    {[]string{"starting…", "[1]", `{"type":"new","message":7,"error":{}}`, success}, ""},
		"an 11 MB line":            {[]string{`{"type":"user","message":{"content":"` + strings.Repeat("x", 11<<20) + `"}}`, success}, ""},
		"a refreshed login":        {[]string{retrying(1, 401, 500), success}, ""},
		"exit with no result":      {nil, model.CauseIssue},
		"a failure called success": {[]string{`{"type":"result","subtype":"success","is_error":true}`}, model.CauseIssue},
		"stopped by a hook":        {[]string{`{"type":"result","subtype":"success","terminal_reason":"hook_stopped"}`}, model.CauseIssue},
		"another message's result": {[]string{`{"type":"result","subtype":"success","user_message_uuids":["other"]}`}, model.CauseIssue},
		"a turn of its own":        {[]string{`{"type":"result","subtype":"success","origin":{"kind":"task-notification"}}`}, model.CauseIssue},
		"a long outage":            {[]string{retrying(1, 529, 32000), retrying(2, 529, 32000), success}, model.CauseOutage},
		"two short outages":        {[]string{retrying(1, 529, 32000), retrying(1, 529, 32000), success}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := saying(t, c.lines...).OneTurn(t, Kind{}); agenttest.Cause(err) != c.want {
				t.Errorf("got %#v, want cause %q", err, c.want)
			}
		})
	}
}

func TestSubscriptionLimitGivesItsReset(t *testing.T) {
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	peer := saying(t,
		fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d,"rateLimitType":"five_hour"}}`, reset.Unix()),
		`{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","utilization":0.4,"rateLimitType":"seven_day"}}`,
		`{"type":"assistant","error":"rate_limit"}`,
		`{"type":"result","subtype":"success","is_error":true,"terminal_reason":"api_error","api_error_status":429}`)
	_, err := peer.OneTurn(t, Kind{})
	if fault, ok := errors.AsType[*model.Fault](err); !ok || fault.Cause != model.CauseQuota || !fault.ResetsAt.Equal(reset) {
		t.Errorf("got %#v", err)
	}
	if seen := peer.Events(agent.QuotaSeen); len(seen) != 2 || seen[1].Quota.Used != 1 {
		t.Errorf("saw %+v", seen)
	}
}

func TestEveryRequestGetsAReplyOfItsOwnShape(t *testing.T) {
	for _, c := range []struct{ subtype, confined, otherwise string }{
		{"can_use_tool", `{"behavior":"allow","updatedInput":{"file_path":"/x"}}`, `"behavior":"deny"`},
		{"elicitation", `{"action":"decline"}`, `{"action":"decline"}`},
		{"something_new", `"subtype":"error"`, `"subtype":"error"`},
	} {
		for sandboxed, want := range map[bool]string{true: c.confined, false: c.otherwise} {
			var reply json.RawMessage
			peer := cli(t, func(p *agenttest.Peer) {
				p.Say(`{"type":"control_request","request_id":"q","request":{"subtype":"` + c.subtype + `","tool_name":"Write","input":{"file_path":"/x"}}}`)
				p.Receive(&reply)
				p.Say(success)
			})
			peer.Launch.Sandboxed = sandboxed
			if _, err := peer.OneTurn(t, Kind{}); err != nil || !strings.Contains(string(reply), `"request_id":"q"`) || !strings.Contains(string(reply), want) {
				t.Errorf("%s, sandboxed %v: replied %s (%v), want %s", c.subtype, sandboxed, reply, err, want)
			}
		}
	}
}

func TestFailureCancelsASteeringMessageThatIsStillQueued(t *testing.T) {
	begun := make(chan struct{})
	var interrupt requestLine
	peer := agenttest.New(t, func(p *agenttest.Peer) {
		var first, second userLine
		respond(p, `{}`)
		p.Receive(&first)
		close(begun)
		p.Receive(&second)
		p.Say(`{"type":"result","subtype":"error_max_turns","is_error":true,"user_message_uuids":["` + first.UUID + `"]}`)
		p.Receive(&interrupt)
		p.Say(`{"type":"control_response","response":{"request_id":"` + interrupt.RequestID + `","response":{"cancelled":["` + second.UUID + `"]}}}`)
	})
	session, err := Kind{}.Start(t.Context(), peer.Launch)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	steered := make(chan error)
	go func() {
		<-begun
		steered <- session.Steer(t.Context(), "more")
	}()
	if _, err := session.Turn(t.Context(), "work"); err == nil || <-steered != nil || !interrupt.Request.CancelQueued {
		t.Errorf("got %v after %+v", err, interrupt)
	}
}

func TestUsageThatWasNotStreamedComesWithTheResult(t *testing.T) {
	peer := saying(t,
		`{"type":"stream_event","event":{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_creation_input_tokens":5,"output_tokens":1}}}}`,
		`{"type":"stream_event","event":{"type":"message_delta","usage":{"input_tokens":10,"output_tokens":7}}}`,
		`{"type":"result","subtype":"success","total_cost_usd":0.5,"modelUsage":{`+
			`"a":{"inputTokens":10,"cacheCreationInputTokens":5,"outputTokens":7},"b":{"inputTokens":100,"cacheReadInputTokens":3}}}`)
	want := model.Usage{Input: 115, Cached: 3, Output: 7, USD: 0.5, Counted: true, Priced: true}
	if _, err := peer.OneTurn(t, Kind{}); err != nil || peer.Used() != want {
		t.Errorf("used %+v (%v)", peer.Used(), err)
	}
}

func TestFlagsSurviveTheShell(t *testing.T) {
	peer := saying(t, success)
	peer.Launch.Command, peer.Launch.Model = "wrapper claude\n", `it's $(odd)[1m]`
	peer.Launch.MCP = agent.MCPEndpoint{URL: "http://127.0.0.1:1/mcp", TokenEnv: "TOKEN"}
	if _, err := peer.OneTurn(t, Kind{}); err != nil {
		t.Fatal(err)
	}
	words, err := shell.Fields(peer.Command, func(string) string { return "expanded" })
	if err != nil || !strings.HasPrefix(peer.Command, "wrapper claude -p ") || !slices.Contains(words, peer.Launch.Model) ||
		!strings.Contains(strings.Join(words, " "), "Bearer ${TOKEN}") || !slices.Contains(words, `{"disableAllHooks":true}`) {
		t.Errorf("got %q (%v)", words, err)
	}
}

func FuzzOutput(f *testing.F) {
	f.Add(success)
	f.Add(retrying(3, 401, 500))
	f.Add(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"ls"}}]}}`)
	f.Add(`{"type":"stream_event","event":{"type":"message_start","message":{"usage":{"input_tokens":-4}}}}`)
	f.Add(`{"type":"control_request","request_id":"q","request":{"subtype":"can_use_tool","tool_name":"AskUserQuestion"}}`)
	f.Add(`{"type":"rate_limit_event","rate_limit_info":{"utilization":7}}`)
	f.Fuzz(func(t *testing.T, output string) {
		peer := saying(t, output)
		if _, err := peer.OneTurn(t, Kind{}); err == nil && !strings.Contains(output, "result") && !strings.Contains(output, `\u`) {
			t.Error("the turn succeeded with no result")
		}
		peer.CheckEvents(t)
	})
}
