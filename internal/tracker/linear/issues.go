package linear

import (
	"cmp"
	"context"
	"fmt"

	"podium/internal/model"
	"podium/internal/tracker"
)

type issue struct {
	ID, Identifier, Title, Description, URL, BranchName string
	Number, Priority                                    float64
	CreatedAt, UpdatedAt, ArchivedAt                    tracker.Time
	State                                               state
	Team, Project                                       node
	Assignee                                            struct{ ID string }
	Labels                                              tracker.Page[struct{ Name string }]
	InverseRelations                                    tracker.Page[relation]
}

// relation is seen from its far end: Issue is the one that blocks.
type relation struct {
	Type  string
	Issue *issue
}

// within narrows a filter to the workflow's project and team.
func (t *Tracker) within(which filter) filter {
	for name, id := range map[string]string{"project": t.project, "team": t.team} {
		if id != "" {
			which[name] = is("id", "eq", id)
		}
	}
	return which
}

var phaseOfType = map[string]model.Phase{"unstarted": model.PhaseActive, "completed": model.PhaseDone, "canceled": model.PhaseCancelled, "duplicate": model.PhaseCancelled}

func (t *Tracker) phaseOf(s state) model.Phase { return t.settings.Phase(s.Name, phaseOfType[s.Type]) }

const scanIssues = `query ScanIssues($filter: IssueFilter, $first: Int!, $after: String) {
	issues(filter: $filter, first: $first, after: $after, orderBy: updatedAt) { pageInfo { hasNextPage endCursor }
		nodes { id identifier updatedAt state { name type } assignee { id } } } }`

// Scan implements tracker.Source. What a query costs goes by the size of the page, however few issues fill it.
func (t *Tracker) Scan(ctx context.Context, whole bool) (tracker.Listing, error) {
	which, size := is("updatedAt", "gt", t.scanned.Add(-tracker.Overlap).UTC().Format(model.TimeLayout)), 25
	t.scanned = t.graph.Gate.Now()
	if whole {
		active := []string{}
		for _, s := range t.states {
			if t.phaseOf(s) == model.PhaseActive {
				active = append(active, s.ID)
			}
		}
		which, size = filter{"state": is("id", "in", active)}, 250
	}
	found, err := tracker.All(func(after *string) (*tracker.Page[issue], error) {
		var data struct{ Issues tracker.Page[issue] }
		err := t.graph.Query(ctx, scanIssues, tracker.Variables{"filter": t.within(which), "first": size, "after": after}, &data)
		size = 250
		return &data.Issues, err
	})
	if err != nil {
		return tracker.Listing{}, err
	}
	listing := tracker.Listing{Complete: whole}
	for _, i := range found {
		listing.Entries = append(listing.Entries, tracker.Entry{
			ID: i.ID, Identifier: i.Identifier, Stamp: fmt.Sprint(i.UpdatedAt.UnixMilli(), i.State.Name),
			Candidate: t.phaseOf(i.State) == model.PhaseActive && t.assigned(&i),
		})
	}
	return listing, nil
}

func (t *Tracker) assigned(i *issue) bool { return t.assignee == "" || i.Assignee.ID == t.assignee }

const getIssues = `query GetIssues($filter: IssueFilter, $first: Int!, $nested: Int!, $after: String) {
	issues(filter: $filter, first: $first, after: $after, includeArchived: true) { pageInfo { hasNextPage endCursor }
		nodes { id identifier number title description priority url branchName createdAt updatedAt archivedAt
			state { name type } team { id } project { id } assignee { id }
			labels(first: $nested) { pageInfo { hasNextPage } nodes { name } }
			inverseRelations(first: $nested) { pageInfo { hasNextPage } nodes { type issue { id identifier state { name type } } } } } } }`

// Get implements tracker.Source. It goes through a filter: `issue(id:)` fails the whole query for one that is missing.
func (t *Tracker) Get(ctx context.Context, ids []string) ([]*tracker.Record, error) {
	records, err := tracker.InBatches(ids, 100, func(ids []string, nested int) (records []*tracker.Record, err error) {
		found, err := tracker.All(func(after *string) (*tracker.Page[issue], error) {
			var data struct{ Issues tracker.Page[issue] }
			return &data.Issues, t.graph.Query(ctx, getIssues, tracker.Variables{"filter": t.within(is("id", "in", ids)), "first": len(ids), "nested": nested, "after": after}, &data)
		})
		for _, i := range found {
			if i.ArchivedAt.IsZero() || t.phaseOf(i.State).Terminal() {
				records = append(records, t.recordOf(&i))
			}
		}
		return records, err
	})
	if err == nil && len(records) < len(ids) {
		// If the token has lost the project or the team, every issue seems to be gone.
		_, err = t.findProject(ctx)
		_, noTeam := t.find(ctx, "team", "teams", "TeamFilter", t.team)
		err = cmp.Or(err, noTeam)
	}
	return records, err
}

func (t *Tracker) recordOf(i *issue) *tracker.Record {
	record := &tracker.Record{
		Ticket: model.Ticket{
			ID: i.ID, Identifier: i.Identifier, Number: int(i.Number), URL: i.URL, State: i.State.Name, Phase: t.phaseOf(i.State), Branch: i.BranchName,
			Ref: map[string]string{"issue_id": i.ID, "team_id": i.Team.ID, "project_id": i.Project.ID}, UpdatedAt: i.UpdatedAt.Time,
		},
		Title: i.Title, Description: i.Description, Assignee: i.Assignee.ID, CreatedAt: i.CreatedAt.Time,
	}
	// 0 is none, and 1 the most urgent.
	if i.Priority >= 1 {
		record.Priority = new(int(i.Priority))
	}
	for _, label := range i.Labels.Nodes {
		record.Labels = append(record.Labels, label.Name)
	}
	record.Labels = tracker.Labels(record.Labels)
	if record.Unfit = t.settings.Unfit(record.Labels); !t.assigned(i) {
		record.Unfit = "is not assigned to " + t.settings.Assignee
	}
	for _, r := range i.InverseRelations.Nodes {
		if b := r.Issue; r.Type == "blocks" && b != nil {
			record.Blockers = append(record.Blockers, model.Blocker{ID: b.ID, Identifier: b.Identifier, State: b.State.Name, Open: !t.phaseOf(b.State).Terminal()})
		}
	}
	if i.Labels.PageInfo.HasNextPage || i.InverseRelations.PageInfo.HasNextPage {
		record.Flaw = tracker.Overflow
	}
	return record
}
