package store

import (
	"strconv"

	"podium/internal/model"
)

// IssueOfTicket finds the issue that mirrors a ticket, or returns nil.
func (tx *Tx) IssueOfTicket(id string) (*model.Issue, error) {
	return first(all(tx, issueFields, selectIssues+`WHERE id = (SELECT issue FROM tickets WHERE id = $1)`, id))
}

// IssueNamed finds the issue with exactly this identifier, or returns nil.
func (tx *Tx) IssueNamed(identifier string) (*model.Issue, error) {
	return first(all(tx, issueFields, selectIssues+`WHERE identifier = $1`, identifier))
}

// BindTicket makes an issue the mirror of its ticket, in place of any earlier one.
func (tx *Tx) BindTicket(issue *model.Issue) error {
	return tx.exec(`INSERT INTO tickets (id, issue) VALUES ($1, $2) ON CONFLICT (issue) DO UPDATE SET id = $1`, issue.Ticket.ID, issue.ID)
}

// WriteTicket puts a change to an issue's ticket in the outbox, behind its earlier ones.
func (tx *Tx) WriteTicket(issue *model.Issue, write model.TicketWrite) error {
	write.Issue, write.Moves = issue.ID, issue.Ticket.Moves
	tx.redact(&write.Body)
	return tx.Enqueue(model.Notice{Target: "ticket " + strconv.FormatInt(issue.ID, 10), Issue: issue.Identifier, Write: &write})
}

// showOnTicket has a ticket follow its issue's move. Only approved work is spoken of there.
func (tx *Tx) showOnTicket(issue *model.Issue) error {
	if issue.State == model.InProgress && issue.LiveRun != 0 {
		return nil // The run asks for that itself, once it has read the ticket again.
	}
	if issue.State == model.Done && issue.Work.Approved != "" && issue.Work.Pull == nil {
		texts, err := tx.Texts(issue.ID)
		if err != nil {
			return err
		}
		body := texts.Draft
		if issue.Type == model.Code {
			body = "Podium: " + issue.Detail + "."
		}
		if err := tx.WriteTicket(issue, model.TicketWrite{Body: body}); err != nil {
			return err
		}
	}
	return tx.WriteTicket(issue, model.TicketWrite{State: issue.State})
}
