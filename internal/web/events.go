package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"podium/internal/control"
	"podium/internal/desk"
	"podium/internal/model"
)

const (
	// patience is how long a client may take over one write. One that is dropped resumes where it was.
	patience  = 30 * time.Second
	keepAlive = 20 * time.Second
	// Each write to a client takes processor time from the agents. So the more clients there are, the longer
	// each gathers events before it sends them: gatherEach for every client, and at most gatherLimit.
	gatherEach  = 4 * time.Millisecond
	gatherLimit = time.Second
)

// tick is the one view that all streams use after a change, so that they share what they work out.
type tick struct {
	mu      sync.Mutex
	changed <-chan struct{}
	view    *desk.View
}

func (s *Server) currentTick() (view *desk.View, changed <-chan struct{}, err error) {
	t := &s.tick
	t.mu.Lock()
	defer t.mu.Unlock()
	if changed = s.desk.Changed(); changed != t.changed {
		if t.view, err = s.desk.View(); err != nil {
			return nil, nil, err
		}
		t.changed = changed
	}
	return t.view, changed, nil
}

// serveEvents has each client read on from its own place in the feed: nothing is queued for it, so a stalled one slows nobody.
func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	place, err := control.FeedPlace(s.desk.Project, cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")))
	if err != nil {
		refuse(w, r, http.StatusBadRequest, model.CodeInvalid, err.Error())
		return
	}
	s.streams.Add(1)
	defer s.streams.Add(-1)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	stream, idle := http.NewResponseController(w), time.NewTicker(keepAlive)
	defer idle.Stop()
	// An id alone gives the client a place to resume from, and no event.
	pending, shown := [][]byte{fmt.Appendf(nil, "retry: 1000\nid: %s\n\n", place)}, []byte(nil)
	for {
		view, changed, err := s.currentTick()
		if err != nil {
			return
		}
		batch, err := desk.PerView(view, place, func() (batch, error) { return s.batchAfter(place) })
		status, statusErr := desk.PerView(view, statusKey{}, func() ([]byte, error) { return s.statusUpdate(view) })
		if err != nil || statusErr != nil {
			return
		}
		if place, pending = batch.end, append(pending, batch.text); !bytes.Equal(status, shown) {
			shown, pending = status, append(pending, status)
		}
		_ = stream.SetWriteDeadline(time.Now().Add(patience))
		for _, text := range pending {
			_, _ = w.Write(text) // Flush reports it.
		}
		if pending = pending[:0]; stream.Flush() != nil {
			return
		}
		if batch.full {
			continue
		}
		// All wake at one moment of the clock, and so share a view.
		gather := min(time.Duration(s.streams.Load())*gatherEach, gatherLimit)
		select {
		case <-r.Context().Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(gather).Add(gather))):
		}
		select {
		case <-r.Context().Done():
			return
		case <-changed:
		case <-idle.C:
			pending = append(pending, []byte(":\n\n"))
		}
	}
}

// batch is the milestones after one place, ready to send.
type batch struct {
	text []byte
	end  control.Place
	full bool
}

type streamed[Payload any] struct {
	Type       string    `json:"type"`
	IssueID    string    `json:"issue_id,omitempty"`
	Identifier string    `json:"issue_identifier,omitempty"`
	At         time.Time `json:"timestamp,omitzero"`
	Payload    Payload   `json:"payload"`
}

type milestone struct {
	State     model.State  `json:"state,omitempty"`
	Reason    model.Reason `json:"reason,omitempty"`
	Attempt   int64        `json:"attempt_id,omitempty"`
	Outcome   string       `json:"outcome,omitempty"`
	TokensIn  *int64       `json:"tokens_in,omitempty"`
	TokensOut *int64       `json:"tokens_out,omitempty"`
}

func (s *Server) batchAfter(place control.Place) (batch, error) {
	const most = 500
	found, err := control.Feed(s.desk.Project, place, most)
	b := batch{end: place, full: len(found) == most}
	for _, m := range found {
		out := streamed[milestone]{Type: "IssueCreated", IssueID: m.Issue.TrackerID(), Identifier: m.Issue.Identifier, At: m.Event.At}
		switch detail := m.Event.Detail; {
		case detail == nil:
		case m.Run != nil:
			out.Type, out.Payload = "AgentFinished", milestone{Attempt: m.Run.ID, Outcome: detail.Status}
			if used := &m.Run.Usage; m.Run.Kind == model.LandRun {
				out.Type = "LandingFinished"
			} else if used.Counted {
				out.Payload.TokensIn, out.Payload.TokensOut = &used.Input, &used.Output
			}
		case model.State(detail.Status) == model.InProgress && m.Event.By == model.ByPodium:
			out.Type, out.Payload = "AgentStarted", milestone{State: model.InProgress, Attempt: m.Event.Run}
		default:
			out.Type, out.Payload = "IssueMoved", milestone{State: model.State(detail.Status), Reason: detail.Reason}
		}
		data, _ := json.Marshal(out)
		b.text, b.end = fmt.Appendf(b.text, "id: %s\ndata: %s\n\n", m.Place, data), m.Place
	}
	return b, err
}

type statusKey struct{}

// statusUpdate has no id: it is no part of the feed, and only the newest matters.
func (s *Server) statusUpdate(view *desk.View) ([]byte, error) {
	st, err := s.stateOf(view)
	if err != nil {
		return nil, err
	}
	type payload struct {
		Counts counts `json:"counts"`
		Stats  stats  `json:"stats"`
		Paused bool   `json:"paused"`
	}
	data, err := json.Marshal(streamed[payload]{Type: "StatusUpdate", Payload: payload{st.Counts, st.Stats, st.Paused}})
	return fmt.Appendf(nil, "data: %s\n\n", data), err
}
