package store

import (
	"crypto/sha256"
	"encoding/hex"
	"reflect"

	"podium/internal/model"
)

const selectWorkflows = `SELECT id, digest, source, text, applied_at FROM workflows `

func revisionFields(r *model.Revision) []any {
	return []any{&r.ID, &r.Digest, asJSON{&r.Source}, &r.Text, millis{&r.AppliedAt}}
}

// ApplyWorkflow records that a workflow is in force, unless it is the last that was, and returns its revision.
func (tx *Tx) ApplyWorkflow(source model.Source, text string) (int64, error) {
	sum := sha256.Sum256([]byte(text))
	revision := &model.Revision{ID: 1, Digest: hex.EncodeToString(sum[:6]), Source: source, Text: text, AppliedAt: tx.Now}
	last, err := tx.Workflow(0)
	switch {
	case err != nil:
		return 0, err
	case last != nil && last.Digest == revision.Digest && reflect.DeepEqual(last.Source, source):
		return last.ID, nil
	case last != nil:
		revision.ID = last.ID + 1
	}
	// A worker needs a token that the file spells out. Whoever shows the text redacts it.
	revision.Text = model.ValidText(text)
	return revision.ID, tx.exec(`INSERT INTO workflows (id, digest, source, text, applied_at) VALUES ($1, $2, $3, $4, $5)`, revisionFields(revision)...)
}

// Workflow reads a revision, or for 0 the last. It returns nil if there is none.
func (tx *Tx) Workflow(id int64) (*model.Revision, error) {
	if id == 0 {
		return first(all(tx, revisionFields, selectWorkflows+`ORDER BY id DESC LIMIT 1`))
	}
	return first(all(tx, revisionFields, selectWorkflows+`WHERE id = $1`, id))
}

// LastWorkflow is the number of the last revision, or 0.
func (tx *Tx) LastWorkflow() (id int64, err error) {
	err = tx.row(`SELECT COALESCE(MAX(id), 0) FROM workflows`).Scan(&id)
	return id, err
}

// Workflows lists the revisions without their texts, oldest first.
func (tx *Tx) Workflows() ([]*model.Revision, error) {
	return all(tx, revisionFields, `SELECT id, digest, source, '', applied_at FROM workflows ORDER BY id`)
}
