package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/runner"
	"podium/internal/store"
	"podium/test/hosted"
	"podium/test/hosted/github"
	"podium/test/scripted"
)

// keepsPrompt leaves the last prompt in a file that is named for the issue, and so changes something at every turn.
const keepsPrompt = `{ cat; echo "$PODIUM_RUN_ID"; } >"$PODIUM_ISSUE_TITLE"`

// usePulls has work delivered by pull requests, whatever the tracker. delivery is more of that section.
func (r *hostedRig) usePulls(delivery, settings string) {
	if r.hub == nil {
		front := r.front
		r.startGitHub()
		r.front = front
		delivery = "mode: pull_request, github: {api_url: '" + r.hub.URL + "'}, " + delivery
		settings += "\nrepository: {slug: acme/shop, clone_url: '" + r.cloneURL + "'}"
	}
	r.shop.SetGitDir(r.remote)
	r.write("agent.sh", keepsPrompt)
	r.use("", "", "delivery: {"+delivery+"}\nchecks: test ! -e broken\n"+settings)
}

func newPullsRig(t *testing.T, delivery, settings string) *hostedRig {
	r := newParallelRig(t, "github")
	r.usePulls(delivery, settings)
	return r
}

func (r *hostedRig) drain() { r.Helper(); r.podium("start", "--until-empty") }

// published takes a new ticket as far as its pull request.
func (r *hostedRig) published(title string) (*ticket, *github.PullRequest) {
	r.Helper()
	t := r.add(title)
	r.drain()
	r.podium("approve", t.id)
	return t, r.pullOf(t)
}

func (r *hostedRig) pullOf(t *ticket) *github.PullRequest {
	r.Helper()
	card := decode[*board.Card](r.rig, "board", "show", t.id)
	for _, pull := range r.shop.PullRequests() {
		if card.Pull != nil && pull.View().Number == card.Pull.Number {
			return pull
		}
	}
	r.Fatalf("%s has no pull request: %s\n%s", t.id, card.Detail, r.podium("logs", t.id))
	return nil
}

func (r *hostedRig) hasPulls(count int) {
	r.Helper()
	if got := len(r.shop.PullRequests()); got != count {
		r.Fatalf("there are %d pull requests, want %d", got, count)
	}
}

// personPushes runs a script in a fresh clone, on a branch, and pushes what it changed.
func (r *hostedRig) personPushes(branch, script string) {
	r.Helper()
	r.sh(fmt.Sprintf(`cd "$(mktemp -d)"; git clone -q %s .; git checkout -q %s || git checkout -qb %[2]s; %s; git add -A; git commit -qm 'By a person' --allow-empty; git push -qf origin HEAD`,
		r.remote, branch, script))
}

// shown is the files that GitHub would show in a pull request.
func (r *hostedRig) shown(pull *github.PullRequest) string {
	r.Helper()
	return strings.Join(strings.Fields(r.onRemote("diff --name-only "+pull.View().Base+"..."+pull.View().Head)), " ")
}

func (r *hostedRig) equal(got, want any) {
	r.Helper()
	if got != want {
		r.Errorf("got %v, want %v", got, want)
	}
}

func (r *hostedRig) awaitPull(t *ticket, holds func(*model.Issue) bool) {
	r.Helper()
	r.must(until(r.stateDir(), func(tx *store.Tx) (bool, error) {
		issue, err := tx.IssueNamed(t.id)
		return issue != nil && issue.Work.Pull != nil && issue.LiveRun == 0 && holds(issue), err
	}))
}

