package site

import "time"

// IssueView is an issue at one moment.
type IssueView struct {
	Number      int
	ID          int64
	NodeID, URL string
	Title, Body string
	// State is open or closed.
	State, StateReason string
	Labels, Assignees  []string
	Comments           []CommentView
	UpdatedAt          time.Time
}

// CommentView is a comment at one moment.
type CommentView struct {
	ID           int64
	Author, Body string
}

// View reads the issue back.
func (i *Issue) View() IssueView {
	defer i.site.read()()
	return IssueView{
		Number: i.number, ID: i.id, NodeID: i.nodeID, URL: i.webURL(), Title: i.title, Body: i.body,
		State: i.state(), StateReason: i.reason, UpdatedAt: i.updated,
		Labels:    mapped(i.labels, func(l *label) string { return l.name }),
		Assignees: mapped(i.assignees, (*account).name),
		Comments:  mapped(i.comments, (*Comment).view),
	}
}

func (c *Comment) view() CommentView { return CommentView{c.id, c.author.name(), c.body} }

// Number is the issue's number in its present repository.
func (i *Issue) Number() int { return i.View().Number }

// State is open or closed.
func (i *Issue) State() string { return i.View().State }

// Labels are in the order in which they were added.
func (i *Issue) Labels() []string { return i.View().Labels }

// Comments are oldest first.
func (i *Issue) Comments() []CommentView { return i.View().Comments }
