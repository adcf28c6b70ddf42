package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
)

// sheet is a CSV file for `board import`.
type sheet []sheetRow

type sheetRow struct{ id, title, status, blockedBy string }

func newSheet(count int, status string) sheet {
	rows := make(sheet, count)
	for i := range rows {
		rows[i] = sheetRow{id: fmt.Sprintf("ROW-%d", i+1), title: fmt.Sprintf("Imported issue %d", i+1), status: status}
	}
	return rows
}

func finishedSheet(count int) sheet { return newSheet(count, "done") }

// plannedSheet is open work. Of each ten issues, the first four are a chain and the rest are free.
func plannedSheet(count int) sheet {
	rows := newSheet(count, "todo")
	for i := range rows {
		if place := i % 10; place > 0 && place < 4 {
			rows[i].blockedBy = rows[i-1].id
		}
	}
	return rows
}

func (s sheet) save(path string) error {
	records := [][]string{{"Title", "Status", "Blocked by", "ID"}}
	for _, r := range s {
		records = append(records, []string{r.title, r.status, r.blockedBy, r.id})
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

// match fails unless the board holds just this sheet, with its states and dependencies.
func (s sheet) match(board []podiumIssue) error {
	if len(board) != len(s) {
		return fmt.Errorf("an import of %d rows left %d issues", len(s), len(board))
	}
	byTitle := map[string]podiumIssue{}
	for _, issue := range board {
		byTitle[issue.Title] = issue
	}
	for _, r := range s {
		if issue := byTitle[r.title]; issue.State != r.status || (len(issue.BlockedBy) > 0) != (r.blockedBy != "") {
			return fmt.Errorf("the row %+v was imported as %+v", r, issue)
		}
	}
	return nil
}