func TestPullRequestGoesFromDraftToMergeOnEveryTracker(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.usePulls("", "")
		r.personPushes("main", "mkdir .github; echo '## Why' >.github/PULL_REQUEST_TEMPLATE.md")
		r.write("agent.sh", keepsPrompt+`; "$PODIUM_BIN" tool call pull_request '{"title":"Add it","body":"## Why\nBecause."}'`)
		t := r.add("first")
		r.drain()
		r.contains(r.podium("review", t.id), "template, .github/PULL_REQUEST_TEMPLATE.md", "Add it")
		r.equal(r.onRemote("for-each-ref --format='%(refname)'"), "refs/heads/main")
		r.equal(len(r.shop.PullRequests())+len(t.comments()), 0)

		r.write("draft.md", strings.Replace(r.podium("draft", "show", t.id), "Add it", "Add the first", 1))
		r.podium("draft", "edit", t.id, "--file", "draft.md")
		r.podium("rework", t.id, "--message", "Once more")
		r.drain()
		approval := r.podium("approve", t.id)
		pull, card := r.pullOf(t), r.is(t.id, "landing")
		view := pull.View()
		r.contains(approval, view.URL, "no check has reported")
		if view.Title != "Add the first" || !strings.HasPrefix(view.Body, "## Why\nBecause.") || !view.Draft || view.HeadOID != *card.Commit || view.Base != "main" {
			r.Errorf("the pull request is %+v", view)
		}
		if r.kind != "board" {
			r.contains(view.Body, "\nCloses ", t.id)
			r.contains(strings.Join(t.comments(), ""), view.URL)
		}
		r.drain()
		r.is(t.id, "landing")

		pull.MarkReady()
		pull.Merge(github.Squash)
		r.drain()
		r.equal(orZero(r.is(t.id, "done").Landed), r.onRemote("rev-parse main"))
		r.hasPulls(1)
		r.equal(len(t.comments()), map[bool]int{true: 0, false: 1}[r.kind == "board"])
		// An issue that GitHub has closed keeps its labels.
		if r.kind == "github" {
			r.equal(t.issue().View().State, "closed")
		} else {
			r.shows(t, r.done)
		}
	})
}

func orZero(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func TestRealAgentsWriteThePullRequestAndMendItInOneConversation(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newHostedRig(t, "github")
		r.usePulls("", "agent: {kind: "+kind+"}")
		server := r.useModel(func(request scripted.Request) scripted.Reply {
			if strings.Contains(strings.Join(request.Messages, ""), "want two") {
				return scripted.Steps(scripted.Shell("echo two >work"))(request)
			}
			return scripted.Steps(scripted.Shell("echo one >work"), scripted.CallTool("pull_request", `{"title":"By the agent","body":"Its words."}`))(request)
		})
		ticket, pull := r.published("first")
		r.equal(pull.View().Title, "By the agent")
		r.shop.SetCheck(pull.View().HeadOID, "test", "failure", "want two")
		r.drain()
		r.podium("approve", ticket.id)
		r.equal(r.onRemote("show "+pull.View().Head+":work"), "two")
		r.oneConversation(server)
	})
}

func TestFeedbackGoesToTheAgentAsOneBundleAndOnlyOnce(t *testing.T) {
	r := newPullsRig(t, "", "")
	r.shop.Grant("reader", github.Triage)
	ticket, pull := r.published("first")
	pushed := pull.View().HeadOID
	for _, stranger := range []string{"stranger", "reader", "coverage[bot]"} {
		pull.Comment(stranger, "unwanted")
		pull.Review(stranger, github.ChangesRequested, "unwanted", github.InlineComment{Path: "first", Line: 1, Body: "unwanted"})
	}
	pull.Review(maintainer, github.Commented, "", github.InlineComment{Path: "first", Line: 1, Body: "unwanted, being resolved"})
	pull.ResolveThreads()
	pull.Review(maintainer, github.Approved, "unwanted praise")
	r.shop.SetCheck(pushed, "superseded", "cancelled", "unwanted")
	r.drain()
	r.equal(r.is(ticket.id, "landing").Attempts, 1)

	pull.Review(maintainer, github.ChangesRequested, "Too long.", github.InlineComment{Path: "first", Line: 1, Body: "Rename this."})
	pull.Comment(maintainer, "Add a test too.")
	r.shop.SetCheck(pushed, "unit", "failure", strings.Repeat("ok\n", 50_000)+"\x1b[31m--- FAIL: TestSum\x1b[0m")
	r.shop.SetStatus(pushed, "lint", "failure", "2 findings")
	r.drain()
	r.equal(r.is(ticket.id, "review").Attempts, 2)
	r.equal(pull.View().HeadOID, pushed)
	r.podium("approve", ticket.id)
	prompt := r.onRemote("show " + pull.View().Head + ":first")
	r.contains(prompt, "requested changes:\nToo long.", "first, line 1:", "Rename this.", "Add a test too.", "\n--- FAIL: TestSum\n", "lint failed", "2 findings")
	if strings.Contains(prompt, "unwanted") || strings.Count(prompt, "has this feedback") != 1 || len(prompt) > 16<<10 {
		t.Errorf("the agent was told:\n%s", prompt)
	}
	r.onRemote("merge-base --is-ancestor " + pushed + " " + pull.View().Head)
	r.drain()
	r.equal(r.is(ticket.id, "landing").Attempts, 2)
	r.hasPulls(1)
}

