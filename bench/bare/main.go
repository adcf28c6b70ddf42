// Command bare is the least that a Go program can do to keep something in SQLite as durably as Podium does:
//
//	bare FILE ROWS
//
// opens the database, adds so many rows in one transaction, and exits. With 0 it reads the last row instead.
package main

import (
	"database/sql"
	"errors"
	"log"
	"os"
	"strconv"

	_ "modernc.org/sqlite" // the driver
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: bare FILE ROWS")
	}
	rows, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	db, err := sql.Open("sqlite", "file:"+os.Args[1]+"?_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(use(db, rows), db.Close()); err != nil {
		log.Fatal(err)
	}
}

func use(db *sql.DB, rows int) error {
	if rows == 0 {
		return db.QueryRow(`SELECT text FROM log ORDER BY id DESC LIMIT 1`).Scan(new(string))
	}
	if _, err := db.Exec(`CREATE TABLE IF NOT EXISTS log (id INTEGER PRIMARY KEY, text TEXT NOT NULL)`); err != nil {
		return err
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	insert, err := tx.Prepare(`INSERT INTO log (text) VALUES ('A short message')`)
	if err != nil {
		return err
	}
	for ; rows > 0 && err == nil; rows-- {
		_, err = insert.Exec()
	}
	if err := errors.Join(err, insert.Close()); err != nil {
		return err
	}
	return tx.Commit()
}
