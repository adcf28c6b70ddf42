package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"podium/internal/model"
)

// Append adds events to a channel and returns the number of the last one.
func (tx *Tx) Append(channel int64, events ...model.Event) (last int64, err error) {
	return tx.appendEach(channel, len(events), func(i int) *model.Event { return &events[i] })
}

func (tx *Tx) appendEach(channel int64, count int, at func(int) *model.Event) (last int64, err error) {
	err = tx.row(`UPDATE channels SET last_seq = last_seq + $2 WHERE id = $1 RETURNING last_seq`, channel, count).Scan(&last)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, errChannelGone
	} else if err != nil {
		return 0, err
	}
	for i := range count {
		event := at(i)
		event.Seq = last - int64(count-1-i)
		if err := tx.insertEvent(channel, event); err != nil {
			return 0, err
		}
	}
	return last, nil
}

var errChannelGone = model.Errorf(model.CodeNotFound, "the channel has been removed")

// Add appends one event, and leaves it as it was stored.
func (tx *Tx) Add(channel int64, event *model.Event) error {
	events := []model.Event{*event}
	_, err := tx.Append(channel, events...)
	*event = events[0]
	return err
}

var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

// Restore adds an imported event under its own number, which must be unused.
// It may have any fields, so every string in it is redacted.
func (tx *Tx) Restore(channel int64, event *model.Event) error {
	// An escape can hide a secret from a look at the whole.
	if strings.Contains(event.Stored, `\`) || tx.store.redactor.Redact(event.Stored) != event.Stored {
		event.Stored = jsonString().ReplaceAllStringFunc(event.Stored, func(literal string) string {
			var text string
			_ = json.Unmarshal([]byte(literal), &text) // The event has been parsed already.
			literal, _ = plainJSON(tx.store.redactor.Redact(text))
			return literal
		})
	}
	return tx.insertEvent(channel, event)
}

// Restored follows Restore, with the type and last number that the events gave the channel.
func (tx *Tx) Restored(channel *model.Channel) error {
	return tx.exec(`UPDATE channels SET type = $2, last_seq = $3 WHERE id = $1`, channel.ID, string(channel.Type), channel.LastSeq)
}

// plainJSON leaves <, > and & as they are, for scripts that search the log as text.
func plainJSON(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

func (tx *Tx) insertEvent(channel int64, event *model.Event) error {
	if event.At.IsZero() {
		event.At = tx.Now
	}
	if event.Stored == "" {
		tx.redact(&event.Text, &event.Message)
		if event.Detail != nil {
			event.Detail = new(*event.Detail)
			tx.redact(&event.Detail.Command, &event.Detail.Input, &event.Detail.Text)
		}
		if topic := event.Topic; topic != nil {
			tx.redact(&topic.Title, &topic.Description, &topic.Summary)
			for i := range topic.Context {
				tx.redact(&topic.Context[i].Text)
			}
		}
		payload, err := plainJSON(&event.Payload)
		if err != nil {
			return err
		}
		event.Stored = payload
	}
	return tx.exec(`INSERT INTO events (channel, seq, kind, author, at, payload, feed) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		channel, event.Seq, string(event.Kind), event.By, millis{&event.At}, event.Stored, event.Feed)
}

// Window selects some of a channel's events.
type Window struct {
	// After and Through bound their numbers; a Through of 0 is no bound.
	After, Through int64
	// Kinds is empty for all.
	Kinds []model.EventKind
	// Newest reads from the end backward.
	Newest bool
	// Limit is 0 for none.
	Limit int
}

// payloadOf reads an event's payload.
type payloadOf struct{ event *model.Event }

func (p payloadOf) Scan(column any) error {
	text, _ := column.(string)
	p.event.Load(text)
	return nil
}

// Events reads a window of a channel.
func (tx *Tx) Events(channel int64, w Window) ([]*model.Event, error) {
	query := `SELECT seq, kind, author, at, payload FROM events WHERE channel = $1 AND seq > $2 AND seq <= $3`
	args := []any{channel, w.After, cmp.Or(w.Through, math.MaxInt64), cmp.Or(w.Limit, math.MaxInt32)}
	var slots []string
	for _, kind := range w.Kinds {
		args = append(args, string(kind))
		slots = append(slots, "$"+strconv.Itoa(len(args)))
	}
	if len(slots) > 0 {
		query += ` AND kind IN (` + strings.Join(slots, ", ") + `)`
	}
	if query += ` ORDER BY seq`; w.Newest {
		query += ` DESC`
	}
	return all(tx, func(e *model.Event) []any { return []any{&e.Seq, &e.Kind, &e.By, millis{&e.At}, payloadOf{e}} }, query+` LIMIT $4`, args...)
}

// Edge reads a channel's first event, or its newest. A channel with none gives an empty one.
func (tx *Tx) Edge(channel int64, newest bool) (*model.Event, error) {
	events, err := tx.Events(channel, Window{Newest: newest, Limit: 1})
	return append(events, new(model.Event))[0], err
}

// Inbox reads the messages and interrupts for an issue's agent that come after a number.
func (tx *Tx) Inbox(issue *model.Issue, after int64) ([]*model.Event, error) {
	if after >= issue.InboxLast {
		return nil, nil
	}
	messages, err := tx.Events(issue.ID, Window{After: after, Through: issue.InboxLast, Kinds: []model.EventKind{model.EventMessage, model.EventInterruptRequested}})
	return slices.DeleteFunc(messages, func(e *model.Event) bool { return !slices.Contains(e.To, model.ByAgent) || e.By == model.ByAgent }), err
}

// Replay calls visit with each event of a channel after a number, and returns
// the number that it reached. It reads in pages, and never visits inside a
// transaction, so a slow visitor holds nobody up.
func (s *Store) Replay(ctx context.Context, channel, after int64, visit func(*model.Event) error) (int64, error) {
	const page = 500
	for ctx.Err() == nil {
		events, err := Get(s, func(tx *Tx) ([]*model.Event, error) { return tx.Events(channel, Window{After: after, Limit: page}) })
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
