package runner

import (
	"strings"
	"sync/atomic"

	"podium/internal/model"
	"podium/internal/store"
)

// inbox is the messages for an issue's agent: steering, answers, rework and
// failed landings. A message counts as read for good only once a turn that had
// it has ended well, so that a failure or a crash repeats it and never loses it.
type inbox struct {
	store *store.Store
	job   *Job

	// read is the last message that the agent was given, and lastGood that of its last good turn.
	read, lastGood atomic.Int64
}

func (i *inbox) Rung() <-chan struct{} { return i.job.Rung }

func (i *inbox) unread() ([]*model.Event, error) {
	return store.Get(i.store, func(tx *store.Tx) ([]*model.Event, error) {
		issue, err := tx.Held(i.job.Run)
		if err != nil {
			return nil, err
		}
		return tx.Inbox(issue, i.read.Load())
	})
}

func (i *inbox) waiting() (bool, error) {
	messages, err := i.unread()
	return len(messages) > 0, err
}

func (i *inbox) Offer(deliver func(text string, urgent bool) error) error {
	messages, err := i.unread()
	if err != nil || len(messages) == 0 {
		return err
	}
	texts := make([]string, len(messages))
	urgent := false
	for n, message := range messages {
		urgent = urgent || message.Kind == model.EventInterruptRequested
		texts[n] = "Message from " + message.By + ":\n" + message.Body()
	}
	if err := deliver(strings.Join(texts, "\n\n"), urgent); err != nil {
		return err
	}
	i.read.Store(messages[len(messages)-1].Seq)
	return nil
}

// rewind makes every message unread, for an agent that remembers none.
func (i *inbox) rewind() { i.read.Store(0) }

// settle follows a turn that ended well.
func (i *inbox) settle() { i.lastGood.Store(i.read.Load()) }
