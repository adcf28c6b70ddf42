package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"podium/internal/model"
	"podium/internal/store"
)

// Filter selects events. An empty field selects all.
type Filter struct {
	Kinds  []model.EventKind `json:"kinds,omitempty" jsonschema:"such as message, done or error"`
	From   []string          `json:"from,omitempty"`
	To     string            `json:"to,omitempty" jsonschema:"events for this name, and broadcasts"`
	Thread string            `json:"thread,omitempty"`
	Action string            `json:"action,omitempty"`
	// Progress includes progress events, which are left out even if Kinds names them.
	Progress bool `json:"include_progress,omitempty"`
}

func (f *Filter) check(c *Channel) error {
	for _, kind := range f.Kinds {
		if !slices.Contains(model.EventKinds(), kind) {
			return model.Errorf(model.CodeInvalid, "Invalid --kind '%s'. Must be one of: %v", kind, model.EventKinds())
		}
	}
	if f.Thread+f.Action == "" {
		return nil
	}
	if f.Action != "" && f.Action != renameAction && !slices.Contains(actions, f.Action) {
		return unknownAction(f.Action)
	}
	return c.requireForum("--thread and --action")
}

func (f *Filter) matches(e *model.Event) bool {
	switch {
	case len(f.Kinds) > 0 && !slices.Contains(f.Kinds, e.Kind), e.Kind == model.EventProgress && !f.Progress, len(f.From) > 0 && !slices.Contains(f.From, e.By):
		return false
	case f.Thread+f.Action != "" && (e.Kind != model.EventThread || e.Topic == nil || e.Thread != cmp.Or(f.Thread, e.Thread) || e.Action != cmp.Or(f.Action, e.Action)):
		return false
	case f.To == "exclusive":
		return len(e.To) > 0
	default:
		return f.To == "" || len(e.To) == 0 || slices.Contains(e.To, f.To)
	}
}

// pageSize bounds what is read in one transaction, and held at once.
const pageSize = 200

// Page is some events, oldest first.
type Page struct {
	Events []*model.Event `json:"events"`
	// Next is the since for reading on, and More says that there is more already.
	Next int64 `json:"next"`
	More bool  `json:"more,omitempty"`
	// Forum says that the channel is one.
	Forum bool `json:"forum,omitempty"`
	// TimedOut ends a wait that was not met; Missing is who it still waited for.
	TimedOut bool     `json:"timed_out,omitempty"`
	Missing  []string `json:"missing,omitempty"`
}

// Query asks for a page of a channel.
type Query struct {
	Who
	Filter
	Since int64 `json:"since,omitempty" jsonschema:"only events after this seq"`
	Last  int   `json:"last,omitempty" jsonschema:"only the newest so many"`
	Block bool  `json:"block,omitempty" jsonschema:"wait until there is an event after since"`
}

// Read returns the next page, or the last events.
func (t talker) Read(ctx context.Context, q Query) (*Page, error) {
	c, err := t.open(q.Who)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(q.check(c), reconcile(c.home)); err != nil {
		return nil, err
	}
	page := &Page{Events: []*model.Event{}, Next: q.Since, Forum: c.Type == model.Forum}
	if q.Last > 0 {
		return page, c.readLast(q, page)
	}
	step := func() (bool, error) {
		events, err := c.advance(&page.Next, q.Kinds)
		page.More = len(events) == pageSize
		page.Events = append(page.Events, slices.DeleteFunc(events, func(e *model.Event) bool { return !q.matches(e) })...)
		return page.Next > q.Since, err
	}
	if moved, err := step(); moved || err != nil || !q.Block {
		return page, err
	}
	return page, c.until(ctx, step)
}

// until is the store's, and also notices workers that die meanwhile.
func (c *Channel) until(ctx context.Context, done func() (bool, error)) error {
	return c.home.Store.Until(ctx, func() (bool, error) {
		if err := reconcile(c.home); err != nil {
			return false, err
		}
		return done()
	})
}

