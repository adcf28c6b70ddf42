package linear

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// IssueSpec describes a new issue.
type IssueSpec struct {
	Title, Description string
	// State is the team's first unstarted state if empty, or failing that its first.
	State string
	// Priority is 0 for none, then from 1 (urgent) to 4 (low).
	Priority int
	Labels   []string
	Assignee string
	Project  *Project
}

// Issue is an issue.
type Issue struct {
	record
	server *Server
	team   *Team
	number int
	former []string // identifiers

	title, description string
	priority           int
	state              *state
	project            *Project
	creator, assignee  *user
	labels             []*label
	comments           []*Comment
	relations, inverse []*relation
	trashed            bool
}

// relation says that issue blocks, duplicates or is related to related.
type relation struct {
	record
	kind           string
	issue, related *Issue
}

// AddIssue creates an issue, and any of its labels that do not exist. With no creator, it is an integration's.
func (t *Team) AddIssue(by string, spec IssueSpec) *Issue {
	s := t.server
	defer s.change()()
	t.lastNumber++
	i := &Issue{
		record: s.record(), server: s, team: t, number: t.lastNumber, title: spec.Title, description: spec.Description,
		priority: spec.Priority, project: spec.Project, creator: s.user(by), assignee: s.user(spec.Assignee), state: t.firstOf("unstarted"),
	}
	if spec.State != "" {
		i.state = t.state(spec.State)
	}
	i.label(spec.Labels)
	s.issues = append(s.issues, i)
	return i
}

func (t *Team) firstOf(stateType string) *state {
	return cmp.Or(find(t.states, func(s *state) bool { return s.Type == stateType }), t.states[0])
}

// edit makes a change that moves updatedAt. No field that is served tells who made it, so no name is asked for.
func (i *Issue) edit(change func()) {
	defer i.server.change()()
	change()
	i.updated = i.server.now()
}

// SetTitle renames the issue.
func (i *Issue) SetTitle(title string) { i.edit(func() { i.title = title }) }

// SetDescription replaces the description.
func (i *Issue) SetDescription(text string) { i.edit(func() { i.description = text }) }

// SetPriority sets the priority.
func (i *Issue) SetPriority(priority int) { i.edit(func() { i.priority = priority }) }

// SetState moves the issue to a state of its team. The issues that it blocks keep their updatedAt.
func (i *Issue) SetState(name string) { i.edit(func() { i.state = i.team.state(name) }) }

// SetProject moves the issue to a project, or to none.
func (i *Issue) SetProject(project *Project) { i.edit(func() { i.project = project }) }

// Assign gives the issue to a person, or to nobody if the name is empty.
func (i *Issue) Assign(name string) { i.edit(func() { i.assignee = i.server.user(name) }) }

// Label adds labels.
func (i *Issue) Label(names ...string) { i.edit(func() { i.label(names) }) }

// Unlabel removes labels.
func (i *Issue) Unlabel(names ...string) {
	i.edit(func() { i.labels = filtered(i.labels, func(l *label) bool { return !slices.Contains(names, l.name) }) })
}

// Move gives the issue to another team. It keeps its id, gets a new identifier and that team's like state,
// and loses its old team's labels.
func (i *Issue) Move(to *Team) {
	i.edit(func() {
		to.lastNumber++
		i.former = append(i.former, i.identifier())
		i.team, i.number = to, to.lastNumber
		i.state = cmp.Or(find(to.states, func(s *state) bool { return s.State == i.state.State }), to.firstOf(i.state.Type))
		i.labels = filtered(i.labels, func(l *label) bool { return l.usableIn(to) })
	})
}

// SetArchived archives or restores the issue. Its updatedAt stays.
func (i *Issue) SetArchived(archived bool) {
	defer i.server.change()()
	i.archived, i.trashed = time.Time{}, false
	if archived {
		i.archived = i.server.now()
	}
}

// Trash is what deleting an issue does at first: it archives it and marks it trashed. Its updatedAt stays.
func (i *Issue) Trash() {
	defer i.server.change()()
	i.archived, i.trashed = i.server.now(), true
}

// Delete removes the issue for good, with its comments and relations.
func (i *Issue) Delete() {
	s := i.server
	defer s.change()()
	s.issues = filtered(s.issues, func(other *Issue) bool { return other != i })
	s.comments = filtered(s.comments, func(c *Comment) bool { return c.issue != i })
	for _, r := range slices.Concat(i.relations, i.inverse) {
		r.remove()
	}
}

// AddBlocker makes another issue block this one. Neither's updatedAt moves.
func (i *Issue) AddBlocker(blocker *Issue) { blocker.Relate("blocks", i) }

// RemoveBlocker undoes AddBlocker, as quietly.
func (i *Issue) RemoveBlocker(blocker *Issue) {
	defer i.server.change()()
	for _, r := range i.inverse {
		if r.kind == "blocks" && r.issue == blocker {
			r.remove()
		}
	}
}

// Relate adds a relation from this issue to another: blocks, duplicate, related or similar.
func (i *Issue) Relate(kind string, other *Issue) {
	defer i.server.change()()
	r := &relation{i.server.record(), kind, i, other}
	i.relations, other.inverse = append(i.relations, r), append(other.inverse, r)
}

func (r *relation) remove() {
	others := func(other *relation) bool { return other != r }
	r.issue.relations, r.related.inverse = filtered(r.issue.relations, others), filtered(r.related.inverse, others)
}

func (i *Issue) label(names []string) {
	for _, name := range names {
		i.addLabel(i.server.label(i.team, name))
	}
}

func (i *Issue) addLabel(l *label) {
	if !slices.Contains(i.labels, l) {
		i.labels = append(i.labels, l)
	}
}

func (i *Issue) identifier() string { return fmt.Sprintf("%s-%d", i.team.key, i.number) }

func (i *Issue) url() string { return webURL + "/issue/" + i.identifier() + "/" + slug(i.title) }
