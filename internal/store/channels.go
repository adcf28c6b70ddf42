package store

import (
	"errors"

	"podium/internal/model"
)

const selectChannels = `SELECT id, name, type, last_seq FROM channels `

func channelFields(c *model.Channel) []any { return []any{&c.ID, &c.Name, &c.Type, &c.LastSeq} }

// Channel finds a channel, or returns nil. One that was made before an issue of the same name still comes first.
func (tx *Tx) Channel(name string) (*model.Channel, error) {
	found, err := all(tx, channelFields, selectChannels+`WHERE name = $1 ORDER BY type = 'issue' LIMIT 1`, name)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Channels lists the channels, with those of issues or without.
func (tx *Tx) Channels(withIssues bool) ([]*model.Channel, error) {
	if withIssues {
		return all(tx, channelFields, selectChannels+`ORDER BY id`)
	}
	return all(tx, channelFields, selectChannels+`WHERE type <> 'issue'`)
}

// AddChannel makes an empty channel, and sets its ID.
func (tx *Tx) AddChannel(channel *model.Channel) (err error) {
	if channel.ID, err = tx.nextID(); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO channels (id, name, type, last_seq) VALUES ($1, $2, $3, $4)`, channelFields(channel)...)
}

// DropChannel erases a channel. The database refuses an issue's.
func (tx *Tx) DropChannel(id int64) error {
	return errors.Join(
		tx.exec(`DELETE FROM events WHERE channel = $1`, id),
		tx.exec(`DELETE FROM workers WHERE channel = $1`, id),
		tx.exec(`DELETE FROM requests WHERE channel = $1`, id),
		tx.exec(`DELETE FROM channels WHERE id = $1`, id))
}

func workerFields(w *model.Worker) []any {
	return []any{&w.Channel, &w.Name, &w.Host, &w.Cursor, &w.Machine}
}

// Workers lists all that were ever spawned on a channel.
func (tx *Tx) Workers(channel int64) ([]*model.Worker, error) {
	return all(tx, workerFields, `SELECT channel, name, host, cursor_seq, machine FROM workers WHERE channel = $1 ORDER BY name`, channel)
}

// LiveWorkers lists those, of all channels, that are not known to have ended.
func (tx *Tx) LiveWorkers() ([]*model.Worker, error) {
	return all(tx, workerFields, `SELECT channel, name, host, cursor_seq, machine FROM workers WHERE host <> 0`)
}

// SaveWorker writes a worker.
func (tx *Tx) SaveWorker(worker *model.Worker) error {
	return tx.exec(`INSERT INTO workers (channel, name, host, cursor_seq, machine) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (channel, name) DO UPDATE SET host = $3, cursor_seq = $4, machine = $5`, workerFields(worker)...)
}

// DropWorker erases a worker.
func (tx *Tx) DropWorker(worker *model.Worker) error {
	return tx.exec(`DELETE FROM workers WHERE channel = $1 AND name = $2`, worker.Channel, worker.Name)
}

// Requests lists what someone has sent on a channel, newest first.
func (tx *Tx) Requests(channel int64, from string) ([]*model.Request, error) {
	return all(tx, func(r *model.Request) []any { return []any{&r.To, &r.Seq, &r.Seen} },
		`SELECT recipient, seq, seen FROM requests WHERE channel = $1 AND sender = $2 ORDER BY seq DESC`, channel, from)
}

// SaveRequest writes a request, unless a newer one has replaced it.
func (tx *Tx) SaveRequest(channel int64, from string, r model.Request) error {
	return tx.exec(`INSERT INTO requests (channel, sender, recipient, seq, seen) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (channel, sender, recipient) DO UPDATE SET seq = $4, seen = $5 WHERE requests.seq <= $4`, channel, from, r.To, r.Seq, r.Seen)
}