// newest is the number of the channel's last event. It fails if the channel has been removed.
func (c *Channel) newest(tx *store.Tx) (int64, error) {
	now, err := tx.Channel(c.Name)
	if err == nil && (now == nil || now.ID != c.ID && c.Type != model.IssueChannel) {
		return 0, model.Errorf(model.CodeNotFound, "Channel '%s' has been removed", c.Name)
	}
	last, edgeErr := tx.Edge(c.ID, true)
	return last.Seq, cmp.Or(err, edgeErr)
}

// advance reads a page of some kinds after a cursor, and moves the cursor past all that it has looked at.
func (c *Channel) advance(cursor *int64, kinds []model.EventKind) ([]*model.Event, error) {
	return store.Get(c.home.Store, func(tx *store.Tx) ([]*model.Event, error) {
		end, err := c.newest(tx)
		if err != nil || end <= *cursor {
			return nil, err
		}
		events, err := tx.Events(c.ID, store.Window{After: *cursor, Kinds: kinds, Limit: pageSize})
		if *cursor = end; len(events) == pageSize {
			*cursor = events[pageSize-1].Seq
		}
		return events, err
	})
}

func (c *Channel) readLast(q Query, page *Page) error {
	return c.home.Store.View(func(tx *store.Tx) error {
		end, err := c.newest(tx)
		page.Next = max(end, q.Since)
		for window := (store.Window{After: q.Since, Through: end, Kinds: q.Kinds, Newest: true, Limit: min(q.Last, pageSize)}); err == nil && window.Through > 0; window.Limit = pageSize {
			var events []*model.Event
			if events, err = tx.Events(c.ID, window); len(events) == 0 {
				break
			}
			window.Through = events[len(events)-1].Seq - 1
			page.Events = append(page.Events, slices.DeleteFunc(events, func(e *model.Event) bool { return !q.matches(e) })...)
			if len(page.Events) >= q.Last {
				page.Events = page.Events[:q.Last]
				break
			}
		}
		slices.Reverse(page.Events)
		return err
	})
}

// Watch is what to wait for.
type Watch struct {
	Who
	Filter
	// Since, if set, is where to look from. Otherwise a wait sees what comes from
	// now on, and also what has come in reply to the waiter's last messages.
	Since   *int64 `json:"since,omitempty" jsonschema:"look from after this seq; by default, from your last message"`
	All     bool   `json:"all,omitempty" jsonschema:"wait for an event from each name in from"`
	Timeout int64  `json:"timeout_ms,omitempty"`
}

var errTimeout = errors.New("timeout")

// Wait returns the first event that matches, or with All the first from each author.
func (t talker) Wait(ctx context.Context, w Watch) (*Page, error) {
	c, err := t.open(w.Who)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(RequireName("agent", w.As), w.check(c)); err != nil {
		return nil, err
	}
	if w.All && len(w.From) == 0 {
		return nil, model.Errorf(model.CodeInvalid, "--all requires --from <a,b,...>")
	}
	if w.To = cmp.Or(w.To, w.As); len(w.Kinds) == 0 {
		w.Kinds = append(model.MeaningfulKinds(), model.EventProgress)
	}
	replies, err := store.Get(c.home.Store, func(tx *store.Tx) (*replies, error) { return c.expect(tx, &w) })
	if err != nil {
		return nil, err
	}
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(w.Timeout)*time.Millisecond, errTimeout)
		defer cancel()
	}
	page := &Page{Events: []*model.Event{}, Next: replies.start}
	if w.All {
		page.Missing = slices.Compact(slices.Sorted(slices.Values(w.From)))
	}
	err = c.until(ctx, func() (bool, error) {
		for {
			events, err := c.advance(&page.Next, w.Kinds)
			for _, e := range events {
				if e.By == w.As || !w.matches(e) || w.All && !slices.Contains(page.Missing, e.By) || !replies.take(e) {
					continue
				}
				page.Events, page.Missing = append(page.Events, e), slices.DeleteFunc(page.Missing, func(name string) bool { return name == e.By })
				if len(page.Missing) == 0 {
					page.Next = e.Seq
					return true, nil
				}
			}
			if err != nil || len(events) < pageSize {
				return false, err
			}
		}
	})
	if page.TimedOut = errors.Is(err, errTimeout); page.TimedOut {
		return page, nil // What it did see is not used up, so the same wait can be made again.
	} else if err != nil {
		return nil, err
	}
	return page, replies.save(c, w.As)
}

