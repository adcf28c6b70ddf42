package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"podium/internal/model"
	"podium/internal/secret"
	"podium/internal/tui"
	"podium/internal/words"
)

// openLog returns the scheduler's log: for a person on standard error, or JSON
// with --json. It is also written to any files.
func (a *app) openLog(level slog.Level, files ...io.Writer) (log *slog.Logger, closeLog func()) {
	terminal := newQueuedWriter(a.err.file)
	handlers := []slog.Handler{&progressHandler{printer: a.err, to: terminal, level: level, journal: a.journal}}
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: redactAttr(a.redactor)}
	if a.json {
		handlers[0] = slog.NewJSONHandler(terminal, options)
	}
	for _, file := range files {
		handlers = append(handlers, slog.NewTextHandler(file, options))
	}
	log = slog.New(slog.NewMultiHandler(handlers...))
	release := stayAwake(log)
	return log, func() { release(); terminal.Close() }
}

func redactAttr(redactor *secret.Redactor) func([]string, slog.Attr) slog.Attr {
	return func(_ []string, attr slog.Attr) slog.Attr {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			attr.Value = slog.StringValue(redactor.Redact(attr.Value.String()))
		}
		return attr
	}
}

// progressHandler writes a line per record: the time, the issue, and what happened.
type progressHandler struct {
	printer *printer
	to      io.Writer
	level   slog.Level
	journal *tui.Journal
}

func (h *progressHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
func (h *progressHandler) WithAttrs([]slog.Attr) slog.Handler               { return h }
func (h *progressHandler) WithGroup(string) slog.Handler                    { return h }

func (h *progressHandler) Handle(_ context.Context, record slog.Record) error {
	entry := tui.Entry{At: record.Time, Message: words.Text{Text: record.Message}, Warning: record.Level >= slog.LevelWarn}
	message := &entry.Message
	record.Attrs(func(attr slog.Attr) bool {
		switch attr.Key {
		case "": // model.Issue.Attr, whose last is the identifier
			entry.Issue = attr.Value.Group()[1].Value.String()
		case "state":
			entry.State = model.State(attr.Value.String())
			message.Tone = words.InState(entry.State, "").Tone
		case "error", "target":
			message.Text += ": " + attr.Value.String()
		}
		return true
	})
	if record.Level >= slog.LevelError {
		message.Tone = words.Failure
	} else if entry.Warning {
		message.Tone = words.Warning
	}
	message.Text = h.printer.app.redactor.Redact(message.Text)
	if h.journal != nil && h.journal.Add(entry) {
		return nil
	}
	_, err := io.WriteString(h.to, logLine(h.printer, entry))
	return err
}

func logLine(p *printer, entry tui.Entry) string {
	if entry.Issue != "" {
		entry.Issue += " "
	}
	return p.Sprintf("%s %s%s\n", words.Dim(entry.At.Format(time.TimeOnly)), words.Bold(entry.Issue), entry.Message)
}

// queuedWriter never blocks: a terminal that is paused, or a pager that nobody
// scrolls, must not stop the scheduler. The issues' own logs lose nothing.
type queuedWriter struct {
	lines   chan string
	dropped atomic.Int64
	done    chan struct{}
}

func newQueuedWriter(to io.Writer) *queuedWriter {
	w := &queuedWriter{lines: make(chan string, 4096), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for line := <-w.lines; line != ""; line = <-w.lines {
			_, _ = io.WriteString(to, line)
			if dropped := w.dropped.Swap(0); dropped > 0 {
				_, _ = fmt.Fprintf(to, "(%d lines were not read in time; `podium logs` has everything)\n", dropped)
			}
		}
	}()
	return w
}

func (w *queuedWriter) Write(line []byte) (int, error) {
	select {
	case w.lines <- string(line):
	default:
		w.dropped.Add(1)
	}
	return len(line), nil
}

// Close waits for the lines so far. The channel stays open, since a request that is still ending may log.
func (w *queuedWriter) Close() {
	w.lines <- ""
	<-w.done
}
