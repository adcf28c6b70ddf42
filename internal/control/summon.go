package control

import (
	"context"
	"log/slog"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/plan"
	"podium/internal/project"
	"podium/internal/store"
	"podium/internal/tickets"
)

// Summon queues one issue for a person who is waiting for it, and reads its ticket first if it
// has one. kind, if set, replaces its type. Work that is running or finished is left as it is.
func Summon(ctx context.Context, p *project.Project, name string, kind model.IssueType, by string, log *slog.Logger) (*model.Issue, error) {
	if kind != "" && kind != model.Code && kind != model.Research {
		return nil, model.Errorf(model.CodeInvalid, "the type must be code or research, not %q", kind)
	}
	identifier, err := mirrored(ctx, p, name, log)
	if err != nil {
		return nil, err
	}
	return board.Change(p, identifier, by, func(_ *store.Tx, issue *model.Issue) error {
		switch ticket := issue.Ticket; {
		case issue.State.Closed():
			return model.Errorf(model.CodeWrongState, "%s is %s; `podium board move %[1]s todo` opens it again", identifier, issue.State)
		case ticket != nil && ticket.Refusal() != "":
			// Queueing it would vouch for a stranger's text that the person may not have read.
			return model.Errorf(model.CodeWrongState, "%s: %s; read it with `podium board show %[1]s`, and accept it with `podium retry %[1]s`", identifier, ticket.Refusal())
		case kind != "" && kind != issue.Type && (issue.Worked() || issue.LiveRun != 0):
			return model.Errorf(model.CodeWrongState, "%s has been worked on as %s, so its type stays; leave the type out", identifier, issue.Type)
		case issue.LiveRun != 0 || issue.State == model.Review || issue.State == model.Landing:
			return nil
		case issue.Reason == model.Question:
			return nil // Only an answer would help it on.
		}
		if kind != "" {
			if issue.Type = kind; issue.Ticket != nil {
				issue.Ticket.Type = kind
			}
		}
		if issue.Overrides.Now = true; issue.State != model.Todo && !issue.Leading() {
			plan.Renew(issue)
		}
		return nil
	})
}

// mirrored returns the identifier of the board's own issue, or of a ticket that it has just read.
func mirrored(ctx context.Context, p *project.Project, name string, log *slog.Logger) (string, error) {
	wf, err := p.Workflow()
	if err != nil {
		return "", err
	}
	issue, err := store.Get(p.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(name) })
	if wf.Tracker.Hosted() && (model.HasCode(err, model.CodeNotFound) || err == nil && issue.Ticket != nil) {
		var mirror *tickets.Mirror
		if mirror, err = tickets.New(p, wf, log); err == nil {
			issue, err = mirror.Take(ctx, name)
		}
	}
	if err != nil {
		return "", err
	}
	return issue.Identifier, nil
}
