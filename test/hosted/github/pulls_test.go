package github

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"podium/test/hosted/internal/probe"
)

const pulls = "/repos/acme/app/pulls"

// gitRig has one issue, and a clone from which to push.
type gitRig struct {
	*rig
	t           *testing.T
	bare, clone string
}

func newGitRig(t *testing.T) *gitRig {
	r := &gitRig{newRig(t, 1), t, t.TempDir(), t.TempDir()}
	r.git("init", "--bare", "-b", "main", r.bare)
	r.git("init", "-b", "main")
	r.git("remote", "add", "origin", r.bare)
	r.git("commit", "--allow-empty", "-m", "Begin")
	r.git("push", "origin", "main")
	r.repo.SetGitDir(r.bare)
	return r
}

func (r *gitRig) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Ann", "-c", "user.email=ann@example.com"}, args...)...)
	cmd.Dir, cmd.Env = r.clone, []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// push commits a file on top of one branch, and pushes it to another or the same.
func (r *gitRig) push(from, to, file, text string) string {
	r.git("checkout", "--detach", "origin/"+from)
	if err := os.WriteFile(filepath.Join(r.clone, file), []byte(text+"\n"), 0o644); err != nil {
		r.t.Fatal(err)
	}
	r.git("add", file)
	r.git("commit", "-m", "Write "+file)
	r.git("push", "origin", "HEAD:refs/heads/"+to)
	return r.git("rev-parse", "HEAD")
}

const pullQuery = `query($id: ID!) { node(id: $id) { ... on PullRequest {
	id number url title body state isDraft merged mergeCommit { oid } headRefOid headRefName baseRefName mergeable mergeStateStatus
	reviewDecision updatedAt isCrossRepository author { login __typename } repository { nameWithOwner }
	statusCheckRollup { state contexts(first: 50) { totalCount pageInfo { hasNextPage } nodes { __typename
		... on CheckRun { id databaseId name status conclusion title summary text detailsUrl checkSuite { app { slug } } }
		... on StatusContext { id context state description targetUrl } } } }
	reviews(last: 20) { nodes { id state body author { login } } }
	reviewThreads(last: 20) { nodes { isResolved isOutdated path line comments(first: 5) { nodes { id body author { login } diffHunk state } } } }
	comments(last: 20) { nodes { id body author { login } } }
} } }`

// read gives fields of a pull request, from one request.
func (r *gitRig) read(p *PullRequest, fields ...string) string {
	answer := r.query(pullQuery, "id", p.Issue().View().NodeID)
	for i, field := range fields {
		fields[i] = answer.At("data.node." + field)
	}
	return strings.Join(fields, " ")
}

func TestOpeningAndRetargetingAPullRequest(t *testing.T) {
	r := newGitRig(t)
	r.push("main", "one", "a", "1")
	head := r.push("one", "two", "b", "2")
	open := func(head, base string) probe.Answer {
		return r.send("POST", pulls, fmt.Sprintf(`{"title":"T","body":"Closes acme/app#1","head":%q,"base":%q,"draft":true}`, head, base))
	}
	probe.Equal(t, open("two", "one").At("head.sha"), head)
	for _, c := range [][3]string{{"two", "one", "already exists"}, {"none", "main", "head"}, {"one", "none", "base"}, {"one", "two", "No commits"}} {
		if answer := open(c[0], c[1]); answer.Status != 422 || !strings.Contains(answer.At("errors.message"), c[2]) {
			t.Errorf("%v: %v", c, answer)
		}
	}
	probe.Equal(t, r.get(pulls+"?head=acme:two&state=all").At("number"), "2")
	probe.Equal(t, r.get(pulls+"?head=acme:one").Body, "[]")

	linked := func() string {
		return r.query(`{ repository(owner: "acme", name: "app") { issue(number: 1) {
			closedByPullRequestsReferences(first: 5) { nodes { headRefName } } } } }`).At("data.repository.issue.closedByPullRequestsReferences.nodes.headRefName")
	}
	probe.Equal(t, linked(), "")
	probe.Equal(t, r.send("PATCH", pulls+"/2", `{"base":"main"}`).At("changed_files"), "2")
	probe.Equal(t, linked(), "two")

	p := r.repo.PullRequests()[0]
	probe.Equal(t, r.send("PUT", pulls+"/2/merge", `{}`).Status, 405)
	r.query(`mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`, "id", p.View().NodeID)
	probe.Equal(t, p.View().Draft, false)
	p.Close()
	probe.Equal(t, r.query(`{ repository(owner: "acme", name: "app") { pullRequests(headRefName: "two", states: [CLOSED], last: 1) { nodes { number } } } }`).
		At("data.repository.pullRequests.nodes.number"), "2")
	p.Reopen()
	probe.Equal(t, p.View().State, "open")
	r.git("push", "origin", ":two")
	probe.Equal(t, p.View().State, "closed")
}

