package site

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// StatusField is the single-select field that every project has.
const StatusField = "Status"

// ProjectSpec describes a new project.
type ProjectSpec struct {
	Title  string
	Public bool
	// Statuses are the options of the Status field: Todo, In Progress and Done if there are none.
	Statuses []string
}

// Project is a Projects v2 board.
type Project struct {
	identity
	site   *Site
	owner  *account
	number int
	spec   ProjectSpec
	roles  map[*account]Role
	fields []*field
	items  []*Item
}

// field is a single-select field, or the built-in Title if it has no options.
type field struct {
	identity
	project *Project
	name    string
	options []*option
}

type option struct{ id, name string }

// Item is a row of a project.
type Item struct {
	identity
	project *Project
	// An item with neither an issue nor a draft is redacted for everyone.
	issue    *Issue
	draft    *draft
	values   map[*field]choice
	archived bool
	removed  bool

	created, updated time.Time
}

type draft struct {
	identity
	title, body string
	author      *account
}

type choice struct {
	option *option
	by     *account
	at     time.Time
}

// AddProject creates the owner's next project, numbered from 1.
func (s *Site) AddProject(owner string, spec ProjectSpec) *Project {
	defer s.change()()
	p := &Project{site: s, owner: s.owner(owner), spec: spec, roles: map[*account]Role{}}
	p.identity = s.identify("PVT", p)
	p.number = 1 + len(filtered(s.projects, func(other *Project) bool { return other.owner == p.owner }))
	s.projects = append(s.projects, p)
	if len(spec.Statuses) == 0 {
		spec.Statuses = []string{"Todo", "In Progress", "Done"}
	}
	p.addField("Title", nil)
	p.addField(StatusField, spec.Statuses)
	return p
}

// ID is the project's GraphQL id.
func (p *Project) ID() string { return p.nodeID }

// Number is the project's number under its owner.
func (p *Project) Number() int { return p.number }

// URL is the project's page.
func (p *Project) URL() string {
	kind := "users"
	if p.owner.organization {
		kind = "orgs"
	}
	return fmt.Sprintf("%s/%s/%s/projects/%d", p.site.url, kind, p.owner.login, p.number)
}

// Grant sets a person's role in the project, where everyone starts with Write.
func (p *Project) Grant(login string, role Role) {
	defer p.site.change()()
	p.roles[p.site.user(login)] = role
}

// AddField adds a single-select field.
func (p *Project) AddField(name string, options ...string) {
	defer p.site.change()()
	p.addField(name, options)
}

// AddItem puts an issue or pull request on the board, with a status unless that is empty.
// The item is redacted for those who cannot read the repository.
func (p *Project) AddItem(by string, issue *Issue, status string) *Item {
	defer p.site.change()()
	item := p.add(by, status)
	item.issue, issue.items = issue, append(issue.items, item)
	return item
}

// AddDraft adds a draft issue.
func (p *Project) AddDraft(by, title, body, status string) *Item {
	defer p.site.change()()
	item := p.add(by, status)
	item.draft = &draft{p.site.identify("DI", nil), title, body, p.site.user(by)}
	return item
}

// AddRedacted adds an item whose content nobody can see.
func (p *Project) AddRedacted(status string) *Item {
	defer p.site.change()()
	return p.add("", status)
}

// ID is the item's GraphQL id.
func (it *Item) ID() string { return it.nodeID }

// SetField picks an option by name, or clears the field if that is empty. The item's updatedAt moves, and its issue's does not.
func (it *Item) SetField(by, field, option string) {
	defer it.project.site.change()()
	it.setByName(by, field, option)
}

// SetStatus is SetField for Status.
func (it *Item) SetStatus(by, status string) { it.SetField(by, StatusField, status) }

// Field returns the name of the chosen option, or "".
func (it *Item) Field(name string) string {
	defer it.project.site.read()()
	return it.chosen(it.project.field(name))
}

// Status is Field for Status.
func (it *Item) Status() string { return it.Field(StatusField) }

// SetArchived archives or restores the item.
func (it *Item) SetArchived(archived bool) {
	defer it.project.site.change()()
	it.archived, it.updated = archived, it.project.site.now()
}

// Remove takes the item off the board.
func (it *Item) Remove() {
	defer it.project.site.change()()
	it.removed = true
}

func (p *Project) role(user *account) Role {
	role, ok := p.roles[user]
	switch {
	case !ok:
		return Write
	case p.spec.Public:
		return max(Read, role)
	}
	return role
}

func (p *Project) addField(name string, options []string) {
	f := &field{project: p, name: name}
	f.identity = p.site.identify("PVTF", f)
	f.options = mapped(options, func(name string) *option {
		return &option{fmt.Sprintf("%08x", uint32(p.site.identify("", nil).id)), name}
	})
	p.fields = append(p.fields, f)
}

func (p *Project) field(name string) *field {
	return find(p.fields, func(f *field) bool { return strings.EqualFold(f.name, name) })
}

func (p *Project) add(by, status string) *Item {
	item := &Item{project: p, values: map[*field]choice{}, created: p.site.now()}
	item.identity = p.site.identify("PVTI", item)
	item.setByName(by, StatusField, status)
	p.items = append(p.items, item)
	return item
}

func (it *Item) setByName(by, fieldName, optionName string) {
	f := it.project.field(fieldName)
	if f == nil {
		panic(fmt.Sprintf("the project has no field %q", fieldName))
	}
	picked := find(f.options, func(o *option) bool { return o.name == optionName })
	if picked == nil && optionName != "" {
		panic(fmt.Sprintf("the field %s has no option %q", fieldName, optionName))
	}
	it.set(it.project.site.user(by), f, picked)
}

func (it *Item) set(by *account, f *field, picked *option) {
	it.updated = it.project.site.now()
	it.values[f] = choice{picked, by, it.updated}
}

func (it *Item) chosen(f *field) string {
	if picked := it.values[f].option; picked != nil {
		return picked.name
	}
	return ""
}

func (it *Item) visibleTo(user *account) bool {
	return !it.removed && (it.issue == nil || !it.issue.deleted) && it.project.role(user) >= Read
}

func find[T any](items []*T, wanted func(*T) bool) *T {
	if at := slices.IndexFunc(items, wanted); at >= 0 {
		return items[at]
	}
	return nil
}
