package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
	"podium/internal/workflow"
)

// lander is the merge queue, for one batch of approved issues.
type lander struct {
	*Runner
	workflow *workflow.Workflow
	onto     string
	// open holds the jobs that have not ended, and landed those that are on the base branch.
	open   map[*Job]bool
	landed map[string]bool
	// members are the identifiers of the whole batch.
	members map[string]bool
}

// link is one issue's commit in a chain that starts at the base branch's tip.
type link struct {
	job    *Job
	commit string
	// empty says that the base has the change already.
	empty bool
}

// Land puts approved issues, given blockers first, on their base branch: one
// commit each. The branch only ever moves to a commit on which the checks passed.
func (r *Runner) Land(ctx context.Context, jobs []*Job) {
	l := &lander{Runner: r, onto: jobs[0].Issue.Work.Onto, open: map[*Job]bool{}, landed: map[string]bool{}, members: map[string]bool{}}
	wf := *jobs[0].Workflow
	for _, job := range jobs {
		l.open[job], l.members[job.Issue.Identifier] = true, true
		for _, check := range job.Issue.Overrides.Checks {
			if !slices.Contains(wf.Checks, check) {
				wf.Checks = append(slices.Clip(wf.Checks), check)
			}
		}
		job.Workflow = &wf
	}
	l.workflow = &wf
	err := l.deliver(ctx, jobs)
	outcome, stopped := errors.AsType[*model.Outcome](context.Cause(ctx))
	switch {
	case err == nil:
		outcome = model.Interrupt("waits for a blocker that did not land")
	case !stopped || outcome.Ending != model.Interrupted:
		outcome = model.Defer(model.Clip(err.Error(), maxDetail))
	}
	for _, job := range jobs {
		l.end(job, outcome, "")
	}
}

func (l *lander) deliver(ctx context.Context, jobs []*Job) error {
	in, err := l.In(ctx, jobs[0].Issue.Work.Remote)
	if err != nil {
		return err
	}
	l.Runner = in
	if err := l.obtain(ctx, issuesOf(jobs)...); err != nil {
		return err
	}
	if jobs[0].Issue.Member != nil {
		return l.join(ctx, jobs)
	}
	if err := l.workflow.Tracker.RequireWritable(); err != nil {
		return err
	}
	l.rereadTickets(ctx, jobs)
	if jobs = slices.DeleteFunc(slices.Clone(jobs), l.withdrawn); len(jobs) == 0 {
		return nil
	}
	if _, err := l.freshen(ctx, l.workflow, l.onto); err != nil {
		return err
	}
	if plan.Publishes(jobs[0].Issue, l.workflow) {
		return l.publishAll(ctx, jobs)
	}
	if l.workflow.Delivery.Mode == workflow.BranchOnly {
		return l.leaveOnBranches(ctx, jobs)
	}
	return l.land(ctx, jobs)
}

// rereadTickets finds what people did to tickets while no scheduler polled. An outage holds up no approved work.
func (l *lander) rereadTickets(ctx context.Context, jobs []*Job) {
	for _, job := range jobs {
		if ticket := job.Issue.Ticket; ticket != nil && ticket.Tracker == l.workflow.Tracker.Kind {
			if _, err := l.Tickets.Reread(ctx, job.Issue, false); err != nil {
				l.Log.Warn("cannot read its ticket again; it lands as it was approved", job.Issue.Attr(), "error", err)
				return
			}
		}
	}
}

// stands reports whether an issue is still as it was approved.
func stands(job *Job, now *model.Issue) bool {
	return now.State == model.Landing && now.Work.Approved == job.Issue.Work.Approved && slices.Equal(now.BlockedBy, job.Issue.BlockedBy) &&
		(now.Ticket == nil || len(now.Ticket.Awaits) == 0)
}

// withdrawn ends a job whose approval no longer stands.
func (l *lander) withdrawn(job *Job) bool {
	now, err := store.Get(l.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Held(job.Run) })
	if err != nil {
		l.end(job, model.Defer(err.Error()), "")
	} else if !stands(job, now) {
		l.end(job, model.Interrupt(changedMeanwhile), "")
	}
	return !l.open[job]
}