func TestCheckThatAlwaysFailsEndsParked(t *testing.T) {
	for name, c := range map[string]struct {
		agent, says string
		attempts    int
	}{"each fix fails": {keepsPrompt, "after 3 rounds", 4}, "nothing is fixed": {"touch work", "on the same commit", 2}} {
		t.Run(name, func(t *testing.T) {
			r := newPullsRig(t, "auto_merge: squash", "review: {human: false}")
			r.write("agent.sh", c.agent)
			r.shop.OnHead(func(string) []github.CheckResult {
				return []github.CheckResult{{Name: "unit", Conclusion: "failure", Log: "no"}}
			})
			ticket := r.add("first")
			d := r.start()
			r.reaches(ticket, "parked:checks_failed")
			r.end(d, syscall.SIGTERM, 0)
			r.exits(3, "start", "--until-empty")
			card := r.is(ticket.id, "parked:checks_failed")
			r.contains(card.Detail, c.says, "unit")
			r.equal(card.Attempts, c.attempts)
			r.equal(r.pullOf(ticket).View().State, "open")
		})
	}
}

func TestKillWhilePublishingLeavesOnePullRequestAndOneComment(t *testing.T) {
	isCreation := func(r hosted.Request) bool { return r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/pulls") }
	isComment := func(r hosted.Request) bool { return r.Write && strings.HasSuffix(r.Path, "/comments") }
	for name, c := range map[string]struct {
		request hosted.Matcher
		applied bool
	}{"after the push": {isCreation, false}, "after the creation": {isCreation, true}, "after the recording": {isComment, false}, "after the comment": {isComment, true}} {
		t.Run(name, func(t *testing.T) {
			r := newPullsRig(t, "", "")
			ticket := r.add("first")
			r.drain()
			arrived, killed := make(chan struct{}), make(chan struct{})
			// The request is held until its sender is dead, and then carried out or lost.
			hold := func(request hosted.Request) bool {
				if !c.request(request) {
					return false
				}
				close(arrived)
				<-killed
				return true
			}
			fault := hosted.ServerError(http.StatusBadGateway)
			if c.applied {
				fault = hosted.DropAfterWrite()
			}
			r.front.Inject(fault.On(hold).Once())
			approving := r.background("approve", ticket.id)
			<-arrived
			r.end(approving, syscall.SIGKILL, -1)
			close(killed)
			r.front.Await(r, func() bool { return len(r.front.Requests(c.request)) == 1 })

			r.drain()
			r.hasPulls(1)
			r.equal(r.pullOf(ticket).View().HeadOID, *r.is(ticket.id, "landing").Commit)
			r.equal(len(ticket.comments()), 1)
		})
	}
}

func TestPullRequestThatATicketHasIsAdopted(t *testing.T) {
	for _, moment := range []string{"before the work", "before the approval"} {
		t.Run(moment, func(t *testing.T) {
			r := newPullsRig(t, "", "")
			ticket := r.add("first")
			if moment != "before the work" {
				r.drain()
			}
			r.personPushes("lure", "touch unwanted")
			r.shop.OpenPullRequest("stranger", "lure", "main", "A lure", "Closes #1")
			r.shop.AddIssue(maintainer, github.IssueSpec{Title: "Another"})
			r.personPushes("release", "touch unwanted")
			r.shop.OpenPullRequest(maintainer, "release", "main", "A release", "Closes #1, and closes #3")
			r.personPushes("theirs", "touch begun")
			pull := r.shop.OpenPullRequest(maintainer, "theirs", "main", "Begun by hand", "Closes #1")
			begun := pull.View().HeadOID
			if moment != "before the work" {
				r.contains(r.exits(3, "approve", ticket.id), "has commits on GitHub")
			}
			r.drain()
			r.equal(pull.View().HeadOID, begun)
			r.contains(r.podium("why", ticket.id), pull.View().URL)
			r.podium("approve", ticket.id)
			r.hasPulls(3)
			r.equal(r.shown(pull), "begun first")
			r.equal(pull.View().Title, "Begun by hand")
			r.onRemote("merge-base --is-ancestor " + begun + " theirs")
		})
	}
}

func TestWhatAPersonPushesIsNeverOverwritten(t *testing.T) {
	for name, c := range map[string]struct{ script, files string }{
		"a commit":  {"touch theirs", "extra first theirs"},
		"a rewrite": {"git reset -q --soft origin/main; git rm -qf extra; touch theirs", "first theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPullsRig(t, "", "")
			r.write("agent.sh", "[ -e first ] || touch extra; "+keepsPrompt)
			ticket, pull := r.published("first")
			pull.Comment(maintainer, "Once more.")
			r.drain()
			r.personPushes(pull.View().Head, c.script)
			theirs := pull.View().HeadOID
			r.exits(3, "approve", ticket.id)
			r.equal(pull.View().HeadOID, theirs)
			r.drain()
			r.podium("approve", ticket.id)
			r.onRemote("merge-base --is-ancestor " + theirs + " " + pull.View().Head)
			r.equal(r.shown(pull), c.files)
			r.contains(r.onRemote("show "+pull.View().Head+":first"), "Once more.")
		})
	}
}

