package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"podium/internal/board"
	"podium/internal/store"
	"podium/test/hosted"
	"podium/test/hosted/github"
)

// backlogs makes each kind of tracker, empty, for a rig.
var backlogs = map[string]func(*hostedRig) backlog{
	"board":          newBoard,
	"github":         newGitHubIssues,
	"github-project": newGitHubProject,
	"linear":         newLinear,
}

// backlog is a tracker as the people who use it see it.
type backlog struct {
	// provider is the inside of tracker.provider, and is empty on the board.
	provider string
	// working, review and done are its names for those states.
	working, review, done string
	add                   func(title string) *ticket
}

type ticket struct {
	id                       string
	close, moveAway, requeue func()
	comment                  func(body string)
	state                    func() string
	comments                 func() []string
	blockOn                  func(*ticket)
	// remove is nil on the board.
	remove func()
	native any
}

// hostedRig is a project folder that is in no repository, with a tracker and a remote repository.
type hostedRig struct {
	*rig
	backlog
	kind  string
	front *hosted.Front
	token string
	// remote is the bare repository, and cloneURL where it is served.
	remote, cloneURL string
	// gitDown makes it fail every request.
	gitDown atomic.Bool
	// pusher is the login that last pushed, on GitHub.
	pusher atomic.Value

	hub      *github.Server
	shop     *github.Repo
	planning *github.Project
	linear   *linearPlace
}

func newHostedRig(t *testing.T, kind string) *hostedRig {
	t.Helper()
	r := &hostedRig{rig: newRig(t, ""), kind: kind}
	r.remote, r.cloneURL = r.serveGit("shop")
	r.repo = filepath.Join(r.home, "project")
	r.write("agent.sh", `echo work >"$PODIUM_ISSUE_TITLE"`)
	r.backlog = backlogs[kind](r)
	r.podium("board", "init")
	return r
}

// serveGit serves a new repository over HTTP. On GitHub, only a token that is good now opens it.
func (r *hostedRig) serveGit(name string) (dir, address string) {
	dir = filepath.Join(r.root, name+".git")
	r.sh(fmt.Sprintf("git clone -q --bare %s/repo %s && git -C %[2]s config http.receivepack true", r.home, dir))
	git, err := exec.LookPath("git")
	r.must(err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + r.root, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, password, _ := request.BasicAuth()
		switch {
		case r.gitDown.Load():
			w.WriteHeader(http.StatusBadGateway)
		case r.hub != nil && r.hub.Holder(password) == "":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			if r.hub != nil && strings.HasSuffix(request.URL.Path, "/git-receive-pack") {
				r.pusher.Store(r.hub.Holder(password))
			}
			backend.ServeHTTP(w, request)
		}
	}))
	r.Cleanup(server.Close)
	return dir, server.URL + "/" + name + ".git"
}

// use writes the workflow. provider is more of tracker.provider, and tracker more of tracker.
func (r *hostedRig) use(provider, tracker, settings string) {
	if r.provider != "" {
		tracker = "provider: {" + strings.Trim(r.provider+", "+provider, ", ") + "}, " + tracker
	}
	if r.hub == nil {
		settings += "\nrepository: {clone_url: '" + r.cloneURL + "'}"
	}
	if !strings.Contains(settings, "agent: {") {
		settings += "\nagent: {kind: command, command: bash agent.sh, retry_base_delay_ms: 1}"
	}
	if !strings.Contains(settings, "polling") {
		settings += "\npolling: {interval_ms: 100}"
	}
	r.configure("tracker: {kind: " + r.kind + ", " + tracker + "}\n" + settings)
}

const (
	managed = "delivery: {mode: merge}\nchecks: test ! -e broken"
	led     = "lifecycle: agent"
)

func (r *hostedRig) onRemote(args string) string {
	r.Helper()
	return r.sh("git -C " + r.remote + " " + args)
}

// reaches is await for an issue that may not have been mirrored yet.
func (r *hostedRig) reaches(t *ticket, want string) {
	r.Helper()
	r.must(until(r.stateDir(), func(tx *store.Tx) (bool, error) {
		issue, err := tx.IssueNamed(t.id)
		return issue != nil, err
	}))
	r.await(t.id, want)
}

func (r *hostedRig) shows(t *ticket, want string) {
	r.Helper()
	if r.front != nil {
		r.front.Await(r, func() bool { return t.state() == want })
	} else if got := t.state(); got != want {
		r.Fatalf("%s is in %s, want %s", t.id, got, want)
	}
}

