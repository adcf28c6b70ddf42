package store

import (
	"context"
	"slices"
	"time"

	"podium/internal/model"
)

// Append adds events to a channel and returns the number of the last one.
func (tx *Tx) Append(channel int64, events ...model.Event) (last int64, err error) {
	if err := tx.row(`UPDATE channels SET last_seq = last_seq + $2 WHERE id = $1 RETURNING last_seq`, channel, len(events)).Scan(&last); err != nil {
		return 0, err
	}
	for i, event := range events {
		if event.At.IsZero() {
			event.At = tx.Now
		}
		tx.redact(&event.Text, &event.Message)
		if event.Detail != nil {
			detail := *event.Detail
			tx.redact(&detail.Command, &detail.Text)
			event.Detail = &detail
		}
		seq := last - int64(len(events)-1-i)
		if err := tx.exec(`INSERT INTO events (channel, seq, kind, author, at, payload) VALUES ($1, $2, $3, $4, $5, $6)`,
			channel, seq, string(event.Kind), event.By, millis{&event.At}, asJSON{&event.Payload}); err != nil {
			return 0, err
		}
	}
	return last, nil
}

const selectEvents = `SELECT seq, kind, author, at, payload FROM events `

func eventFields(e *model.Event) []any {
	return []any{&e.Seq, &e.Kind, &e.By, millis{&e.At}, asJSON{&e.Payload}}
}

// Events reads up to limit events of a channel that come after a number.
func (tx *Tx) Events(channel, after int64, limit int) ([]*model.Event, error) {
	return all(tx, eventFields, selectEvents+`WHERE channel = $1 AND seq > $2 ORDER BY seq LIMIT $3`, channel, after, limit)
}

// LastEvent reads a channel's newest event.
func (tx *Tx) LastEvent(channel int64) (*model.Event, error) {
	event := new(model.Event)
	return event, tx.row(selectEvents+`WHERE channel = $1 ORDER BY seq DESC LIMIT 1`, channel).Scan(eventFields(event)...)
}

// Inbox reads the messages to an issue's agent that come after a number.
func (tx *Tx) Inbox(issue *model.Issue, after int64) ([]*model.Event, error) {
	if after >= issue.InboxLast {
		return nil, nil
	}
	messages, err := all(tx, eventFields, selectEvents+`WHERE channel = $1 AND seq > $2 AND seq <= $3 AND kind = 'message' ORDER BY seq`,
		issue.ID, after, issue.InboxLast)
	return slices.DeleteFunc(messages, func(e *model.Event) bool { return e.To != model.ByAgent }), err
}

// Replay calls visit with each event of a channel after a number, and returns
// the number that it reached. It reads in pages, and never visits inside a
// transaction, so a slow visitor holds nobody up.
func (s *Store) Replay(ctx context.Context, channel, after int64, visit func(*model.Event) error) (int64, error) {
	const page = 500
	for ctx.Err() == nil {
		events, err := Get(s, func(tx *Tx) ([]*model.Event, error) { return tx.Events(channel, after, page) })
		if err != nil {
			return after, err
		}
		for _, event := range events {
			if err := visit(event); err != nil {
				return after, err
			}
			after = event.Seq
		}
		if len(events) < page {
			break
		}
	}
	return after, nil
}

// backstop is the poll that makes up for a lost ring.
const backstop = time.Second

// Until calls done now and after every commit, until it reports true or fails.
func (s *Store) Until(ctx context.Context, done func() (bool, error)) error {
	listener, err := s.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	poll := time.NewTicker(backstop)
	defer poll.Stop()
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-listener.Rung:
		case <-poll.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
