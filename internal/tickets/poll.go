package tickets

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/tracker"
)

// Some changes leave no trace that a cheap scan could see: a blocker elsewhere that
// closes, a new link, a deletion. Every so many polls, more is read.
const (
	pollsPerBlocked = 4
	blockedPerPoll  = 20
	pollsPerFull    = 60
	fullAtLeast     = 30 * time.Minute
	// Below a tenth of a quota, polls slow down by that factor, and leave the rest to writes and agents.
	reserveShare = 10
)

// poller is what one poll leaves for the next.
type poller struct {
	// polled is the link that entries came from.
	polled *link
	// entries are those that have been dealt with, by id.
	entries map[string]tracker.Entry
	polls   int
	fullAt  time.Time
	// behind asks for a whole scan, as when a poll failed and what its scan found may be lost.
	behind bool
	// lastBlocked is where the round of blocked tickets has got to.
	lastBlocked string
	snapshot    model.Snapshot
	failure     string
}

// Run polls until ctx ends. It returns early only if the first poll fails in a way
// that takes a person to mend, or with once in any way.
func (m *Mirror) Run(ctx context.Context, once bool) error {
	for failures, first := 0, true; ; first = false {
		err := m.Poll(ctx)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // the poll was cut short by the end
		case err != nil && first && (once || tracker.NeedsPerson(err)):
			return err
		case err != nil:
			failures++
		default:
			failures = 0
		}
		m.publish(err)
		usual, least := m.pause(failures)
		if !m.wait(ctx, usual, least) {
			return nil
		}
	}
}

// Once is one poll, of which `podium status` then tells.
func (m *Mirror) Once(ctx context.Context) error {
	err := m.Poll(ctx)
	if err == nil {
		m.publish(nil)
	}
	return err
}

// wait returns false if ctx ends. A call to Wake cuts it short, but to no less than least.
func (m *Mirror) wait(ctx context.Context, usual, least time.Duration) bool {
	earliest := time.After(least)
	select {
	case <-ctx.Done():
	case <-time.After(usual):
	case <-m.reconfigured:
	case <-m.woken:
		m.behind = true // A scan of a part might miss what was announced.
		select {
		case <-ctx.Done():
		case <-earliest:
		}
	}
	return ctx.Err() == nil
}

// Wake has the next poll come at once.
func (m *Mirror) Wake() { m.woken.Ring() }

// pause is the usual wait after a poll, and the least, which keeps a flood of webhooks from using up the quota.
func (m *Mirror) pause(failures int) (usual, least time.Duration) {
	usual = m.workflow.Load().Polling.Interval
	if until := m.gate.CoolUntil(); !until.IsZero() {
		return time.Until(until), time.Until(until)
	}
	if failures > 0 {
		usual = min(usual, time.Second<<min(failures, 10))
		return usual, usual
	}
	least = min(usual, time.Second)
	for _, quota := range m.gate.Quotas() {
		if quota.Left < quota.Limit/reserveShare {
			usual = max(usual, min(reserveShare*usual, time.Until(quota.ResetsAt)))
			return usual, usual
		} else if quota.Left < quota.Limit/2 {
			least = usual
		}
	}
	return usual, least
}

// publish tells the planner, and `podium status`, how the last poll went.
func (m *Mirror) publish(err error) {
	var failure *model.Error
	if err != nil {
		failure = &model.Error{Code: model.CodeInternal, Message: err.Error()}
		if known, ok := errors.AsType[*model.Error](err); ok {
			failure.Code, failure.Path = known.Code, known.Path
		}
	}
	switch {
	case failure != nil && failure.Code != m.failure:
		m.failure = failure.Code
		m.log.Warn("cannot read the tracker; running agents go on, and no ticket starts", "error", err)
	case failure == nil && m.failure != "":
		m.failure = ""
		m.log.Info("the tracker can be read again")
	}
	err = m.project.Store.ChangeControls(func(c *model.Controls) {
		c.Sync = model.Sync{ReadAt: c.Sync.ReadAt, Reads: c.Sync.Reads, Failure: failure, CoolUntil: m.gate.CoolUntil(), Quotas: m.gate.Quotas()}
		if failure == nil {
			c.Sync.ReadAt, c.Sync.Reads = time.Now(), c.Sync.Reads+1
		}
	})
	if err != nil {
		m.log.Debug("cannot record the poll", "error", err)
	}
}

// Poll reads what has changed in the tracker, and stores all of it or none.
func (m *Mirror) Poll(ctx context.Context) error {
	l, read, err := m.read(ctx)
	if err == nil {
		err = m.store(l, read)
	}
	if m.behind = err != nil; err == nil {
		maps.Copy(m.entries, read.entries)
		m.polls++
	} else if tracker.NeedsPerson(err) {
		m.disconnect()
	}
	return err
}

