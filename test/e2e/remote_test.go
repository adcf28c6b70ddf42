package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"podium/internal/model"
	"podium/internal/store"
)

// pushes is somebody else's commit to a branch of the remote.
func (r *hostedRig) pushes(branch, file string) {
	r.sh("cd $(mktemp -d) && git clone -q -b " + branch + " " + r.remote + " . && touch " + file + " && git add -A && git commit -qm " + file + " && git push -q")
}

func TestRemoteLandingIsDoneOnlyAfterAFastForwardPush(t *testing.T) {
	r := newParallelRig(t, "github")
	g := r.newGate()
	r.use("", "", managed)
	ticket := r.add("first")
	r.pushes("main", "earlier")
	r.podium("start", "--until-empty")

	// A protected branch refuses it.
	hook := filepath.Join(r.remote, "hooks", "pre-receive")
	r.write(hook, "#!/bin/sh\necho the branch is protected >&2; exit 1")
	r.contains(r.exits(3, "approve", ticket.id), "refuses the push to main")
	r.must(os.Remove(hook))
	r.gitDown.Store(true)
	r.contains(r.exits(3, "approve", ticket.id), "cannot reach")
	r.gitDown.Store(false)
	if r.is(ticket.id, "landing"); ticket.state() != r.review || len(ticket.comments()) > 0 {
		t.Errorf("the ticket is in %s", ticket.state())
	}

	// Somebody pushes while the checks run, so they run again.
	r.use("", "", "delivery: {mode: merge}\nchecks: ['"+g.script("$(echo $(ls) | tr -d \" \")")+"']")
	approving := r.background("approve", ticket.id)
	checks := r.arrives(g)
	r.pushes("main", "meanwhile")
	checks.release()
	checks = r.arrives(g)
	r.contains(checks.word, "first", "meanwhile")
	checks.release()
	r.end(approving, nil, 0)
	if log := r.onRemote("log --format=%s main"); log != "first (acme/shop#1)\nmeanwhile\nearlier\nStart" || ticket.state() != r.done {
		t.Errorf("the ticket is in %s, and main has:\n%s", ticket.state(), log)
	}
}

func TestKillJustAfterThePushLandsItOnce(t *testing.T) {
	r := newParallelRig(t, "github")
	g := r.newGate()
	r.use("", "", managed)
	ticket := r.add("first")
	r.podium("start", "--until-empty")
	r.write(filepath.Join(r.remote, "hooks", "post-receive"), "#!/bin/bash\n"+g.script("pushed"))
	approving := r.background("approve", ticket.id)
	pushed := r.arrives(g)
	r.end(approving, syscall.SIGKILL, -1)
	pushed.release()
	r.podium("start", "--until-empty")
	if r.is(ticket.id, "done"); r.onRemote("rev-list --count main") != "2" || ticket.state() != r.done || len(ticket.comments()) != 1 {
		t.Errorf("the ticket is in %s, with the comments %q", ticket.state(), ticket.comments())
	}
}

func TestRemoteThatIsDownCostsNoAttempt(t *testing.T) {
	r := newParallelRig(t, "github")
	r.use("", "", "delivery: {mode: branch}\nrepository: {branch_template: 'work/{project_slug}/{sanitized_issue_id}'}")
	ticket := r.add("first")
	r.gitDown.Store(true)
	d := r.start("--until-empty")
	r.must(until(r.stateDir(), func(tx *store.Tx) (bool, error) {
		issue, err := tx.IssueNamed(ticket.id)
		return issue != nil && issue.State == model.Retry && issue.Allowance.Postponed > 1, err
	}))
	r.gitDown.Store(false)
	r.end(d, nil, 0)
	r.podium("approve", ticket.id)
	if card := r.is(ticket.id, "done"); card.Attempts != 1 || r.onRemote("rev-parse work/project/acme-shop-1") != *card.Commit || r.onRemote("rev-list --count main") != "1" {
		t.Errorf("got %+v", card)
	}
}

