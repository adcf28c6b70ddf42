package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"podium/internal/board"
	"podium/internal/control"
	"podium/internal/model"
	"podium/test/scripted"
)

const issuesPath = "/api/v1/issues"

var anonymous = []string{"Authorization", ""}

func (c *apiClient) file(fields string) string {
	c.Helper()
	return parsed[board.Card](c.rig, c.gives(http.StatusCreated, "POST "+issuesPath, fields)).Identifier
}

func TestEveryRouteWorksAndMatchesItsDescription(t *testing.T) {
	r, g := scriptedRig(t, "retry_base_delay_ms: 600000", func(g *gate) string {
		return `cat >>"$PODIUM_ISSUE_TITLE"; echo Said; case $PODIUM_ISSUE_TITLE in slow) ` + g.script("there") + `;; fails) exit 1;;
			asks) grep -q Blue asks || podium tool call ask '{"question":"Which colour?"}';; esac`
	})
	c := r.serveAPI("serve", "--no-tui")
	next := c.milestones("")
	quick, slow, fails, asks := c.file(`{"title":"quick","labels":["a"],"priority":1}`), c.file(`{"title":"slow"}`), c.file(`{"title":"fails"}`), c.file(`{"title":"asks"}`)
	research := c.file(`{"title":"why","type":"research"}`)
	if first := next(); first.Type != "IssueCreated" || first.Identifier != quick {
		t.Errorf("the stream began with %+v", first)
	}
	r.arrives(g)
	for id, state := range map[string]string{quick: "review", fails: "retry", asks: "parked:question", research: "review"} {
		r.await(id, state)
	}
	one := func(id string) string { return " " + issuesPath + "/" + id }

	r.contains(c.ok("GET /api/v1/state", ""), `"running":1,"retrying":1,"queued":0,"review":2,"parked":1`, `"issue_identifier":"`+slow, `"MaxAgents":10`)
	for id, status := range map[string]string{slow: "running", fails: "retrying", asks: "parked"} {
		r.contains(c.ok("GET /api/v1/"+id, ""), `"status":"`+status)
	}
	r.contains(c.gives(http.StatusAccepted, "POST /api/v1/refresh", ""), `"queued":true`)
	r.contains(c.ok("GET /healthz", ""), `"scheduler":true`)
	r.contains(c.ok("GET /metrics", ""), "podium_runs 1\n", `podium_issues{state="review"} 2`)
	r.contains(c.ok("GET /api/v1/status", "")+c.ok("GET /api/v1/report", ""), "Which colour?")
	r.contains(c.gives(http.StatusOK, "POST /api/v1/budget/raise", `{"day_tokens":987654321,"for_seconds":60}`)+c.ok("GET /api/v1/budget", ""), "987654321")
	r.contains(c.ok("GET "+issuesPath+"?state=parked", ""), asks)
	r.contains(c.ok("GET"+one(quick)+"/diff", ""), "+"+quick+": quick")
	r.contains(c.ok("GET"+one(quick)+"/events?limit=50", ""), "Said")
	r.contains(c.ok("PATCH"+one(quick), `{"description":"More","priority":-1}`), `"priority":null`, `"labels":["a"]`)
	c.ok("POST"+one(quick)+"/comment", `{"text":"Seen"}`)
	r.contains(c.ok("GET"+one(quick), ""), "Seen", "More")

	seen := *r.is(quick, "review").Commit
	c.ok("POST"+one(quick)+"/rework", `{"comments":[{"file":"quick","line":1,"body":"Shorter"}]}`)
	r.await(quick, "review")
	r.contains(c.gives(http.StatusConflict, "POST"+one(quick)+"/approve", `{"commit":"`+seen+`"}`), `"error"`, quick)
	c.ok("POST"+one(quick)+"/approve", "")
	r.await(quick, "done")
	r.contains(r.sh("cat quick"), "quick, line 1:\nShorter")

	c.ok("POST"+one(asks)+"/answer", `{"text":"Blue"}`)
	r.await(asks, "review")
	c.ok("POST"+one(asks)+"/reject", "")
	r.is(asks, "cancelled")
	c.ok("PUT"+one(research)+"/draft", `{"text":"It is the loop."}`)
	c.ok("POST /api/v1/approve", `{"issues":[{"identifier":"`+research+`"}]}`)
	r.await(research, "done")

	r.contains(c.ok("POST /api/v1/pause", ""), `"paused":true`)
	attempt := parsed[[]struct{ ID int64 }](r, c.ok("GET"+one(research)+"/attempts", ""))[0].ID
	followUp := parsed[board.Card](r, c.gives(http.StatusCreated, fmt.Sprintf("POST /api/v1/attempts/%d/follow-up", attempt), "")).Identifier
	r.contains(c.ok("POST"+one(followUp)+"/move", `{"state":"backlog"}`), `"state":"backlog"`, `"follow_up_of":"`+research)
	r.contains(c.ok("POST"+one(fails)+"/retry", ""), `"state":"todo"`)
	r.contains(c.ok("POST /api/v1/resume", ""), `"paused":false`)
	c.ok("POST"+one(slow)+"/steer", `{"text":"Hurry"}`)
	c.ok("POST"+one(slow)+"/cancel", "")
	r.await(slow, "cancelled")

	r.podium("channel", "create", "talk")
	r.podium("channel", "create", "ideas", "--type", "forum")
	c.gives(http.StatusCreated, "POST /api/v1/channels/talk/messages", `{"text":"Hello"}`)
	c.gives(http.StatusCreated, "POST /api/v1/channels/ideas/posts", `{"action":"opened","thread":"t","title":"An idea"}`)
	r.contains(c.ok("GET /api/v1/channels", "")+c.ok("GET /api/v1/channels/talk/events", ""), "ideas", "Hello")

	c.triesTeamRoutes()

	c.gives(http.StatusAccepted, "POST /api/v1/stop", "")
	r.end(c.server, nil, 0)
	if untried := slices.Sorted(maps.Keys(c.untried)); !slices.Equal(untried, []string{"POST /webhooks/github", "POST /webhooks/linear"}) {
		t.Errorf("these routes were not tried: %q", untried)
	}
}

