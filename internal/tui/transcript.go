package tui

import (
	"time"

	"podium/internal/model"
	"podium/internal/words"
)

const (
	eventsPerPage = 200
	// eventsKept bounds the window that moves over a transcript of any length.
	eventsKept = 4 * eventsPerPage
	// longestEvent is how much of one event is shown; `podium logs` has the rest.
	longestEvent = 16 << 10
)

// request is a page of events, as control.Transcript takes it.
type request struct {
	after, before int64
	// jump says that the page replaces the window.
	jump bool
}

// passage is an event as it is shown. Many have no text.
type passage struct {
	seq   int64
	at    time.Time
	text  words.Text
	lines []line
}

// transcript is a window on an issue's events.
type transcript struct {
	issue    string
	passages []passage
	// rows counts the passages' lines, and top is the first that is shown.
	rows, top     int
	width, height int
	// following keeps the newest event in sight.
	following bool
	// earlier says that there are events before the window, and behind that there may be some after it.
	earlier, behind bool
	// jump is a page that is wanted in place of the window.
	jump    *request
	reading bool
}

func newTranscript(issue string) *transcript {
	return &transcript{issue: issue, following: true, jump: &request{jump: true}}
}

// next returns the page to read, if one is needed and none is on its way.
func (t *transcript) next() (r request, ok bool) {
	switch {
	case t.reading:
		return r, false
	case t.jump != nil:
		r, t.jump = *t.jump, nil
		t.behind = r.before != 0
	case t.behind && len(t.passages) == 0:
		r, t.behind = request{jump: true}, false
	case t.behind && (t.following || t.top+2*t.height > t.rows):
		r.after, t.behind = t.passages[len(t.passages)-1].seq, false
	case t.earlier && t.top < t.height:
		r.before = t.passages[0].seq
	default:
		return r, false
	}
	t.reading = true
	return r, true
}

func (t *transcript) take(msg eventsMsg) {
	if t.reading = false; msg.err != nil {
		t.earlier = false // Or it would be asked for again at once.
		return
	}
	page, rows := make([]passage, len(msg.events)), 0
	for i, event := range msg.events {
		page[i] = passage{seq: event.Seq, at: event.At, text: words.Event(event, false)}
		page[i].text.Text = model.Clip(page[i].text.Text, longestEvent)
		rows += page[i].lay(t.width)
	}
	full := len(page) == eventsPerPage
	switch {
	case msg.jump:
		t.passages, t.rows, t.top, t.earlier = page, rows, 0, full && page[0].seq > 1
	case msg.before != 0:
		t.passages, t.rows, t.top, t.earlier = append(page, t.passages...), t.rows+rows, t.top+rows, full && page[0].seq > 1
	case full && t.following:
		t.jump = &request{jump: true}
	default:
		t.passages, t.rows, t.behind = append(t.passages, page...), t.rows+rows, t.behind || full
	}
	t.trim()
}

// trim drops events that are well out of sight, and so would not be asked for again at once.
func (t *transcript) trim() {
	for len(t.passages) > eventsKept {
		first, last := len(t.passages[0].lines), len(t.passages[len(t.passages)-1].lines)
		above, below := t.top-first, t.rows-last-t.top-t.height
		switch {
		case above >= t.height && (t.following || above >= below):
			t.passages, t.rows, t.top, t.earlier = t.passages[1:], t.rows-first, above, true
		case below >= t.height && !t.following:
			t.passages, t.rows, t.behind = t.passages[:len(t.passages)-1], t.rows-last, true
		default:
			return
		}
	}
}

func (p *passage) lay(width int) (rows int) {
	if p.text.Text != "" {
		p.lines = stamped(p.at, p.text, max(width, leastWidth))
	}
	return len(p.lines)
}

func (t *transcript) arrange(width, height int) {
	if t.height = height; width != t.width {
		top, was := t.top, 0
		t.width, t.rows = width, 0
		for i := range t.passages {
			if was <= top {
				t.top = t.rows
			}
			was += len(t.passages[i].lines)
			t.rows += t.passages[i].lay(width)
		}
	}
	if t.following {
		t.top = far
	}
	t.top = clampTop(t.top, t.rows, height)
}

func (t *transcript) move(by int) {
	switch {
	case by == far && t.behind:
		t.jump = &request{jump: true}
	case by == -far && t.earlier:
		t.jump = &request{before: eventsPerPage + 1, jump: true}
	}
	t.top = clampTop(t.top+by, t.rows, t.height)
	t.following = by == far || by > 0 && !t.behind && !t.reading && t.top+t.height >= t.rows
}

func (t *transcript) from(top, height int) (lines []line) {
	for _, p := range t.passages {
		if len(lines) >= height {
			break
		}
		lines = append(lines, window(p.lines, top, height-len(lines))...)
		top = max(0, top-len(p.lines))
	}
	return lines
}

func (t *transcript) visible() []line { return t.from(t.top, t.height) }

func (t *transcript) tail(height int) []line { return t.from(max(0, t.rows-height), height) }
