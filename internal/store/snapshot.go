package store

import (
	"maps"
	"slices"

	"podium/internal/model"
)

// Controls reads the project-wide controls.
func (tx *Tx) Controls() (controls model.Controls, err error) {
	err = tx.row(`SELECT controls FROM project`).Scan(asJSON{&controls})
	return controls, err
}

// SaveControls writes controls that were read in this transaction.
func (tx *Tx) SaveControls(controls model.Controls) error {
	tx.redact(&controls.Streak.Likeness, &controls.Scheduler.WorkflowError)
	if failure := controls.Sync.Failure; failure != nil {
		tx.redact(&failure.Message)
	}
	for i := range controls.Holds {
		tx.redact(&controls.Holds[i].Message)
	}
	return tx.exec(`UPDATE project SET controls = $1`, asJSON{&controls})
}

// ChangeControls edits the controls in a transaction of its own.
func (s *Store) ChangeControls(change func(*model.Controls)) error {
	return s.Update(func(tx *Tx) error {
		controls, err := tx.Controls()
		if err != nil {
			return err
		}
		change(&controls)
		return tx.SaveControls(controls)
	})
}

// Snapshot reads all that planning needs.
func (tx *Tx) Snapshot() (*model.Snapshot, error) {
	snapshot := new(model.Snapshot)
	return snapshot, tx.Refresh(snapshot)
}

// Refresh brings a snapshot up to date by reading only what has changed.
func (tx *Tx) Refresh(s *model.Snapshot) (err error) {
	var revision int64
	s.Controls = model.Controls{}
	if err := tx.row(`SELECT revision, controls FROM project`).Scan(&revision, asJSON{&s.Controls}); err != nil {
		return err
	}
	var changed []*model.Issue
	if s.Issues == nil {
		changed, err = all(tx, issueFields, selectIssues+`WHERE state NOT IN ('done', 'cancelled') OR live_run <> 0`)
	} else if revision != s.Revision {
		changed, err = all(tx, issueFields, selectIssues+`WHERE revision > $1`, s.Revision)
	}
	if err != nil {
		return err
	}
	if err := tx.mergeIssues(s, changed); err != nil {
		return err
	}
	if err := tx.refreshSpend(s); err != nil {
		return err
	}
	if s.Hosts, err = tx.Hosts(); err != nil {
		return err
	}
	s.Revision = revision
	if tx.revision != 0 {
		s.Revision-- // What this transaction goes on to write is still to be read.
	}
	return nil
}

func (tx *Tx) mergeIssues(s *model.Snapshot, changed []*model.Issue) (err error) {
	s.Put(changed...)
	blockers := map[string]*model.Issue{}
	for _, issue := range changed {
		for _, name := range issue.BlockedBy {
			if s.Issues[name] == nil && blockers[name] == nil {
				if blockers[name], err = tx.Issue(name); err != nil {
					return err
				}
			}
		}
	}
	s.Put(slices.Collect(maps.Values(blockers))...)
	if slices.ContainsFunc(changed, func(issue *model.Issue) bool { return issue.State.Closed() }) {
		s.ForgetHistory()
	}
	return nil
}

func (tx *Tx) refreshSpend(s *model.Snapshot) error {
	start := tx.dayStart()
	from := start
	if n := len(s.Spend); n > 0 && s.Spend[n-1].Minute.After(start) {
		from = s.Spend[n-1].Minute
	}
	recent, err := tx.spendSince(from)
	if err != nil {
		return err
	}
	s.Spend = slices.DeleteFunc(s.Spend, func(m model.Spend) bool { return m.Minute.Before(start) || !m.Minute.Before(from) })
	for _, minute := range recent {
		s.Spend = append(s.Spend, *minute)
	}
	return nil
}