// replies keeps a wait from missing the reply to a message that came before it
// began, and from taking an earlier turn's for it.
type replies struct {
	// start is where to look from, and present the last event when the wait began.
	start, present int64
	// open maps a recipient, or "" for all, to the request that is owed a reply.
	open  map[string]*model.Request
	taken map[string]*model.Request
}

func (c *Channel) expect(tx *store.Tx, w *Watch) (*replies, error) {
	r := &replies{open: map[string]*model.Request{}, taken: map[string]*model.Request{}}
	if w.Since != nil {
		r.start = *w.Since
		return r, nil
	}
	requests, err := tx.Requests(c.ID, w.As)
	if err != nil {
		return nil, fmt.Errorf("read what %s has sent: %w", w.As, err)
	}
	if requests, err = c.spread(tx, requests); err != nil {
		return nil, err
	}
	r.present, err = c.newest(tx)
	r.start = r.present
	for _, request := range requests {
		// Unless the wait names who, it is for the last message alone.
		if slices.Contains(w.From, request.To) || request.Seq == requests[0].Seq {
			r.open[request.To], r.start = request, min(r.start, request.Seen)
		}
	}
	return r, err
}

// spread counts the waiter's last broadcast as a message to each worker that took a turn on it.
// The requests come, and stay, newest first.
func (c *Channel) spread(tx *store.Tx, requests []*model.Request) ([]*model.Request, error) {
	i := slices.IndexFunc(requests, func(r *model.Request) bool { return r.To == "" })
	if i < 0 {
		return requests, nil
	}
	// Without workers there is no need to search the log.
	if workers, err := tx.Workers(c.ID); err != nil || len(workers) == 0 {
		return requests, err
	}
	spawns, err := tx.Events(c.ID, store.Window{Kinds: []model.EventKind{model.EventSpawned}, Newest: true})
	broadcast, met := requests[i].Seq, map[string]bool{}
	for _, spawn := range spawns {
		if spawn.Life == nil || met[spawn.As] {
			continue
		}
		if met[spawn.As] = true; spawn.InboxPolicy != broadcastAndExplicit || spawn.Seq > broadcast {
			continue
		}
		requests = slices.DeleteFunc(requests, func(r *model.Request) bool { return r.To == spawn.As && r.Seq < broadcast })
		if !slices.ContainsFunc(requests, func(r *model.Request) bool { return r.To == spawn.As }) {
			requests = slices.Insert(requests, i, &model.Request{To: spawn.As, Seq: broadcast, Seen: broadcast})
		}
	}
	return requests, err
}

// take reports whether an event is news to the waiter, and notes it as seen.
func (r *replies) take(e *model.Event) bool {
	author := cmp.Or(e.Worker, e.By)
	request := cmp.Or(r.open[author], r.open[""])
	if request == nil {
		return e.Seq > r.present
	}
	// A worker that ignores broadcasts owes none a reply, so only a message to it rules out its earlier turns.
	// An issue's first turn answers no message, so it has only an id.
	ofEarlierTurn := (e.InputSeq != 0 || e.TurnID != "") && e.InputSeq < request.Seq && e.Kind != model.EventInterrupted
	if e.Seq <= request.Seen || request.To != "" && ofEarlierTurn {
		return false
	}
	request.Seen, r.taken[request.To] = e.Seq, request
	return true
}

func (r *replies) save(c *Channel, waiter string) error {
	if len(r.taken) == 0 {
		return nil
	}
	return c.home.Store.Update(func(tx *store.Tx) (err error) {
		for request := range maps.Values(r.taken) {
			err = cmp.Or(err, tx.SaveRequest(c.ID, waiter, *request))
		}
		return err
	})
}
