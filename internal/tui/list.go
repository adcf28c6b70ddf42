package tui

import (
	"slices"
	"strings"

	"podium/internal/desk"
	"podium/internal/model"
	"podium/internal/words"
)

// row is a heading, an issue, the last action beneath an issue that runs, or else a gap.
type row struct {
	heading words.Text
	count   int
	issue   *model.Issue
	action  bool
}

func (r row) selectable() bool { return r.issue != nil && !r.action }

// list is the board's issues, those that need a person first.
type list struct {
	rows   []row
	closed []*model.Issue
	filter string
	// selected is an identifier, not a place, so that it follows its issue from group to group.
	selected string
	// at is the selected issue's row, if there is one.
	at, top int
	// nameWidth is that of the longest identifier.
	nameWidth int
	// airy puts a gap between groups.
	airy bool
}

func (l *list) fill(view *desk.View, closed []*model.Issue) {
	l.rows, l.closed, l.nameWidth = l.rows[:0], closed, 0
	for _, state := range []model.State{model.Parked, model.Review, model.InProgress, model.Landing, model.Retry, model.Todo, model.Backlog} {
		l.addGroup(words.InState(state, state.Name()), view.ByState[state], view.Pid != 0)
	}
	l.addGroup(words.Dim("Just closed"), closed, false)
	if !l.choose(l.selected) {
		l.at, l.selected = 0, ""
		l.move(1)
	}
}

func (l *list) addGroup(heading words.Text, issues []*model.Issue, scheduled bool) {
	before := len(l.rows)
	if l.airy && before > 0 {
		l.rows = append(l.rows, row{})
	}
	start := len(l.rows)
	l.rows = append(l.rows, row{heading: heading})
	for _, issue := range issues {
		if !l.matches(issue) {
			continue
		}
		l.rows[start].count++
		l.rows, l.nameWidth = append(l.rows, row{issue: issue}), max(l.nameWidth, len(issue.Identifier))
		if scheduled && issue.LiveRun != 0 {
			l.rows = append(l.rows, row{issue: issue, action: true})
		}
	}
	if l.rows[start].count == 0 {
		l.rows = l.rows[:before]
	}
}

// matches lets the selected issue through, so that an edit of its title cannot move the selection.
func (l *list) matches(issue *model.Issue) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), l.filter) }
	return l.filter == "" || issue.Identifier == l.selected || has(issue.Identifier) || has(issue.Title) || slices.ContainsFunc(issue.Labels, has)
}

func (l *list) setFilter(view *desk.View, text string) {
	if l.filter = strings.ToLower(strings.TrimSpace(text)); l.filter != "" {
		l.selected = ""
	}
	l.fill(view, l.closed)
}

// choose selects an issue, and reports whether it is listed.
func (l *list) choose(identifier string) bool {
	at := slices.IndexFunc(l.rows, func(r row) bool { return r.selectable() && r.issue.Identifier == identifier })
	if at >= 0 {
		l.at, l.selected = at, identifier
	}
	return at >= 0
}

// move selects the first issue that is at least so many rows away, or else the last in that direction.
func (l *list) move(by int) {
	step := max(-1, min(by, 1))
	for i, from := l.at+step, l.at; i >= 0 && i < len(l.rows); i += step {
		if l.rows[i].selectable() {
			if l.at, l.selected = i, l.rows[i].issue.Identifier; (i-from)*step >= by*step {
				return
			}
		}
	}
}

func (l *list) reveal(height int) { l.top = topShowing(l.at, l.top, len(l.rows), height) }

// issue is the selected one, or nil.
func (l *list) issue() *model.Issue {
	if l.selected == "" {
		return nil
	}
	return l.rows[l.at].issue
}