const changedMeanwhile = "it was changed while it was landing"

func (l *lander) end(job *Job, outcome *model.Outcome, message string) {
	l.endWith(job, ending{outcome: outcome, message: message})
}

func (l *lander) endWith(job *Job, end ending) {
	if l.open[job] {
		delete(l.open, job)
		l.landed[job.Issue.Identifier] = end.outcome.Ending == model.Delivered || end.outcome.Ending == model.Joined
		l.finish(job, end)
	}
}

// leaveOnBranches is delivery.mode: branch, which still goes in dependency order.
func (l *lander) leaveOnBranches(ctx context.Context, jobs []*Job) error {
	for _, job := range jobs {
		work := job.Issue.Work
		if !l.free(job, nil) || l.overtaken(job) {
			continue
		}
		err := l.check(ctx, job, work.Approved, false)
		if failed, ok := errors.AsType[*failure](err); ok {
			l.returnFailed(job, failed)
			continue
		} else if err != nil {
			return err
		}
		if l.withdrawn(job) {
			continue
		}
		switch shown, err := l.Repo.Show(context.WithoutCancel(ctx), &work); {
		case err != nil:
			l.end(job, model.Defer(err.Error()), "")
		case !shown:
			l.end(job, model.Defer(work.Branch+" lacks the approved work, and cannot be moved while it is checked out; switch to another branch"), "")
		case l.Repo.Remote == "":
			l.end(job, &model.Outcome{Ending: model.Delivered, Detail: "approved"}, "")
		default:
			l.publishBranch(ctx, job)
		}
	}
	return nil
}

func (l *lander) returnFailed(job *Job, failed *failure) {
	detail := fmt.Sprintf("in a clean workspace, %v", failed)
	l.end(job, &model.Outcome{Ending: model.Returned, Detail: detail}, "Your approved change could not be delivered: "+detail)
}

// publishBranch takes approved work out of a mirror, where nobody could reach it.
func (l *lander) publishBranch(ctx context.Context, job *Job) {
	work := &job.Issue.Work
	if err := l.Repo.Push(ctx, l.Project.GitLogin(ctx, l.workflow), work.Branch, work.Approved, work.Pushed); err != nil {
		l.end(job, model.Defer(err.Error()), "")
		return
	}
	l.endWith(job, ending{
		outcome: &model.Outcome{Ending: model.Delivered, Detail: "pushed to " + work.Branch},
		store:   func(issue *model.Issue) { issue.Work.Pushed = work.Approved },
	})
}

// overtaken sends an issue back to be checked and approved again if a person has committed to its branch since.
func (l *lander) overtaken(job *Job) bool {
	work := &job.Issue.Work
	if tip, _ := l.Repo.ByHand(work); tip == "" {
		return false
	}
	l.end(job, &model.Outcome{Ending: model.Returned, Detail: work.Branch + " got new commits after the approval"}, "")
	return true
}

// requireBlockersMerged refuses work that was built on a blocker which a person closed without merging it.
func (l *lander) requireBlockersMerged(ctx context.Context, issue *model.Issue, onto string) error {
	for name := range issue.Work.StackedOn {
		blocker, err := store.Get(l.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(name) })
		if err != nil {
			return err
		}
		if l.members[name] || blocker.Work.Landed != "" {
			continue
		}
		with, conflicts, err := l.stackOne(ctx, onto, blocker)
		if err != nil {
			return err
		}
		if with != onto && len(conflicts) == 0 {
			drop := fmt.Sprintf("drop it with `podium board edit %s --remove-blockers %s`", issue.Identifier, name)
			if issue.Ticket != nil {
				drop = "remove that link in the tracker"
			}
			return fmt.Errorf("it is built on %s, which is done but not on %s; merge %s, or %s", name, l.onto, blocker.Work.Branch, drop)
		}
	}
	return nil
}

