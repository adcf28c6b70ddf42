package site

import (
	"fmt"
	"strings"
	"time"
)

// MaxCommentBytes is the real limit, although GitHub's refusal speaks of 65,536 characters.
const MaxCommentBytes = 262_144

// Comment is a comment on an issue.
type Comment struct {
	identity
	issue          *Issue
	author, editor *account
	body           string

	created, updated, edited time.Time
}

// Comment adds a comment, which moves the issue's updated_at.
func (i *Issue) Comment(by, body string) *Comment {
	defer i.site.change()()
	return i.comment(i.site.user(by), body)
}

// Edit replaces the comment's body. The issue's updated_at stays.
func (c *Comment) Edit(by, body string) {
	s := c.issue.site
	defer s.change()()
	c.body, c.editor, c.updated, c.edited = body, s.user(by), s.now(), s.now()
}

// Delete removes the comment. The issue's updated_at stays.
func (c *Comment) Delete() {
	defer c.issue.site.change()()
	delete(c.issue.site.nodes, c.nodeID)
	c.issue.comments = filtered(c.issue.comments, func(other *Comment) bool { return other != c })
}

func (i *Issue) comment(by *account, body string) *Comment {
	now := i.site.now()
	c := &Comment{issue: i, author: by, body: body, created: now, updated: now}
	c.identity = i.site.identify("IC", c)
	i.comments, i.updated = append(i.comments, c), now
	return c
}

// commentFlaw says why a body is refused, if it is.
func commentFlaw(body string) string {
	switch {
	case strings.TrimSpace(body) == "":
		return "Body cannot be blank"
	case len(body) > MaxCommentBytes:
		return "Body is too long (maximum is 65536 characters)"
	}
	return ""
}

func (c *Comment) webURL() string { return fmt.Sprintf("%s#issuecomment-%d", c.issue.webURL(), c.id) }
