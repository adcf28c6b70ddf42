package control

import (
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Search selects issues. The zero value selects all.
type Search struct {
	// Text is looked for, in any case, in the identifier, title, labels and assignee.
	Text  string
	Label string
}

// Among returns those of some issues that the search selects.
func (s Search) Among(issues []*model.Issue) []*model.Issue {
	if s == (Search{}) {
		return issues
	}
	text := strings.ToLower(s.Text)
	holds := func(field string) bool { return strings.Contains(strings.ToLower(field), text) }
	return slices.DeleteFunc(slices.Clone(issues), func(issue *model.Issue) bool {
		return s.Label != "" && !slices.Contains(issue.Labels, s.Label) ||
			!holds(issue.Identifier) && !holds(issue.Title) && !holds(issue.Assignee) && !slices.ContainsFunc(issue.Labels, holds)
	})
}

// Closed returns some of those in a closed state, which no outlook holds, the last to change first. It counts them all.
func (s Search) Closed(p *project.Project, state model.State, skip, limit int) (issues []*model.Issue, total int, err error) {
	err = p.Store.View(func(tx *store.Tx) error {
		issues, total, err = tx.Closed(store.ClosedFilter{State: state, Text: s.Text, Label: s.Label}, skip, limit)
		return err
	})
	return issues, total, err
}
