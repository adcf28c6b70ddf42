package linear

// Comment is a comment on an issue. Nothing done to one moves the issue's updatedAt.
type Comment struct {
	record
	issue *Issue
	body  string
	// One of these three wrote it.
	user          *user
	bot, external string
}

// Comment adds a member's comment.
func (i *Issue) Comment(by, body string) *Comment {
	defer i.server.change()()
	return i.comment(&Comment{body: body, user: i.server.user(by)})
}

// BotComment adds an integration's comment, which has a botActor and no user.
func (i *Issue) BotComment(bot, body string) *Comment {
	defer i.server.change()()
	return i.comment(&Comment{body: body, bot: bot})
}

// ExternalComment adds an outsider's comment, as from a synced thread, which has an externalUser and no user.
func (i *Issue) ExternalComment(name, body string) *Comment {
	defer i.server.change()()
	return i.comment(&Comment{body: body, external: name})
}

// Edit replaces the body.
func (c *Comment) Edit(body string) {
	defer c.issue.server.change()()
	c.body, c.updated = body, c.issue.server.now()
}

// Delete removes the comment.
func (c *Comment) Delete() {
	s := c.issue.server
	defer s.change()()
	others := func(other *Comment) bool { return other != c }
	s.comments, c.issue.comments = filtered(s.comments, others), filtered(c.issue.comments, others)
}

func (i *Issue) comment(c *Comment) *Comment {
	c.record, c.issue = i.server.record(), i
	i.comments, i.server.comments = append(i.comments, c), append(i.server.comments, c)
	return c
}