// land tests a queue at once, and splits it on failure. An error stops the whole batch.
func (l *lander) land(ctx context.Context, queue []*Job) error {
	for len(queue) > 0 {
		tip, err := l.Repo.MustTip(l.onto)
		if err != nil {
			return err
		}
		chain, err := l.build(ctx, tip, queue)
		if err != nil || len(chain) == 0 {
			return err
		}
		err = l.check(ctx, chain[0].job, chain[len(chain)-1].commit, false)
		failed, isFailure := errors.AsType[*failure](err)
		switch {
		case isFailure:
			err = l.split(ctx, tip, chain, failed)
		case err == nil:
			err = l.advance(ctx, tip, chain)
		}
		if err != nil {
			return err
		}
		queue = slices.DeleteFunc(slices.Clone(queue), func(job *Job) bool { return !l.open[job] })
	}
	return nil
}

// free reports whether all of a job's blockers in this batch have landed, or come earlier in the chain.
func (l *lander) free(job *Job, chained map[string]bool) bool {
	return !slices.ContainsFunc(job.Issue.BlockedBy, func(name string) bool { return l.members[name] && !l.landed[name] && !chained[name] })
}

// build chains each issue's own change onto the tip. One that conflicts with the
// base goes back to its agent; one that conflicts with another in the chain is left for later.
func (l *lander) build(ctx context.Context, tip string, queue []*Job) (chain []link, err error) {
	git, last, chained := context.WithoutCancel(ctx), tip, map[string]bool{}
	for _, job := range queue {
		issue := job.Issue
		if !l.free(job, chained) || l.overtaken(job) {
			continue
		}
		if err := l.requireBlockersMerged(git, issue, last); err != nil {
			l.end(job, model.Defer(err.Error()), "")
			continue
		}
		merged, err := l.Repo.Replay(git, issue.Work.Base, issue.Work.Approved, last)
		switch {
		case err != nil:
			l.end(job, model.Defer(err.Error()), "")
			continue
		case len(merged.Conflicts) > 0 && last != tip:
			continue
		case len(merged.Conflicts) > 0:
			detail := fmt.Sprintf("it conflicts with %s in %s", l.onto, model.Some(merged.Conflicts))
			l.end(job, &model.Outcome{Ending: model.Returned, Detail: detail}, "Your approved change could not land: "+detail+".")
			continue
		}
		lastTree, err := l.Repo.Tree(last)
		if err != nil {
			return nil, err
		}
		if lastTree != merged.Tree {
			if last, err = l.Repo.Commit(merged.Tree, commitMessage(issue), last); err != nil {
				return nil, err
			}
		}
		chain, chained[issue.Identifier] = append(chain, link{job: job, commit: last, empty: lastTree == merged.Tree}), true
	}
	return chain, context.Cause(ctx)
}

