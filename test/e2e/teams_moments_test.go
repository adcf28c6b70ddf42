package e2e

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"podium/internal/secret"
	"podium/internal/store"
	"podium/test/hosted/github"
)

// These tests give a person's commands at a team's awkward moments.

const (
	plainAgent = "agent: {kind: command, command: bash agent.sh, max_attempts: 1}\n"
	unattended = plainAgent + "checks: ['true']\nreview: {human: false}\n"
	// keepPrompt leaves the prompt in a file of the issue's title, unless that is "fails".
	keepPrompt = `[ "$PODIUM_ISSUE_TITLE" != fails ] || exit 1; cat >>"$PODIUM_ISSUE_TITLE"`
)

// gatedRig has a script, gate.sh, that waits at the gate.
func gatedRig(t *testing.T, settings, agent string) (*rig, *gate) {
	t.Helper()
	r := newRig(t, settings, "agent.sh", agent)
	g := r.newGate()
	r.write("gate.sh", g.script("here"))
	r.sh("git add -A; git commit -qm Gate")
	return r, g
}

// family files each title as a child of the one before.
func (r *rig) family(titles ...string) {
	parent := r.create(titles[0])
	for _, title := range titles[1:] {
		parent = r.create(title, "--parent", parent)
	}
}

func TestTaskThatComesDuringVerificationIsWaitedFor(t *testing.T) {
	t.Parallel()
	r, g := gatedRig(t, plainAgent+"checks: [test -e late || bash gate.sh]\nreview: {human: false}", keepPrompt)
	r.family("parent", "early")
	d := r.start("--until-empty")
	checks := r.arrives(g)
	r.podium("team", "task", "create", "-n", "POD-1", "--subject", "late")
	checks.release()
	r.end(d, nil, 0)
	r.is("POD-3", "done")
}

func TestTeamThatLacksATaskNeedsAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t, unattended, "agent.sh", keepPrompt)
	r.family("outer", "inner", "fails")
	r.create("works", "--parent", "POD-2")
	r.exits(3, "start", "--until-empty")
	r.podium("cancel", "POD-3")
	r.podium("start", "--until-empty")
	r.is("POD-1", "review")
	r.contains(r.podium("report"), "lacks its task POD-3")
}

// heldTask leaves POD-2 finished, and kept off the branch of its team by the message that the team has yet to pass on.
func heldTask(t *testing.T) *rig {
	t.Helper()
	r, g := gatedRig(t, unattended, `[ -e task ] || [ "$PODIUM_ISSUE_TITLE" != task ] || bash gate.sh; `+keepPrompt)
	r.family("parent", "task")
	d := r.start()
	task := r.arrives(g)
	r.podium("pause")
	r.podium("steer", "POD-1", "Use tabs.")
	task.release()
	r.await("POD-2", "landing")
	r.end(d, syscall.SIGTERM, 0)
	r.podium("resume")
	return r
}

func TestMessageForATeamReachesATaskThatHasJustFinished(t *testing.T) {
	t.Parallel()
	r := heldTask(t)
	r.podium("start", "--until-empty")
	r.contains(r.sh("cat task"), "Use tabs.")
}

func TestTaskThatIsClosedBeforeItJoinsIsMissed(t *testing.T) {
	t.Parallel()
	r := heldTask(t)
	r.podium("board", "move", "POD-2", "done")
	r.create("other", "--parent", "POD-1")
	r.podium("start", "--until-empty")
	r.is("POD-1", "review")
	r.contains(r.podium("report"), "lacks its task POD-2")
}

func TestTasksConflictThatGitCannotMarkNeedsAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t, unattended, "agent.sh", `printf '\0%s' "$PODIUM_ISSUE_TITLE" >picture; touch "$PODIUM_ISSUE_TITLE"`)
	r.family("parent", "red")
	r.create("blue", "--parent", "POD-1")
	r.podium("start", "--until-empty")
	r.is("POD-1", "review")
	r.contains(r.podium("report"), "git cannot mark: picture")
}

func TestTaskKeepsTheReviewThatItsLabelAsksFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, unattended+"routes: [{labels: risky, review: {human: true}}]", "agent.sh", keepPrompt)
	r.create("parent")
	r.create("task", "--parent", "POD-1", "--labels", "risky")
	r.podium("start", "--until-empty")
	r.is("POD-1", "review")
}

func TestTeamThatIsRejectedAndRetriedLandsWithAllItsTasks(t *testing.T) {
	t.Parallel()
	r := newRig(t, plainAgent, "agent.sh", keepPrompt)
	r.family("outer", "inner", "leaf")
	r.podium("start", "--until-empty")
	r.contains(r.exits(1, "board", "edit", "POD-1", "--type", "research"), "its type is fixed")
	r.podium("reject", "POD-1")
	r.podium("retry", "POD-1")
	r.podium("start", "--until-empty")
	r.podium("approve", "POD-1")
	r.is("POD-3", "done")
}

func TestLandedTeamIsOpenedAgainWithoutItsOldTasks(t *testing.T) {
	t.Parallel()
	r := newRig(t, unattended, "agent.sh", keepPrompt)
	r.family("parent", "first")
	r.podium("start", "--until-empty")
	r.podium("board", "move", "POD-1", "backlog")
	r.create("second", "--parent", "POD-1")
	r.podium("team", "run", "--issue", "POD-1")
	r.is("POD-1", "done")
	if tasks := r.team().Tasks; len(tasks) != 1 {
		t.Errorf("the new team has %d tasks", len(tasks))
	}
}

