package pulls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
)

// follower is what one poll leaves for the next.
type follower struct {
	snapshot model.Snapshot
	// closed holds the ids of closed issues whose pull requests are due one last look.
	closed sync.Map
	woken  model.Bell
	warned bool
}

// LookOnceMore has the next poll include a closed issue. The merge that closed its ticket may have been seen there first.
func (k *Keeper) LookOnceMore(issue *model.Issue) {
	if issue.Work.Pull.IsOpen() {
		k.closed.Store(issue.ID, true)
		k.Wake()
	}
}

// Wake has the next poll come soon.
func (k *Keeper) Wake() { k.woken.Ring() }

// Run polls after each interval until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for {
		interval := k.link.Load().workflow.Polling.Interval
		// A flood of webhooks must not use up the quota.
		least := time.After(min(interval, 2*time.Second))
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		case <-k.woken:
		}
		select {
		case <-ctx.Done():
			return
		case <-least:
			_ = k.Poll(ctx) // It is logged, and each issue shows it.
		}
	}
}

// Poll reads the pull requests that are followed, and acts on what is new. One that fails holds up no other.
func (k *Keeper) Poll(ctx context.Context) error {
	issues, err := store.Get(k.project.Store, k.due)
	if err != nil {
		return err
	}
	l, ids := k.link.Load(), make([]string, len(issues))
	for i, issue := range issues {
		ids[i] = issue.Work.Pull.ID
	}
	found, unread := l.Get(ctx, ids...)
	for _, issue := range issues {
		failure := unread
		if failure == nil {
			failure = k.follow(ctx, l, issue, found)
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case failure == nil:
			// One that was closed during this poll is still due its last look.
			if issue.State.Closed() {
				k.closed.Delete(issue.ID)
			}
		default:
			err = cmp.Or(err, failure)
			k.noteProblem(l, issue, failure)
		}
	}
	if err != nil && !k.warned {
		k.log.Warn("cannot follow a pull request", "error", err)
	}
	k.warned = err != nil
	return err
}

// due leaves out the issues that a run holds, which would overwrite what was noted.
func (k *Keeper) due(tx *store.Tx) (issues []*model.Issue, err error) {
	if err := tx.Refresh(&k.snapshot); err != nil {
		return nil, err
	}
	for _, issue := range k.snapshot.InOrder {
		if !issue.State.Closed() {
			issues = append(issues, issue)
		}
	}
	for id := range k.closed.Range {
		issue, err := tx.IssueByID(id.(int64))
		if err != nil {
			return nil, err
		}
		if issue.State.Closed() {
			issues = append(issues, issue)
		}
	}
	issues = slices.DeleteFunc(issues, func(issue *model.Issue) bool { return issue.LiveRun != 0 || !plan.Followed(issue) })
	slices.SortFunc(issues, func(a, b *model.Issue) int { return cmp.Compare(a.ID, b.ID) })
	return issues, nil
}

var errUnseen = errors.New("GitHub no longer shows it to this token")

// Reread brings an issue up to date with its pull request, and gives its agent nothing.
func (k *Keeper) Reread(ctx context.Context, issue *model.Issue) (*model.Issue, error) {
	l, id := k.link.Load(), issue.Work.Pull.ID
	found, err := l.Get(ctx, id)
	now, seen := found[id]
	if !seen {
		return nil, cmp.Or(err, errUnseen)
	}
	return k.change(l, issue, func(issue *model.Issue) string {
		plan.FollowPull(issue, now)
		return ""
	})
}

func (k *Keeper) follow(ctx context.Context, l *link, issue *model.Issue, found map[string]model.Pull) (err error) {
	was := issue.Work.Pull
	now, seen := found[was.ID]
	if !seen {
		return errUnseen
	}
	listens := plan.Listens(issue) && now.IsOpen()
	var feedback []model.Feedback
	objectors := was.Objectors
	if now.PullNotes = was.PullNotes; listens && now.Stamp != "" && now.Stamp != was.Settled {
		if feedback, objectors, err = l.Feedback(ctx, &now); err != nil {
			return err
		}
	}
	issue, err = k.change(l, issue, func(issue *model.Issue) string {
		if plan.FollowPull(issue, now); !listens {
			return ""
		}
		issue.Work.Pull.Objectors = objectors
		return plan.Hear(issue, feedback, l.workflow)
	})
	if errors.Is(err, errOvertaken) {
		return nil
	} else if err != nil || !listens || !plan.Listens(issue) || l.workflow.Delivery.AutoMerge == "" || plan.MergeObstacle(&issue.Work) != "" {
		return err
	}
	return k.merge(ctx, l, issue)
}

