package store

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"podium/internal/model"
)

const (
	// batchDelay is how long a posted event may wait for others to share its commit.
	batchDelay = 20 * time.Millisecond
	// maxQueued bounds the backlog's memory. Past it, whoever posts waits.
	maxQueued = 2 << 20
	// eventOverhead is roughly what a queued event takes beside its text.
	eventOverhead = 300
)

type queuedEvent struct {
	channel int64
	event   model.Event
}

func (q *queuedEvent) size() int {
	size := eventOverhead + len(q.event.Text) + len(q.event.Message)
	if q.event.Detail != nil {
		size += len(q.event.Detail.Text) + len(q.event.Detail.Command)
	}
	return size
}

// backlog is the events that were posted and are not yet written.
type backlog struct {
	mu     sync.Mutex
	events []*queuedEvent
	size   int
	// taken, if set, is closed when a transaction takes the events.
	taken  chan struct{}
	timer  *time.Timer
	closed bool
	// delay is batchDelay unless it is set.
	delay time.Duration
}

// Post queues an event for a channel. It is written with the next transaction,
// or very soon; what a person was told is stored must use Tx.Append instead.
func (s *Store) Post(channel int64, event model.Event) {
	event.At = time.Now()
	b := &s.backlog
	b.mu.Lock()
	b.events = append(b.events, &queuedEvent{channel, event})
	b.size += b.events[len(b.events)-1].size()
	if b.taken == nil {
		b.taken = make(chan struct{})
	}
	full, taken := b.size > maxQueued, b.taken
	b.mu.Unlock()
	if s.flushSoon(); !full {
		return
	}
	// Once a commit has the events there is room again, and the next can be read while it lasts.
	flushed := make(chan struct{})
	go func() {
		defer close(flushed)
		_ = s.Flush()
	}()
	select {
	case <-taken:
	case <-flushed:
	}
}

func (s *Store) flushSoon() {
	b := &s.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer == nil && !b.closed {
		b.timer = time.AfterFunc(cmp.Or(b.delay, batchDelay), func() { _ = s.Flush() })
	}
}

// Flush writes the queued events now. They stay queued if it fails.
func (s *Store) Flush() error {
	b := &s.backlog
	b.mu.Lock()
	b.stopTimer()
	idle := len(b.events) == 0 || b.closed
	b.mu.Unlock()
	if idle {
		return nil
	}
	return s.Update(func(*Tx) error { return nil })
}

func (b *backlog) stopTimer() {
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
}

func (b *backlog) take() []*queuedEvent {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.events
	if b.taken != nil {
		close(b.taken)
	}
	b.events, b.size, b.taken = nil, 0, nil
	return taken
}

// settle puts back events whose transaction did not commit. If the database
// itself is failing and they are past the bound, they are let go instead: the
// alternative is to run out of memory on a full disk.
func (b *backlog) settle(taken []*queuedEvent, committed, refusedByCaller bool) {
	if committed {
		return
	}
	size := 0
	for i := range taken {
		size += taken[i].size()
	}
	if size > maxQueued && !refusedByCaller {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events, b.size = append(taken, b.events...), b.size+size
}

func (b *backlog) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopTimer()
	b.closed = true
}

func (tx *Tx) appendQueued(queued []*queuedEvent) error {
	byChannel := map[int64][]*model.Event{}
	for _, q := range queued {
		byChannel[q.channel] = append(byChannel[q.channel], &q.event)
	}
	for channel, events := range byChannel {
		if _, err := tx.appendEach(channel, len(events), func(i int) *model.Event { return events[i] }); err != nil && !errors.Is(err, errChannelGone) {
			return err
		}
	}
	return nil
}
