package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/workflow"
)

// Followed reports whether an issue's pull request is worth a look.
func Followed(issue *model.Issue) bool {
	return issue.Work.Pull.IsOpen() || issue.Reason == model.PullRequestClosed
}

// Listens reports whether feedback would go to an issue's agent now. At any other time it waits for the next push.
func Listens(issue *model.Issue) bool { return issue.State == model.Landing && issue.Work.Published() }

// FollowPull gives an issue its pull request as that was just read, and moves the issue if that was merged, closed or reopened.
func FollowPull(issue *model.Issue, now model.Pull) {
	work, was := &issue.Work, issue.Work.Pull
	now.PullNotes = was.PullNotes
	now.Readied, now.Problem = now.Readied || !now.Draft, ""
	work.Pull = &now
	switch {
	case now.State == was.State:
	case now.State == model.PullMerged && now.Stacked && now.Base != work.Onto:
		// It is only in its blocker's branch. Once that is merged, a landing finds out whether it came along.
	case now.State == model.PullMerged:
		detail := fmt.Sprintf("merged into %s as %s: %s", now.Base, model.Short(now.MergeCommit), now.URL)
		if work.Head != work.Pushed {
			detail += "; a later change was not pushed, and stays on " + work.Branch
		} else if now.Head != work.Head {
			// A push may have come a moment too late.
			detail += fmt.Sprintf("; it was merged at %s, and the approved %s stays on %s", model.Short(now.Head), model.Short(work.Head), work.Branch)
		}
		if settleIn(issue, model.Done, detail); now.Base == work.Onto {
			work.Landed = now.MergeCommit
		}
	case issue.State.Closed():
	case now.State == model.PullClosed:
		settleIn(issue, model.Parked, now.URL+" was closed without a merge, and Podium does not reopen it")
		issue.Reason = model.PullRequestClosed
	case !work.Sound():
		settleIn(issue, model.Todo, now.URL+" was reopened")
	default:
		settleIn(issue, model.Review, now.URL+" was reopened")
	}
}

// Hear acts on the feedback on a pull request, which holds every failure and any words that are new.
// It returns the one message for the agent, if there is any.
func Hear(issue *model.Issue, feedback []model.Feedback, wf *workflow.Workflow) (message string) {
	work, pull := &issue.Work, *issue.Work.Pull
	work.Pull, pull.Heard, pull.Settled = &pull, slices.Clone(pull.Heard), pull.Stamp
	news := func(id string) bool {
		if slices.Contains(pull.Heard, id) {
			return false
		}
		pull.Heard = append(pull.Heard, id)
		return true
	}
	var texts, failures []string
	newFailure := false
	for _, f := range feedback {
		if f.Failure {
			failures = append(failures, model.FirstLine(f.Text))
		}
		if news(f.ID) {
			texts, newFailure = append(texts, f.Text), newFailure || f.Failure
		}
	}
	if len(texts) > 0 {
		message = fmt.Sprintf("Your change is in the pull request %s, which has this feedback. Deal with all of it. "+
			"Do not weaken or remove a check; where you disagree, say why in your summary.\n\n%s", pull.URL, strings.Join(texts, "\n\n"))
	}
	if pull.Checks == model.PullPassed {
		issue.Allowance.PullFixes = 0
	}
	// A stacked one is moved onto its blocker's newer work anyway.
	conflicts := pull.Merging == model.MergeConflicts && !pull.Stacked && news("conflict "+pull.Head)
	work.Refresh = work.Refresh || conflicts
	giveUp := func(when string) {
		settleIn(issue, model.Parked, fmt.Sprintf("%s still fails %s: %s", pull.URL, when, model.Some(failures)))
		issue.Reason, work.Verdict = model.ChecksFailed, ""
	}
	switch {
	case newFailure && issue.Allowance.PullFixes >= wf.MaxFixLoops:
		giveUp("after " + model.Count(issue.Allowance.PullFixes, "round") + " of fixes")
	case message != "" || conflicts:
		if newFailure {
			issue.Allowance.PullFixes++
		}
		why := pull.URL + " has feedback"
		if message == "" {
			why = pull.URL + " conflicts with " + pull.Base
		}
		settleIn(issue, model.Todo, why)
		work.Verdict, work.Looked = "", &model.Checkpoint{Base: work.Base, Commit: work.Head}
	case len(failures) > 0 && pull.Head == work.Pushed:
		giveUp("on the same commit")
	case pull.Merging == model.MergeBehind && wf.Delivery.AutoMerge != "" && pull.Head == work.Pushed && !pull.Stacked && pull.Base == work.Onto:
		pull.Outdated = true
	}
	return message
}

// MergeObstacle says what keeps Podium from merging a published pull request, apart from its being a draft, or returns "".
func MergeObstacle(work *model.Work) string {
	switch pull := work.Pull; {
	case pull.Stacked:
		return "it is stacked on " + pull.Base + ", which must be merged first"
	case pull.Base != work.Onto:
		return "it is aimed at " + pull.Base + ", and was approved for " + work.Onto
	case pull.Head != work.Approved:
		return "it has commits that were not approved here"
	case pull.Checks == model.PullUnchecked:
		return "no check has reported yet"
	case pull.Checks == model.PullPending:
		return "its checks are running"
	case pull.Checks == model.PullFailed:
		return "its checks have not passed"
	case len(pull.Objectors) > 0:
		return model.Some(pull.Objectors) + " requested changes"
	case pull.Merging == model.MergeConflicts:
		return "it conflicts with " + pull.Base
	}
	return ""
}

// Mergeable reports whether nothing of Podium's own stands against merging an issue's pull request.
func Mergeable(issue *model.Issue, blockers []*model.Issue) bool {
	_, awaits := awaited(issue)
	return Listens(issue) && MergeObstacle(&issue.Work) == "" && !awaits && !Stale(issue, blockers)
}

func (w Wait) explainPull() string {
	pull := w.Issue.Work.Pull
	state := "its checks passed, and it waits to be merged"
	if pull.Draft {
		state = "its checks passed, and it is a draft"
	} else if pull.Merging == model.MergeBlocked || pull.Merging == model.MergeBehind {
		state = "its checks passed, but the branch's rules ask for more, such as a review"
	}
	blocked, _ := awaited(w.Issue)
	return pull.URL + " is open: " + cmp.Or(pull.Problem, blocked.Name, MergeObstacle(&w.Issue.Work), state)
}

// Publishes reports whether an issue is delivered by a pull request.
func Publishes(issue *model.Issue, wf *workflow.Workflow) bool {
	return wf.Delivery.Mode == workflow.PullRequest || issue.Work.Pull.IsOpen()
}

// StacksOn returns the blocker on whose branch an issue's pull request may be opened before that is merged, or nil.
// A pull request has one base, so work that rests on several waits for them all.
func StacksOn(issue *model.Issue, blockers []*model.Issue) *model.Issue {
	merged := issue.Work.Pull.IsMerged()
	for _, blocker := range blockers {
		if _, stacked := issue.Work.StackedOn[blocker.Identifier]; stacked && len(issue.Work.StackedOn) == 1 && blocker.State != model.Done && !merged {
			return blocker
		}
	}
	return nil
}

// rests reports whether an issue's pull request has all that Podium can give it.
func (p *planner) rests(issue *model.Issue) bool {
	work := &issue.Work
	return work.Published() && !work.Pull.Outdated && work.Pull.Stacked == (StacksOn(issue, p.graph.blockers(issue)) != nil)
}