func TestEachMergeMethodMovesTheBaseAndClosesTheIssue(t *testing.T) {
	for method, history := range map[string]string{
		MergeCommit: "Merge pull request #2 from acme/work\nWrite c\nBegin", Squash: "T (#2)\nWrite c\nBegin", Rebase: "Write b\nWrite a\nWrite c\nBegin",
	} {
		t.Run(method, func(t *testing.T) {
			r := newGitRig(t)
			old := r.push("main", "work", "a", "1")
			p := r.repo.OpenPullRequest("ann", "work", "main", "T", "Closes #1")
			head := r.push("work", "work", "b", "2")
			r.push("main", "main", "c", "3")
			merge := func(sha string) probe.Answer {
				return r.send("PUT", pulls+"/2/merge", fmt.Sprintf(`{"sha":%q,"merge_method":%q}`, sha, method))
			}
			probe.Equal(t, merge(old).Status, 409)
			probe.Equal(t, merge(head).At("sha"), r.git("-C", r.bare, "rev-parse", "main"))
			probe.Equal(t, r.git("-C", r.bare, "log", "--first-parent", "--format=%s", "main"), history)
			probe.Equal(t, r.git("-C", r.bare, "ls-tree", "--name-only", "main"), "a\nb\nc")
			probe.Equal(t, r.read(p, "state", "mergeCommit.oid"), "MERGED "+p.View().MergeCommit)
			probe.Equal(t, r.get(pulls+"/2").At("merged"), "true")
			probe.Equal(t, r.repo.Issue(1).State(), "closed")
			probe.Equal(t, merge(head).Status, 405)
		})
	}
}

func TestMergeabilityFollowsGitAndProtection(t *testing.T) {
	r := newGitRig(t)
	head := r.push("main", "work", "a", "1")
	p := r.repo.OpenPullRequest("ann", "work", "main", "T", "")
	expect := func(want string) {
		t.Helper()
		probe.Equal(t, r.read(p, "mergeable", "mergeStateStatus", "reviewDecision", "statusCheckRollup.state"), want)
	}
	refused := func() {
		t.Helper()
		probe.Equal(t, r.send("PUT", pulls+"/2/merge", `{}`).Status, 405)
	}
	expect("UNKNOWN UNKNOWN null null")
	expect("MERGEABLE CLEAN null null")
	r.repo.Protect(ProtectSpec{Reviews: 1, Checks: []string{"test"}, UpToDate: true})
	p.Review("stranger", Approved, "")
	r.repo.SetCheck(head, "test", "", "")
	expect("MERGEABLE BLOCKED REVIEW_REQUIRED PENDING")
	p.Review("maintainer", Approved, "")
	refused()
	r.repo.SetCheck(head, "test", "success", "")
	probe.Equal(t, r.send("POST", "/repos/acme/app/statuses/"+head, `{"state":"failure","context":"lint"}`).Status, 201)
	expect("MERGEABLE UNSTABLE APPROVED FAILURE")
	r.repo.SetStatus(head, "lint", "success", "")
	r.push("main", "main", "b", "2")
	expect("UNKNOWN UNKNOWN APPROVED SUCCESS")
	expect("MERGEABLE BEHIND APPROVED SUCCESS")
	refused()
	r.repo.Protect(ProtectSpec{})
	r.push("main", "main", "a", "other")
	refused()
	expect("UNKNOWN UNKNOWN null SUCCESS")
	expect("CONFLICTING DIRTY null SUCCESS")
	r.git("push", "--force", "origin", "origin/work:refs/heads/main")
	probe.Equal(t, p.View().State, "merged")
}

