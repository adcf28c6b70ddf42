package cli

import (
	"os"
	"runtime/debug"
	"sync"
)

// maxDaemonLog bounds the log of a daemon, which may run for months. One earlier file is kept beside it.
const maxDaemonLog = 16 << 20

// logFile is appended to. If it has a limit, it is renamed to NAME.1 on reaching that.
type logFile struct {
	name  string
	limit int64

	mu   sync.Mutex
	file *os.File
	size int64
}

func (l *logFile) open() error {
	file, err := os.OpenFile(l.name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if l.file != nil {
		_ = l.file.Close()
	}
	l.file, l.size = file, 0
	if info, err := file.Stat(); err == nil {
		l.size = info.Size()
	}
	// A daemon has no terminal to show why it crashed.
	return debug.SetCrashOutput(file, debug.CrashOptions{})
}

func (l *logFile) Write(record []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limit > 0 && l.size+int64(len(record)) > l.limit && os.Rename(l.name, l.name+".1") == nil {
		_ = l.open() // Failing that, the earlier file takes the rest.
	}
	n, err := l.file.Write(record)
	l.size += int64(n)
	return n, err
}

func (l *logFile) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.file.Close()
}
