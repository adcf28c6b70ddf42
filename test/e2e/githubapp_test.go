package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"podium/internal/githubapp"
	"podium/test/hosted"
	"podium/test/hosted/github"
)

const (
	appBot          = "podium-acme[bot]"
	anOrganisation  = "organisation"
	theSignedInUser = "signed in"
)

func (r *hostedRig) appFolder() githubapp.Folder { return githubapp.Folder(r.stateDir()) }

// submitManifest returns the address that GitHub sends the browser to.
func (r *hostedRig) submitManifest(account, button string, flags ...string) *url.URL {
	r.Helper()
	said := r.podium(append([]string{"github-app", "manifest", "--account", account}, flags...)...)
	r.contains(said, r.appFolder().FormFile(), "github-app convert --code")
	return r.hub.SubmitAppForm(r, r.appFolder().FormFile(), maintainer, button)
}

// registerApp gives acme an App, which is not yet installed.
func (r *hostedRig) registerApp() *github.App {
	r.Helper()
	code := r.submitManifest("acme", anOrganisation).Query().Get("code")
	return r.hub.App(decode[githubapp.Registered](r.rig, "github-app", "convert", "--code", code).Slug)
}

// followsRedirect is a browser that comes from GitHub, with no token of Podium's.
func (r *hostedRig) followsRedirect(address string, status int) string {
	r.Helper()
	request, err := http.NewRequestWithContext(r.lasting(), http.MethodGet, address, nil)
	r.must(err)
	request.Header = http.Header{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Dest": {"document"}}
	response, err := http.DefaultClient.Do(request)
	r.must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		r.Fatalf("%s: want %d, got %s, %v\n%s", address, status, response.Status, err, page)
	}
	return string(page)
}

func (r *rig) textOf(file string) string {
	r.Helper()
	text, err := os.ReadFile(file)
	r.must(err)
	return string(text)
}

// usedInstallations are the accounts of those that `installations` marks.
func (r *hostedRig) usedInstallations() (accounts []string) {
	r.Helper()
	type listed struct {
		githubapp.Installation
		Used bool
	}
	for _, i := range decode[[]listed](r.rig, "github-app", "installations") {
		if i.Used {
			accounts = append(accounts, i.Account.Login)
		}
	}
	return accounts
}

func TestGitHubAppIsRegisteredThroughTheCallback(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		dashboard := r.serveAPI("serve-web")
		r.followsRedirect(dashboard.url+githubapp.CallbackPath+"?code=unasked&state=", http.StatusForbidden)
		back := r.submitManifest("acme", anOrganisation, "--port", dashboard.url[strings.LastIndexByte(dashboard.url, ':')+1:])
		code, state := back.Query().Get("code"), back.Query().Get("state")
		for _, wrong := range []string{"", "another"} {
			r.contains(r.followsRedirect(strings.Replace(back.String(), state, wrong, 1), http.StatusForbidden), "github-app convert")
		}
		r.contains(r.followsRedirect(strings.Replace(back.String(), code, "mistyped", 1), http.StatusNotFound), "does not know this code")
		r.contains(r.followsRedirect(back.String(), http.StatusOK), r.hub.URL+"/apps/podium-acme/installations/new")
		r.followsRedirect(back.String(), http.StatusForbidden)
		if sent := r.hub.Requests(hosted.Path("/conversions")); len(sent) != 2 {
			r.Errorf("only the two with the right state should reach GitHub: %v", sent)
		}

		for _, file := range []string{r.appFolder().KeyFile(), r.appFolder().SettingsFile()} {
			if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 {
				r.Errorf("%s: %v, %v", file, info, err)
			}
		}
		want := map[string]string{"issues": "write", "pull_requests": "write", "contents": "write", "checks": "read", "statuses": "read", "actions": "read", "metadata": "read"}
		if r.planning != nil {
			want["organization_projects"] = "write"
		}
		app := r.hub.App("podium-acme")
		if app.Owner() != "acme" || !maps.Equal(app.Permissions(), want) {
			r.Errorf("the App is %s's, and may %v", app.Owner(), app.Permissions())
		}
		app.Install("elsewhere")
		r.contains(r.podium("github-app", "installations"), "elsewhere")
		if app.Install("acme"); !slices.Equal(r.usedInstallations(), []string{"acme"}) {
			r.Errorf("it would use %v", r.usedInstallations())
		}
	}, "github", "github-project")
}

