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
	// polled is the link that stamps came from.
	polled *link
	// stamps holds those of the entries that have been dealt with.
	stamps map[string]string
	polls  int
	fullAt time.Time
	// behind says that a poll failed, and what its scan found may be lost.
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
			return nil
		case err != nil && first && (once || tracker.NeedsPerson(err)):
			return err
		case err != nil:
			failures++
		default:
			failures = 0
		}
		m.publish(err)
		select {
		case <-ctx.Done():
			return nil
		case <-m.reconfigured:
		case <-time.After(m.pause(failures)):
		}
	}
}

func (m *Mirror) pause(failures int) time.Duration {
	pause := m.workflow.Load().Polling.Interval
	if until := m.gate.CoolUntil(); !until.IsZero() {
		return time.Until(until)
	}
	if failures > 0 {
		return min(pause, time.Second<<min(failures, 10))
	}
	for _, quota := range m.gate.Quotas() {
		if quota.Left < quota.Limit/reserveShare {
			return max(pause, min(reserveShare*pause, time.Until(quota.ResetsAt)))
		}
	}
	return pause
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
		c.Sync = model.Sync{ReadAt: c.Sync.ReadAt, Failure: failure, CoolUntil: m.gate.CoolUntil(), Quotas: m.gate.Quotas()}
		if failure == nil {
			c.Sync.ReadAt = time.Now()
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
		maps.Copy(m.stamps, read.stamps)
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
		m.polled, m.stamps, m.polls, m.fullAt = l, map[string]string{}, 0, time.Now()
	}
	read = reading{began: time.Now(), stamps: map[string]string{}}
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
// own way to that, and notes the ids of the others, and the new stamps, in read.
func (m *Mirror) choose(tx *store.Tx, l *link, listing tracker.Listing, read *reading) (entries []tracker.Entry, err error) {
	if err := tx.Refresh(&m.snapshot); err != nil {
		return nil, err
	}
	// changed holds both ids and identifiers, since a blocker may be known by either.
	listed, chosen, changed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	// A ticket that is listed twice is newer the second time.
	for _, entry := range slices.Backward(listing.Entries) {
		repeated := listed[entry.ID]
		if listed[entry.ID] = true; repeated || m.stamps[entry.ID] == entry.Stamp {
			continue
		}
		read.stamps[entry.ID], changed[entry.ID], changed[model.Fold(entry.Identifier)] = entry.Stamp, true, true
		if !entry.Candidate {
			if known, err := tx.IssueOfTicket(entry.ID); err != nil {
				return nil, err
			} else if known == nil {
				continue
			}
		}
		if chosen[entry.ID] = true; entry.Read != nil {
			entries = append(entries, entry)
		} else {
			read.asked = append(read.asked, entry.ID)
		}
	}
	ask := func(ticket *model.Ticket) {
		if !chosen[ticket.ID] {
			read.asked, chosen[ticket.ID] = append(read.asked, ticket.ID), true
		}
	}
	var open, blocked []*model.Ticket
	for _, issue := range m.snapshot.Issues {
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
			ask(ticket)
		}
		if issue.State.Active() && len(ticket.Awaits)+len(issue.BlockedBy) > 0 {
			blocked = append(blocked, ticket)
		}
	}
	for _, ticket := range open {
		if slices.ContainsFunc(ticket.Blockers, func(b model.Blocker) bool { return changed[b.ID] || changed[model.Fold(b.Identifier)] }) {
			ask(ticket)
		}
	}
	for _, ticket := range m.nextBlocked(blocked) {
		ask(ticket)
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
