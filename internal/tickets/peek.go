package tickets

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/store"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// Peek reads one ticket as it is now, in the form of its issue, and stores nothing.
// It finds one that is active or mirrored, and on GitHub Issues any other too.
func (m *Mirror) Peek(ctx context.Context, name string) (*board.Draft, error) {
	l, record, err := m.lookUp(ctx, name)
	if err != nil {
		return nil, err
	}
	draft := draftOf(record, l.settings)
	draft.Identifier, draft.Ticket, draft.CreatedAt = record.Identifier, &record.Ticket, record.CreatedAt
	return &draft, nil
}

// Take mirrors a ticket that Peek would find, whether or not it is active, and returns its issue.
func (m *Mirror) Take(ctx context.Context, name string) (*model.Issue, error) {
	began := time.Now()
	l, record, err := m.lookUp(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case record.Phase.Terminal():
		return nil, model.Errorf(model.CodeWrongState, "%s is in %s; open it again in the tracker: %s", record.Identifier, record.State, record.URL)
	case record.Unfit != "":
		return nil, model.Errorf(model.CodeWrongState, "%s %s, so the workflow leaves it out; change that in the tracker: %s", record.Identifier, record.Unfit, record.URL)
	case record.Phase != model.PhaseActive && m.workflow.Load().Lifecycle == workflow.AgentLed:
		return nil, model.Errorf(model.CodeWrongState, "%s is in %s, and an agent that leads works only while its ticket is in %s",
			record.Identifier, record.State, strings.Join(l.settings.Active, " or "))
	}
	if err := m.store(l, reading{began: began, records: []*tracker.Record{record}, named: true}); err != nil {
		return nil, err
	}
	return store.Get(m.project.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.IssueOfTicket(record.ID) })
}

func (m *Mirror) lookUp(ctx context.Context, name string) (*link, *tracker.Record, error) {
	l, err := m.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	id, err := m.ticketID(ctx, l, name)
	if err != nil {
		return nil, nil, err
	}
	var records []*tracker.Record
	if id != "" {
		if records, err = l.Get(ctx, []string{id}); err != nil {
			return nil, nil, err
		}
	}
	if len(records) == 0 {
		return nil, nil, model.Errorf(model.CodeNotFound, "the tracker has no active ticket %q; `podium start --dry-run` lists those that there are", name)
	}
	return l, records[0], records[0].Check()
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
