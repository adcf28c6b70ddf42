package store

import (
	"context"
	"time"

	"podium/internal/model"
)

// serverClock is the one piece of SQL that is PostgreSQL's alone: only a cluster has hosts.
const serverClock = `(EXTRACT(EPOCH FROM clock_timestamp()) * 1000)::BIGINT`

// Hosts lists a cluster's, by name. Outside one it returns nil.
func (tx *Tx) Hosts() ([]*model.Host, error) {
	if !tx.store.Shared() {
		return nil, nil
	}
	return all(tx, func(h *model.Host) []any { return []any{&h.ID, &h.Name, asJSON{&h.Offer}, (*int64)(&h.Silence)} },
		`SELECT id, name, offer, (`+serverClock+` - seen_at) * 1000000 FROM hosts ORDER BY name`)
}

// AddHost records a host, in place of any earlier one of its name.
func (tx *Tx) AddHost(host *model.Host) error {
	return tx.exec(`INSERT INTO hosts (id, name, offer, seen_at) VALUES ($1, $2, $3, `+serverClock+`)
		ON CONFLICT (name) DO UPDATE SET id = $1, offer = $3, seen_at = `+serverClock, host.ID, host.Name, asJSON{&host.Offer})
}

// SaveOffer changes what a host says of itself, if it is still one of the cluster.
func (tx *Tx) SaveOffer(host *model.Host) error {
	tx.redact(&host.Problem)
	return tx.exec(`UPDATE hosts SET offer = $2 WHERE id = $1`, host.ID, asJSON{&host.Offer})
}

// DropHost removes a host that has been silent for so long, and reports whether it did. A beat that comes first saves it.
func (tx *Tx) DropHost(id int64, silence time.Duration) (bool, error) {
	dropped, err := all(tx, func(id *int64) []any { return []any{id} }, `DELETE FROM hosts WHERE id = $1 AND `+serverClock+` - seen_at >= $2 RETURNING id`, id, silence.Milliseconds())
	return len(dropped) > 0, err
}

// Beat records that a host is alive, and reports whether it is still one of the cluster. It waits for no writer, and wakes nobody.
func (s *Store) Beat(ctx context.Context, host int64) (known bool, err error) {
	result, err := s.Pool().Exec(ctx, `UPDATE hosts SET seen_at = `+serverClock+` WHERE id = $1`, host)
	return result.RowsAffected() > 0, classify(err)
}

// Strays lists the live runs that no other host of a cluster has. Outside one, that is all of them.
func (tx *Tx) Strays(self int64) ([]*model.Run, error) {
	return all(tx, runFields, selectRuns+`WHERE ended_at = 0 AND host NOT IN (SELECT id FROM hosts WHERE id <> $1) ORDER BY issue`, self)
}

// Deliver records the job that carries a run to its host.
func (tx *Tx) Deliver(run *model.Run, job int64) error {
	return tx.exec(`INSERT INTO deliveries (run, job, stop, sent_to, check_log) VALUES ($1, $2, 'null', $3, '')`, run.ID, job, run.Host)
}

// Recall records why a run has to end, and returns its job. It returns 0 if that was done before.
func (tx *Tx) Recall(run int64, why *model.Outcome) (job int64, err error) {
	jobs, err := all(tx, func(id *int64) []any { return []any{id} }, `UPDATE deliveries SET stop = $2 WHERE run = $1 AND stop = 'null' RETURNING job`, run, asJSON{why})
	if len(jobs) == 0 {
		return 0, err
	}
	return *jobs[0], nil
}

const selectSummonses = `SELECT runs.id, started_at, inbox_last, sent_to <> host, stop FROM runs JOIN issues ON issues.id = runs.issue JOIN deliveries ON deliveries.run = runs.id `

func summonsFields(s *model.Summons) []any {
	return []any{&s.Run, millis{&s.StartedAt}, &s.InboxLast, &s.Inherited, asJSON{&s.Stop}}
}

// Summons reads that of one run.
func (tx *Tx) Summons(run int64) (*model.Summons, error) {
	summons := new(model.Summons)
	return summons, tx.row(selectSummonses+`WHERE runs.id = $1`, run).Scan(summonsFields(summons)...)
}

// Summonses lists a host's live runs that came by a job.
func (tx *Tx) Summonses(host int64) ([]*model.Summons, error) {
	return all(tx, summonsFields, selectSummonses+`WHERE ended_at = 0 AND host = $1`, host)
}

// ShareCheckLog keeps the end of a run's checks' output where every host can read it.
func (tx *Tx) ShareCheckLog(run int64, text string) error {
	tx.redact(&text)
	return tx.exec(`INSERT INTO deliveries (run, job, stop, sent_to, check_log) VALUES ($1, 0, 'null', 0, $2) ON CONFLICT (run) DO UPDATE SET check_log = $2`, run, text)
}

// CheckLog returns what ShareCheckLog kept, or "".
func (tx *Tx) CheckLog(run int64) (text string, err error) {
	err = tx.row(`SELECT COALESCE((SELECT check_log FROM deliveries WHERE run = $1), '')`, run).Scan(&text)
	return text, err
}

// Inherit gives a host the live runs of one that it has replaced.
func (tx *Tx) Inherit(heir, dead int64) error {
	return tx.exec(`UPDATE runs SET host = $1 WHERE ended_at = 0 AND host = $2`, heir, dead)
}
