package githubapp

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
	"podium/test/hosted"
	"podium/test/hosted/github"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// submitted returns the code of an App that acme has registered.
func submitted(t *testing.T) (hub *github.Server, folder Folder, code string) {
	t.Helper()
	hub, folder = github.New(t), Folder(t.TempDir())
	hub.AddRepo("acme/shop", github.RepoSpec{})
	must(t, folder.WriteForm(Request{Account: "acme", GitHub: &workflow.Tracker{Kind: workflow.GitHub, URL: hub.URL}, Callback: hub.URL + CallbackPath}))
	return hub, folder, hub.SubmitAppForm(t, folder.FormFile(), "owner", "organisation").Query().Get("code")
}

// installed returns an installation's tokens, and what moves both clocks.
func installed(t *testing.T) (hub *github.Server, tokens *Tokens, pass func(time.Duration)) {
	t.Helper()
	hub, folder, code := submitted(t)
	registered, err := folder.Convert(t.Context(), hub.URL, code, false)
	must(t, err)
	hub.App(registered.Slug).Install("acme")
	settings, err := folder.Load(func(string) string { return "" })
	must(t, err)
	app, err := Open(settings, hub.URL)
	must(t, err)
	now := time.Now()
	tokens = app.Tokens(nil, func(string) {})
	tokens.now = func() time.Time { return now }
	return hub, tokens, func(d time.Duration) { now = now.Add(d); hub.Advance(d) }
}

func get(t *testing.T, tokens *Tokens) string {
	t.Helper()
	token, err := tokens.Get(t.Context())
	must(t, err)
	return token
}

func TestTokenIsRenewedBeforeItExpiresWhateverTheClocksSay(t *testing.T) {
	for _, skew := range []time.Duration{0, 3 * time.Hour, -3 * time.Hour} {
		hub, tokens, pass := installed(t)
		hub.Advance(skew)
		var learnt []string
		tokens.learn = func(token string) { learnt = append(learnt, token) }
		first := get(t, tokens)
		if pass(44 * time.Minute); get(t, tokens) != first {
			t.Errorf("skew %s: a token with time left was renewed", skew)
		}
		pass(2 * time.Minute)
		second := get(t, tokens)
		if hub.Holder(first) == "" || hub.Holder(second) == "" || !slices.Equal(learnt, []string{first, second}) {
			t.Errorf("skew %s: want two good tokens, both learnt; got %q", skew, learnt)
		}
	}
}

func TestFailedRenewalLeavesTheTokenInUseWhileItLasts(t *testing.T) {
	hub, tokens, pass := installed(t)
	first := get(t, tokens)
	outage := hub.Inject(hosted.Outage())
	pass(50 * time.Minute)
	if got := []string{get(t, tokens), get(t, tokens)}; got[0] != first || got[1] != first || outage.Hits() != 1 {
		t.Errorf("want the same token and one attempt, got %q and %d", got, outage.Hits())
	}
	pass(11 * time.Minute)
	if _, err := tokens.Get(t.Context()); err == nil || tracker.NeedsPerson(err) {
		t.Errorf("want an error that passes, got %v", err)
	}
	if outage.Lift(); hub.Holder(get(t, tokens)) == "" {
		t.Error("there is no good token after the outage")
	}
}

func TestDoubtedTokenIsRenewedSoonAndOnce(t *testing.T) {
	_, tokens, pass := installed(t)
	first := get(t, tokens)
	tokens.Doubt()
	atOnce := get(t, tokens)
	pass(6 * time.Minute)
	soon := get(t, tokens)
	pass(6 * time.Minute)
	if later := get(t, tokens); atOnce != first || soon == first || later != soon {
		t.Errorf("got %q", []string{first, atOnce, soon, later})
	}
}

func TestRefusedRequestsShareOneRenewalAndAreSentAgain(t *testing.T) {
	hub, tokens, _ := installed(t)
	hub.RevokeToken(get(t, tokens))
	client := newClient(tokens.Get)
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() {
			response, err := client.Do(t.Context(), tracker.Request{Method: http.MethodGet, URL: hub.URL + "/repos/acme/shop"})
			if err != nil || response.Status != http.StatusOK {
				t.Errorf("got %+v, %v", response, err)
			}
		})
	}
	requests.Wait()
	if made := len(hub.Requests(hosted.Path("/access_tokens"))); made != 2 {
		t.Errorf("%d tokens were made", made)
	}
}

func TestAnswerThatCannotBeUsedIsKept(t *testing.T) {
	hub, folder, code := submitted(t)
	hub.Inject(hosted.Before(func() {
		// From here on, only the file that is open already can be written.
		if err := os.Rename(string(folder), string(folder)+"-moved"); err != nil {
			t.Error(err)
		}
	}).Once())
	_, err := folder.Convert(t.Context(), hub.URL, code, false)
	kept, _ := filepath.Glob(string(folder) + "-moved/github-app.answer-*")
	if err == nil || len(kept) != 1 || !strings.Contains(err.Error(), filepath.Base(kept[0])) {
		t.Fatalf("got %v, and the files %q", err, kept)
	}
	if text, _ := os.ReadFile(kept[0]); !strings.Contains(string(text), "END RSA PRIVATE KEY") {
		t.Errorf("the key is not in %s", text)
	}
}

func TestFormOfYesterdayIsRefused(t *testing.T) {
	folder := Folder(t.TempDir())
	must(t, writePrivate(folder.pendingFile(), []byte(`{"state":"old","expires":"2020-01-01T00:00:00Z"}`)))
	if _, err := folder.Callback(t.Context(), "code", "old"); !model.HasCode(err, CodeBadState) {
		t.Errorf("got %v", err)
	}
}
