package store

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"podium/internal/model"
)

func (tx *Tx) exec(query string, args ...any) error { return tx.session.exec(query, args) }

// row is a query of one row, which is run by its Scan.
type row struct {
	tx    *Tx
	query string
	args  []any
}

func (tx *Tx) row(query string, args ...any) row { return row{tx, query, args} }

// Scan returns sql.ErrNoRows if there is none.
func (r row) Scan(into ...any) error {
	found, err := r.tx.session.query(r.query, r.args)
	if err != nil {
		return err
	}
	if err = sql.ErrNoRows; found.Next() {
		err = found.Scan(into...)
	}
	return cmp.Or(found.finish(), err)
}

// all reads every row of a query into a T, whose columns fields lists.
func all[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]*T, error) {
	rows, err := tx.session.query(query, args)
	if err != nil {
		return nil, err
	}
	found := []*T{}
	for err == nil && rows.Next() {
		found = append(found, new(T))
		err = rows.Scan(fields(found[len(found)-1])...)
	}
	if err = cmp.Or(rows.finish(), err); err != nil {
		return nil, err
	}
	return found, nil
}

// first narrows the result of all to its first row, or nil.
func first[T any](found []*T, err error) (*T, error) { return append(found, nil)[0], err }

// millis reads and writes a time as Unix milliseconds, with 0 for the zero time.
type millis struct{ time *time.Time }

func (m millis) Value() (driver.Value, error) {
	if m.time.IsZero() {
		return int64(0), nil
	}
	return m.time.UnixMilli(), nil
}

func (m millis) Scan(column any) error {
	n, ok := column.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", column)
	}
	if n != 0 {
		*m.time = time.UnixMilli(n).UTC()
	}
	return nil
}

// asJSON reads and writes what it points to as JSON text.
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.pointer)
	return string(text), err
}

func (j asJSON) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("a document is stored as %T", column)
	}
	if text == "null" || text == "{}" {
		return nil
	}
	return json.Unmarshal([]byte(text), j.pointer)
}

func (tx *Tx) nextID() (id int64, err error) {
	err = tx.row(`UPDATE project SET last_id = last_id + 1 RETURNING last_id`).Scan(&id)
	return id, err
}

// redact also drops what PostgreSQL cannot hold as text, and a program may well print.
func (tx *Tx) redact(texts ...*string) {
	for _, text := range texts {
		*text = model.ValidText(tx.store.redactor.Redact(*text))
	}
}
