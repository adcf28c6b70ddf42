package desk

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/workflow"
)

// View is the project at one moment. It is shared, and never changed: the same
// pointer comes back until something has happened.
type View struct {
	// Outlook keeps its own pointer for as long as only transcripts grow. Its Now is when it was made.
	*control.Outlook
	// Status has no Waiting; Standing explains any issue.
	Status *control.Status
	// ByState lists the open issues of each state, oldest first.
	ByState map[model.State][]*model.Issue

	pulse pulse
	// outlookMemo lasts as long as the outlook, and memo as long as the view.
	outlookMemo, memo *sync.Map
}

// pulse is what is cheap to read, and changes whenever the view does.
type pulse struct {
	revision int64
	pid      int
}

func (d *Desk) pulse() pulse {
	revision, _ := store.Get(d.Project.Store, (*store.Tx).Revision)
	return pulse{revision, d.Project.SchedulerPid()}
}

// Stage is cheap to read. It changes when an issue is filed or moves, a run ends, a control is set, or a scheduler
// starts or ends, and not as agents talk and spend.
type Stage struct {
	store.Stage
	// Pid is the scheduler's, or 0.
	Pid int
}

// Stage reads the stage that the project is at.
func (d *Desk) Stage() (Stage, error) {
	stage, err := store.Get(d.Project.Store, (*store.Tx).Stage)
	return Stage{stage, d.Project.SchedulerPid()}, err
}

// maxAge bounds how long a plan stands, since free disk and the day's window change by themselves.
const maxAge = 30 * time.Second

// View returns the project as it is now. With nothing new it costs one small query,
// and a growing transcript makes no new plan, so its cost does not go by the size of the board.
func (d *Desk) View() (*View, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	wf, problem := d.currentWorkflow()
	last, next, now := d.view, &View{pulse: d.pulse(), memo: new(sync.Map)}, time.Now()
	stands := last != nil && last.pulse.pid == next.pulse.pid && (wf == nil || last.Workflow == wf) && (problem == nil) == (last.WorkflowError == nil) &&
		now.Sub(last.Now) < maxAge && (last.Plan.Wake.IsZero() || now.Before(last.Plan.Wake))
	if stands && last.pulse == next.pulse {
		return last, nil
	}
	snapshot, changed, err := d.snapshotAfter(last)
	if err != nil {
		return nil, err
	}
	if stands && !changed {
		next.Outlook, next.ByState, next.outlookMemo = last.Outlook, last.ByState, last.outlookMemo
	} else {
		next.Outlook, next.ByState, next.outlookMemo = control.LookAt(d.Project, snapshot), map[model.State][]*model.Issue{}, new(sync.Map)
		next.WorkflowError = problem
		for _, issue := range next.Open {
			next.ByState[issue.State] = append(next.ByState[issue.State], issue)
		}
	}
	var earlier *control.Status
	if last != nil {
		earlier = last.Status
	}
	if next.Status, err = next.Outlook.Status(d.Project, earlier); err != nil {
		return nil, err
	}
	d.view = next
	return next, nil
}

// Find returns any issue, open or not, and where it stands.
func (d *Desk) Find(name string) (*model.Issue, *control.Standing, error) {
	view, err := d.View()
	if err != nil {
		return nil, nil, err
	}
	issue, err := store.Get(d.Project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(name) })
	if err != nil {
		return nil, nil, err
	}
	// The two must agree, though the issue may have moved between the reads.
	if planned := view.Snapshot.Issues[issue.Identifier]; planned != nil {
		issue = planned
	}
	return issue, view.Standing(issue), nil
}

// currentWorkflow is the last good one, or nil if there has been none.
func (d *Desk) currentWorkflow() (*workflow.Workflow, error) {
	if d.watcher == nil {
		wf, err := d.Project.Workflow()
		if err == nil {
			d.watcher, err = workflow.Watch(d.Project.Source, wf, d.poked.Ring)
		}
		return wf, err
	}
	wf, problem := d.watcher.Current()
	if used, _ := d.Project.Workflow(); used != wf {
		d.Project.UseWorkflow(wf)
	}
	return wf, problem
}

// snapshotAfter reads only what has changed since a view, whose own snapshot stays as it is.
func (d *Desk) snapshotAfter(last *View) (snapshot *model.Snapshot, changed bool, err error) {
	snapshot = new(model.Snapshot)
	err = d.Project.Store.View(func(tx *store.Tx) error {
		if changed = true; last == nil {
			return tx.Refresh(snapshot)
		}
		was := last.Snapshot
		if changed, err = tx.IssuesChanged(was.Revision); err != nil {
			return err
		}
		if *snapshot = *was; changed {
			snapshot.OwnIssues()
		}
		snapshot.Spend = slices.Clone(was.Spend)
		err := tx.Refresh(snapshot)
		changed = changed || !slices.Equal(snapshot.Spend, was.Spend) || len(snapshot.Hosts) != len(was.Hosts) || !reflect.DeepEqual(snapshot.Controls, was.Controls)
		return err
	})
	return snapshot, changed, err
}

// PerView works something out once for a view, under a key of the caller's own.
func PerView[T any](v *View, key any, work func() (T, error)) (T, error) {
	return once(v.memo, key, work)
}

// PerOutlook does so for what depends on the issues alone, and not on their transcripts.
func PerOutlook[T any](v *View, key any, work func() (T, error)) (T, error) {
	return once(v.outlookMemo, key, work)
}

func once[T any](memo *sync.Map, key any, work func() (T, error)) (T, error) {
	stored, _ := memo.LoadOrStore(key, sync.OnceValues(work))
	value, err := stored.(func() (T, error))()
	if err != nil {
		memo.Delete(key)
	}
	return value, err
}
