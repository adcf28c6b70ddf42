package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
	"podium/internal/model"
)

// The events of a turn. MARK and USER stand for the message that the server was last sent.
const (
	stored = `{"type":"message.part.updated","properties":{"sessionID":"S","part":{"type":"text","messageID":"USER","metadata":{"podium":"MARK"}}}}`
	busy   = `{"type":"session.status","properties":{"sessionID":"S","status":{"type":"busy"}}}`
	idle   = `{"type":"session.status","properties":{"sessionID":"S","status":{"type":"idle"}}}`
	step   = `{"type":"message.part.updated","properties":{"sessionID":"S","part":{"id":"step","type":"step-finish","cost":0.5,` +
		`"tokens":{"input":1,"output":20,"reasoning":300,"cache":{"read":4000,"write":50000}}}}}`
	// hangUp is no event: the server closes the stream.
	hangUp = "hang up"
)

func answered(fields string) string {
	return `{"type":"message.updated","properties":{"sessionID":"S","info":{"id":"A","role":"assistant","parentID":"USER",` + fields + `}}}`
}

func failure(name, data string) string {
	return `{"type":"session.error","properties":{"sessionID":"S","error":{"name":"` + name + `","data":` + data + `}}}`
}

var finished = answered(`"finish":"stop"`)

// serving returns a peer that is a server. It answers each prompt with the next list of events, and an abort with idle.
func serving(t *testing.T, replies ...[]string) *agenttest.Peer {
	events := make(chan string, 100)
	var prompts atomic.Int32
	mux := http.NewServeMux()
	for route, answer := range map[string]string{"GET /agent": `[{"name":"build"}]`, "GET /config": `{}`, "POST /session": `{"id":"S"}`} {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
	}
	mux.HandleFunc("POST /session/S/abort", func(http.ResponseWriter, *http.Request) { events <- idle })
	mux.HandleFunc("POST /session/S/prompt_async", func(_ http.ResponseWriter, r *http.Request) {
		var body promptBody
		n := int(prompts.Add(1))
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || n > len(replies) {
			t.Errorf("prompt %d was not expected (%v)", n, err)
			return
		}
		for _, e := range replies[n-1] {
			events <- strings.NewReplacer("MARK", body.Parts[0].Metadata.Mark, "USER", fmt.Sprint("user", n)).Replace(e)
		}
	})
	mux.HandleFunc("GET /event", func(w http.ResponseWriter, r *http.Request) {
		for e := `{"type":"server.connected"}`; e != hangUp; {
			_, _ = fmt.Fprintf(w, "data: %s\n\n", e)
			_ = http.NewResponseController(w).Flush()
			select {
			case e = <-events:
			case <-r.Context().Done():
				return
			}
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	peer := agenttest.New(t, func(p *agenttest.Peer) { p.Say("a warning", "opencode server listening on "+server.URL) })
	peer.Launch.Workspace, peer.Launch.ReadTimeout = t.TempDir(), 500*time.Millisecond
	return peer
}

func TestOnlyAFinishedAnswerIsSuccess(t *testing.T) {
	farOff := fmt.Sprintf(`{"type":"session.status","properties":{"sessionID":"S","status":{"type":"retry","next":%d}}}`, time.Now().Add(time.Hour).UnixMilli())
	for name, c := range map[string]struct {
		events []string
		want   model.Cause
	}{
		"finished":             {[]string{stored, busy, finished, idle}, ""},
		"after a stale idle":   {[]string{idle, stored, idle, busy, finished, idle}, ""},
		"after a compaction":   {[]string{stored, busy, failure(overflowError, "{}"), finished, idle}, ""},
		"idle amid tool calls": {[]string{stored, busy, answered(`"finish":"tool-calls"`), idle}, model.CauseIssue},
		"out of room":          {[]string{stored, busy, answered(`"finish":"length"`), idle}, model.CauseIssue},
		"aborted by another":   {[]string{stored, busy, answered(`"finish":"stop","error":{"name":"` + abortedError + `"}`), idle}, model.CauseIssue},
		"401":                  {[]string{stored, busy, failure("APIError", `{"statusCode":401}`), finished, idle}, model.CauseLogin},
		"never busy or idle":   {[]string{failure("UnknownError", `{"message":"Agent not found"}`)}, model.CauseStart},
		"a long wait":          {[]string{stored, busy, farOff}, model.CauseQuota},
		"the stream closes":    {[]string{stored, busy, finished, hangUp}, model.CauseIssue},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := serving(t, c.events).OneTurn(t, Kind{}); agenttest.Cause(err) != c.want {
				t.Errorf("got %v, want the cause %q", err, c.want)
			}
		})
	}
}

func TestAMessageThatWentUnansweredIsRecalledOnce(t *testing.T) {
	ignored := []string{stored, busy, idle}
	if _, err := serving(t, ignored, []string{stored, busy, finished, idle}).OneTurn(t, Kind{}); err != nil {
		t.Error(err)
	}
	if _, err := serving(t, ignored, ignored).OneTurn(t, Kind{}); err == nil || !strings.Contains(err.Error(), "without answering") {
		t.Errorf("got %v", err)
	}
}

func TestARepeatedStepCountsOnce(t *testing.T) {
	peer := serving(t, []string{stored, busy, step, step, finished, idle})
	_, err := peer.OneTurn(t, Kind{})
	if want := (model.Usage{Input: 50001, Cached: 4000, Output: 320, USD: 0.5, Counted: true, Priced: true}); err != nil || peer.Used() != want {
		t.Errorf("used %+v (%v)", peer.Used(), err)
	}
}

func TestAServerThatCannotBeInterruptedIsStopped(t *testing.T) {
	// The server refuses to abort the sub-agent's session.
	peer := serving(t, []string{stored, busy, strings.Replace(busy, `"S"`, `"child"`, 1), step})
	stopped := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(t.Context())
	peer.Launch.Emit = func(e agent.Event) {
		if e.Kind == agent.Used {
			cancel(stopped)
		}
	}
	session, err := Kind{}.Start(t.Context(), peer.Launch)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if _, err := session.Turn(ctx, "work"); !errors.Is(err, stopped) || peer.Wait() == nil {
		t.Errorf("got %v", err)
	}
}

// offline returns a session in a turn, with no server: its requests go nowhere.
func offline(launch agent.Launch, hasPlugin bool) *session {
	s := newSession(launch, nil, hasPlugin)
	s.end(nil)
	s.id, s.turn = "S", &turn{unstored: map[string]bool{"MARK": true}, order: map[string]int{}}
	return s
}

func (s *session) feed(events ...string) {
	for _, text := range events {
		if e := (event{}); agent.Decode([]byte(text), &e) {
			s.handle(e)
		}
	}
}

func TestThePluginGetsTimeToGoOn(t *testing.T) {
	launch := agenttest.New(t, nil).Launch
	launch.Workspace = t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		s := offline(launch, true)
		wantDoneAfter := func(period time.Duration, want bool) {
			t.Helper()
			s.concluded()
			time.Sleep(period)
			if done, _ := s.concluded(); done != want {
				t.Fatalf("after %s, done is %v", period, done)
			}
		}
		s.feed(stored, busy, finished, idle)
		wantDoneAfter(pluginQuiet-1, false)
		s.feed(busy, idle)
		wantDoneAfter(pluginQuiet-1, false)

		plant(t, launch.Workspace, markerFile("S"), `{"sources":{"background-task":{"state":"active"}}}`)
		wantDoneAfter(time.Hour, false)
		plant(t, launch.Workspace, markerFile("S"), `{"sources":{"background-task":{"state":"idle"}}}`)
		s.feed(`{"type":"todo.updated","properties":{"sessionID":"S","todos":[{"status":"pending"}]}}`)
		wantDoneAfter(pluginQuiet, false)
		wantDoneAfter(todoQuiet-pluginQuiet, true)
	})
}

