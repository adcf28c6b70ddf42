package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	// BeatInterval is how often a guarded host must call Beat.
	BeatInterval = 5 * time.Second
	// beatTimeout is the silence after which a host counts as hung. It is well over
	// the longest wait for the store.
	beatTimeout = 9 * BeatInterval

	beat      = 'b'
	dismissal = 'd'
)

// WatchdogCommand is this program's hidden command that calls Watch with its one argument.
const WatchdogCommand = "watchdog"

// Guard starts the host's watchdog.
func (h *Host) Guard() error { return h.GuardWithin(beatTimeout) }

// GuardWithin starts a watchdog that allows only so long a silence.
func (h *Host) GuardWithin(patience time.Duration) error {
	h.patience = patience
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// It has a host of its own, or it would sweep itself.
	h.watchdog, err = NewHost().Own().Start(Spec{
		Args:        []string{self, WatchdogCommand, fmt.Sprintf("%d:%s", h.id, patience)},
		Dir:         "/",
		MergeStderr: true,
	})
	return err
}

// Beat tells the watchdog that the host is still in control of its agents.
func (h *Host) Beat() {
	h.beats.Lock()
	if now := time.Now(); !h.lastBeat.IsZero() && now.Sub(h.lastBeat) >= h.patience {
		h.lastBeat, h.silenceEnded = now, now
	} else {
		h.lastBeat = now
	}
	h.beats.Unlock()
	if h.watchdog != nil {
		_ = h.watchdog.stdin.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = h.watchdog.stdin.Write([]byte{beat})
	}
}

// SilentSince reports whether the watchdog has had cause to end the host's processes since a time.
func (h *Host) SilentSince(moment time.Time) bool {
	h.beats.Lock()
	defer h.beats.Unlock()
	return h.silenceEnded.After(moment) || !h.lastBeat.IsZero() && time.Since(h.lastBeat) >= h.patience
}

func (h *Host) dismissWatchdog() {
	_ = h.watchdog.stdin.SetWriteDeadline(time.Time{})
	_, _ = h.watchdog.stdin.Write([]byte{dismissal})
	_ = h.watchdog.stdin.Close()
	_, _ = io.Copy(io.Discard, h.watchdog.stdout)
	_ = h.watchdog.Wait()
}

// Watch is the watchdog. It ends a host's processes when the host dies, which
// closes beats, or falls silent: nothing would then hold its agents to a budget.
func Watch(argument string, beats io.Reader) error {
	host, limit, _ := strings.Cut(argument, ":")
	id, err := strconv.ParseInt(host, 10, 64)
	patience, limitErr := time.ParseDuration(limit)
	if err != nil || limitErr != nil || id <= 0 || id >= 1<<hostBits-1 {
		return fmt.Errorf("%q is not a host id and a duration", argument)
	}
	return watch(HostID(id), beats, patience)
}

func watch(id HostID, beats io.Reader, timeout time.Duration) error {
	silence := time.AfterFunc(timeout, func() { Sweep(id) })
	defer silence.Stop()
	var message [1]byte
	for {
		if _, err := beats.Read(message[:]); err != nil {
			Sweep(id)
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if message[0] == dismissal {
			return nil
		}
		silence.Reset(timeout)
	}
}
