package github

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/tracker"
)

type comment struct {
	ID   int64
	User user
	Body string
}

func (c *comment) id() string { return strconv.FormatInt(c.ID, 10) }

func (a *api) issueURL(ticket *model.Ticket) string {
	return a.repoURL(ticket.Repo) + "/issues/" + strconv.Itoa(ticket.Number)
}

func (a *api) allComments(ctx context.Context, ticket *model.Ticket) ([]comment, error) {
	if ticket.Repo == "" {
		return nil, nil // A draft has none.
	}
	return list[comment](ctx, a, a.issueURL(ticket)+"/comments?per_page=100", nil)
}

// Comments implements tracker.Source.
func (a *api) Comments(ctx context.Context, ticket *model.Ticket) (newest []tracker.Comment, err error) {
	all, err := a.allComments(ctx, ticket)
	for _, c := range slices.Backward(all) {
		if trusted, err := a.trusts(ctx, ticket.Repo, c.User.Login); err != nil {
			return nil, err
		} else if trusted {
			newest = append(newest, tracker.Comment{ID: c.id(), Author: c.User.Login, Body: c.Body})
		}
		if len(newest) == tracker.MaxComments {
			break
		}
	}
	slices.Reverse(newest)
	return newest, err
}

// Comment implements tracker.Source. GitHub takes no key, so that goes in the body, unseen.
func (a *api) Comment(ctx context.Context, ticket *model.Ticket, key, body string) (string, error) {
	mark := "<!-- podium:" + key + " -->"
	all, err := a.allComments(ctx, ticket)
	if err != nil || ticket.Repo == "" {
		return "", err
	}
	if i := slices.IndexFunc(all, func(c comment) bool { return strings.HasPrefix(c.Body, mark) }); i >= 0 {
		return all[i].id(), nil
	}
	// A post that is cut short may still be stored, after the next try has looked for it. So it gets a moment to finish.
	posting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })()
	var posted comment
	err = a.write(posting, http.MethodPost, a.issueURL(ticket)+"/comments", map[string]string{"body": mark + "\n" + body}, &posted)
	return posted.id(), err
}
