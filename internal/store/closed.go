package store

import (
	"encoding/json"
	"strings"

	"podium/internal/model"
)

// ClosedFilter selects closed issues.
type ClosedFilter struct {
	State model.State
	// Text is looked for in the identifier, title, labels and assignee. Label must be one of the labels. Either may be empty.
	Text, Label string
}

// Closed lists some of the issues that a filter selects, the last to change first, and counts them all.
func (tx *Tx) Closed(f ClosedFilter, skip, limit int) (issues []*model.Issue, total int, err error) {
	const where = `WHERE state = $1 AND ($2 = '%%' OR LOWER(identifier || ' ' || title || ' ' || REPLACE(labels, 'null', '') || ' ' || assignee) LIKE LOWER($2) ESCAPE '!')
		AND labels LIKE $3 ESCAPE '!'`
	var label []byte
	if f.Label != "" {
		label, _ = json.Marshal(f.Label)
	}
	args := []any{f.State, containing(f.Text), containing(string(label))}
	if err := tx.row(`SELECT COUNT(*) FROM issues `+where, args...).Scan(&total); err != nil || total <= skip {
		return nil, total, err
	}
	issues, err = all(tx, issueFields, selectIssues+where+` ORDER BY revision DESC, id DESC LIMIT $4 OFFSET $5`, append(args, limit, skip)...)
	return issues, total, err
}

// containing is the LIKE pattern, with ! as its escape, for whatever holds a text.
func containing(text string) string {
	return "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(text) + "%"
}