func FuzzEvents(f *testing.F) {
	f.Add(strings.Join([]string{stored, busy, step, finished, idle}, "\n"))
	f.Add(`{"type":"message.part.updated","properties":{"part":{"type":"tool","tool":"bash","state":{"status":"running","input":{"command":"ls"}}}}}`)
	f.Add(`{"type":"question.asked","properties":{"sessionID":"S","questions":[{"question":"Which?"}]}}`)
	f.Add(`{"type":"permission.asked","properties":{"permission":"bash"}}` + "\n" + failure("APIError", "null"))
	f.Fuzz(func(t *testing.T, events string) {
		peer := agenttest.New(t, nil)
		s := offline(peer.Launch, false)
		s.feed(strings.Split(events, "\n")...)
		if done, _ := s.concluded(); done && s.turn.err == nil && s.turn.result.Question == "" && s.answers["S"].Finish != "stop" {
			t.Error("the turn succeeded with no answer")
		}
		s.report.FinishTools()
		peer.CheckEvents(t)
	})
}

func FuzzListenAddress(f *testing.F) {
	f.Add("opencode server listening on http://127.0.0.1:4096")
	f.Add("opencode server listening on http://192.0.2.1:4096")
	f.Add("opencode server listening on http://127.0.0.1:4096@example.com")
	f.Fuzz(func(t *testing.T, line string) {
		address, ok := listenAddress([]byte(line))
		if text := address.String(); ok && !strings.Contains(text, "127.") && !strings.HasPrefix(text, "[::1") {
			t.Errorf("the password would go to %s", text)
		}
	})
}

func TestServeCommand(t *testing.T) {
	for command, want := range map[string]string{
		"opencode serve": "opencode serve", "/opt/bin/opencode": "/opt/bin/opencode serve", "./wrapper": "./wrapper", "opencode serve --port=1": "",
	} {
		if got, err := serveCommand(command); got != want || (err != nil) != (want == "") {
			t.Errorf("%q became %q (%v)", command, got, err)
		}
	}
}

func TestModelsAreFoundByEitherName(t *testing.T) {
	var usable catalogue
	agent.Decode([]byte(`{"providers":[{"id":"a","models":{"own":{},"both":{}}},{"id":"router","models":{"both":{},"b/own":{}}}]}`), &usable)
	for name, want := range map[string]string{
		"a/both": "a/both", "own": "a/own", "router/b/own": "router/b/own",
		"both": "a/both or router/both", "a/none": "has no model",
		// Another provider's bill is not the one that was asked for.
		"b/own": "no login",
	} {
		if ref, _, err := usable.find(name); ref.String() != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %s (%v)", name, ref, err)
		}
	}
}
