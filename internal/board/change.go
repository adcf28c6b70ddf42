package board

import (
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
)

// Change reads an issue, lets change alter it, and saves it, in one transaction.
// A change of state is logged. Every command that acts on one issue goes through here.
func Change(p *project.Project, name, by string, change func(*store.Tx, *model.Issue) error) (issue *model.Issue, err error) {
	err = p.Store.Update(func(tx *store.Tx) error {
		issue, err = ChangeIn(tx, name, by, change)
		return err
	})
	return issue, err
}

// ChangeIn is Change within a transaction, for changing several issues or none.
func ChangeIn(tx *store.Tx, name, by string, change func(*store.Tx, *model.Issue) error) (*model.Issue, error) {
	issue, err := tx.Issue(name)
	if err != nil {
		return nil, err
	}
	was, before := *issue, issue.State
	if err := change(tx, issue); err != nil {
		return nil, err
	}
	if issue.Member != nil && was.Member != nil {
		if err := followMember(tx, &was, issue, by); err != nil {
			return nil, err
		}
	}
	if ticket := issue.Ticket; ticket != nil && issue.State != before {
		if before.Closed() && !issue.State.Closed() && ticket.Phase.Terminal() {
			return nil, model.Errorf(model.CodeWrongState, "the ticket of %s is in %s; open it again in the tracker: %s", issue.Identifier, ticket.State, ticket.URL)
		}
		// Whoever queues a stranger's ticket here answers for its text as it is stored.
		ticket.Vouched = ticket.Vouched || issue.State.Active()
	}
	if issue.State != before {
		return issue, tx.SaveMove(issue, by)
	}
	return issue, tx.Save(issue)
}

// Edit changes an issue's own fields.
func Edit(p *project.Project, name, by string, edit func(*Draft)) (*model.Issue, error) {
	return Change(p, name, by, func(tx *store.Tx, issue *model.Issue) error {
		if issue.Ticket != nil {
			return model.Errorf(model.CodeWrongState, "%s mirrors a ticket, and would be overwritten; edit it in the tracker: %s", issue.Identifier, issue.Ticket.URL)
		}
		texts, err := tx.Texts(issue.ID)
		if err != nil {
			return err
		}
		draft := Draft{Issue: *issue, Description: texts.Description}
		draft.Labels = slices.Clone(issue.Labels)
		edit(&draft)
		if err := draft.Clean(); err != nil {
			return err
		}
		if draft.Type != issue.Type && (issue.LiveRun != 0 || issue.Worked() || issue.Team != nil) {
			return model.Errorf(model.CodeWrongState, "%s has been worked on as %s, so its type is fixed; file a new issue", issue.Identifier, issue.Type)
		}
		if !slices.Equal(draft.Labels, issue.Labels) {
			draft.Overrides.Routed = nil // A person may loosen a review.
		}
		*issue = draft.Issue
		if err := link(tx, issue); err != nil {
			return err
		}
		return tx.SetDescription(issue, draft.Description)
	})
}

// Move puts an issue in a state. Its run, if it has one, then stops and saves its work.
func Move(p *project.Project, name string, to model.State, by string) (*model.Issue, error) {
	return Change(p, name, by, func(_ *store.Tx, issue *model.Issue) error { return MoveTo(issue, to, "") })
}

// MoveTo makes a person's move, unless it would claim something that is not so.
func MoveTo(issue *model.Issue, to model.State, detail string) error {
	id := issue.Identifier
	switch {
	case to == issue.State:
		return nil
	case to == model.Landing:
		return model.Errorf(model.CodeWrongState, "only an approval moves an issue to landing; run `podium approve %s`", id)
	case to == model.Parked:
		return model.Errorf(model.CodeWrongState, "only Podium parks an issue; to hold it, run `podium board move %s backlog`", id)
	case to == model.Review && (!issue.Work.Sound() || issue.Work.Landed != "" || issue.LiveRun != 0 && issue.LiveFrom != model.Landing):
		return model.Errorf(model.CodeWrongState, "%s has no finished, checked work to review; `podium retry %s` has it checked", id, id)
	case to.Active() && to != model.InProgress:
		plan.Renew(issue)
	}
	issue.State, issue.Reason, issue.Detail, issue.RetryAt = to, "", detail, time.Time{}
	issue.Work.Approved = ""
	return nil
}

// Comment adds a comment. The agent reads it when it next starts a conversation.
func Comment(p *project.Project, name, by, body string) (*model.Issue, error) {
	return Change(p, name, by, func(tx *store.Tx, issue *model.Issue) error { return AddComment(tx, issue, by, body) })
}

// AddComment checks and stores a comment.
func AddComment(tx *store.Tx, issue *model.Issue, by, body string) error {
	if strings.TrimSpace(body) == "" {
		return model.Errorf(model.CodeInvalid, "a comment needs a body")
	}
	if err := CleanText("comment", &body); err != nil {
		return err
	}
	return tx.AddComment(issue.ID, model.Comment{Author: by, Body: body})
}

// Tell checks a person's message and puts it in the inbox of the issue's agent.
func Tell(tx *store.Tx, issue *model.Issue, by, text string) error {
	if strings.TrimSpace(text) == "" {
		return model.Errorf(model.CodeInvalid, "the message is empty")
	}
	if len(text) > model.MaxMessage {
		return model.Errorf(model.CodeTooLarge, "the message is past the limit of 4 MiB")
	}
	return tx.Tell(issue, by, model.ValidText(text))
}
