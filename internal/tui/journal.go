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
	// Withheld says that the UI had the terminal, so that the line was not printed.
	Withheld bool
}

// Journal keeps the end of the log, for the UI to show. It is safe for concurrent use, and never blocks for long.
type Journal struct {
	mu      sync.Mutex
	entries []Entry
	shown   bool
	// warned is rung by a warning, which may come with no change to the project.
	warned chan struct{}
}

// NewJournal returns an empty one.
func NewJournal() *Journal { return &Journal{warned: make(chan struct{}, 1)} }

const journalLength = 200

// Add keeps an entry, and reports whether the UI has the terminal, in which case it must not be printed.
func (j *Journal) Add(entry Entry) (withheld bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entry.Withheld, entry.Message.Text = j.shown, model.Clip(entry.Message.Text, 2000)
	j.entries = append(j.entries[max(0, len(j.entries)+1-journalLength):], entry)
	if entry.Warning {
		select {
		case j.warned <- struct{}{}:
		default:
		}
	}
	return j.shown
}

// Entries lists what is kept, oldest first.
func (j *Journal) Entries() []Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

func (j *Journal) setShown(shown bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.shown = shown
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
