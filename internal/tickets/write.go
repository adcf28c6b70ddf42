package tickets

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/tracker"
)

// Takes implements outbox.Courier.
func (m *Mirror) Takes(notice *model.Notice) bool { return notice.Write != nil }

// Deliver implements outbox.Courier. A write is kept through any outage, and
// dropped only if the tracker says that it can never be made, or goes on denying it.
func (m *Mirror) Deliver(ctx context.Context, notice *model.Notice) error {
	if err := m.workflow.Load().Tracker.RequireWritable(); err != nil {
		// A move is skipped. A comment was approved before the setting was made, and is kept.
		if notice.Write.Body == "" {
			return nil
		}
		return err
	}
	issue, err := m.issue(notice.Write.Issue)
	if err != nil {
		return err
	}
	l, err := m.connect(ctx)
	if err == nil && issue.Ticket.Tracker == l.settings.Kind && issue.Ticket.Phase != model.PhaseGone {
		if notice.Write.Body != "" {
			err = m.comment(ctx, l, issue, notice)
		} else {
			err = m.move(ctx, l, issue, notice.Write)
		}
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return m.weigh(issue, notice, err)
}

// deniedFor is how long a write is kept that the token may not make. A person has
// the morning to grant the right, but a locked ticket's writes do not wait for ever.
const deniedFor = model.Day

// weigh says what became of a write that failed, and returns nil if it is given up.
func (m *Mirror) weigh(issue *model.Issue, notice *model.Notice, failure error) error {
	denied := tracker.HasStatus(failure, http.StatusForbidden, http.StatusNotFound)
	switch earlier := issue.Ticket.Denied; {
	case tracker.HasStatus(failure, http.StatusGone, http.StatusUnprocessableEntity):
		m.warn(issue, "the tracker refuses a write to its ticket, which is dropped", failure)
		return nil
	case denied && earlier == nil:
		m.warn(issue, "the token may not write to its ticket; grant that within a day, or the write is dropped", failure)
		denial := &model.Denial{Since: time.Now(), Why: m.project.Redactor.Redact(failure.Error())}
		return errors.Join(failure, m.note(issue, func(ticket *model.Ticket) { ticket.Denied = denial }))
	case denied && time.Since(earlier.Since) >= deniedFor:
		m.warn(issue, "the tracker has denied writes to its ticket for a day, so one is dropped", failure)
		return nil
	case notice.Tries == 0:
		m.warn(issue, "cannot write to its ticket; the write is kept, and tried again", failure)
	}
	return failure
}

func (m *Mirror) warn(issue *model.Issue, text string, cause error) {
	m.log.Warn(text, issue.Attr(), "error", cause)
	warning := &model.Progress{Kind: model.ProgressWarning, Text: text + ": " + cause.Error()}
	m.project.Store.Post(issue.ID, model.Event{Kind: model.EventProgress, By: model.ByPodium, Payload: model.Payload{Detail: warning}})
}

func (m *Mirror) comment(ctx context.Context, l *link, issue *model.Issue, notice *model.Notice) error {
	id, err := l.Comment(ctx, issue.Ticket, fmt.Sprintf("%s-%d", m.project.ID(), notice.ID), model.Clip(notice.Write.Body, tracker.MaxBody))
	if err != nil {
		// It may have gone since the last poll, which closed issues are not in.
		if fresh, rereadErr := m.Reread(ctx, issue, false); rereadErr == nil && fresh.Ticket.Phase == model.PhaseGone {
			return nil
		}
		return err
	}
	return m.note(issue, func(ticket *model.Ticket) {
		noteHeard(ticket, id)
		ticket.Denied = nil
	})
}

// move reads the ticket first, so that a person's move since the last poll wins.
func (m *Mirror) move(ctx context.Context, l *link, issue *model.Issue, write *model.TicketWrite) (err error) {
	to := l.target(write)
	current := func() bool {
		// Wherever a person has put it, work that is done is shown so.
		overtaken := issue.Ticket.Moves != write.Moves && write.State != model.Done
		return !overtaken && (issue.State == write.State || write.State == "" && issue.State.Active())
	}
	if to == "" || !current() {
		return nil
	}
	if issue, err = m.Reread(ctx, issue, false); err != nil {
		return err
	}
	ticket := issue.Ticket
	there := model.Fold(ticket.State) == model.Fold(to)
	// A move of several steps may have been cut short just after the one that shows.
	if !current() || ticket.Phase == model.PhaseGone || !there && ticket.Phase.Terminal() && issue.State.Closed() {
		return nil
	}
	if !there {
		if err := m.note(issue, func(ticket *model.Ticket) { ticket.Sent = to }); err != nil {
			return err
		}
	}
	if err := l.Move(ctx, ticket, to); err != nil {
		// A state that the tracker has, the ticket's own team may lack.
		if model.HasCode(err, tracker.CodeConfig) && write.To == "" && l.settings.Moves[write.State].Optional {
			return nil
		}
		return err
	}
	if !there && ticket.Denied != nil {
		if err := m.note(issue, func(ticket *model.Ticket) { ticket.Denied = nil }); err != nil {
			return err
		}
	}
	_, err = m.Reread(ctx, issue, false)
	return err
}

func (m *Mirror) note(issue *model.Issue, change func(*model.Ticket)) error {
	return m.project.Store.Update(func(tx *store.Tx) error {
		issue, err := tx.IssueByID(issue.ID)
		if err != nil {
			return err
		}
		change(issue.Ticket)
		return tx.Save(issue)
	})
}