func newBoard(r *hostedRig) backlog {
	return backlog{working: "in_progress", review: "review", done: "done", add: func(title string) *ticket {
		id := r.create(title)
		move := func(state string) func() { return func() { r.podium("board", "move", id, state) } }
		card := func() *board.Card { return decode[*board.Card](r.rig, "board", "show", id) }
		return &ticket{
			id: id, close: move("done"), moveAway: move("backlog"), requeue: move("todo"),
			comment: func(body string) { r.podium("board", "comment", id, "--body", body) },
			state:   func() string { return string(card().State) },
			comments: func() (bodies []string) {
				for _, comment := range card().Comments {
					bodies = append(bodies, comment.Body)
				}
				return bodies
			},
			blockOn: func(blocker *ticket) { r.podium("board", "edit", id, "--add-blockers", blocker.id) },
		}
	}}
}

const maintainer = "maintainer"

func (r *hostedRig) startGitHub() {
	r.hub = github.New(r)
	r.front, r.token = r.hub.Front, r.hub.AddToken(maintainer)
	r.shop = r.hub.AddRepo("acme/shop", github.RepoSpec{CloneURL: r.cloneURL})
	r.shop.Grant(maintainer, github.Write)
	r.env = append(r.env, "GITHUB_TOKEN="+r.token)
}

func gitHubTicket(repo *github.Repo, issue *github.Issue) *ticket {
	return &ticket{
		id: fmt.Sprint(repo.FullName(), "#", issue.Number()), native: issue, remove: issue.Delete,
		comment: func(body string) { issue.Comment(maintainer, body) },
		comments: func() (bodies []string) {
			for _, comment := range issue.Comments() {
				bodies = append(bodies, comment.Body)
			}
			return bodies
		},
		blockOn: func(blocker *ticket) { issue.AddBlocker(blocker.issue()) },
	}
}

func (t *ticket) issue() *github.Issue { return t.native.(*github.Issue) }

func newGitHubIssues(r *hostedRig) backlog {
	r.startGitHub()
	return backlog{
		provider: "api_url: '" + r.hub.URL + "', repo: acme/shop, state_label_prefix: 's:'", working: "s:working", review: "s:review", done: "s:done",
		add: func(title string) *ticket {
			issue := r.shop.AddIssue(maintainer, github.IssueSpec{Title: title, Labels: []string{"Bug", "s:todo"}})
			states := func() []string {
				return slices.DeleteFunc(issue.Labels(), func(label string) bool { return label == "Bug" })
			}
			t := gitHubTicket(r.shop, issue)
			t.close, t.moveAway = func() { issue.Close(maintainer) }, func() { issue.Unlabel(maintainer, states()...) }
			t.requeue = func() { t.moveAway(); issue.Label(maintainer, "s:todo") }
			t.state = func() string { return strings.Join(states(), ",") }
			return t
		},
	}
}

func newGitHubProject(r *hostedRig) backlog {
	r.startGitHub()
	r.planning = r.hub.AddProject("acme", github.ProjectSpec{Statuses: []string{"Icebox", "Todo", "In Progress", "In Review", "Done"}})
	return backlog{
		provider: "api_url: '" + r.hub.URL + "', project_url: '" + r.planning.URL() + "'", working: "In Progress", review: "In Review", done: "Done",
		add: func(title string) *ticket {
			issue := r.shop.AddIssue(maintainer, github.IssueSpec{Title: title, Labels: []string{"Bug"}})
			item := r.planning.AddItem(maintainer, issue, "Todo")
			move := func(status string) func() { return func() { item.SetStatus(maintainer, status) } }
			t := gitHubTicket(r.shop, issue)
			t.moveAway, t.requeue, t.state = move("Icebox"), move("Todo"), item.Status
			t.close = func() { move("Done")(); issue.Close(maintainer) }
			return t
		},
	}
}

// onEach runs a test on some kinds of tracker, or on all.
func onEach(t *testing.T, test func(*hostedRig), kinds ...string) {
	t.Parallel()
	for kind := range backlogs {
		if len(kinds) == 0 || slices.Contains(kinds, kind) {
			t.Run(kind, func(t *testing.T) {
				t.Parallel()
				test(newHostedRig(t, kind))
			})
		}
	}
}

var hostedKinds = []string{"github", "github-project", "linear"}