func TestGitHubAppLandsATicketThoughItsTokenExpires(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		g := r.newGate()
		r.write("agent.sh", `echo work >file; `+g.script("working"))
		r.use("", "", managed)
		r.registerApp().Install("acme")
		r.hub.Advance(-40 * time.Minute) // This machine's clock is fast.
		t := r.add("first")
		d := r.start()
		agent := r.arrives(g)
		r.shows(t, r.working)
		r.awaitNoWrites()

		r.hub.Advance(61 * time.Minute)
		agent.release()
		r.shows(t, r.review)
		r.await(t.id, "review")
		r.awaitNoWrites()
		if r.planning == nil {
			// ETags go with a token, and the polls must become free again.
			requests := r.hub.Requests(hosted.Writes, hosted.Path("/labels"))
			renewed := hosted.Token(requests[len(requests)-1].Token)
			r.hub.Await(r, func() bool {
				return len(r.hub.Requests(renewed, func(q hosted.Request) bool { return q.Status == http.StatusNotModified })) > 0
			})
		}
		r.podium("approve", t.id)
		r.shows(t, r.done)
		r.await(t.id, "done")
		r.awaitNoWrites()
		r.end(d, syscall.SIGTERM, 0)

		if card := r.is(t.id, "done"); r.onRemote("rev-parse main") != *card.Landed || r.pusher.Load() != appBot || card.Attempts != 1 {
			r.Errorf("%v pushed, after %d runs", r.pusher.Load(), card.Attempts)
		}
		if comments := t.issue().Comments(); len(comments) != 1 || comments[0].Author != appBot {
			r.Errorf("the ticket has the comments %+v", comments)
		}
		expired := r.hub.Requests(func(q hosted.Request) bool {
			return q.Status == http.StatusUnauthorized && strings.HasPrefix(q.Token, "ghs_")
		})
		if ambient := r.hub.Requests(hosted.Token(r.token)); len(expired) == 0 || len(ambient) > 0 {
			r.Errorf("%d requests met the expiry, and %d used GITHUB_TOKEN", len(expired), len(ambient))
		}
		if strings.Contains(d.said(), "refuses the token") || strings.Contains(d.said(), "ghs_") {
			r.Error("the log shows the expiry, or a token")
		}
	}, "github", "github-project")
}

func TestGitHubAppIsOutOfAgentsReachAndRedacted(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		r.registerApp().Install("acme")
		folder := r.appFolder()
		key := r.textOf(folder.KeyFile())
		keyLine := strings.Split(key, "\n")[2]
		r.podium("github-app", "manifest", "--account", "acme", "--replace")
		r.use("", "", managed+"\nagent: {kind: command, command: bash agent.sh, env: [SYMPHONY_GITHUB_PRIVATE_KEY, SYMPHONY_GITHUB_PRIVATE_KEY_PATH, ALIAS, PLAIN]}")
		files := strings.Join([]string{folder.KeyFile(), folder.SettingsFile(), folder.FormFile()}, " ")
		r.write("agent.sh", `{ env; for f in `+files+`; do cat $f || echo closed; done; } >seen`)
		plain := r.env
		r.env = append(slices.Clone(plain), "SYMPHONY_GITHUB_PRIVATE_KEY="+key, "SYMPHONY_GITHUB_PRIVATE_KEY_PATH="+folder.KeyFile(), "ALIAS="+key, "PLAIN=passed")
		t := r.add("first")
		r.podium("start", "--until-empty")
		seen := r.podium("diff", t.id)
		r.contains(seen, "+PLAIN=passed", "+closed\n+closed\n+closed")
		for _, secret := range []string{keyLine, "SYMPHONY_GITHUB_", "ALIAS", "ghs_", "GIT_CONFIG_VALUE", "state="} {
			if strings.Contains(seen, secret) {
				r.Errorf("the agent saw %q", secret)
			}
		}

		r.env = plain
		requests := r.hub.Requests(hosted.Path("/issues"))
		token := requests[len(requests)-1].Token
		r.write("agent.sh", fmt.Sprintf("echo 'key %s token %s end'; echo work >file", keyLine, token))
		second := r.add("second")
		r.podium("start", "--until-empty")
		r.contains(r.podium("logs", second.id), "key [redacted] token [redacted] end")
	}, "github")
}

func TestGitHubAppsOwnTicketsNeedToBeTrusted(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		r.registerApp().Install("acme")
		own := func() string {
			return gitHubTicket(r.shop, r.shop.AddIssue(appBot, github.IssueSpec{Title: "filed", Labels: []string{"s:todo"}})).id
		}
		first := own()
		r.podium("start", "--until-empty")
		if card := decode[struct{ State string }](r.rig, "board", "show", first); card.State != "backlog" {
			r.Errorf("it is in %s", card.State)
		}
		r.use("trusted_users: ['"+appBot+"']", "", managed)
		second := own()
		r.podium("start", "--until-empty")
		r.is(second, "review")
	}, "github")
}

