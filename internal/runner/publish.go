package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
)

// publisher delivers one issue by a pull request. Each of its steps is safe to repeat after a crash.
type publisher struct {
	*lander
	// Job is its own copy, whose Issue is as it was last stored.
	Job
}

// publishAll is delivery.mode: pull_request. One issue's trouble holds up only those that rest on it.
func (l *lander) publishAll(ctx context.Context, jobs []*Job) error {
	for _, job := range jobs {
		err := (&publisher{l, *job}).publish(ctx)
		if outcome, ok := errors.AsType[*model.Outcome](err); ok {
			l.end(job, outcome, "")
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if failed, ok := errors.AsType[*failure](err); ok {
			l.returnFailed(job, failed)
		} else {
			l.end(job, model.Defer(model.Clip(err.Error(), maxDetail)), "")
		}
	}
	return nil
}

// publish always returns an error, which is a *model.Outcome unless something failed.
func (p *publisher) publish(ctx context.Context) error {
	if p.Repo.Remote == "" || p.Pulls == nil {
		return errors.New("its work began under another delivery.mode; set that again to deliver it")
	}
	if err := p.findPull(ctx); err != nil {
		return err
	}
	// Another run's fetch may move this during the checks.
	seen, err := p.Repo.OriginTip(p.Issue.Work.RemoteBranch())
	if err != nil {
		return err
	}
	base, err := p.base()
	if err == nil {
		err = p.requireOwnBranch(ctx)
	}
	if err == nil && base == p.onto {
		err = p.catchUp(ctx)
	}
	if err == nil {
		err = p.check(ctx, &p.Job, p.Issue.Work.Approved, false)
	}
	if err == nil {
		// The checks take long enough for somebody to merge or close it.
		err = p.reread(ctx)
	}
	if err != nil {
		return err
	}
	work := p.Issue.Work
	if err := p.Repo.Extend(ctx, p.Project.GitLogin(ctx, p.workflow), work.RemoteBranch(), seen, work.Approved); err != nil {
		return err
	}
	var pull model.Pull
	if !work.Pull.IsOpen() {
		pull, err = p.Pulls.Open(ctx, p.Issue, base)
	} else if pull = *work.Pull; pull.Base != base && (base != p.onto || pull.Stacked) {
		pull.Base, err = base, p.Pulls.Retarget(ctx, work.Pull, base)
	}
	if err != nil {
		return err
	}
	if pull.Head != work.Approved {
		pull.Head, pull.Checks, pull.Merging = work.Approved, model.PullUnchecked, ""
	}
	pull.Stacked, pull.Outdated, pull.Due = base != p.onto, false, false
	if err := p.record(pull); err != nil {
		return err
	}
	return &model.Outcome{Ending: model.Published, Detail: "pushed to " + pull.URL}
}

// record stores the pull request together with the ticket's one comment on it.
// Whatever a person did to the issue in the last moment, the work is on GitHub now.
func (p *publisher) record(pull model.Pull) error {
	announce := !pull.Announced && p.Issue.Ticket != nil
	pull.Announced = true
	return p.Project.Store.Update(func(tx *store.Tx) error {
		issue, err := tx.Held(p.Run)
		if err == nil && announce {
			err = tx.WriteTicket(issue, model.TicketWrite{Body: "Podium: the change is in " + pull.URL})
		}
		if err != nil {
			return err
		}
		issue.Work.Pushed, issue.Work.Pull = pull.Head, &pull
		return tx.Save(issue)
	})
}

// amend changes the work, unless its approval no longer stands.
func (p *publisher) amend(change func(*model.Work)) error {
	return p.Project.Store.Update(func(tx *store.Tx) error {
		issue, err := tx.Held(p.Run)
		if err != nil {
			return err
		}
		if !stands(&p.Job, issue) {
			return model.Interrupt(changedMeanwhile)
		}
		change(&issue.Work)
		p.Issue = issue
		return tx.Save(issue)
	})
}

// findPull brings the issue's pull request up to date, or adopts one that it has unknown to Podium.
func (p *publisher) findPull(ctx context.Context) error {
	if !p.Issue.Work.Pull.IsOpen() {
		found, err := p.Pulls.Find(ctx, p.Issue, p.adoptable)
		if found == nil {
			return err
		}
		// As open, so that its merge or its closing is acted on below.
		found.State, found.Due = model.PullOpen, true
		err = p.amend(func(work *model.Work) {
			if work.Pull != nil && work.Pull.ID == found.ID {
				found.Heard, found.Announced, found.Readied = work.Pull.Heard, work.Pull.Announced, work.Pull.Readied // It was reopened.
			}
			if work.Pull = found; found.Head == work.Approved {
				work.Pushed = found.Head
			} else if found.Branch != work.Branch {
				work.Pushed = ""
			}
			found.Stacked = len(work.StackedOn) > 0 && found.Base != work.Onto
		})
		if err != nil {
			return err
		}
	}
	return p.reread(ctx)
}

// reread ends the landing unless the approval still stands, with what GitHub now says of an open pull request.
func (p *publisher) reread(ctx context.Context) error {
	if p.Issue.Work.Pull.IsOpen() {
		now, err := p.Pulls.Reread(ctx, p.Issue)
		if err != nil {
			return err
		}
		if !now.Work.Pull.IsOpen() {
			return model.Interrupt(now.Work.Pull.URL + " is " + string(now.Work.Pull.State))
		}
	}
	return p.amend(func(*model.Work) {})
}

// adoptable leaves out a pull request that is another issue's, or is from the base branch of any.
func (r *Runner) adoptable(pull *model.Pull) bool {
	tip, err := r.Repo.Tip(pull.Branch)
	return tip == "" && err == nil
}

// base is the branch that the pull request should be aimed at.
func (p *publisher) base() (branch string, err error) {
	branch = p.onto
	err = p.Project.Store.View(func(tx *store.Tx) error {
		for _, name := range p.Issue.BlockedBy {
			switch blocker, err := tx.Issue(name); {
			case err != nil:
				return err
			case blocker.State == model.Done:
			case plan.StacksOn(p.Issue, []*model.Issue{blocker}) != nil && blocker.Work.Published():
				branch = blocker.Work.Pull.Branch
			default:
				return model.Interrupt("waits for its blocker " + name)
			}
		}
		return nil
	})
	return branch, err
}

// requireOwnBranch sends the issue back to take in, and have checked, what somebody else has pushed to its pull request.
func (p *publisher) requireOwnBranch(ctx context.Context) error {
	work := &p.Issue.Work
	if theirs, err := p.Repo.PushedByOthers(ctx, work); theirs == "" || err != nil {
		return err
	}
	return &model.Outcome{Ending: model.Returned, Detail: work.RemoteBranch() + " has commits on GitHub that the approved work lacks"}
}

// catchUp merges the base branch in, once the blockers are there or GitHub asks for it. After a squash, the
// pull request would otherwise show their change as its own. Like a landing's replay, it needs no new approval.
func (p *publisher) catchUp(ctx context.Context) error {
	work := p.Issue.Work
	if len(work.StackedOn) == 0 && (work.Pull == nil || !work.Pull.Outdated) {
		return nil
	}
	tip, err := p.Repo.MustTip(p.onto)
	if err == nil {
		err = p.requireBlockersMerged(ctx, p.Issue, tip)
	}
	if err != nil {
		return err
	}
	merged, err := p.Repo.Replay(ctx, work.Base, work.Approved, tip)
	if err != nil {
		return err
	}
	if len(merged.Conflicts) > 0 {
		return &model.Outcome{Ending: model.Returned, Detail: fmt.Sprintf("it conflicts with %s in %s", p.onto, model.Some(merged.Conflicts))}
	}
	if tree, err := p.Repo.Tree(tip); err != nil {
		return err
	} else if tree == merged.Tree && !work.Pull.IsOpen() {
		if err := p.amend(func(work *model.Work) { work.Landed = tip }); err != nil {
			return err
		}
		return delivered(p.onto, tip, true)
	}
	commit := work.Approved
	if current, err := p.Repo.Contains(ctx, commit, tip); err != nil {
		return err
	} else if !current {
		if commit, err = p.Repo.Commit(merged.Tree, "Merge "+p.onto, work.Approved, tip); err != nil {
			return err
		}
	}
	if err := p.keep(ctx, p.Issue, commit); err != nil {
		return err
	}
	caught := work
	caught.Head = commit
	if err := p.amend(func(work *model.Work) {
		earlier := []string{work.Head}
		if slices.Contains(work.SameAs, work.Head) {
			earlier = work.SameAs
		}
		work.SameAs = append(slices.Clip(earlier), commit)
		work.Base, work.Head, work.Approved, work.StackedOn = tip, commit, commit, nil
	}); err != nil {
		return err
	}
	if _, err := p.Repo.Show(ctx, &caught); err != nil {
		return err
	}
	return p.amend(func(work *model.Work) { work.Shown = caught.Shown })
}
