package pages

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"podium/internal/model"
	"podium/internal/words"
)

const (
	eventsShown = 60
	// An event's text is folded past eventUnfolded bytes, and cut at eventKept.
	eventUnfolded, eventKept = 1200, 16 << 10
)

// logView is a stretch of a transcript or a channel.
type logView struct {
	id      string
	entries []entry
	// earlier and latest lead to other stretches, if there are any.
	earlier, latest string
}

type entry struct {
	*model.Event
	said words.Text
}

// spoken reports whether somebody wrote the entry, as opposed to Podium telling what happened.
func (e entry) spoken() bool {
	return e.Kind == model.EventMessage || e.Kind == model.EventInterruptRequested || e.Kind == model.EventThread && e.Text != ""
}

func logOf(r *request, name string, events []*model.Event, describe func(*model.Event) words.Text) logView {
	log := logView{id: fmt.Sprintf("log-%s-%d", name, r.number("before"))}
	if len(events) == eventsShown && events[0].Seq > 1 {
		log.earlier = r.with("before", strconv.FormatInt(events[0].Seq, 10))
	}
	if r.number("before") > 0 {
		log.latest = r.with("before", "")
	}
	for _, event := range events {
		if said := describe(event); said.Text != "" {
			log.entries = append(log.entries, entry{event, said})
		}
	}
	return log
}

func describeOnIssue(event *model.Event) words.Text { return words.Event(event, false) }

// describeOnChannel also tells of the events that no issue has.
func describeOnChannel(event *model.Event) words.Text {
	if said := describeOnIssue(event); said.Text != "" && event.Kind != model.EventCreate {
		return said
	}
	what := map[model.EventKind]string{
		model.EventCreate: "made the channel", model.EventThread: "posted", model.EventContext: "changed the context", model.EventChannel: "changed the channel",
		model.EventKilled: "ended a worker", model.EventDone: "is done", model.EventUndeliverable: "could not deliver a message",
		model.EventInterrupted: "was interrupted", model.EventSupervisorWarning: "warns",
	}[event.Kind]
	if what == "" {
		return words.Text{}
	}
	if event.Kind == model.EventCreate {
		return words.Dim(event.By + " " + what)
	}
	return words.Dim(strings.TrimSuffix(event.By+" "+what+": "+words.Gist(event).Text, ": "))
}

// lastAction words the newest event of a run.
func lastAction(event *model.Event) string {
	if event.Kind == model.EventMessage {
		return event.Text
	}
	return cmp.Or(describeOnIssue(event).Text, "…")
}
