package tui

import (
	"fmt"
	"strings"
	"testing"

	"podium/internal/model"
)

// channel stands in for control.Transcript.
type channel struct {
	length int64
	// spoken says which events have text.
	spoken func(seq int64) bool
}

func (c *channel) settle(t *testing.T, tr *transcript) {
	t.Helper()
	for range 1000 {
		tr.arrange(80, 20)
		r, ok := tr.next()
		if !ok {
			return
		}
		from, to := r.after+1, min(c.length, r.after+eventsPerPage)
		if r.after == 0 {
			if to = c.length; r.before != 0 {
				to = min(to, r.before-1)
			}
			from = max(1, to+1-eventsPerPage)
		}
		msg := eventsMsg{request: r}
		for seq := from; seq <= to; seq++ {
			event := &model.Event{Seq: seq, Kind: model.EventDone}
			if c.spoken(seq) {
				event.Kind, event.Text = model.EventMessage, fmt.Sprintf("<%d>", seq)
			}
			msg.events = append(msg.events, event)
		}
		tr.take(msg)
	}
	t.Fatal("it never stops reading")
}

func wantTop(t *testing.T, tr *transcript, seq int) {
	t.Helper()
	if top := tr.visible()[0]; !strings.Contains(string(top), fmt.Sprintf("<%d>", seq)) {
		t.Fatalf("want event %d at the top, got %q", seq, top)
	}
}

func TestTranscriptKeepsASmallWindowOnALongLog(t *testing.T) {
	c, tr := &channel{100_000, func(int64) bool { return true }}, newTranscript("POD-1")
	step := func(by, top int) {
		t.Helper()
		tr.move(by)
		c.settle(t, tr)
		if wantTop(t, tr, top); len(tr.passages) > eventsKept+eventsPerPage {
			t.Fatalf("it holds %d events", len(tr.passages))
		}
	}
	c.settle(t, tr)
	for i := 1; i <= 200; i++ {
		step(-19, 99_981-19*i)
	}
	// New events do not move a reader who has scrolled back.
	c.length, tr.behind = 105_000, true
	c.settle(t, tr)
	wantTop(t, tr, 99_981-19*200)

	step(-far, 1)
	for i := 1; i <= 200; i++ {
		step(19, 1+19*i)
	}
	step(far, 104_981)
	for _, more := range []int64{1, 150, 5000} {
		c.length, tr.behind = c.length+more, true
		c.settle(t, tr)
		wantTop(t, tr, int(c.length)-19)
	}
}

func TestTranscriptReadsPastEventsWithNoText(t *testing.T) {
	c, tr := &channel{3000, func(seq int64) bool { return seq%1000 == 1 }}, newTranscript("POD-1")
	c.settle(t, tr)
	wantTop(t, tr, 1)
}
