package store

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// bell wakes listeners in any process. Each has a named pipe in dir, which,
// unlike a socket, has no limit on the length of its path.
type bell struct{ dir string }

// bellOf returns the bell of a database file. One in memory has no listeners.
func bellOf(database string) *bell {
	if database == "" {
		return new(bell)
	}
	return &bell{dir: filepath.Join(filepath.Dir(database), "bell")}
}

// ring never blocks and never fails: listeners also poll.
func (b *bell) ring() {
	entries, _ := os.ReadDir(b.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(b.dir, entry.Name())
		fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err == nil {
			_, _ = syscall.Write(fd, []byte{0})
			_ = syscall.Close(fd)
		} else if errors.Is(err, syscall.ENXIO) {
			_ = os.Remove(path) // its listener has died
		}
	}
}

func (b *bell) listen(ring func()) (stop func(), err error) {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, err
	}
	// A pipe with no reader looks dead, so it is hidden until it is open.
	name := rand.Text()
	hidden, path := filepath.Join(b.dir, "."+name), filepath.Join(b.dir, name)
	if err := syscall.Mkfifo(hidden, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: hidden, Err: err}
	}
	// Holding it for writing too keeps a read from ending when a ringer closes it.
	pipe, err := os.OpenFile(hidden, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(hidden, path); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	go func() {
		for rings := make([]byte, 512); ; ring() {
			if _, err := pipe.Read(rings); err != nil {
				return
			}
		}
	}()
	return func() {
		_ = os.Remove(path)
		_ = pipe.Close()
	}, nil
}
