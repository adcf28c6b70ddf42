package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

func (tx *Tx) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := tx.store.statements[query]; ok {
		return statement, nil
	}
	statement, err := tx.store.conn.PrepareContext(context.Background(), query)
	if err == nil {
		tx.store.statements[query] = statement
	}
	return statement, err
}

func (tx *Tx) exec(query string, args ...any) error {
	statement, err := tx.prepared(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

type scanner interface{ Scan(into ...any) error }

type failedRow struct{ err error }

func (r failedRow) Scan(...any) error { return r.err }

func (tx *Tx) row(query string, args ...any) scanner {
	statement, err := tx.prepared(query)
	if err != nil {
		return failedRow{err}
	}
	return statement.QueryRow(args...)
}

// all reads every row of a query into a T, whose columns fields lists.
func all[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]*T, error) {
	statement, err := tx.prepared(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := []*T{}
	for rows.Next() {
		value := new(T)
		if err := rows.Scan(fields(value)...); err != nil {
			return nil, err
		}
		found = append(found, value)
	}
	return found, rows.Err()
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

func (tx *Tx) redact(texts ...*string) {
	for _, text := range texts {
		*text = tx.store.redactor.Redact(*text)
	}
}