func TestAPIGivesTheSpendAndReasonsOfWhy(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: claude}\nchecks: 'false'\nmax_fix_loops: 0")
	r.useModel(scripted.Steps(scripted.Shell("touch work")))
	first := r.create("Fails its checks")
	second := r.create("Waits", "--blocked-by", first)
	c := r.serveAPI("serve", "--no-tui")
	c.milestones("") // A client that follows has the totals added up at every step.
	r.await(first, "parked:checks_failed")
	r.podium("retry", first)
	r.await(first, "parked:checks_failed")
	for _, id := range []string{first, second} {
		got := parsed[struct {
			board.Spend
			Standing control.Standing
		}](r, c.ok("GET "+issuesPath+"/"+id, ""))
		if want := decode[control.Standing](r, "why", id); got.Standing != want || want.Why == "" {
			t.Errorf("the API says %+v, and why says %+v", got.Standing, want)
		}
		if want := decode[board.Spend](r, "board", "show", id); !reflect.DeepEqual(got.Spend, want) {
			t.Errorf("the API says %+v, and the board %+v", got.Spend, want)
		}
	}
	spent := *r.is(first, "parked:checks_failed").Tokens.Total
	if spent == 0 {
		t.Error("nothing was spent")
	}
	r.contains(c.ok("GET /api/v1/state", ""), fmt.Sprintf(`"total_tokens":%d,`, spent), fmt.Sprintf(`"day_tokens":%d,`, spent))
}

