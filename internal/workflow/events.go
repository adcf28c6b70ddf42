package workflow

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// settleTime lets the several writes of one save finish before the file is read.
	settleTime = 50 * time.Millisecond
	maxLinks   = 16
)

// fileEvents tells when some files may have changed. It watches their folders,
// because a save by rename replaces the file that a watch would be on.
type fileEvents struct {
	watcher *fsnotify.Watcher
	files   []string
	// names holds the files and each link on the way to their content.
	names    map[string]bool
	stopOnce sync.Once
	stopped  chan struct{}
}

func newFileEvents(files ...string) (*fileEvents, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	e := &fileEvents{watcher: watcher, files: files, stopped: make(chan struct{})}
	e.follow()
	return e, nil
}

// follow watches wherever the files' links lead now.
func (e *fileEvents) follow() {
	e.names = map[string]bool{}
	for _, path := range e.files {
		for range maxLinks {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err == nil {
				err = e.watcher.Add(dir)
			}
			if err != nil {
				slog.Debug("edits are noticed only by polling", "file", path, "error", err)
				break
			}
			e.names[filepath.Join(dir, filepath.Base(path))] = true
			if path, err = os.Readlink(path); err != nil {
				break
			}
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
		}
	}
}

// run calls reload after each burst of events, until stop.
func (e *fileEvents) run(reload func()) {
	defer close(e.stopped)
	var settled <-chan time.Time
	for {
		select {
		case event, open := <-e.watcher.Events:
			if !open {
				return
			}
			if e.names[filepath.Clean(event.Name)] {
				settled = time.After(settleTime)
			}
		case _, open := <-e.watcher.Errors:
			if !open {
				return
			}
			// The queue overflowed, and ours may be among the lost events.
			settled = time.After(settleTime)
		case <-settled:
			e.follow()
			reload()
		}
	}
}

func (e *fileEvents) stop() {
	e.stopOnce.Do(func() {
		if err := e.watcher.Close(); err != nil {
			slog.Debug("closing the workflow's file watcher", "error", err)
		}
	})
	<-e.stopped
}