func TestPushNeverOverwritesAPersonsCommits(t *testing.T) {
	r := newParallelRig(t, "github")
	g := r.newGate()
	r.write("agent.sh", `touch mine; git add -A; git commit -qm Mine; "$PODIUM_BIN" tool push; `+g.script("$SYMPHONY_ASSIGNED_BRANCH")+
		`; git commit -q --amend -m Rewritten; "$PODIUM_BIN" tool move s:done`)
	r.use("", "", "agent: {kind: command, command: bash agent.sh, max_attempts: 1}")
	ticket := r.add("first")
	d := r.start("--until-empty")
	agent := r.arrives(g)
	r.pushes(agent.word, "theirs")
	agent.release()
	r.end(d, nil, 3)
	r.contains(r.is(ticket.id, "parked:agent_failed").Detail, "not overwritten")
	if log := r.onRemote("log --format=%s " + agent.word); log != "theirs\nMine\nStart" || ticket.state() != "s:todo" {
		t.Errorf("the ticket is in %s, and the branch has:\n%s", ticket.state(), log)
	}
}

func TestHookFillsADirectoryWithTheAssignedBranch(t *testing.T) {
	r := newParallelRig(t, "github")
	r.write("agent.sh", `touch work; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm Work; "$PODIUM_BIN" tool move s:review`)
	const clone = `git clone -q --depth 1 "$SYMPHONY_REPOSITORY_CLONE_URL" .`
	use := func(hook string) {
		r.use("", "", "repository: {clone_url: '"+r.cloneURL+"'}\nworkspace: {root: ws}\nagent: {kind: command, command: bash agent.sh, max_attempts: 1}\n"+
			"hooks: {before_remove: 'echo removing; exit 1', after_create: '"+hook+"'}")
	}
	r.pushes("main", "second")
	ticket := r.add("first")
	use(clone)
	r.exits(3, "start", "--until-empty")
	r.contains(r.is(ticket.id, "parked:setup_failed").Detail, "must leave the branch podium/")

	use(clone + ` && git switch -qc "$SYMPHONY_ASSIGNED_BRANCH"`)
	r.podium("retry", ticket.id)
	r.podium("start", "--until-empty")
	r.shows(ticket, r.review)
	workspace := filepath.Join(r.repo, "ws", model.KeyOf(ticket.id))
	if log := r.onRemote("log --format=%s podium/" + filepath.Base(workspace)); log != "Work\nsecond\nStart" {
		t.Errorf("the branch has:\n%s", log)
	}
	if config, err := os.ReadFile(filepath.Join(workspace, ".git", "config")); err != nil || strings.Contains(string(config), "Authorization") {
		t.Errorf("the workspace's config: %v\n%s", err, config)
	}

	// It was closed while Podium was not running.
	ticket.close()
	r.podium("start", "--until-empty")
	if _, err := os.Stat(workspace); err == nil {
		t.Errorf("the workspace is still there:\n%s", r.podium("logs", ticket.id))
	}
	r.contains(r.podium("logs", ticket.id), "before_remove")
}

func TestLocksThatACrashLeftInAMirrorAreBroken(t *testing.T) {
	r := newParallelRig(t, "github")
	r.use("", "", managed)
	ticket := r.add("first")
	r.podium("start", "--until-empty")
	r.pushes("main", "meanwhile")
	r.sh("cd " + r.stateDir() + "/mirrors/*.git && touch -t 202001010000 refs/remotes/origin/main.lock refs/heads/main.lock packed-refs.lock")
	r.podium("approve", ticket.id)
	r.is(ticket.id, "done")
}

func TestBranchThatTheRemoteHasAlreadyIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"managed": "delivery: {mode: branch}", "led": led} {
		t.Run(name, func(t *testing.T) {
			r := newParallelRig(t, "github")
			r.write("agent.sh", `touch work; git add -A; git commit -qm Work; "$PODIUM_BIN" tool move s:done; true`)
			r.use("", "", settings)
			ticket := r.add("first")
			theirs := "podium/" + model.KeyOf(ticket.id)
			r.onRemote("branch " + theirs + " main")
			r.pushes(theirs, "theirs")
			r.podium("start", "--until-empty")
			if settings != led {
				r.podium("approve", ticket.id)
			}
			if card := r.is(ticket.id, "done"); *card.Branch != theirs+"-2" || r.onRemote("log --format=%s "+*card.Branch) != "Work\nStart" {
				t.Errorf("got %+v", card)
			}
		})
	}
}

func TestCommitsThatAPersonAddsToAPushedBranchJoinTheWork(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"managed": "delivery: {mode: branch}", "led": led} {
		t.Run(name, func(t *testing.T) {
			r := newParallelRig(t, "github")
			r.write("agent.sh", `touch $([ -e one ] && echo two || echo one); git add -A; git commit -qm Work; "$PODIUM_BIN" tool move s:done; true`)
			r.use("", "", settings)
			ticket := r.add("first")
			deliver := func() {
				r.podium("start", "--until-empty")
				if settings != led {
					r.podium("approve", ticket.id)
				}
			}
			deliver()
			branch := *r.is(ticket.id, "done").Branch
			r.pushes(branch, "theirs")
			ticket.requeue()
			deliver()
			if files := r.onRemote("ls-tree --name-only " + branch); files != "README.md\none\ntheirs\ntwo" {
				t.Errorf("the branch has:\n%s", files)
			}
		})
	}
}

func TestFollowUpIsWorkedOnInItsTicketsRepository(t *testing.T) {
	r := newParallelRig(t, "github")
	r.write("agent.sh", `echo work >"$PODIUM_ISSUE_TITLE"; [ $PODIUM_ISSUE_TITLE = more ] || "$PODIUM_BIN" tool follow-up more "As found."`)
	r.use("", "", managed)
	r.add("first")
	r.podium("start", "--until-empty")
	r.podium("board", "move", "POD-1", "todo")
	r.podium("start", "--until-empty")
	r.podium("approve", "POD-1")
	r.contains(r.onRemote("ls-tree --name-only main"), "more")
}

func TestLandingDoesNotBringBackCommitsThatWereTakenOffTheRemote(t *testing.T) {
	r := newParallelRig(t, "github")
	g := r.newGate()
	r.use("", "", managed)
	ticket := r.add("first")
	r.podium("start", "--until-empty")
	r.pushes("main", "leaked")
	r.use("", "", "delivery: {mode: merge}\nchecks: ['[ ! -e leaked ] || { "+g.script("checking")+"; }']")
	approving := r.background("approve", ticket.id)
	checks := r.arrives(g)
	r.onRemote("update-ref refs/heads/main main~")
	checks.release()
	r.end(approving, nil, 0)
	if log := r.onRemote("log --format=%s main"); log != "first (acme/shop#1)\nStart" {
		t.Errorf("main has:\n%s", log)
	}
}

func TestBranchWhoseApprovalIsWithdrawnIsNotPushed(t *testing.T) {
	r := newParallelRig(t, "github")
	g := r.newGate()
	r.use("", "", "delivery: {mode: branch}")
	ticket := r.add("first")
	r.podium("start", "--until-empty")
	r.use("", "", "delivery: {mode: branch}\nchecks: ['"+g.script("checking")+"']")
	d := r.start()
	r.awaitControls(func(c model.Controls) bool { return c.Scheduler.Host != 0 })
	r.background("approve", ticket.id)
	checks := r.arrives(g)
	r.podium("board", "move", ticket.id, "backlog")
	checks.release()
	r.must(until(r.stateDir(), func(tx *store.Tx) (bool, error) {
		issue, err := tx.Issue(ticket.id)
		return err == nil && issue.LiveRun == 0, err
	}))
	r.end(d, syscall.SIGTERM, 0)
	if r.is(ticket.id, "backlog"); r.onRemote("log --format=%s --all") != "Start" {
		t.Error("it was pushed")
	}
}