// Preview returns what the store would hold after a poll, and changes nothing.
func (m *Mirror) Preview(ctx context.Context) (snapshot *model.Snapshot, err error) {
	l, read, err := m.read(ctx)
	if err != nil {
		return nil, err
	}
	err = m.project.Store.Rehearse(func(tx *store.Tx) error {
		if _, err = m.apply(tx, l, read); err == nil {
			snapshot, err = tx.Snapshot()
		}
		return err
	})
	if err == nil {
		snapshot.Controls.Sync = model.Sync{}
	}
	return snapshot, err
}

func (m *Mirror) read(ctx context.Context) (l *link, read reading, err error) {
	if l, err = m.connect(ctx); err != nil {
		return nil, read, err
	}
	full := l != m.polled || m.polls >= pollsPerFull || time.Since(m.fullAt) >= fullAtLeast
	if full {
		m.polled, m.entries, m.polls, m.fullAt = l, map[string]tracker.Entry{}, 0, time.Now()
	}
	read = reading{began: time.Now(), entries: map[string]tracker.Entry{}}
	listing, err := l.Scan(ctx, full || m.behind)
	if err != nil {
		return nil, read, err
	}
	var entries []tracker.Entry
	err = m.project.Store.View(func(tx *store.Tx) (err error) {
		entries, err = m.choose(tx, l, listing, &read)
		return err
	})
	for _, entry := range entries {
		record, err := entry.Read(ctx)
		if read.records = append(read.records, record); err != nil {
			return nil, read, err
		}
	}
	if err == nil && len(read.asked) > 0 {
		var asked []*tracker.Record
		asked, err = l.Get(ctx, read.asked)
		read.records = append(read.records, asked...)
	}
	return l, read, err
}

// choose picks the tickets to read whole. It returns the entries that have their
// own way to that, and notes the ids of the others, and the changed entries, in read.
func (m *Mirror) choose(tx *store.Tx, l *link, listing tracker.Listing, read *reading) (entries []tracker.Entry, err error) {
	if err := tx.Refresh(&m.snapshot); err != nil {
		return nil, err
	}
	// changed holds both ids and identifiers, since a blocker may be known by either.
	listed, chosen, changed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	pick := func(entry tracker.Entry) {
		switch {
		case chosen[entry.ID]:
		case entry.Read != nil:
			entries = append(entries, entry)
		default:
			read.asked = append(read.asked, entry.ID)
		}
		chosen[entry.ID] = true
	}
	// A ticket that is listed twice is newer the second time.
	for _, entry := range slices.Backward(listing.Entries) {
		repeated := listed[entry.ID]
		if listed[entry.ID] = true; repeated || m.entries[entry.ID].Stamp == entry.Stamp {
			continue
		}
		read.entries[entry.ID], changed[entry.ID], changed[model.Fold(entry.Identifier)] = entry, true, true
		if !entry.Candidate {
			if known, err := tx.IssueOfTicket(entry.ID); err != nil {
				return nil, err
			} else if known == nil {
				continue
			}
		}
		pick(entry)
	}
	var open, blocked []*model.Ticket
	for _, issue := range m.snapshot.InOrder {
		ticket := issue.Ticket
		if ticket == nil || ticket.Tracker != l.settings.Kind || issue.State.Closed() || ticket.Phase == model.PhaseGone {
			continue
		}
		open = append(open, ticket)
		vanished := listing.Complete && !listed[ticket.ID] && !ticket.Phase.Terminal() && (issue.State != model.Backlog || issue.Worked() || ticket.Wanted())
		if vanished {
			changed[ticket.ID], changed[model.Fold(ticket.Identifier)] = true, true
		}
		if vanished || issue.LiveRun != 0 {
			pick(tracker.Entry{ID: ticket.ID})
		}
		if issue.State.Active() && len(ticket.Awaits)+len(issue.BlockedBy) > 0 {
			blocked = append(blocked, ticket)
		}
	}
	dependants := slices.DeleteFunc(open, func(ticket *model.Ticket) bool {
		return !slices.ContainsFunc(ticket.Blockers, func(b model.Blocker) bool { return changed[b.ID] || changed[model.Fold(b.Identifier)] })
	})
	// The scan has just shown that these are themselves as they were.
	for _, ticket := range append(dependants, m.nextBlocked(blocked)...) {
		pick(tracker.Entry{ID: ticket.ID, Read: m.entries[ticket.ID].Read})
	}
	return entries, nil
}

// nextBlocked goes round the blocked tickets, a few at a time.
func (m *Mirror) nextBlocked(blocked []*model.Ticket) []*model.Ticket {
	if m.polls%pollsPerBlocked != pollsPerBlocked-1 || len(blocked) == 0 {
		return nil
	}
	slices.SortFunc(blocked, func(a, b *model.Ticket) int { return cmp.Compare(a.ID, b.ID) })
	from := max(0, slices.IndexFunc(blocked, func(t *model.Ticket) bool { return t.ID > m.lastBlocked }))
	turn := slices.Concat(blocked[from:], blocked[:from])[:min(len(blocked), blockedPerPoll)]
	m.lastBlocked = turn[len(turn)-1].ID
	return turn
}
