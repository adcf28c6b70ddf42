package linear

import (
	"cmp"
	"time"
)

// IssueView is an issue at one moment.
type IssueView struct {
	Identifier, URL    string
	Title, Description string
	State, Assignee    string
	Priority           int
	Labels             []string
	Comments           []CommentView
	UpdatedAt          time.Time
}

// CommentView is a comment at one moment.
type CommentView struct{ ID, Author, Body string }

// View reads the issue back.
func (i *Issue) View() IssueView {
	defer i.server.read()()
	view := IssueView{
		Identifier: i.identifier(), URL: i.url(), Title: i.title, Description: i.description,
		State: i.state.Name, Assignee: i.assignee.String(), Priority: i.priority, UpdatedAt: i.updated,
	}
	for _, l := range i.labels {
		view.Labels = append(view.Labels, l.name)
	}
	for _, c := range i.comments {
		view.Comments = append(view.Comments, CommentView{c.id, cmp.Or(c.user.String(), c.bot, c.external), c.body})
	}
	return view
}

// ID is the issue's UUID, which never changes.
func (i *Issue) ID() string { return i.id }

// Identifier is such as ENG-1.
func (i *Issue) Identifier() string { return i.View().Identifier }

// State is the name of the issue's state.
func (i *Issue) State() string { return i.View().State }

// Labels are in the order in which they were added.
func (i *Issue) Labels() []string { return i.View().Labels }

// Comments are oldest first.
func (i *Issue) Comments() []CommentView { return i.View().Comments }
