package github

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/tracker"
)

type item struct {
	ID, Type         string
	IsArchived       bool
	UpdatedAt        tracker.Time
	Project          struct{ ID string }
	Status, Priority named
	Content          content
}

type content struct {
	ID, Title, Body, URL    string
	Number                  int
	IssueState, StateReason string
	CreatedAt, UpdatedAt    tracker.Time
	Author                  actor
	Repository              struct{ NameWithOwner string }
	Labels                  tracker.Page[named]
	Assignees               tracker.Page[user]
	BlockedBy               tracker.Page[content]
	Dependencies            dependencies
	ClosedBy                tracker.Page[pull]
}

func (i *item) identifier() string {
	if i.Content.Number == 0 {
		return "draft-" + i.ID
	}
	return identifierOf(i.Content.Repository.NameWithOwner, i.Content.Number)
}

// The project is asked for too: if the token has lost it, every item would seem to be gone.
const getItems = `query GetItems($id: ID!, $ids: [ID!]!, $status: String!, $priority: String!, $nested: Int!) { project: node(id: $id) { id }
	items: nodes(ids: $ids) { ... on ProjectV2Item { id type isArchived updatedAt project { id }
		status: fieldValueByName(name: $status) { ... on ProjectV2ItemFieldSingleSelectValue { name } }
		priority: fieldValueByName(name: $priority) { ... on ProjectV2ItemFieldSingleSelectValue { name } }
		content {
			... on DraftIssue { id title body createdAt updatedAt assignees(first: $nested) { pageInfo { hasNextPage } nodes { login } } }
			... on Issue { id number title body url issueState: state stateReason createdAt updatedAt author { login __typename } repository { nameWithOwner }
				labels(first: $nested) { pageInfo { hasNextPage } nodes { name } }
				assignees(first: $nested) { pageInfo { hasNextPage } nodes { login } }
				blockedBy(first: $nested) { pageInfo { hasNextPage } nodes { number issueState: state repository { nameWithOwner } } }
				dependencies: issueDependenciesSummary { blocked_by: blockedBy total_blocked_by: totalBlockedBy }
				closedBy: closedByPullRequestsReferences(first: $nested, includeClosedPrs: true) { nodes {
					id number url state isDraft isCrossRepository headRefName baseRefName repository { nameWithOwner } } } } } } } }`

// Get implements tracker.Source.
func (p *Project) Get(ctx context.Context, ids []string) ([]*tracker.Record, error) {
	return tracker.InBatches(ids, 100, func(ids []string, nested int) (records []*tracker.Record, err error) {
		var data struct {
			Project struct{ ID string }
			Items   []item
		}
		variables := p.fieldNames()
		variables["id"], variables["ids"], variables["nested"] = p.id, ids, nested
		if err := p.graph.Query(ctx, getItems, variables, &data); err != nil {
			return nil, err
		}
		if data.Project.ID == "" {
			return nil, p.missing()
		}
		if len(data.Items) != len(ids) {
			return nil, model.Errorf(tracker.CodeResponse, "GitHub answered for %d of %d items", len(data.Items), len(ids))
		}
		for _, i := range data.Items {
			if i.Project.ID != p.id || !p.covers(&i) || i.IsArchived && !p.settings.Terminal.Has(i.Status.Name) {
				continue
			}
			record, err := p.recordOf(ctx, &i)
			if records = append(records, record); err != nil {
				return nil, err
			}
		}
		return records, nil
	})
}

func (p *Project) recordOf(ctx context.Context, i *item) (*tracker.Record, error) {
	c := &i.Content
	record := &tracker.Record{
		Ticket: model.Ticket{
			ID: i.ID, Identifier: i.identifier(), Number: c.Number, URL: c.URL, Repo: c.Repository.NameWithOwner, State: cmp.Or(i.Status.Name, "No "+p.settings.StateField),
			Ref: map[string]string{"issue_id": c.ID, "item_id": i.ID, "project_id": p.id}, UpdatedAt: i.UpdatedAt.Time,
		},
		Title: c.Title, Description: c.Body, Labels: labelsOf(c.Labels.Nodes), CreatedAt: c.CreatedAt.Time,
	}
	record.Phase = p.settings.Phase(record.State, "")
	if record.Priority = p.priority.Of(i.Priority.Name); p.priority.Field == "" {
		record.Priority = p.priority.Of(record.Labels...)
	}
	if c.Labels.PageInfo.HasNextPage || c.Assignees.PageInfo.HasNextPage || c.BlockedBy.PageInfo.HasNextPage {
		record.Flaw = tracker.Overflow
	}
	switch {
	case c.IssueState == "CLOSED":
		record.Finished, record.End = "its issue is closed", closedPhase(c.StateReason)
	case c.StateReason != "REOPENED" && slices.ContainsFunc(c.ClosedBy.Nodes, func(linked pull) bool { return linked.State == "MERGED" }):
		record.Finished, record.End = "its pull request is merged", model.PhaseDone
	}
	for _, linked := range c.ClosedBy.Nodes {
		// The prompt may show its branch's name, which in a fork is a stranger's text.
		if !linked.IsCrossRepository && linked.ID != "" {
			record.Pulls = append(record.Pulls, linked.plain())
		}
	}
	if err := p.screen(ctx, record, c.Author.name(), loginsOf(c.Assignees.Nodes), c.UpdatedAt.Time); err != nil || record.Phase.Terminal() {
		return record, err
	}
	listed := make([]issue, len(c.BlockedBy.Nodes))
	for n, b := range c.BlockedBy.Nodes {
		listed[n] = issue{Number: b.Number, State: strings.ToLower(b.IssueState)}
		record.Blockers = append(record.Blockers, plainBlocker(b.Repository.NameWithOwner, &listed[n]))
	}
	if c.Dependencies.hidesOpen(listed) {
		record.Blockers = append(record.Blockers, hiddenBlocker)
	}
	return record, p.addWrittenBlockers(ctx, record, plainBlocker)
}

func plainBlocker(repo string, i *issue) model.Blocker {
	return model.Blocker{ID: idOf(repo, i.Number), Identifier: identifierOf(repo, i.Number), State: i.State, Open: i.State != "closed"}
}
