package proc

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// pipeSet makes the pipes of one process, and keeps the first error.
type pipeSet struct {
	own, child []*os.File
	err        error
}

func (s *pipeSet) toChild() (childEnd, ownEnd *os.File) {
	r, w, err := os.Pipe()
	s.child, s.own, s.err = append(s.child, r), append(s.own, w), errors.Join(s.err, err)
	return r, w
}

func (s *pipeSet) fromChild(transcript io.Writer) (childEnd *os.File, ownEnd *output) {
	r, w, err := os.Pipe()
	s.child, s.own, s.err = append(s.child, w), append(s.own, r), errors.Join(s.err, err)
	return w, &output{pipe: r, transcript: transcript}
}

func (s *pipeSet) closeChildEnds() { closeAll(s.child) }
func (s *pipeSet) closeOwnEnds()   { closeAll(s.own) }

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// maxPipe is the most that an unprivileged writer can leave in a pipe.
const maxPipe = 1 << 20

// output reads a pipe until the process that we started has exited and what it
// wrote is drained. Waiting for end of file instead would hang on any descendant
// that kept the pipe.
type output struct {
	pipe       *os.File
	transcript io.Writer
	draining   bool
	drained    int
	finished   bool
	release    sync.Once
}

// writerExited wakes a blocked Read.
func (o *output) writerExited() { _ = o.pipe.SetReadDeadline(time.Now()) }

// abandon gives a reader that is still there a moment to drain, then frees the pipe.
func (o *output) abandon() {
	o.release.Do(func() { time.AfterFunc(time.Minute, func() { _ = o.pipe.Close() }) })
}

func (o *output) Read(buffer []byte) (int, error) {
	if o.finished {
		return 0, io.EOF
	}
	n, lingers := o.read(buffer)
	if n > 0 {
		if o.transcript != nil {
			_, _ = o.transcript.Write(buffer[:n])
		}
		return n, nil
	}
	o.finished = true
	o.release.Do(func() {})
	if !lingers {
		_ = o.pipe.Close()
		return 0, io.EOF
	}
	// Closing now would kill a lingering server with SIGPIPE.
	_ = o.pipe.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, o.pipe)
		_ = o.pipe.Close()
	}()
	return 0, io.EOF
}

// read returns 0 at the end, and then whether some descendant still holds the pipe.
func (o *output) read(buffer []byte) (n int, lingers bool) {
	if !o.draining {
		n, err := o.pipe.Read(buffer)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, false
		}
		o.draining = true
	}
	raw, err := o.pipe.SyscallConn()
	if err != nil || o.drained > maxPipe {
		return 0, true
	}
	_ = raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), buffer) })
	if err != nil {
		return 0, true
	}
	o.drained += n
	return n, false
}

// copySmall is io.Copy with a buffer that is small until there is much to copy, since each live process holds one.
func copySmall(to io.Writer, from io.Reader) error {
	const small = 512
	copied, err := io.Copy(to, io.LimitReader(from, small))
	if err == nil && copied == small {
		_, err = io.Copy(to, from)
	}
	return err
}
