package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"podium/internal/model"
)

// note makes a word that the agent is expected to write down.
func (f *fixture) note(source string) string {
	f.notes = append(f.notes, "note-from-"+source)
	return "note-from-" + source
}

func (f *fixture) fileCode(ctx context.Context) error {
	return f.fileTicket(ctx, "Write down "+f.note("issue")+".", f.label)
}

func (f *fixture) fileQuestion(ctx context.Context) error {
	return f.fileTicket(ctx, "What should follow "+f.note("question")+"?", f.label, researchLabel)
}

func (f *fixture) fileTicket(ctx context.Context, body string, labels ...string) (err error) {
	f.ticket, err = f.hub.fileIssue(ctx, "Self-test "+f.Scenario, body, labels...)
	f.issue = fmt.Sprintf("%s#%d", f.Repo, f.ticket.Number)
	return err
}

// work has the agent bring the issue to review, with all the notes so far in its change.
func (f *fixture) work(ctx context.Context) error {
	return f.eventually(ctx, func() error {
		if _, err := f.reach(ctx, model.Review); err != nil {
			return err
		}
		diff, err := f.podium(ctx, "diff", f.issue)
		return cmp.Or(err, holds("the agent's change", diff, f.notes...))
	})
}

func (f *fixture) nothingPublished(ctx context.Context) error {
	tips, err := f.branches(ctx)
	if err != nil {
		return err
	}
	for branch, commit := range tips {
		if f.before[branch] == commit {
			continue
		}
		// Another run may be pushing to the same repository.
		if _, err := f.remoteFile(ctx, branch); err == nil {
			return fmt.Errorf("the work is already on the remote's branch %s", branch)
		}
	}
	if f.isFollowUp() {
		return f.commentsWith(ctx, "", 1)
	}
	return f.commentsWith(ctx, "", 0)
}

func (f *fixture) research(ctx context.Context) error {
	if _, err := f.reach(ctx, model.Review); err != nil {
		return err
	}
	draft, err := f.podium(ctx, "draft", "show", f.issue)
	return cmp.Or(err, holds("the draft", draft, f.note("research")), f.commentsWith(ctx, "", 0))
}

func (f *fixture) editAnswer(ctx context.Context) error {
	draft, err := f.podium(ctx, "draft", "show", f.issue)
	if err == nil {
		_, err = f.podiumWith(ctx, draft+"\nAnd "+f.note("editor")+".\n", "draft", "edit", f.issue, "--file", "-")
	}
	return err
}

func (f *fixture) postAnswer(ctx context.Context) error {
	if _, err := f.approve(ctx, model.Done); err != nil {
		return err
	}
	return f.eventually(ctx, func() error {
		return cmp.Or(f.commentsWith(ctx, "note-from-research", 1), f.commentsWith(ctx, "note-from-editor", 1), f.commentsWith(ctx, "", 1), f.ticketClosed(ctx))
	})
}

type attempt struct {
	ID      int64
	Outcome model.Ending
}

func (f *fixture) followUp(ctx context.Context) error {
	attempts, err := ask[[]attempt](ctx, f, "attempt", "list", f.issue)
	if err != nil {
		return err
	}
	for _, a := range attempts {
		if a.Outcome == model.Ready {
			created, err := ask[card](ctx, f, "attempt", "create-code-follow-up", "--attempt-id", strconv.FormatInt(a.ID, 10))
			research := f.issue
			f.issue = created.Identifier
			return cmp.Or(err, same("the issue that it follows", strings.ToLower(created.FollowUpOf), strings.ToLower(research)))
		}
	}
	return errors.New("the research has no finished attempt")
}

// isFollowUp reports whether the issue is the board's own, with no ticket.
func (f *fixture) isFollowUp() bool { return !strings.Contains(f.issue, "#") }