func TestGitHubAppCodeIsNotWastedAndNoKeyIsLost(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		r.contains(r.exits(1, "github-app", "installations"), "has no GitHub App")
		r.contains(r.exits(1, "github-app", "manifest"), "--account must be")
		r.contains(r.exits(1, "github-app", "manifest", "--account", `acme/"shop`), "--account must be")
		r.contains(r.exits(1, "github-app", "convert"), "the code is missing")

		late := r.submitManifest("late", theSignedInUser).Query().Get("code")
		r.hub.Advance(61 * time.Minute)
		r.contains(r.exits(1, "github-app", "convert", "--code", late), "does not know this code")

		personal := r.submitManifest(maintainer, theSignedInUser).Query().Get("code")
		address := r.submitManifest("acme", anOrganisation).String()
		outage := r.hub.Inject(hosted.Outage())
		r.exits(1, "github-app", "convert", "--code", address)
		outage.Lift()
		r.contains(r.podium("github-app", "convert", "--code", address), "podium-acme/installations/new")
		key := r.textOf(r.appFolder().KeyFile())

		r.contains(r.exits(1, "github-app", "convert", "--replace", "--code", address), "works once")
		r.contains(r.exits(1, "github-app", "manifest", "--account", "acme"), "--replace")
		r.contains(r.exits(1, "github-app", "convert", "--code", personal), "--replace")
		second := decode[githubapp.Registered](r.rig, "github-app", "convert", "--code", personal, "--replace")
		if r.hub.App(second.Slug).Owner() != maintainer || r.textOf(second.KeyFile) == key || r.textOf(filepath.Join(second.Earlier, filepath.Base(second.KeyFile))) != key {
			r.Errorf("the keys are not as they should be after %+v", second)
		}
		if left, _ := filepath.Glob(filepath.Join(r.stateDir(), "*github-app*.json")); len(left) > 0 {
			r.Errorf("%q is left", left)
		}
	}, "github")
}

func TestGitHubAppThatCannotBeUsedIsOneClearError(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		app, folder, plain := r.registerApp(), r.appFolder(), r.env
		with := func(variables ...string) { r.env = slices.Concat(plain, variables) }
		refused := func(want ...string) { r.Helper(); r.contains(r.exits(1, "start", "--json"), want...) }
		refused("invalid_tracker_config", "not installed on acme")

		ours, theirs := app.Install("acme"), app.Install("partner")
		r.hub.AddRepo("partner/api", github.RepoSpec{})
		r.use("repos: [partner/api]", "", managed)
		refused("several installations", fmt.Sprint(theirs.ID(), " on partner"), githubapp.InstallationVariable)
		name := githubapp.InstallationVariable + "="
		r.write(folder.SettingsFile(), strings.Replace(r.textOf(folder.SettingsFile()), name, fmt.Sprint(name, ours.ID()), 1))
		fromFile := r.usedInstallations()
		with(fmt.Sprint(name, theirs.ID()))
		if used := slices.Concat(fromFile, r.usedInstallations()); !slices.Equal(used, []string{"acme", "partner"}) {
			r.Errorf("the file and then the environment chose %v", used)
		}
		r.use("", "", managed)
		with(name + "7")
		refused("has no installation 7")
		with(name + "acme")
		refused("must be a number")
		with("SYMPHONY_GITHUB_APP_ID=7")
		refused("tracker_auth", "does not take the key")

		with()
		r.use("assignee: me", "", managed)
		refused("`me` is nobody")
		r.use("", "", managed)
		key := r.textOf(folder.KeyFile())
		r.write(folder.KeyFile(), key[:len(key)/2])
		refused("missing_tracker_secret", folder.KeyFile()+" holds no RSA private key")
		r.must(os.Remove(folder.KeyFile()))
		refused("missing_tracker_secret", "no such file")
		with("SYMPHONY_GITHUB_PRIVATE_KEY=" + strings.ReplaceAll(key, "\n", `\n`))
		r.podium("start", "--until-empty")
		ours.Suspend()
		refused("suspended on acme")
		if ambient := r.hub.Requests(hosted.Token(r.token)); len(ambient) > 0 {
			r.Errorf("it fell back on GITHUB_TOKEN: %v", ambient)
		}

		for _, token := range []string{"$GITHUB_TOKEN", r.token} {
			r.use("token: "+token, "", managed)
			r.hub.ClearLog()
			if r.podium("start", "--until-empty"); len(r.hub.Requests(hosted.Token(r.token))) == 0 {
				r.Errorf("`token: %s` did not count before the App", token)
			}
		}
	}, "github")
}

func TestGitHubAppOpensFollowsAndMergesAPullRequest(t *testing.T) {
	r := newPullsRig(t, "auto_merge: squash", "")
	r.registerApp().Install("acme")
	ticket, pull := r.published("first")
	r.equal(pull.View().Author, appBot)
	d := r.start()
	r.hub.Advance(61 * time.Minute)
	r.shop.SetCheck(pull.View().HeadOID, "unit", "success", "")
	r.await(ticket.id, "done")
	r.end(d, syscall.SIGTERM, 0)
	r.equal(pull.View().State, "merged")
}
