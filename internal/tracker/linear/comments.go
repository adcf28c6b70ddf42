package linear

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"

	"github.com/google/uuid"

	"podium/internal/model"
	"podium/internal/tracker"
)

type comment struct {
	ID, Body  string
	CreatedAt tracker.Time
	// User is nil for a bot, and for an outsider whose words an integration brought in.
	User *struct{ Name string }
}

func (t *Tracker) comments(ctx context.Context, which filter) ([]comment, error) {
	return tracker.All(func(after *string) (*tracker.Page[comment], error) {
		var data struct{ Comments tracker.Page[comment] }
		return &data.Comments, t.graph.Query(ctx, `query Comments($filter: CommentFilter, $after: String) {
			comments(filter: $filter, first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { id body createdAt user { name } } } }`,
			tracker.Variables{"filter": which, "after": after}, &data)
	})
}

// Comments implements tracker.Source.
func (t *Tracker) Comments(ctx context.Context, ticket *model.Ticket) (newest []tracker.Comment, err error) {
	all, err := t.comments(ctx, filter{"issue": is("id", "eq", ticket.ID)})
	slices.SortFunc(all, func(a, b comment) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt.Time), cmp.Compare(a.ID, b.ID)) })
	for _, c := range all {
		if c.User != nil {
			newest = append(newest, tracker.Comment{ID: c.ID, Author: c.User.Name, Body: c.Body})
		}
	}
	return newest[max(0, len(newest)-tracker.MaxComments):], err
}

// Comment implements tracker.Source. Linear takes the comment's id from us, so the key is that.
func (t *Tracker) Comment(ctx context.Context, ticket *model.Ticket, key, body string) (string, error) {
	const version = 4 // the only one that Linear takes
	id := uuid.NewHash(sha256.New(), uuid.Nil, []byte(key), version).String()
	if posted, err := t.comments(ctx, is("id", "eq", id)); err != nil || len(posted) > 0 {
		return id, err
	}
	return id, t.mutate(ctx, `mutation Comment($id: String!, $issue: String!, $body: String!) { result: commentCreate(input: {id: $id, issueId: $issue, body: $body}) { success } }`,
		tracker.Variables{"id": id, "issue": ticket.ID, "body": body})
}