func TestConflictGoesBackToTheAgent(t *testing.T) {
	r := newPullsRig(t, "", "")
	r.write("agent.sh", `if grep -q conflict; then echo both; else echo ours; fi >README.md`)
	ticket, pull := r.published("first")
	r.personPushes("main", "echo theirs >README.md")
	d := r.start()
	r.await(ticket.id, "review")
	r.podium("approve", ticket.id)
	pull.MarkReady()
	pull.Merge(github.MergeCommit)
	r.await(ticket.id, "done")
	r.end(d, syscall.SIGTERM, 0)
	r.equal(r.onRemote("show main:README.md"), "both")
}

func TestStackedPullRequestsAreRetargetedAsTheirBasesMerge(t *testing.T) {
	for _, method := range []string{github.Squash, github.MergeCommit} {
		t.Run(method, func(t *testing.T) {
			r := newPullsRig(t, "", "")
			r.write("agent.sh", `echo "$PODIUM_ISSUE_TITLE" | tee -a README.md >"$PODIUM_ISSUE_TITLE"`)
			chain := []*ticket{r.add("one"), r.add("two"), r.add("three")}
			chain[1].blockOn(chain[0])
			chain[2].blockOn(chain[1])
			r.drain()
			r.podium("approve", "--all")
			r.equal(r.pullOf(chain[2]).View().Base, r.pullOf(chain[1]).View().Head)
			for i, name := range []string{"one", "two", "three"} {
				pull := r.pullOf(chain[i])
				r.equal(pull.View().Base, "main")
				r.equal(r.shown(pull), "README.md "+name)
				r.equal(r.shown(r.pullOf(chain[2])), "README.md three")
				r.equal(r.is(chain[2].id, "landing").Attempts, 1)
				pull.MarkReady()
				pull.Merge(method)
				r.drain()
				r.is(chain[i].id, "done")
			}
			r.equal(r.onRemote("show main:README.md"), "A project.\none\ntwo\nthree")
			r.hasPulls(3)
		})
	}
}

