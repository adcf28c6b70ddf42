package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podium/internal/selftest"
	"podium/test/hosted"
	"podium/test/hosted/github"
)

func (r *rig) fixture(code int, scenario string, flags ...string) selftest.Result {
	r.Helper()
	// Steps go to standard error, which expect appends to a failure's output.
	line, _, _ := strings.Cut(r.exits(code, append([]string{"e2e", "run-fixture", "--json", "--scenario", scenario}, flags...)...), "\n")
	return parsed[selftest.Result](r, line)
}

// newFixtureRig has a repository on the test server, and the flags that choose it.
func newFixtureRig(t *testing.T) (*hostedRig, []string) {
	r := newParallelRig(t, "github")
	r.shop.SetGitDir(r.remote)
	r.env = append(r.env, "GITHUB_API_URL="+r.hub.URL)
	return r, []string{"--repo", "acme/shop", "--settle", "0"}
}

func TestFixturePassesOfflineAndLeavesNothing(t *testing.T) {
	for _, scenario := range selftest.Scenarios() {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			r, hub := newRig(t, ""), github.New(t)
			r.env = append(r.env, "GITHUB_API_URL="+hub.URL, "GH_ENTERPRISE_TOKEN=mine", "PODIUM_HOME="+filepath.Join(r.root, "tmp", "mine"))
			reached := hub.Inject(hosted.Outage())
			result := r.fixture(0, scenario)
			if !result.Passed || !result.Offline || slices.ContainsFunc(result.Steps, func(s selftest.Step) bool { return s.Status != selftest.Passed }) {
				t.Errorf("got %+v", result)
			}
			if left := r.sh(`ls "$TMPDIR"; git status --short`); left != "" || reached.Hits() > 0 {
				t.Errorf("it left %q, and sent %d requests to the person's GitHub", left, reached.Hits())
			}
			r.leavesNoProcess()
		})
	}
}

func TestFixtureLeavesARepositoryAboveItsFolderAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.env = append(r.env, "TMPDIR="+r.repo)
	const state = "git for-each-ref; git count-objects; git status --short"
	before := r.sh(state)
	if r.fixture(0, "code_happy_path"); r.sh(state) != before {
		t.Errorf("it was:\n%s\nand is:\n%s", before, r.sh(state))
	}
}

func TestFixturePassesOnOneRepositoryAndTouchesNoOtherTicket(t *testing.T) {
	r, flags := newFixtureRig(t)
	other := r.shop.AddIssue(maintainer, github.IssueSpec{Title: "Somebody's own"})
	for _, scenario := range selftest.Scenarios() {
		r.fixture(0, scenario, flags...)
	}
	pulls := r.shop.PullRequests()
	if len(pulls) != 4 || slices.ContainsFunc(pulls, func(p *github.PullRequest) bool { return p.View().State != "merged" }) {
		t.Errorf("want 4 merged pull requests, got %d", len(pulls))
	}
	if view := other.View(); view.State != "open" || len(view.Comments) > 0 {
		t.Errorf("the other ticket is now %+v", view)
	}
}

func TestFixtureWithNoPullRequestPushesNothing(t *testing.T) {
	r, flags := newFixtureRig(t)
	r.contains(r.podium(append([]string{"e2e", "run-fixture", "--no-create-pr"}, flags...)...), "code_happy_path passed as far as")
	if branches := r.onRemote("branch"); branches != "* main" || len(r.shop.PullRequests()) > 0 || len(r.shop.Issue(1).Comments()) > 0 {
		t.Errorf("the remote has %q, and the ticket is %+v", branches, r.shop.Issue(1).View())
	}
}

func TestFixtureRefusesBadArgumentsAndFindsTheToken(t *testing.T) {
	r, flags := newFixtureRig(t)
	refusal := func(flags ...string) string { return r.exits(1, append([]string{"e2e", "run-fixture"}, flags...)...) }
	r.contains(refusal("--scenario", "nonsense"), selftest.Scenarios()...)
	r.contains(refusal("--repo", "shop"), "owner/name")
	r.contains(refusal("--api-url", r.hub.URL), "--repo")
	r.contains(refusal("--repo", "acme/missing"), "acme/missing", "404")
	r.env = slices.DeleteFunc(r.env, func(pair string) bool { return strings.HasSuffix(pair, r.token) })
	r.contains(refusal(flags...), "no token")
	r.write(filepath.Join(r.root, "bin", "gh"), "#!/bin/sh\necho "+r.token)
	r.addToPath(filepath.Join(r.root, "bin"))
	r.fixture(0, "research_answer_review", flags...)
}

func TestFixtureFailsAtTheStepThatIsBroken(t *testing.T) {
	lose := func(matchers ...hosted.Matcher) func(*hostedRig) {
		return func(r *hostedRig) { r.front.Inject(hosted.Ignored().On(matchers...)) }
	}
	for _, c := range []struct {
		name, scenario, step, says string
		sabotage                   func(*hostedRig)
	}{
		{"pull request refused", "code_happy_path", "open the pull request", "approve", func(r *hostedRig) {
			r.front.Inject(hosted.ServerError(http.StatusForbidden).On(hosted.Operation("pulls/create")))
		}},
		{"link lost", "code_happy_path", "link it on the issue", "comments", lose(hosted.Operation("issues/create-comment"))},
		{"merge lost", "code_happy_path", "merge it", "git show", lose(hosted.Operation("pulls/merge"))},
		{"answer lost", "research_answer_review", "post the answer", "note-from-research", lose(hosted.Operation("issues/create-comment"))},
		{"research withheld", "research_to_code_follow_up", "work on the issue", "note-from-editor", func(r *hostedRig) {
			r.wrap("grep", `[ "$1" = -o ] && { "$real" "$@" | "$real" -v editor; exit; }`)
		}},
		{"review lost", "pr_review_comments", "address the comments", "note-from-review", lose(hosted.Operation("pulls/create-review"))},
		{"failure lost", "ci_failure_fix", "fix the failure", "should be in review", lose(hosted.Operation("repos/create-commit-status"))},
		{"update refused", "ci_failure_fix", "push the update", "", func(r *hostedRig) {
			r.write(filepath.Join(r.remote, "hooks", "update"), "#!/bin/sh\n! git rev-parse -q --verify \"$1\"\n")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, flags := newFixtureRig(t)
			c.sabotage(r)
			result := r.fixture(1, c.scenario, flags...)
			at := slices.IndexFunc(result.Steps, func(s selftest.Step) bool { return s.Status == selftest.Failed })
			if result.Passed || result.FailedStep != c.step || !strings.Contains(result.Steps[at].Error, c.says) {
				t.Errorf("want a failure with %q at %q, got %+v", c.says, c.step, result)
			}
			if _, err := os.Stat(filepath.Join(result.Dir, "state")); err != nil {
				t.Errorf("the state was not kept: %v", err)
			}
		})
	}
}

func TestOfflineFixtureFailsWhenGitPushesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.wrap("git", `for word; do [ "$word" = push ] && exit 0; done`)
	r.contains(r.exits(1, "e2e", "run-fixture"), `code_happy_path failed at the step "open the pull request"`, "passed  work on the issue", "skipped merge it")
}

// wrap puts a script before a program on PATH. The script finds that in $real, and falls through to it.
func (r *rig) wrap(program, script string) {
	path, err := exec.LookPath(program)
	r.must(err)
	r.write(filepath.Join(r.root, "bin", program), "#!/bin/sh\nreal="+path+"\n"+script+"\nexec \"$real\" \"$@\"\n")
	r.addToPath(filepath.Join(r.root, "bin"))
}
