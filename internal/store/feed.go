package store

import "podium/internal/model"

// milestone logs an event of an issue's life, which also takes a place in the feed.
func (tx *Tx) milestone(issue *model.Issue, event model.Event) error {
	event.Feed = tx.revision
	return tx.Add(issue.ID, &event)
}

// Milestone is an event in the feed. Its Feed, Issue and Seq, in that order, are its place there.
type Milestone struct {
	model.Event
	Issue int64
}

// Feed reads the milestones of all issues that come after one, in order. A
// transaction's revision is above all before it, so none can appear behind a reader.
func (tx *Tx) Feed(after *Milestone, limit int) ([]*Milestone, error) {
	return all(tx, func(m *Milestone) []any {
		return []any{&m.Feed, &m.Issue, &m.Seq, &m.Kind, &m.By, millis{&m.At}, payloadOf{&m.Event}}
	}, `SELECT feed, channel, seq, kind, author, at, payload FROM events WHERE feed <> 0 AND (feed, channel, seq) > ($1, $2, $3)
		ORDER BY feed, channel, seq LIMIT $4`, after.Feed, after.Issue, after.Seq, limit)
}

// Revision rises with every transaction that writes.
func (tx *Tx) Revision() (revision int64, err error) {
	err = tx.row(`SELECT revision FROM project`).Scan(&revision)
	return revision, err
}

// Stage is a value to compare: it changes with each milestone, and with the controls.
type Stage struct {
	feed     int64
	controls string
}

// Stage reads the current one.
func (tx *Tx) Stage() (stage Stage, err error) {
	err = tx.row(`SELECT controls, (SELECT COALESCE(MAX(feed), 0) FROM events WHERE feed <> 0) FROM project`).Scan(&stage.controls, &stage.feed)
	return stage, err
}

// IssuesChanged reports whether any issue was written after a revision.
func (tx *Tx) IssuesChanged(after int64) (changed bool, err error) {
	err = tx.row(`SELECT EXISTS (SELECT 1 FROM issues WHERE revision > $1)`, after).Scan(&changed)
	return changed, err
}