func TestBadRequestGetsItsStatusAndAJSONError(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	id := r.create("One")
	c := r.serveAPI("serve-web")
	for _, bad := range []struct {
		status             int
		target, body, says string
	}{
		{404, "GET /api/v1/POD-9", "", "issue_not_found"},
		{404, "POST " + issuesPath + "/POD-9/cancel", "", "POD-9"},
		{404, "GET /api/v2/state", "", "no such route"},
		{405, "DELETE /api/v1/state", "", "takes GET"},
		{405, "GET /api/v1/refresh", "", "takes POST"},
		{400, "POST " + issuesPath, `{"title":`, "invalid"},
		{400, "POST " + issuesPath, `{"titel":"Two"}`, "titel"},
		{400, "POST " + issuesPath, `{"title":" "}`, "title"},
		{400, "GET " + issuesPath + "?state=soon", "", "soon"},
		{400, "GET /api/v1/events?after=yesterday", "", "yesterday"},
		{409, "POST " + issuesPath + "/" + id + "/approve", "", id},
		{413, "POST " + issuesPath, `{"title":"Two","description":"` + strings.Repeat("x", 1<<20+1) + `"}`, "1 MiB"},
		{413, "POST " + issuesPath, strings.Repeat(" ", 8<<20+1), "8 MiB"},
	} {
		// The client waits to be asked for the body, so that a refusal is not lost to a reset connection.
		text := c.gives(bad.status, bad.target, bad.body, "Expect", "100-continue")
		if cause := parsed[struct{ Error model.Error }](r, text).Error; cause.Code == "" || cause.Message == "" || !strings.Contains(text, bad.says) {
			t.Errorf("%s: want an error with %q, got %s", bad.target, bad.says, text)
		}
	}
	if len(r.cards()) != 1 {
		t.Error("a refused request filed an issue")
	}
	address, err := url.Parse(c.url)
	r.must(err)
	for _, command := range []string{"serve-web", "start"} {
		r.contains(r.exits(1, command, "--port", address.Port()), "port "+address.Port(), "in use")
	}
}

func TestOnlyTheTokenOpensControlsTranscriptsAndPages(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string { return "echo private-words | tee work" })
	id := r.create("One")
	r.podium("start", "--until-empty")
	c := r.serveAPI("serve-web")
	if c.token != r.podium("token") {
		t.Error("the link and `token` differ")
	}
	open := []string{"GET /api/v1/state", "GET /api/v1/{identifier}", "POST /api/v1/refresh", "GET /healthz", "GET /metrics"}
	fill := strings.NewReplacer("{identifier}", id, "{id}", "1", "{name}", "talk").Replace
	for _, pattern := range append(slices.Collect(maps.Keys(c.operations)), "GET /", "GET /issues/{identifier}/diff") {
		switch {
		case strings.Contains(pattern, "/webhooks/"):
			continue
		case slices.Contains(open, pattern):
			if text := c.gives(map[bool]int{true: 202, false: 200}[pattern[0] == 'P'], fill(pattern), "", anonymous...); strings.Contains(text, "private-words") {
				t.Errorf("%s shows what the agent said: %s", pattern, text)
			}
		case pattern != "GET /api/v1/events":
			c.gives(http.StatusUnauthorized, fill(pattern), "", anonymous...)
			c.gives(http.StatusUnauthorized, fill(pattern), "", "Authorization", "Bearer "+c.token[1:])
		}
		c.gives(http.StatusUnauthorized, fill(pattern), "", "Authorization", "", "X-Forwarded-For", "192.0.2.1")
		c.gives(http.StatusForbidden, fill(pattern), "", "Host", "rebound.example.com")
		c.gives(http.StatusForbidden, fill(pattern), "", "Origin", "http://127.0.0.1:1")
		c.gives(http.StatusForbidden, fill(pattern), "", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "empty")
	}
	r.is(id, "review")

	login := c.open("GET /board?token="+c.token+"&q=x", "", anonymous...)
	if cookies := login.Cookies(); len(cookies) != 1 || !cookies[0].HttpOnly || login.Header.Get("Location") != "/board?q=x" {
		t.Fatalf("the link gave %v", login.Header)
	}
	// With no scheduler, the server lands the work itself.
	c.gives(http.StatusOK, "POST "+issuesPath+"/"+id+"/approve", "", "Authorization", "", "Cookie", login.Cookies()[0].Name+"="+login.Cookies()[0].Value, "Origin", c.url)
	r.await(id, "done")
}

func TestAgentCannotApproveItsOwnWork(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string { return `touch "$PODIUM_ISSUE_TITLE"` })
	done := r.create("first")
	r.podium("start", "--until-empty")
	c := r.serveAPI("serve", "--no-tui")
	r.write(filepath.Join(r.root, "agent.sh"), fmt.Sprintf(`exec >tried 2>&1
		token=$(cat %s/token; PODIUM_HOME=%s podium token); cat /proc/%d/fd/2; env
		exec 9<>/dev/tcp/%s
		printf 'POST %s/%s/approve HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer %%s\r\n\r\n' "$token" >&9; cat <&9
		cd %s; podium approve %[6]s; true`,
		r.stateDir(), filepath.Join(r.home, ".local/state/podium"), c.server.Process.Pid, strings.NewReplacer("http://", "", ":", "/").Replace(c.url), issuesPath, done, r.repo))
	id := r.create("second")
	r.await(id, "review")
	tried := r.sh("git show podium/" + id + ":tried")
	if r.contains(tried, "401 Unauthorized"); strings.Contains(tried, c.token) {
		t.Errorf("the agent found the token:\n%s", tried)
	}
	r.is(done, "review")
}

