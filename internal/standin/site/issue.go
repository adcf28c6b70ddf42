package site

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The reasons for closing an issue.
const (
	Completed  = "completed"
	NotPlanned = "not_planned"
	Duplicate  = "duplicate"
)

// Issue is an issue or a pull request.
type Issue struct {
	identity
	site   *Site
	repo   *Repo
	number int

	title, body    string
	author, editor *account
	reason         string
	labels         []*label
	assignees      []*account
	comments       []*Comment
	events         []event
	blockedBy      []*Issue
	blocking       []*Issue
	closedBy       []*Issue // the pull requests that close it
	items          []*Item
	deleted        bool

	created, updated, edited, closed time.Time

	pull   bool
	merged time.Time
	// branches is nil for an issue, and for a pull request made by AddPull.
	branches *PullRequest
}

type event struct {
	identity
	kind     string
	actor    *account
	at       time.Time
	label    *label
	assignee *account
	from, to string
}

// IssueSpec describes a new issue or pull request.
type IssueSpec struct {
	Title, Body string
	Labels      []string
	Assignees   []string
}

// AddIssue opens an issue. Its labels and assignees are logged as the author's doing.
func (r *Repo) AddIssue(by string, spec IssueSpec) *Issue {
	defer r.site.change()()
	return r.open("I", by, spec)
}

// AddPull opens a pull request that is linked to the issues it closes.
func (r *Repo) AddPull(by string, spec IssueSpec, closes ...*Issue) *Issue {
	defer r.site.change()()
	pull := r.open("PR", by, spec)
	pull.pull = true
	for _, issue := range closes {
		issue.closedBy = append(issue.closedBy, pull)
	}
	return pull
}

func (r *Repo) open(prefix, by string, spec IssueSpec) *Issue {
	s := r.site
	i := &Issue{site: s, title: spec.Title, body: spec.Body, author: s.user(by), created: s.now(), updated: s.now()}
	i.file(prefix, r)
	i.addLabels(i.author, spec.Labels)
	i.assign(i.author, spec.Assignees)
	return i
}

func (i *Issue) file(prefix string, r *Repo) {
	r.numbered = append(r.numbered, i)
	i.identity, i.repo, i.number = i.site.identify(prefix, i), r, len(r.numbered)
}

// SetTitle renames the issue.
func (i *Issue) SetTitle(by, title string) {
	defer i.site.change()()
	i.rename(i.site.user(by), title)
}

// SetBody edits the body, which logs no event: only GraphQL's editor tells who did it.
func (i *Issue) SetBody(by, body string) {
	defer i.site.change()()
	i.rewrite(i.site.user(by), body)
}

// Label adds labels.
func (i *Issue) Label(by string, names ...string) {
	defer i.site.change()()
	i.addLabels(i.site.user(by), names)
}

// Unlabel removes labels.
func (i *Issue) Unlabel(by string, names ...string) {
	defer i.site.change()()
	for _, name := range names {
		i.removeLabel(i.site.user(by), name)
	}
}

// Assign replaces the assignees.
func (i *Issue) Assign(by string, logins ...string) {
	defer i.site.change()()
	i.assign(i.site.user(by), logins)
}

// Close closes it as completed. The issues that it blocks keep their updated_at.
func (i *Issue) Close(by string) { i.CloseAs(by, Completed) }

// CloseAs closes it for a reason.
func (i *Issue) CloseAs(by, reason string) {
	defer i.site.change()()
	i.close(i.site.user(by), reason)
}

// Reopen opens it again.
func (i *Issue) Reopen(by string) {
	defer i.site.change()()
	i.reopen(i.site.user(by))
}

// Merge merges a pull request. Its linked issues stay open, as they do when the base is not the default branch.
func (i *Issue) Merge(by string) {
	defer i.site.change()()
	i.merged = i.site.now()
	i.close(i.site.user(by), "")
}

// Delete removes the issue from every list, with its project items. Reading it gives 410.
func (i *Issue) Delete() {
	defer i.site.change()()
	i.deleted = true
}