func TestMemberTakesNoBlockerThatItCouldNotBuildOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, plainAgent, "agent.sh", keepPrompt)
	r.family("parent", "fails")
	r.create("sibling", "--parent", "POD-1")
	r.create("outsider")
	r.exits(3, "start", "--until-empty")
	r.contains(r.exits(1, "board", "edit", "POD-2", "--add-blockers", "POD-4"), "podium board edit POD-1 --add-blockers POD-4")
	r.podium("board", "edit", "POD-2", "--add-blockers", "POD-3")
}

func TestTryThatIsClosedWhileTheChoiceIsMadeIsNotChosen(t *testing.T) {
	t.Parallel()
	r, g := gatedRig(t, `agent: {candidates: [{kind: command, command: bash agent.sh one}, {kind: command, command: bash agent.sh two}]}
review: {agent: {kind: command, command: bash agent.sh judge}}`,
		`case $1:$(cat) in judge:*CHOICE*) bash gate.sh; echo 'CHOICE: POD-2' ;; judge:*) echo 'VERDICT: pass' ;; *) echo $1 >answer ;; esac`)
	r.create("issue")
	d := r.start("--until-empty")
	judge := r.arrives(g)
	r.contains(r.exits(1, "steer", "POD-3", "Hurry"), "has done its part")
	r.contains(r.exits(1, "board", "edit", "POD-3", "--add-blockers", "POD-2"), "--add-blockers")
	r.podium("reject", "POD-2")
	judge.release()
	r.end(d, nil, 0)
	r.is("POD-2", "cancelled")
	r.contains(r.podium("diff", "POD-1"), "+two")
}

func TestPlanThatWasCutShortIsStillAskedFor(t *testing.T) {
	t.Parallel()
	r, g := gatedRig(t, plainAgent+"routes: [{plan_first: true}]", `[ -e notes ] || { touch notes; bash gate.sh; }; echo 'My plan.'`)
	r.create("issue")
	d := r.start()
	r.arrives(g)
	r.end(d, syscall.SIGTERM, 0)
	r.exits(3, "start", "--until-empty")
	if card := r.is("POD-1", "parked:question"); !strings.Contains(card.Detail, "My plan.") {
		t.Errorf("it asks %q", card.Detail)
	}
}

func TestTeamThatWaitsForItselfIsParked(t *testing.T) {
	t.Parallel()
	r := newRig(t, plainAgent, "agent.sh", keepPrompt)
	r.family("parent", "first")
	between := r.create("between", "--blocked-by", "POD-2")
	r.create("last", "--parent", "POD-1", "--blocked-by", between)
	r.exits(3, "start", "--until-empty")
	r.contains(r.is("POD-1", "parked:conflict").Detail, "make POD-3 a child of POD-1")
	r.podium("board", "edit", between, "--parent", "POD-1")
	r.podium("retry", "POD-1")
	r.podium("start", "--until-empty")
	r.is("POD-1", "review")
}

func TestLateChildWaitsForASiblingThatWentAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, plainAgent, "agent.sh", `case $PODIUM_ISSUE_TITLE:$(cat) in fails:*Again*) ;; fails:*) exit 1 ;; late:*) test -e alone || exit 1 ;; esac; touch $PODIUM_ISSUE_TITLE`)
	r.family("parent", "fails")
	alone := r.create("alone")
	r.exits(3, "start", "--until-empty")
	r.podium("board", "edit", alone, "--parent", "POD-1")
	r.create("late", "--parent", "POD-1", "--blocked-by", alone)
	r.podium("answer", "POD-2", "Again")
	r.podium("steer", "POD-1", "Go on.")
	r.podium("start", "--until-empty")
	r.podium("approve", alone)
	r.podium("start", "--until-empty")
	r.is("POD-1", "review")
}

func TestJoinThatWasNotNotedIsNotTakenForAPersonsCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, plainAgent, "agent.sh", `echo "$PODIUM_ISSUE_TITLE" >file`)
	r.family("parent", "first")
	r.podium("start", "--until-empty")
	// This is what a crash leaves, or the parent's run if it begins, just after a join has moved the branch.
	db, err := store.Open(r.stateDir(), new(secret.Redactor))
	r.must(err)
	r.must(errors.Join(db.Update(func(tx *store.Tx) error {
		parent, err := tx.Issue("POD-1")
		if err != nil {
			return err
		}
		parent.Work.Shown = ""
		return tx.Save(parent)
	}), db.Close()))
	r.podium("team", "task", "create", "-n", "POD-1", "--subject", "second")
	r.podium("start", "--until-empty")
	r.contains(r.sh("git show podium/POD-1:file"), "second")
	if card := r.is("POD-1", "review"); card.Attempts > 0 {
		t.Errorf("the parent's agent ran %d times", card.Attempts)
	}
}

func TestTicketsTeamMakesOnePullRequest(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket := r.add("parent")
	r.podium("pause")
	r.podium("start", "--once")
	task := r.create("left", "--parent", ticket.id)
	r.create("right", "--parent", ticket.id)
	r.podium("resume")
	r.drain()
	r.equal(r.onRemote("for-each-ref --format='%(refname)'"), "refs/heads/main")
	r.podium("approve", ticket.id)
	pull := r.pullOf(ticket)
	r.hasPulls(1)
	r.equal(r.shown(pull), "left right")
	r.is(task, "landing")
	pull.MarkReady()
	pull.Merge(github.Squash)
	r.drain()
	r.equal(orZero(r.is(task, "done").Landed), r.onRemote("rev-parse main"))
}