func TestReviewsAndWhatMovesUpdatedAt(t *testing.T) {
	r := newGitRig(t)
	head := r.push("main", "work", "a", "1\n2\n3")
	p := r.repo.OpenPullRequest("ann", "work", "main", "T", "")
	now := r.Now()
	moves := func(want bool, act func()) {
		t.Helper()
		before, later := r.read(p, "updatedAt"), now.Add(time.Second)
		now = later
		r.SetClock(func() time.Time { return later })
		act()
		probe.Equal(t, r.read(p, "updatedAt") != before, want)
	}
	moves(false, func() { r.repo.SetCheck(head, "test", "success", "") })
	moves(true, func() { p.Comment("bob", "Hello") })
	moves(true, func() {
		r.send("POST", pulls+"/2/reviews", `{"event":"REQUEST_CHANGES","body":"No","comments":[{"path":"a","line":2,"body":"Why?"}]}`)
	})
	p.Review("bob", Pending, "", InlineComment{Path: "a", Line: 1, Body: "Unsent"})
	const thread = "reviewThreads.nodes."
	probe.Equal(t, r.read(p, "reviewDecision", thread+"line", thread+"comments.nodes.diffHunk"), "CHANGES_REQUESTED 2 @@ -0,0 +1,3 @@\n+1\n+2")
	moves(true, func() { r.push("work", "work", "a", "1\ntwo\n3") })
	p.ResolveThreads()
	probe.Equal(t, r.read(p, thread+"line", thread+"isOutdated", thread+"isResolved"), "null true true")
}

func TestCIRunsOnceForEachHeadAndItsLogNeedsNoToken(t *testing.T) {
	r := newGitRig(t)
	r.repo.OnHead(func(string) []CheckResult {
		r.repo.Issue(1).Comment("ci[bot]", "Ran")
		return []CheckResult{{Name: "test", Conclusion: "failure", Log: "want 2, got 3"}}
	})
	r.push("main", "work", "a", "1")
	p := r.repo.OpenPullRequest("ann", "work", "main", "T", "")
	r.push("work", "work", "a", "2")
	probe.Equal(t, r.read(p, "statusCheckRollup.contexts.nodes.conclusion"), "FAILURE")
	logs := "/repos/acme/app/actions/jobs/" + filepath.Base(r.read(p, "statusCheckRollup.contexts.nodes.detailsUrl")) + "/logs"
	probe.Equal(t, len(r.repo.Issue(1).Comments()), 2)

	request, _ := http.NewRequest(http.MethodGet, r.URL+logs, nil)
	request.Header.Set("Authorization", "Bearer "+r.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if log, _ := io.ReadAll(response.Body); !strings.Contains(string(log), "Z want 2, got 3\n2030-01-01T00:00:00.0000000Z ##[error]") {
		t.Errorf("the log is %q", log)
	}
	link := r.get(logs).Header.Get("Location")
	probe.Send(t, "GET", link, "", "Authorization", "Bearer "+r.token)
	r.spy.Failure("a token was sent")
	later := r.Now().Add(2 * time.Minute)
	r.SetClock(func() time.Time { return later })
	probe.Equal(t, probe.Send(t, "GET", link, "").Status, 403)
}
