package tickets

import (
	"context"
	"fmt"
	"net/http"

	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/tracker"
)

// Takes implements outbox.Courier.
func (m *Mirror) Takes(notice *model.Notice) bool { return notice.Write != nil }

// Deliver implements outbox.Courier. A write is kept through any outage, and
// dropped only if the tracker says that it can never be made.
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
	hopeless := tracker.HasStatus(err, http.StatusGone, http.StatusUnprocessableEntity)
	if hopeless || notice.Tries == 0 {
		text := "cannot write to its ticket; the write is kept, and tried again"
		if hopeless {
			text = "the tracker refuses a write to its ticket, which is dropped"
		}
		m.log.Warn(text, issue.Attr(), "error", err)
		warning := &model.Progress{Kind: model.ProgressWarning, Text: text + ": " + err.Error()}
		m.project.Store.Post(issue.ID, model.Event{Kind: model.EventProgress, By: model.ByPodium, Payload: model.Payload{Detail: warning}})
	}
	if hopeless {
		return nil
	}
	return err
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
	return m.note(issue, func(ticket *model.Ticket) { noteHeard(ticket, id) })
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
