package tickets

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/store"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// reading is the result of some requests, all of which succeeded.
type reading struct {
	began time.Time
	// asked are the tickets that were asked for by id. One with no record is gone.
	asked   []string
	records []*tracker.Record
	// comments are those of the one record.
	comments []tracker.Comment
	entries  map[string]tracker.Entry
	// named says that a person has asked for the one record, in whatever state it is.
	named bool
}

// update is one issue as a reading changes it.
type update struct {
	before model.Issue
	issue  *model.Issue
}

func (m *Mirror) store(l *link, read reading) error {
	if len(read.asked)+len(read.records) == 0 {
		return nil
	}
	var updates []update
	m.mu.Lock()
	err := m.project.Store.Update(func(tx *store.Tx) (err error) {
		updates, err = m.apply(tx, l, read)
		return err
	})
	if err != nil {
		updates = nil
	}
	for _, u := range updates {
		m.readAt[u.issue.Ticket.ID] = read.began
	}
	m.mu.Unlock()
	for _, u := range updates {
		issue := u.issue
		if u.before.State != issue.State && u.before.Worked() {
			m.log.Info(string(issue.State)+": "+cmp.Or(issue.Detail, "its ticket was moved to "+issue.Ticket.State), issue.Attr(), "state", issue.State)
		}
		if m.Closed != nil && issue.Ticket.Phase.Terminal() && issue.State.Closed() && !u.before.Ticket.Phase.Terminal() {
			m.Closed(issue)
		}
	}
	return err
}

func (m *Mirror) apply(tx *store.Tx, l *link, read reading) (updates []update, err error) {
	wf, answered := m.workflow.Load(), map[string]bool{}
	// Oldest first, so that the board lists them so.
	slices.SortStableFunc(read.records, func(a, b *tracker.Record) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Number, b.Number))
	})
	for _, record := range read.records {
		answered[record.ID], record.Tracker = true, l.settings.Kind
		if err := record.Check(); err != nil {
			m.log.Warn("passed over", "error", err)
			continue
		}
		issue, err := issueFor(tx, record, wf, read.named)
		if err != nil {
			return nil, err
		}
		if issue == nil {
			continue
		}
		// A slow read, or a list that lags, must not undo a newer one. It may yet have seen more, so the next poll looks again.
		if m.readAt[record.ID].After(read.began) || record.UpdatedAt.Before(issue.Ticket.UpdatedAt) && !record.UpdatedAt.IsZero() {
			delete(read.entries, record.ID)
			continue
		}
		updates = append(updates, update{*issue, issue})
		if err := m.absorb(tx, l, issue, record, read.comments); err != nil {
			return nil, err
		}
	}
	for _, id := range read.asked {
		if answered[id] || m.readAt[id].After(read.began) {
			continue
		}
		issue, err := tx.IssueOfTicket(id)
		if err != nil {
			return nil, err
		}
		if issue != nil {
			updates = append(updates, update{*issue, issue})
			gone := *issue.Ticket
			gone.Phase = model.PhaseGone
			plan.Follow(issue, gone, wf)
		}
	}
	// Links are made last: a blocker may be later in the same reading.
	for _, u := range updates {
		if err := save(tx, &u.before, u.issue); err != nil {
			return nil, err
		}
	}
	for _, u := range updates {
		unlinked := *u.issue
		if err := relink(tx, u.issue, wf); err != nil {
			return nil, err
		}
		if err := save(tx, &unlinked, u.issue); err != nil {
			return nil, err
		}
	}
	return updates, nil
}

func save(tx *store.Tx, before, issue *model.Issue) error {
	switch {
	case issue.State != before.State:
		return tx.SaveMove(issue, model.ByTracker)
	case sameStored(before, issue):
		return nil
	}
	return tx.Save(issue)
}

// issueFor finds or files the issue of a ticket. It returns nil for a new ticket that is not for Podium, unless a person has named it.
func issueFor(tx *store.Tx, record *tracker.Record, wf *workflow.Workflow, named bool) (*model.Issue, error) {
	issue, err := tx.IssueOfTicket(record.ID)
	if issue != nil || err != nil || !named && (record.Phase != model.PhaseActive || record.Unfit != "") {
		return issue, err
	}
	identifier := record.Identifier
	if issue, err = tx.IssueNamed(identifier); err != nil {
		return nil, err
	}
	if issue != nil && issue.Ticket != nil && record.Repo != "" {
		// It was taken off the project and put back, or the workflow has gone from one GitHub tracker to the other.
		issue.Ticket.ID, issue.Ticket.Tracker, issue.Ticket.UpdatedAt = record.ID, record.Tracker, time.Time{}
		return issue, cmp.Or(tx.BindTicket(issue), tx.Save(issue))
	}
	if issue != nil {
		identifier += "@" + model.Short(record.ID)
	}
	ticket := record.Ticket
	ticket.Vouched = record.Stranger == "" || record.Endorsed
	draft := draftOf(record, &wf.Tracker)
	draft.Identifier, draft.Ticket, draft.CreatedAt = identifier, &ticket, record.CreatedAt
	plan.Admit(&draft.Issue)
	if err := draft.File(tx, model.ByTracker); err != nil {
		return nil, err
	}
	return &draft.Issue, tx.BindTicket(&draft.Issue)
}