func TestMergeIntoABlockersBranchIsNotYetDone(t *testing.T) {
	for _, cameAlong := range []bool{true, false} {
		t.Run(fmt.Sprint("came along: ", cameAlong), func(t *testing.T) {
			r := newPullsRig(t, "", "")
			lower, upper := r.add("lower"), r.add("upper")
			upper.blockOn(lower)
			r.drain()
			r.podium("approve", "--all")
			merge := func(t *ticket) { r.pullOf(t).MarkReady(); r.pullOf(t).Merge(github.Squash) }
			if cameAlong {
				merge(upper)
				r.drain()
				r.is(upper.id, "landing")
				merge(lower)
			} else {
				merge(lower)
				merge(upper)
				r.drain()
				r.is(upper.id, "landing")
				r.equal(r.shown(r.pullOf(upper)), "upper")
				merge(upper)
			}
			r.drain()
			r.is(upper.id, "done")
			r.onRemote("cat-file -e main:upper")
		})
	}
}

func TestAutoMergeWaitsForChecksReviewsAndTheExactCommit(t *testing.T) {
	r := newPullsRig(t, "auto_merge: squash", "")
	r.shop.Protect(github.ProtectSpec{Reviews: 1, Checks: []string{"unit"}, UpToDate: true})
	ticket, pull := r.published("first")
	d := r.start()
	// waits lets a few polls see the pull request as it is.
	waits := func(why string) {
		t.Helper()
		r.front.ClearLog()
		r.front.Await(r, func() bool { return len(r.front.Requests(hosted.Operation("PullsByID"))) > 5 })
		r.contains(r.podium("why", ticket.id), why)
		r.equal(pull.View().State, "open")
	}
	waits("no check has reported")
	r.shop.SetCheck(pull.View().HeadOID, "unit", "", "")
	waits("checks are running")
	r.equal(pull.View().Draft, true)
	r.shop.SetCheck(pull.View().HeadOID, "unit", "success", "")
	waits("such as a review")
	r.equal(pull.View().Draft, false)

	approved := pull.View().HeadOID
	r.personPushes("main", "touch newer")
	pull.Review(maintainer, github.Approved, "")
	r.awaitPull(ticket, func(issue *model.Issue) bool { return issue.Work.Pushed != approved })
	caughtUp := pull.View().HeadOID
	waits("no check has reported")

	// The head moves between the last read and the merge.
	r.front.Inject(hosted.Before(func() { r.personPushes(pull.View().Head, "touch theirs") }).On(hosted.Path("/merge")).Once())
	r.shop.SetCheck(caughtUp, "unit", "success", "")
	r.awaitPull(ticket, func(issue *model.Issue) bool { return issue.Work.Pull.Head != caughtUp })
	r.shop.SetCheck(pull.View().HeadOID, "unit", "success", "")
	waits("not approved here")

	r.onRemote("update-ref refs/heads/" + pull.View().Head + " " + caughtUp)
	r.await(ticket.id, "done")
	r.end(d, syscall.SIGTERM, 0)
	r.equal(r.onRemote("ls-tree --name-only main"), "README.md\nfirst\nnewer")
	r.equal(r.is(ticket.id, "done").Attempts, 1)
}

func TestPullRequestThatIsClosedIsShownAndNotReopened(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket, pull := r.published("first")
	pull.Close()
	r.exits(3, "start", "--until-empty")
	r.contains(r.podium("report"), r.is(ticket.id, "parked:pull_request_closed").Pull.URL)
	pull.Reopen()
	r.drain()
	r.is(ticket.id, "review")

	pull.Close()
	r.exits(3, "approve", ticket.id)
	r.is(ticket.id, "parked:pull_request_closed")
	r.hasPulls(1)
	r.podium("retry", ticket.id)
	r.drain()
	r.podium("approve", ticket.id)
	r.hasPulls(2)
	r.equal(pull.View().State+" "+r.pullOf(ticket).View().State, "closed open")
}