// merge takes the next step with a pull request whose checks have passed.
func (k *Keeper) merge(ctx context.Context, l *link, issue *model.Issue) (err error) {
	pull := issue.Work.Pull
	if pull.Draft && pull.Readied || !pull.Draft && pull.Merging != model.MergeAllowed {
		return nil
	}
	if wanted, err := k.stillWanted(ctx, issue); !wanted || err != nil {
		return err
	}
	if pull.Draft {
		// Its merge waits for the next poll, which sees any check that this starts.
		err = l.MarkReady(ctx, pull)
	} else {
		err = l.Merge(ctx, pull, l.workflow.Delivery.AutoMerge)
	}
	if err == nil {
		_, err = k.Reread(ctx, issue)
	}
	return err
}

// stillWanted looks at the ticket too, which a person may have closed, moved or blocked since it was last read.
func (k *Keeper) stillWanted(ctx context.Context, read *model.Issue) (bool, error) {
	mergeable := func(tx *store.Tx) (bool, error) {
		issue, err := tx.IssueByID(read.ID)
		if err != nil {
			return false, err
		}
		blockers := make([]*model.Issue, len(issue.BlockedBy))
		for i, name := range issue.BlockedBy {
			if blockers[i], err = tx.Issue(name); err != nil {
				return false, err
			}
		}
		return issue.Work.Approved == read.Work.Approved && plan.Mergeable(issue, blockers), nil
	}
	if wanted, err := store.Get(k.project.Store, mergeable); !wanted || err != nil || k.Confirm == nil {
		return wanted, err
	}
	if err := k.Confirm(ctx, read); err != nil {
		return false, fmt.Errorf("it is not merged until its ticket can be read: %w", err)
	}
	return store.Get(k.project.Store, mergeable)
}

var errOvertaken = errors.New("the issue changed while its pull request was read")

// change applies what was read for an issue, unless that has moved on since. edit returns a message for the agent, or "".
func (k *Keeper) change(l *link, read *model.Issue, edit func(*model.Issue) string) (issue *model.Issue, err error) {
	apply := func(tx *store.Tx) (before model.Issue, message string, err error) {
		if issue, err = tx.IssueByID(read.ID); err != nil {
			return before, "", err
		}
		if work := &issue.Work; issue.State != read.State || issue.LiveRun != read.LiveRun || work.Pushed != read.Work.Pushed || work.Pull == nil || work.Pull.ID != read.Work.Pull.ID {
			return before, "", errOvertaken
		}
		before = *issue
		message = edit(issue)
		return before, message, nil
	}
	// Most reads find nothing new, and must wake nobody.
	unchanged, err := store.Get(k.project.Store, func(tx *store.Tx) (bool, error) {
		before, _, err := apply(tx)
		if err != nil {
			return false, err
		}
		after, pull := *issue, *issue.Work.Pull
		pull.Stamp, after.Work.Pull = "", &pull
		return reflect.DeepEqual(before, after), nil
	})
	if unchanged || err != nil {
		return issue, err
	}
	moved := false
	err = k.project.Store.Update(func(tx *store.Tx) error {
		before, message, err := apply(tx)
		if err == nil && message != "" {
			err = tx.Tell(issue, model.ByTracker, model.Clip(message, model.MaxText))
		}
		if err != nil {
			return err
		}
		if moved = issue.State != before.State || issue.Detail != before.Detail; moved {
			return k.Save(tx, l.workflow, issue)
		}
		return tx.Save(issue)
	})
	if err == nil && moved {
		k.log.Info(string(issue.State)+": "+issue.Detail, issue.Attr(), "state", issue.State)
		if issue.State == model.Done && k.Merged != nil {
			k.Merged(issue)
		}
	}
	return issue, err
}

func (k *Keeper) noteProblem(l *link, issue *model.Issue, problem error) {
	_, _ = k.change(l, issue, func(issue *model.Issue) string {
		pull := *issue.Work.Pull
		pull.Problem, issue.Work.Pull = k.project.Redactor.Redact(problem.Error()), &pull
		return ""
	})
}