// draftOf puts a ticket's fields into their stored form. The tracker's limits are not ours, so what is too long is cut.
func draftOf(record *tracker.Record, settings *workflow.Tracker) board.Draft {
	const name = board.MaxTitle - len("…")
	draft := board.Draft{Description: model.Clip(record.Description, model.MaxText-len("…")), Issue: model.Issue{
		Title: model.Clip(record.Title, name), Assignee: model.Clip(record.Assignee, name), Priority: record.Priority,
		Labels: slices.Clone(record.Labels), Type: settings.TypeOf(record.Labels),
	}}
	_ = draft.Clean() // Nothing is left that it could refuse.
	return draft
}

// absorb gives an issue what its ticket says now.
func (m *Mirror) absorb(tx *store.Tx, l *link, issue *model.Issue, record *tracker.Record, comments []tracker.Comment) error {
	was, draft := *issue, draftOf(record, l.settings)
	ticket := record.Ticket
	ticket.TicketNotes = was.Ticket.TicketNotes
	accepted := record.Stranger == "" || record.Endorsed
	// A stranger could otherwise start work again and again, by closing and reopening.
	ticket.Vouched = accepted || ticket.Vouched && !ticket.Phase.Terminal()
	issue.Priority, issue.Labels, issue.Assignee = draft.Priority, draft.Labels, draft.Assignee
	if !issue.Worked() {
		issue.Type = cmp.Or(ticket.Type, draft.Type)
	}
	var news []string
	// Once a stranger's text is accepted, their edits are not.
	if accepted || !was.Ticket.Vouched {
		texts, err := tx.Texts(issue.ID)
		if issue.Title = draft.Title; err == nil && texts.Description != draft.Description {
			err, news = tx.SetDescription(issue, draft.Description), append(news, "The ticket's description now reads:\n\n"+draft.Description)
		}
		if err != nil {
			return err
		}
	}
	stayed := model.Fold(ticket.State) == model.Fold(was.Ticket.State)
	// Podium's own moves take a ticket out of the active states while it is still at work.
	inHand := ticket.Phase == model.PhaseWaiting && stayed && issue.State != model.Backlog && !issue.State.Closed()
	if record.Finished != "" && (ticket.Phase == model.PhaseActive || inHand) {
		plan.Reconcile(issue, ticket, record.End, record.Finished)
		if stayed && was.State.Closed() {
			return nil
		}
		return m.close(tx, l, issue, record.Finished)
	}
	plan.Follow(issue, ticket, m.workflow.Load())
	if issue.State == model.Todo && was.State != model.Todo && was.State != model.Retry && was.Worked() {
		news = append(news, "The ticket was moved back to "+ticket.State+". Go on with it, minding any new comments.")
	}
	// An agent that leads may have made the change itself. One that has not begun reads it in its prompt.
	listens := m.workflow.Load().Lifecycle == workflow.Managed && !issue.State.Closed() && (issue.Work.Head != "" || issue.Work.Conversation != "")
	// A stranger's text would wait in the inbox, unseen by whoever later accepts the ticket.
	if listens && len(news) > 0 && ticket.Vouched {
		if err := tx.Tell(issue, model.ByTracker, strings.Join(news, "\n\n")); err != nil {
			return err
		}
	}
	return hear(tx, issue, comments)
}

// close moves a ticket that needs no more work to a terminal state.
func (m *Mirror) close(tx *store.Tx, l *link, issue *model.Issue, why string) error {
	at := slices.IndexFunc(l.settings.Terminal, l.has)
	if at < 0 {
		return nil
	}
	m.log.Info("needs no more work, and is moved to "+l.settings.Terminal[at]+": "+why, issue.Attr(), "event", "tracker-terminal-candidate-reconciled")
	return tx.WriteTicket(issue, model.TicketWrite{State: issue.State, To: l.settings.Terminal[at]})
}

// maxComment is how much of one comment reaches the agent.
const maxComment = 20 << 10

func hear(tx *store.Tx, issue *model.Issue, comments []tracker.Comment) error {
	for _, comment := range comments {
		if slices.Contains(issue.Ticket.Heard, comment.ID) || strings.TrimSpace(comment.Body) == "" {
			continue
		}
		noteHeard(issue.Ticket, comment.ID)
		if err := board.Tell(tx, issue, comment.Author+" (a comment on the ticket)", model.Clip(comment.Body, maxComment)); err != nil {
			return err
		}
	}
	return nil
}

func noteHeard(ticket *model.Ticket, id string) {
	ticket.Heard = append(slices.Clip(ticket.Heard[max(0, len(ticket.Heard)-2*tracker.MaxComments):]), id)
}

// sameStored spares the store, and all who watch it, a write that changes nothing.
func sameStored(a, b *model.Issue) bool {
	x, _ := json.Marshal(a)
	y, _ := json.Marshal(b)
	return bytes.Equal(x, y)
}
