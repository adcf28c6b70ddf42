package selftest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"podium/internal/model"
)

// eventually tries again while GitHub may still be catching up, as its lists and closing keywords take some seconds to.
func (f *fixture) eventually(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(f.Settle); ; {
		err := try()
		if err == nil || !time.Now().Before(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(2 * time.Second):
		}
	}
}

func same[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %#v, and should be %#v", what, got, want)
	}
	return nil
}

func holds(what, text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%s lacks %q: %q", what, part, model.Clip(text, 500))
		}
	}
	return nil
}

func (f *fixture) issueIs(ctx context.Context, want model.State) (card, error) {
	c, err := ask[card](ctx, f, "board", "show", f.issue)
	if err == nil && c.State != want {
		err = fmt.Errorf("%s should be in %s, and is in %s", f.issue, want, strings.TrimSuffix(string(c.State)+": "+c.Detail, ": "))
	}
	return c, err
}

// reach runs the scheduler until the issue is in a state.
func (f *fixture) reach(ctx context.Context, want model.State) (c card, err error) {
	err = f.eventually(ctx, func() error {
		if _, err := f.podium(ctx, "start", "--until-empty", "--no-tui"); err != nil {
			return err
		}
		c, err = f.issueIs(ctx, want)
		return err
	})
	return c, err
}

func (f *fixture) approve(ctx context.Context, want model.State) (card, error) {
	if _, err := f.podium(ctx, "approve", f.issue); err != nil {
		return card{}, err
	}
	return f.issueIs(ctx, want)
}

// commentsWith checks how many of the ticket's comments hold a text.
func (f *fixture) commentsWith(ctx context.Context, text string, want int) error {
	comments, err := get[[]comment](ctx, f.hub, "/issues/%d/comments", f.ticket.Number)
	if err != nil {
		return err
	}
	count := 0
	for _, c := range comments {
		if strings.Contains(c.Body, text) {
			count++
		}
	}
	if text != "" {
		text = " with " + text
	}
	return same("the number of the ticket's comments"+text, count, want)
}

func (f *fixture) ticketClosed(ctx context.Context) error {
	return f.eventually(ctx, func() error {
		t, err := get[ticket](ctx, f.hub, "/issues/%d", f.ticket.Number)
		if err != nil {
			return err
		}
		return same("the ticket", t.State, "closed")
	})
}

// delivered checks that a branch of the remote has all that was asked of the agent.
func (f *fixture) delivered(ctx context.Context, branch string) error {
	text, err := f.remoteFile(ctx, branch)
	if err != nil {
		return err
	}
	return holds(f.file()+" on "+branch, text, f.notes...)
}