func TestMergeFreesTheWorkspaceUnlessItIsDirty(t *testing.T) {
	for _, command := range [][]string{{"start", "--until-empty"}, {"worktree", "cleanup-merged-prs"}} {
		t.Run(command[0], func(t *testing.T) {
			r := newPullsRig(t, "", "")
			// A stash is in no checkpoint, so both workspaces outlast their runs.
			r.write("agent.sh", "echo x >README.md; git stash -q; "+keepsPrompt)
			clean, _ := r.published("clean")
			dirty, _ := r.published("dirty")
			folder := func(t *ticket) string { return filepath.Join(r.stateDir(), "workspaces", model.KeyOf(t.id)) }
			r.sh("git -C " + folder(clean) + " stash drop")
			for _, pull := range r.shop.PullRequests() {
				pull.MarkReady()
				pull.Merge(github.Squash)
			}
			r.podium(command...)
			r.is(clean.id, "done")
			if _, err := os.Stat(folder(clean)); err == nil {
				t.Error("the clean workspace is kept")
			}
			r.contains(r.sh("git -C "+folder(dirty)+" stash list"), "stash@{0}")
			r.contains(r.podium("logs", dirty.id), "because it holds a stash")
		})
	}
}

func TestOwnRepositorysPullRequestStartsFromTheOrigin(t *testing.T) {
	r := newParallelRig(t, "board")
	r.usePulls("", "")
	r.sh("git init -q -b main; git add -A; git commit -qm 'Never pushed'; sed -i /^repository/d WORKFLOW.md")
	r.contains(r.exits(1, "start", "--once"), "repository.slug", "no origin")
	address := r.hub.URL + "/acme/shop.git"
	r.sh("git remote add origin " + address + "; git config --global url." + r.remote + ".insteadOf " + address)
	r.write("WORKFLOW.md", strings.Replace(r.sh("cat WORKFLOW.md"), "bash agent.sh", "touch work", 1))
	_, pull := r.published("first")
	r.equal(r.shown(pull), "work")
}

func TestFiftyUnchangedPullRequestsAreCheapToFollow(t *testing.T) {
	r := newPullsRig(t, "", "")
	r.use("", "moves: {in_progress: null, review: null}", "delivery: {mode: pull_request}")
	r.addMany(50)
	r.drain()
	// Podium paces its writes to one a second, so it moves no ticket, and the test opens them.
	m := r.polled()
	for _, issue := range m.issues(model.Review) {
		r.sh(fmt.Sprintf("git -C %s/mirrors/*.git push -q %s %s", r.stateDir(), r.remote, issue.Work.Branch))
		pull := r.shop.OpenPullRequest(maintainer, issue.Work.Branch, "main", issue.Title, "")
		pull.Comment("stranger", "Nice.")
		r.shop.SetCheck(issue.Work.Head, "unit", "success", "")
		issue.State, issue.Work.Approved, issue.Work.Pushed = model.Landing, issue.Work.Head, issue.Work.Head
		issue.Work.Pull = &model.Pull{ID: pull.View().NodeID, State: model.PullOpen}
		r.must(m.db.Update(func(tx *store.Tx) error { return tx.Save(issue) }))
	}
	keeper := runner.NewPulls(m.project, m.workflow, nil, slog.New(slog.DiscardHandler))
	r.front.ClearLog()
	for range 120 {
		r.must(keeper.Poll(t.Context()))
	}
	hour := r.front.Usage()
	t.Logf("an hour, with the first reading of their comments: %+v", hour)
	if hour.Points >= 250 || hour.ChargedREST >= 250 {
		t.Error("that is more than 5% of a quota")
	}
	r.contains(r.podium("why", m.issues(model.Landing)[49].Identifier), "checks passed")
}

func TestDashboardEditsAPullRequestsTextAndShowsItsState(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket := r.add("first")
	b := r.browse("serve", "--no-tui")
	r.reaches(ticket, "review")
	b.visit("/issues/" + model.KeyOf(ticket.id))
	b.click("#edit-draft summary")
	b.holds(`!!(` + find("#edit-draft textarea") + `.value = "A better title\n\nAnd words.")`)
	b.click("#edit-draft button")
	b.sees("#draft .box", "A better title")
	b.click("#approve button")
	b.sees("header .meta", "Pull request #2: draft, no checks yet")
	pull := r.pullOf(ticket)
	r.equal(pull.View().Title, "A better title")
	b.visit("/board")
	r.shop.SetCheck(pull.View().HeadOID, "unit", "success", "")
	b.sees("#board", "draft, checks passed")
	b.visit("/")
	pull.MarkReady()
	pull.Merge(github.Squash)
	b.sees("main", "Pull request #2: merged")
}
