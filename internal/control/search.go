package control

import (
	"slices"
	"strings"

	"podium/internal/model"
)

// Search selects issues. The zero value selects all.
type Search struct {
	// Text is looked for, in any case, in the identifier, title, assignee and labels.
	Text  string
	Label string
}

// Among returns a new list of those of some issues that the search selects.
func (s Search) Among(issues []*model.Issue) []*model.Issue {
	return slices.DeleteFunc(slices.Clone(issues), func(issue *model.Issue) bool {
		return !s.selects(issue.Labels, issue.Identifier, issue.Title, issue.Assignee)
	})
}

func (s Search) selects(labels []string, fields ...string) bool {
	if s.Label != "" && !slices.Contains(labels, s.Label) {
		return false
	}
	holds := func(field string) bool { return strings.Contains(strings.ToLower(field), strings.ToLower(s.Text)) }
	return s.Text == "" || slices.ContainsFunc(fields, holds) || slices.ContainsFunc(labels, holds)
}
