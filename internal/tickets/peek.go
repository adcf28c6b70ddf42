package tickets

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// Peek reads one ticket as it is now, in the form of its issue, and stores nothing.
// It finds one that is active or mirrored, and on GitHub Issues any other too.
func (m *Mirror) Peek(ctx context.Context, name string) (*board.Draft, error) {
	l, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	id, err := m.ticketID(ctx, l, name)
	if err != nil {
		return nil, err
	}
	var records []*tracker.Record
	if id != "" {
		if records, err = l.Get(ctx, []string{id}); err != nil {
			return nil, err
		}
	}
	if len(records) == 0 {
		return nil, model.Errorf(model.CodeNotFound, "the tracker has no active ticket %q; `podium start --dry-run` lists those that there are", name)
	}
	record := records[0]
	draft := draftOf(record, l.settings)
	draft.Identifier, draft.Ticket, draft.CreatedAt = record.Identifier, &record.Ticket, record.CreatedAt
	return &draft, record.Check()
}

// ticketID is "" for a name that nothing has.
func (m *Mirror) ticketID(ctx context.Context, l *link, name string) (string, error) {
	known, err := store.Get(m.project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.Issue(name) })
	if err == nil && known.Ticket != nil {
		return known.Ticket.ID, nil
	}
	listing, err := l.Scan(ctx, true)
	if err != nil {
		return "", err
	}
	name = model.Fold(name)
	var ids []string
	for _, entry := range listing.Entries {
		identifier := model.Fold(entry.Identifier)
		if identifier == name || strings.HasSuffix(identifier, "/"+name) || strings.HasSuffix(identifier, "#"+strings.TrimPrefix(name, "#")) {
			ids = append(ids, entry.ID)
		}
	}
	if ids = slices.Compact(ids); len(ids) > 1 {
		return "", model.Errorf(model.CodeInvalid, "several tickets end in %q; write owner/name#number", name)
	}
	if l.settings.Kind == workflow.GitHub {
		ids = append(ids, name)
	}
	return cmp.Or(ids...), nil
}
