package workflow

import (
	"slices"
	"strconv"
	"strings"

	"podium/internal/model"
)

// pullBindings returns gh-symphony's variables for an issue's pull requests: more fields of issue, and pull_request_context.
func pullBindings(issue *model.Issue) (fields, context map[string]any) {
	var pulls []model.Pull
	if issue.Work.Pull != nil {
		pulls = append(pulls, *issue.Work.Pull)
	}
	if issue.Ticket != nil {
		pulls = append(pulls, issue.Ticket.Pulls...)
	}
	linked := []any{}
	var primary, branch any
	open := slices.IndexFunc(pulls, func(pull model.Pull) bool { return pull.IsOpen() })
	for i, pull := range pulls {
		if i > 0 && pull.ID == pulls[0].ID {
			continue
		}
		if linked = append(linked, pullFields(pull)); i == max(open, 0) {
			primary, branch = pullFields(pull), pull.Branch
		}
	}
	has := len(linked) > 0
	fields = map[string]any{"content_type": "Issue", "linked_pull_requests": linked, "primary_pull_request": primary, "has_linked_pr": has}
	return fields, map[string]any{
		"subject_type": "Issue", "linked_pull_requests": linked, "primary_pull_request": primary,
		"has_linked_pr": has, "has_primary_pr": has, "checkout_branch": branch, "review_first": has,
	}
}

func pullFields(pull model.Pull) map[string]any {
	owner, name, _ := strings.Cut(pull.Repo, "/")
	address, _, _ := strings.Cut(pull.URL, "/pull/")
	repository := map[string]any{"owner": owner, "name": name, "url": address, "cloneUrl": address + ".git"}
	return map[string]any{
		"id": pull.ID, "number": pull.Number, "identifier": pull.Repo + "#" + strconv.Itoa(pull.Number), "url": pull.URL,
		"state": strings.ToUpper(string(pull.State)), "projectState": nil, "isDraft": pull.Draft, "merged": pull.IsMerged(),
		"headRefName": pull.Branch, "baseRefName": pull.Base, "repository": repository, "headRepository": repository,
	}
}
