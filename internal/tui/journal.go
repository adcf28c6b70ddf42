package tui

import (
	"slices"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/words"
)

// Entry is a line of the scheduler's log.
type Entry struct {
	At    time.Time
	Issue string
	// State is set if the entry tells of the issue's move to it.
	State   model.State
	Message words.Text
	Warning bool
}

// Journal keeps the end of the log, for the UI to show. It is safe for concurrent use, and never blocks for long.
type Journal struct {
	mu       sync.Mutex
	entries  []Entry
	released bool
	// warned is rung by a warning, which may come with no change to the project.
	warned model.Bell
}

// NewJournal returns one that withholds from the start: a line that was on its way to the terminal
// when the UI took that over would land on the screen.
func NewJournal() *Journal { return &Journal{warned: model.NewBell()} }

const journalLength = 200

// Add keeps an entry, and reports whether it must be kept from the terminal.
func (j *Journal) Add(entry Entry) (withheld bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entry.Message.Text = model.Clip(entry.Message.Text, 2000)
	j.entries = append(j.entries[max(0, len(j.entries)+1-journalLength):], entry)
	if entry.Warning {
		j.warned.Ring()
	}
	return !j.released
}

// Release says that the terminal is free again, and returns what was withheld from it, oldest first.
func (j *Journal) Release() []Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.released = true
	return slices.Clone(j.entries)
}

func (j *Journal) read() []Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (e Entry) text() words.Text {
	if e.Issue != "" {
		e.Message.Text = e.Issue + " " + e.Message.Text
	}
	return e.Message
}

func logLines(entries []Entry, width int) []line {
	lines := []line{" " + bold.of("Log") + dim.of("  of this process, newest first"), ""}
	for _, entry := range slices.Backward(entries) {
		lines = append(lines, stamped(entry.At, entry.text(), width)...)
	}
	if len(entries) == 0 {
		lines = append(lines, dim.of(" Nothing yet."))
	}
	return lines
}