func commitMessage(issue *model.Issue) string {
	parts := []string{fmt.Sprintf("%s (%s)", issue.Title, issue.Identifier), issue.Work.Summary, issue.Trailer()}
	return model.Printable(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"))
}

func (l *lander) check(ctx context.Context, job *Job, commit string, bare bool) error {
	if len(job.Workflow.Checks) == 0 {
		return nil
	}
	limit := job.Workflow.Agent.Timeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than agent.timeout_ms, %s", limit))
	defer cancel()
	return l.checkCommit(ctx, job, commit, l.onto, bare)
}

// split finds who is at fault in a chain that failed.
func (l *lander) split(ctx context.Context, tip string, chain []link, failed *failure) error {
	jobs := make([]*Job, len(chain))
	for i := range chain {
		jobs[i] = chain[i].job
	}
	err := l.check(ctx, jobs[0], tip, true)
	if red, isRed := errors.AsType[*failure](err); isRed {
		// Halving would blame each in turn. Only one that passed on this very base can mend it.
		mends := slices.IndexFunc(jobs, func(job *Job) bool {
			same, _ := l.Repo.SameFiles(job.Issue.Work.Base, tip)
			return same && job.Issue.Work.Verdict == model.Passed && l.free(job, nil)
		})
		if mends < 0 || len(jobs) == 1 {
			return fmt.Errorf("the checks fail on %s itself, so no change is blamed; mend it, or approve a fix: %w", l.onto, red)
		}
		return l.land(ctx, jobs[mends:mends+1])
	} else if err != nil {
		return err
	}
	if len(jobs) > 1 {
		// The caller goes on with the second half, on whatever the first leaves.
		return l.land(ctx, jobs[:len(jobs)/2])
	}
	detail := fmt.Sprintf("on top of the current %s, %v", l.onto, failed)
	l.end(jobs[0], &model.Outcome{Ending: model.Returned, Detail: detail},
		"Your approved change could not land: "+detail+"\n\nYour workspace now has the newer "+l.onto+" merged in. Make the checks pass.")
	return nil
}

// advance moves the base branch to the end of a chain that passed. It lands
// nothing, and returns nil, if the chain has to be built again.
func (l *lander) advance(ctx context.Context, tip string, chain []link) error {
	if now, err := l.Repo.MustTip(l.onto); err != nil || now != tip {
		return err
	}
	var withdrawn []*Job
	err := l.Project.Store.Update(func(tx *store.Tx) error {
		withdrawn = nil
		for _, k := range chain {
			issue, err := tx.Held(k.job.Run)
			if err != nil {
				return err
			}
			if !stands(k.job, issue) {
				withdrawn = append(withdrawn, k.job)
			}
			issue.Work.Landed = k.commit
			if err := tx.Save(issue); err != nil {
				return err
			}
		}
		if len(withdrawn) > 0 {
			return errWithdrawn
		}
		return nil
	})
	if errors.Is(err, errWithdrawn) {
		for _, job := range withdrawn {
			l.end(job, model.Interrupt(changedMeanwhile), "")
		}
		return nil
	} else if err != nil {
		return err
	}
	if last := chain[len(chain)-1].commit; last != tip {
		if moved, err := l.moveBase(ctx, tip, last); !moved {
			return err
		}
	}
	for _, k := range chain {
		l.end(k.job, delivered(l.onto, k.commit, k.empty), "")
	}
	return nil
}

// moveBase fast-forwards the base branch: for a mirror, the remote's. With neither
// success nor an error, somebody else has pushed meanwhile.
func (l *lander) moveBase(ctx context.Context, from, to string) (moved bool, err error) {
	if l.Repo.Remote == "" {
		err = l.Repo.Advance(context.WithoutCancel(ctx), l.onto, from, to)
	} else {
		err = l.Repo.FastForward(ctx, l.Project.GitLogin(ctx, l.workflow), l.onto, from, to)
		_, fetchErr := l.freshen(ctx, l.workflow, l.onto)
		if tip, _ := l.Repo.Tip(l.onto); err != nil && fetchErr == nil && tip != from {
			return l.isOn(ctx, l.onto, to)
		}
	}
	if err == nil {
		return true, nil
	}
	// Git may complain after it has moved the branch.
	moved, _ = l.isOn(ctx, l.onto, to)
	return moved, err
}

var errWithdrawn = errors.New("an approval was withdrawn")

func delivered(onto, commit string, empty bool) *model.Outcome {
	if empty {
		return &model.Outcome{Ending: model.Delivered, Detail: onto + " had this change already"}
	}
	return &model.Outcome{Ending: model.Delivered, Detail: "landed on " + onto + " as " + model.Short(commit)}
}

func (r *Runner) isOn(ctx context.Context, branch, commit string) (bool, error) {
	tip, err := r.Repo.MustTip(branch)
	if err != nil {
		return false, err
	}
	return r.Repo.Contains(context.WithoutCancel(ctx), tip, commit)
}

// recoverLanding asks git whether a landing that was cut short moved the base branch.
func (r *Runner) recoverLanding(ctx context.Context, job *Job) {
	outcome, work := &model.Outcome{Ending: model.Crashed, Detail: "Podium died during the landing, which starts again"}, job.Issue.Work
	if work.Landed != "" && r.Repo != nil {
		// If this fails, the next landing finds that the base has the change already.
		_, _ = r.freshen(ctx, job.Workflow, work.Onto)
		if landed, _ := r.isOn(ctx, work.Onto, work.Landed); landed {
			outcome = delivered(work.Onto, work.Landed, false)
		}
	}
	r.finish(job, ending{outcome: outcome})
}
