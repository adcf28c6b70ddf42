package runner

import (
	"context"
	"errors"
	"slices"

	"podium/internal/model"
	"podium/internal/store"
)

// join is the merge queue of a team: it adds tasks' work to their parent's. No checks
// run, since a part of a change need not pass alone; the parent's run checks the whole.
func (l *lander) join(ctx context.Context, queue []*Job) error {
	parent := queue[0].Issue.Parent
	l.onto = "the work of " + parent
	for len(queue) > 0 {
		leader, err := store.Get(l.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(parent) })
		if err != nil {
			return err
		}
		if err := l.obtain(ctx, leader); err != nil {
			return err
		}
		chain, err := l.build(ctx, leader.Work.Head, queue)
		if err != nil || len(chain) == 0 {
			return err
		}
		if err := l.extend(context.WithoutCancel(ctx), leader, chain); err != nil {
			return err
		}
		queue = slices.DeleteFunc(slices.Clone(queue), func(job *Job) bool { return !l.open[job] })
	}
	return nil
}

// extend moves a team's work to the end of a chain. One transaction does that
// and marks the tasks, so after a crash the store knows which have joined.
func (l *lander) extend(ctx context.Context, leader *model.Issue, chain []link) error {
	work := leader.Work
	if err := l.showJoined(ctx, &work); err != nil {
		return err
	}
	work.Head, work.Verdict = chain[len(chain)-1].commit, ""
	for _, k := range chain {
		work.Unmarked = append(slices.Clip(work.Unmarked), k.job.Issue.Work.Unmarked...)
	}
	if err := errors.Join(l.keep(ctx, leader, work.Head), l.measure(l.workflow, leader, &work, "")); err != nil {
		return err
	}
	joined := &model.Outcome{Ending: model.Joined, Detail: "joined " + l.onto}
	err := l.changeLeader(leader, leader.Work.Head, func(tx *store.Tx, now *model.Work) error {
		now.Head, now.Verdict, now.Change, now.Branch, now.Unmarked = work.Head, work.Verdict, work.Change, work.Branch, work.Unmarked
		now.Shown = work.Shown
		for _, k := range chain {
			task, err := tx.Held(k.job.Run)
			if err != nil {
				return err
			}
			if !stands(k.job, task) {
				return errWithdrawn
			}
			task.Member.Joined, task.Detail = true, joined.Detail
			if err := tx.SaveMove(task, model.ByPodium); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errWithdrawn) {
		joined = model.Interrupt(changedMeanwhile)
	} else if err != nil {
		return err
	} else if shown, _ := l.Repo.Show(ctx, &work); shown {
		// Should either step fail, showJoined makes up for it.
		_ = l.changeLeader(leader, work.Head, func(_ *store.Tx, now *model.Work) error { now.Shown = work.Shown; return nil })
	}
	for _, k := range chain {
		l.end(k.job, joined, "")
	}
	return nil
}

// showJoined comes before a team's Head moves. The last join may have moved the branch without
// getting to note that, and its commit would then pass for a person's.
func (r *Runner) showJoined(ctx context.Context, work *model.Work) (err error) {
	if work.Branch != "" && work.Shown != work.Head {
		_, err = r.Repo.Show(ctx, work)
	}
	return err
}

// changeLeader changes a team's work, if that is still at a commit and no run of its own has it.
func (l *lander) changeLeader(leader *model.Issue, head string, change func(*store.Tx, *model.Work) error) error {
	return l.Project.Store.Update(func(tx *store.Tx) error {
		now, err := tx.IssueByID(leader.ID)
		if err != nil {
			return err
		}
		if !now.Leading() || now.Work.Head != head {
			return errWithdrawn
		}
		if err := change(tx, &now.Work); err != nil {
			return err
		}
		return tx.Save(now)
	})
}