// Transfer moves the issue, which gets a new number and new ids. Its old address gives 301.
func (i *Issue) Transfer(by string, to *Repo) {
	defer i.site.change()()
	delete(i.site.nodes, i.nodeID)
	i.file("I", to)
	i.labels = mapped(i.labels, func(l *label) *label { return to.label(l.name) })
	i.log(event{kind: "transferred", actor: i.site.user(by)})
}

// AddBlocker makes the issue depend on another, in any repository. Neither's updated_at moves.
func (i *Issue) AddBlocker(blocker *Issue) {
	defer i.site.change()()
	i.blockedBy, blocker.blocking = append(i.blockedBy, blocker), append(blocker.blocking, i)
}

// RemoveBlocker undoes AddBlocker, as quietly.
func (i *Issue) RemoveBlocker(blocker *Issue) {
	defer i.site.change()()
	i.blockedBy = filtered(i.blockedBy, func(other *Issue) bool { return other != blocker })
	blocker.blocking = filtered(blocker.blocking, func(other *Issue) bool { return other != i })
}

func (i *Issue) log(e event) {
	e.identity, e.at = i.site.identify("E", nil), i.site.now()
	i.events, i.updated = append(i.events, e), e.at
}

func (i *Issue) rename(by *account, title string) {
	if title != i.title {
		i.log(event{kind: "renamed", actor: by, from: i.title, to: title})
		i.title = title
	}
}

func (i *Issue) rewrite(by *account, body string) {
	if body != i.body {
		i.body, i.editor, i.edited, i.updated = body, by, i.site.now(), i.site.now()
	}
}

func (i *Issue) labelAt(name string) int {
	return slices.IndexFunc(i.labels, func(l *label) bool { return strings.EqualFold(l.name, name) })
}

func (i *Issue) addLabels(by *account, names []string) {
	for _, name := range names {
		if i.labelAt(name) < 0 {
			i.labels = append(i.labels, i.repo.label(name))
			i.log(event{kind: "labeled", actor: by, label: i.repo.label(name)})
		}
	}
}

func (i *Issue) removeLabel(by *account, name string) bool {
	at := i.labelAt(name)
	if at >= 0 {
		i.log(event{kind: "unlabeled", actor: by, label: i.labels[at]})
		i.labels = slices.Delete(i.labels, at, at+1)
	}
	return at >= 0
}

func (i *Issue) assign(by *account, logins []string) {
	assignees := mapped(logins, i.site.user)
	for _, user := range i.assignees {
		if !slices.Contains(assignees, user) {
			i.log(event{kind: "unassigned", actor: by, assignee: user})
		}
	}
	for _, user := range assignees {
		if !slices.Contains(i.assignees, user) {
			i.log(event{kind: "assigned", actor: by, assignee: user})
		}
	}
	i.assignees = assignees
}

func (i *Issue) close(by *account, reason string) {
	if i.isOpen() {
		i.closed = i.site.now()
		i.log(event{kind: "closed", actor: by})
	}
	if !i.pull && reason != i.reason {
		i.reason, i.updated = reason, i.site.now()
	}
}

func (i *Issue) reopen(by *account) {
	if !i.isOpen() {
		i.closed, i.reason = time.Time{}, "reopened"
		i.log(event{kind: "reopened", actor: by})
	}
}

func (i *Issue) isOpen() bool { return i.closed.IsZero() }

func (i *Issue) state() string {
	if i.isOpen() {
		return "open"
	}
	return "closed"
}

func (i *Issue) visibleTo(user *account) bool { return !i.deleted && i.repo.role(user) >= Read }

func (i *Issue) editableBy(user *account) bool {
	return user == i.author || i.repo.role(user) >= Triage
}

func (i *Issue) webURL() string {
	if i.pull {
		return fmt.Sprintf("%s/pull/%d", i.repo.webURL(), i.number)
	}
	return fmt.Sprintf("%s/issues/%d", i.repo.webURL(), i.number)
}

func visible(issues []*Issue, user *account) []*Issue {
	return filtered(issues, func(i *Issue) bool { return i.visibleTo(user) })
}

// tally counts dependencies, including those that the reader cannot see.
func tally(issues []*Issue) (open, total int) {
	issues = filtered(issues, func(i *Issue) bool { return !i.deleted })
	return len(filtered(issues, (*Issue).isOpen)), len(issues)
}
