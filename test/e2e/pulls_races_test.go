package e2e

import (
	"testing"

	"podium/internal/store"
	"podium/test/hosted"
	"podium/test/hosted/github"
)

func TestAutoMergeMindsWhatHappenedToTheTicket(t *testing.T) {
	for name, change := range map[string]func(*hostedRig, *ticket){
		"given up": func(_ *hostedRig, t *ticket) { t.issue().CloseAs(maintainer, "not_planned") },
		"blocked":  func(r *hostedRig, t *ticket) { t.blockOn(r.add("newer")) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newPullsRig(t, "auto_merge: squash", "")
			ticket, pull := r.published("first")
			pull.MarkReady()
			r.drain() // GitHub works out that it can be merged.
			r.shop.SetCheck(pull.View().HeadOID, "unit", "success", "")
			change(r, ticket)
			r.drain()
			r.equal(pull.View().State, "open")
		})
	}
}

func TestFailureAfterACancelledCheckIsHeard(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket, pull := r.published("first")
	r.shop.SetCheck(pull.View().HeadOID, "superseded", "cancelled", "")
	r.shop.SetCheck(pull.View().HeadOID, "unit", "", "")
	r.drain()
	r.is(ticket.id, "landing")
	r.shop.SetCheck(pull.View().HeadOID, "unit", "failure", "no")
	r.drain()
	r.is(ticket.id, "review")
}

func TestPullRequestReopenedAfterARetryKeepsItsHistory(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket, pull := r.published("first")
	pull.Comment(maintainer, "Once more.")
	r.drain()
	pull.Close()
	r.exits(3, "start", "--until-empty")
	r.podium("retry", ticket.id)
	r.drain()
	pull.Reopen()
	r.podium("approve", ticket.id)
	r.drain()
	r.is(ticket.id, "landing")
	r.hasPulls(1)
	r.equal(len(ticket.comments()), 1)
}

func TestMergeDuringALandingDoesNotPassForTheUpdate(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket, pull := r.published("first")
	pushed := pull.View().HeadOID
	pull.Comment(maintainer, "Once more.")
	r.drain()
	// The merge comes after the landing's first look.
	looks := 0
	r.front.Inject(hosted.Before(func() {
		if looks++; looks == 2 {
			pull.MarkReady()
			pull.Merge(github.Squash)
		}
	}).On(hosted.Operation("PullsByID")))
	r.podium("approve", ticket.id)
	r.drain()
	r.contains(r.is(ticket.id, "done").Detail, "a later change was not pushed")
	r.equal(r.onRemote("rev-parse "+pull.View().Head), pushed)
}

func TestTicketThatItsTrackerMarksAsInProgressStaysApproved(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket, _ := r.published("first")
	ticket.moveAway()
	ticket.issue().Label(maintainer, r.working)
	r.drain()
	r.equal(r.is(ticket.id, "landing").Attempts, 1)
	ticket.requeue()
	r.drain()
	r.is(ticket.id, "review")
}

func TestIssueThatIsReopenedAfterItsMergeGetsANewPullRequest(t *testing.T) {
	r := newParallelRig(t, "board")
	r.usePulls("", "")
	r.write("agent.sh", `[ -e first ] || "$PODIUM_BIN" tool call pull_request '{"title":"Of the first round","body":""}'; `+keepsPrompt)
	ticket, pull := r.published("first")
	pull.MarkReady()
	pull.Merge(github.Squash)
	r.drain()
	ticket.requeue()
	r.drain()
	r.podium("approve", ticket.id)
	r.hasPulls(2)
	r.equal(r.pullOf(ticket).View().Title, "first")
	r.equal(r.shown(r.pullOf(ticket)), "first")
}

func TestStackFollowsItsBlockersFeedback(t *testing.T) {
	r := newPullsRig(t, "", "")
	lower, upper := r.add("lower"), r.add("upper")
	upper.blockOn(lower)
	r.drain()
	r.podium("approve", "--all")
	pushed := r.pullOf(upper).View().HeadOID
	r.pullOf(lower).Comment(maintainer, "Once more.")
	r.drain()
	r.exits(3, "approve", upper.id)
	r.equal(r.pullOf(upper).View().HeadOID, pushed) // It holds the blocker's update, which is not approved yet.
	r.podium("approve", lower.id)
	r.onRemote("merge-base --is-ancestor " + r.pullOf(lower).View().HeadOID + " " + r.pullOf(upper).View().HeadOID)
	r.equal(r.shown(r.pullOf(upper)), "upper")
	r.hasPulls(2)
}

func TestWorkOnTwoBlockersWaitsForBothMerges(t *testing.T) {
	r := newPullsRig(t, "", "")
	blockers, upper := []*ticket{r.add("left"), r.add("right")}, r.add("upper")
	upper.blockOn(blockers[0])
	upper.blockOn(blockers[1])
	r.drain()
	r.exits(3, "approve", "--all")
	for _, blocker := range blockers {
		r.hasPulls(2)
		r.pullOf(blocker).MarkReady()
		r.pullOf(blocker).Merge(github.Squash)
		r.drain()
	}
	r.equal(r.shown(r.pullOf(upper)), "upper")
}

func TestCommitsThatAPersonDropsDuringALandingStayDropped(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket, pull := r.published("first")
	branch, first := pull.View().Head, pull.View().HeadOID
	r.personPushes(branch, "touch regretted")
	pull.Comment(maintainer, "Once more.")
	r.drain()
	r.front.Inject(hosted.Before(func() { r.onRemote("update-ref refs/heads/" + branch + " " + first) }).On(hosted.Operation("PullsByID")).Once())
	r.exits(3, "approve", ticket.id)
	r.equal(pull.View().HeadOID, first)
	r.drain()
	r.podium("approve", ticket.id)
	r.equal(r.shown(pull), "first")
}

func TestMergeIsNotedThoughItsTicketClosesDuringAPoll(t *testing.T) {
	r := newPullsRig(t, "", "")
	ticket, pull := r.published("first")
	state := r.stateDir()
	r.start()
	r.front.Inject(hosted.Before(func() {
		pull.MarkReady()
		pull.Merge(github.Squash)
		if err := untilIssue(state, ticket.id, "done"); err != nil {
			r.Error(err)
		}
	}).On(hosted.Operation("PullsByID")).Once())
	r.must(until(state, func(tx *store.Tx) (bool, error) {
		issue, err := tx.Issue(ticket.id)
		return err == nil && issue.Work.Landed != "", err
	}))
}
