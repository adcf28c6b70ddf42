package runner

import (
	"bytes"
	"os"
	"sync"

	"podium/internal/model"
	"podium/internal/secret"
)

const (
	// maxLog caps each of a run's log files.
	maxLog = 32 << 20
	// maxLogLine is how much of one line is logged.
	maxLogLine = 256 << 10
)

// logFile is a size-capped file that gets whole lines, redacted. It is made at
// the first write, and never fails a write: a full disk must not stop an agent.
type logFile struct {
	path     string
	redactor *secret.Redactor

	mu      sync.Mutex
	file    *os.File
	partial []byte
	written int
}

func (r *Runner) openLog(run *model.Run, name string) *logFile {
	return &logFile{path: r.Project.LogOf(run.ID, name), redactor: r.Project.Redactor}
}

func (l *logFile) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written > maxLog {
		return len(data), nil
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	if end > 0 {
		l.emit(string(l.partial) + string(data[:end]))
		l.partial = nil
	}
	rest := data[end:]
	l.partial = append(l.partial, rest[:min(len(rest), maxLogLine-len(l.partial))]...)
	return len(data), nil
}

func (l *logFile) emit(lines string) {
	if l.file == nil {
		var err error
		if l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return
		}
	}
	if l.written += len(lines); l.written > maxLog {
		lines += "[the log is cut here: it has reached 32 MiB]\n"
	}
	_, _ = l.file.WriteString(l.redactor.Redact(lines))
}

// endLine writes out a last line that has no end.
func (l *logFile) endLine() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.partial) > 0 {
		l.emit(string(l.partial) + "\n")
		l.partial = nil
	}
}

func (l *logFile) close() {
	l.endLine()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
}
