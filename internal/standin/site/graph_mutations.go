package site

import (
	"cmp"
	"strings"

	"podium/internal/standin/graph"
)

var errForbidden = &graph.Error{Type: "FORBIDDEN", Message: "Resource not accessible by personal access token"}

func (v viewer) mutation() *graph.Object {
	return object("Mutation", graph.Fields{
		"updateProjectV2ItemFieldValue": v.updateFieldValue, "addComment": v.addComment, "closeIssue": v.closeIssue,
		"markPullRequestReadyForReview": v.markReady,
	})
}

func (v viewer) updateFieldValue(args *graph.Args) (any, error) {
	var input struct {
		ProjectID, ItemID, FieldID, ClientMutationID string
		Value                                        struct{ SingleSelectOptionID string }
	}
	if err := args.Decode("input", &input); err != nil {
		return nil, err
	}
	project, projectErr := lookup[*Project](v, input.ProjectID)
	item, itemErr := lookup[*Item](v, input.ItemID)
	f, fieldErr := lookup[*field](v, input.FieldID)
	if err := cmp.Or(projectErr, itemErr, fieldErr); err != nil {
		return nil, err
	}
	picked := find(f.options, func(o *option) bool { return o.id == input.Value.SingleSelectOptionID })
	switch {
	case project.role(v.user) < Write:
		return nil, errForbidden
	case item.project != project || f.project != project:
		return nil, &graph.Error{Type: "VALIDATION", Message: "The item or field does not exist in the project"}
	case picked == nil:
		return nil, &graph.Error{Type: "VALIDATION", Message: "The single select option Id does not belong to the field"}
	case item.archived:
		return nil, &graph.Error{Type: "VALIDATION", Message: "The item is archived and cannot be updated"}
	}
	item.set(v.user, f, picked)
	return object("UpdateProjectV2ItemFieldValuePayload", graph.Fields{
		"clientMutationId": graph.OrNull(input.ClientMutationID), "projectV2Item": v.lazy(item),
	}), nil
}

func (v viewer) addComment(args *graph.Args) (any, error) {
	var input struct{ SubjectID, Body, ClientMutationID string }
	if err := args.Decode("input", &input); err != nil {
		return nil, err
	}
	issue, err := lookup[*Issue](v, input.SubjectID)
	if err != nil {
		return nil, err
	}
	if flaw := commentFlaw(input.Body); flaw != "" {
		return nil, &graph.Error{Type: "UNPROCESSABLE", Message: flaw}
	}
	return object("AddCommentPayload", graph.Fields{
		"clientMutationId": graph.OrNull(input.ClientMutationID), "subject": v.lazy(issue),
		"commentEdge": object("IssueCommentEdge", graph.Fields{"node": v.lazy(issue.comment(v.user, input.Body))}),
	}), nil
}

func (v viewer) closeIssue(args *graph.Args) (any, error) {
	var input struct{ IssueID, StateReason, ClientMutationID string }
	if err := args.Decode("input", &input); err != nil {
		return nil, err
	}
	issue, err := lookup[*Issue](v, input.IssueID)
	switch {
	case err != nil:
		return nil, err
	case issue.pull:
		return nil, missing("an Issue with the global id of '%s'", input.IssueID)
	case !issue.editableBy(v.user):
		return nil, errForbidden
	}
	issue.close(v.user, cmp.Or(strings.ToLower(input.StateReason), Completed))
	return object("CloseIssuePayload", graph.Fields{"clientMutationId": graph.OrNull(input.ClientMutationID), "issue": v.lazy(issue)}), nil
}