func TestEventStreamResumesWithoutGapOrRepeat(t *testing.T) {
	const count = 12
	r, _ := scriptedRig(t, "", func(*gate) string { return `touch "$PODIUM_ISSUE_IDENTIFIER"` })
	c := r.serveAPI("serve", "--no-tui")
	whole := c.milestones("")
	for range count {
		c.file(`{"title":"Work"}`)
	}
	// Each event comes over a new connection, and the later ones from a new server.
	var live, resumed []streamedEvent
	for last, finished := "0", 0; finished < count; {
		live, resumed = append(live, whole()), append(resumed, c.milestones("", "Last-Event-ID", last)())
		if last = resumed[len(resumed)-1].id; live[len(live)-1].Payload.State == "review" {
			finished++
		}
	}
	r.end(c.server, syscall.SIGTERM, 0)
	if !slices.Equal(live, resumed) {
		t.Errorf("one connection gave\n%+v\nand many gave\n%+v", live, resumed)
	}
	stories := map[string][]string{}
	for _, event := range live {
		stories[event.Identifier] = append(stories[event.Identifier], event.Type)
	}
	for id, story := range stories {
		if !slices.Equal(story, []string{"IssueCreated", "AgentStarted", "AgentFinished", "IssueMoved"}) {
			t.Errorf("%s had %q", id, story)
		}
	}
	missed := r.create("Filed while nothing serves")
	if next := r.serveAPI("serve-web").milestones("?after=" + live[len(live)-1].id)(); next.Identifier != missed {
		t.Errorf("after a restart came %+v", next)
	}
}

func TestStalledClientDelaysNobodyAndMissesNothing(t *testing.T) {
	t.Parallel()
	// Their events are more than the sockets between server and client hold.
	const count = 50_000
	r := newRig(t, "")
	r.podium("board", "init")
	c := r.serveAPI("serve-web")
	stalled, reading := c.milestones(""), c.milestones("")
	var sheet strings.Builder
	for i := range count {
		fmt.Fprintf(&sheet, "Issue %d,backlog\n", i)
	}
	r.write("issues.csv", "Title,Status\n"+sheet.String())
	r.podium("board", "import", "issues.csv")
	for _, next := range []func() streamedEvent{reading, stalled} {
		for i := range count {
			if event := next(); event.Identifier != fmt.Sprint("POD-", i+1) {
				t.Fatalf("event %d is %+v", i, event)
			}
		}
		c.ok("POST /api/v1/pause", "")
	}
}

func TestSignedWebhookWakesTheTrackerAtOnce(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.env = append(r.env, "HOOK_SECRET=planted-hook-secret")
		r.use("webhook_secret: $HOOK_SECRET", "", managed+"\npolling: {interval_ms: 3600000}")
		c := r.serveAPI("serve", "--no-tui")
		r.awaitControls(func(c model.Controls) bool { return c.Sync.Reads > 0 })
		ticket := r.add("one")
		deliver := func(status int, secret string, at time.Time) {
			body := fmt.Sprintf(`{"action":"opened","webhookTimestamp":%d}`, at.UnixMilli())
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write([]byte(body))
			header, signature := "Linear-Signature", hex.EncodeToString(mac.Sum(nil))
			if r.kind == "github" {
				header, signature = "X-Hub-Signature-256", "sha256="+signature
			}
			c.gives(status, "POST /webhooks/"+r.kind, body, "Authorization", "", "Host", "tunnel.example.com", header, signature)
		}
		deliver(http.StatusUnauthorized, "another-secret", time.Now())
		if r.kind == "linear" {
			deliver(http.StatusUnauthorized, "planted-hook-secret", time.Now().Add(-time.Hour))
		}
		deliver(http.StatusOK, "planted-hook-secret", time.Now())
		r.reaches(ticket, "review")
	}, "github", "linear")
}
