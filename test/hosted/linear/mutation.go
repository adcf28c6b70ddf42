package linear

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"podium/internal/standin/graph"
)

func (v viewer) mutation() *graph.Object {
	return &graph.Object{Type: "Mutation", Fields: graph.Fields{"issueUpdate": v.updateIssue, "commentCreate": v.createComment}}
}

func (v viewer) payload(kind, field string, e entity) *graph.Object {
	return &graph.Object{Type: kind, Fields: graph.Fields{"success": true, "lastSyncId": int(v.server.serial), field: v.lazy(e)}}
}

func (v viewer) issue(id string) *Issue {
	return find(v.server.issues, func(i *Issue) bool { return i.answersTo(id) })
}

// updateIssue applies all of its input or none.
func (v viewer) updateIssue(args *graph.Args) (any, error) {
	var input struct {
		Title, Description, StateID    *string
		AddedLabelIDs, RemovedLabelIDs []string
	}
	if err := args.Decode("input", &input); err != nil {
		return nil, err
	}
	i := v.issue(args.String("id"))
	if i == nil {
		return nil, missing("Issue")
	}
	next := i.state
	if input.StateID != nil {
		if next = find(i.team.states, func(s *state) bool { return s.id == *input.StateID }); next == nil {
			return nil, inputError("Discrepancy between issue team and state, cycle or project.")
		}
	}
	var added []*label
	for _, id := range input.AddedLabelIDs {
		l := find(v.server.labels, func(l *label) bool { return l.id == id && l.usableIn(i.team) })
		if l == nil {
			return nil, missing("IssueLabel")
		}
		added = append(added, l)
	}

	for _, l := range added {
		i.addLabel(l)
	}
	i.labels = filtered(i.labels, func(l *label) bool { return !slices.Contains(input.RemovedLabelIDs, l.id) })
	if input.Title != nil {
		i.title = *input.Title
	}
	if input.Description != nil {
		i.description = *input.Description
	}
	i.state, i.updated = next, v.server.now()
	return v.payload("IssuePayload", "issue", i), nil
}

func (v viewer) createComment(args *graph.Args) (any, error) {
	var input struct{ ID, IssueID, Body string }
	if err := args.Decode("input", &input); err != nil {
		return nil, err
	}
	i := v.issue(input.IssueID)
	id, err := uuid.Parse(input.ID)
	switch {
	case input.ID != "" && (err != nil || id.Version() != 4 || id.Variant() != uuid.RFC4122):
		return nil, inputError("Argument Validation Error: id must be a UUID v4")
	case i == nil:
		return nil, missing("Issue")
	case strings.TrimSpace(input.Body) == "":
		return nil, inputError("Argument Validation Error: body should not be empty")
	case slices.ContainsFunc(v.server.comments, func(c *Comment) bool { return c.id == id.String() }):
		return nil, inputError("conflict on insert of Comment: Entity Comment with id " + input.ID + " already exists.")
	}
	c := i.comment(&Comment{body: input.Body, user: v.user})
	if input.ID != "" {
		c.id = id.String()
	}
	return v.payload("CommentPayload", "comment", c), nil
}
