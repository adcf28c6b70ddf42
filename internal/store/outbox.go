package store

import (
	"time"

	"podium/internal/model"
)

// Enqueue puts a notice in the outbox, in the transaction of the decision that caused it.
func (tx *Tx) Enqueue(notice model.Notice) (err error) {
	if notice.ID, err = tx.nextID(); err != nil {
		return err
	}
	notice.At = tx.Now.UTC()
	tx.redact(&notice.Message)
	return tx.exec(`INSERT INTO outbox (id, target, payload, tries, due_at) VALUES ($1, $2, $3, 0, $4)`,
		notice.ID, notice.Target, asJSON{&notice}, millis{&tx.Now})
}

// Outbox lists the oldest notice for each target, so that each gets its notices in order.
func (tx *Tx) Outbox() ([]*model.Notice, error) {
	return all(tx, func(n *model.Notice) []any { return []any{asJSON{n}, &n.Target, &n.Tries, millis{&n.DueAt}} },
		`SELECT payload, target, tries, due_at FROM outbox WHERE id IN (SELECT MIN(id) FROM outbox GROUP BY target) ORDER BY id`)
}

// TicketWrites counts the changes that wait to reach tickets.
func (tx *Tx) TicketWrites() (count int, err error) {
	err = tx.row(`SELECT COUNT(*) FROM outbox WHERE target LIKE 'ticket %'`).Scan(&count)
	return count, err
}

// Dequeue removes a notice that was delivered or given up on.
func (tx *Tx) Dequeue(id int64) error { return tx.exec(`DELETE FROM outbox WHERE id = $1`, id) }

// Postpone counts a failed delivery and sets the next.
func (tx *Tx) Postpone(id int64, until time.Time) error {
	return tx.exec(`UPDATE outbox SET tries = tries + 1, due_at = $2 WHERE id = $1`, id, millis{&until})
}
