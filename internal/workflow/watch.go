package workflow

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Watcher keeps a workflow current while its file is edited. It is safe for concurrent use.
type Watcher struct {
	src     Source
	changed func()
	// events is nil where the system gives no file events.
	events *fileEvents

	mu sync.Mutex
	// loaded is the last good file as written, and current the part of it that is in force.
	loaded, current *Workflow
	due             []string
	err             error
}

// Watch follows the source that first was loaded from. It reads the file once
// more before it returns, without calling changed, so ask Current from then on.
//
// changed is called whenever the content or the error differs from before, from
// the watcher's goroutine or from a caller of Reload. It must not call Close.
func Watch(src Source, first *Workflow, changed func()) (*Watcher, error) {
	project, path, err := src.locate()
	if err != nil {
		return nil, err
	}
	w := &Watcher{src: src, changed: changed, loaded: first, current: first}
	// Without events, as when inotify has run out of instances, Reload still works.
	if events, err := newFileEvents(path, filepath.Join(project, dotEnvName)); err == nil {
		w.events = events
	}
	w.refresh()
	if w.events != nil {
		go w.events.run(w.Reload)
	}
	return w, nil
}

// Current returns the last good workflow, which is never nil, and the error of
// the newest file if that is bad.
func (w *Watcher) Current() (*Workflow, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current, w.err
}

// RestartDue lists the keys whose new values wait for a restart.
func (w *Watcher) RestartDue() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.due)
}

// Reload reads the file now. Call it on a slow poll: file events can be lost.
func (w *Watcher) Reload() {
	if w.refresh() {
		w.changed()
	}
}

// Close ends the file events, and returns once they can no longer call changed.
func (w *Watcher) Close() {
	if w.events != nil {
		w.events.stop()
	}
}

// refresh reports whether anything changed. It holds the lock while it reads,
// so that an older read never replaces a newer one.
func (w *Watcher) refresh() bool {
	if w.src.Fixed {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	next, err := w.load()
	errorChanged := fmt.Sprint(err) != fmt.Sprint(w.err)
	w.err = err
	if err != nil || sameContent(next, w.loaded) {
		return errorChanged
	}
	w.loaded = next
	w.current, w.due = holdBack(w.current, next, environment{environ: w.src.Environ, dotEnv: next.DotEnv})
	return true
}

// load refuses what a save in progress looks like. Each of those files is valid
// by itself, and would swap the checks and budgets for the defaults.
func (w *Watcher) load() (*Workflow, error) {
	src := w.src
	// Once there has been a file, its absence is an error.
	src.File = cmp.Or(src.File, w.loaded.Path)
	next, err := Load(src)
	if err != nil || next.Path == "" || next.Path == w.loaded.Path && next.text == w.loaded.text {
		return next, err
	}
	file := fileName(filepath.Base(next.Path))
	if strings.Trim(next.text, "- \t\n") == "" && !next.framed {
		return nil, file.errorf(CodeParse, 0, "the file is empty; fill it in, or restart to run on the defaults")
	}
	if w.loaded.framed && !next.framed {
		return nil, file.errorf(CodeParse, 1, "the front matter is gone; put it back, or leave its two --- lines to run on the defaults")
	}
	return next, nil
}

func sameContent(a, b *Workflow) bool {
	// A compiled prompt holds functions, which never compare equal. Its text is compared.
	x, y := *a, *b
	x.prompt, y.prompt = nil, nil
	return reflect.DeepEqual(x, y)
}
