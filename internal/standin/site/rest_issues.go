package site

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

func (c *call) listIssues(repo *Repo) reply {
	since, ok := c.since()
	if !ok {
		return badSince
	}
	state, creator := cmp.Or(c.query.Get("state"), "open"), c.query.Get("creator")
	labels := strings.FieldsFunc(c.query.Get("labels"), func(r rune) bool { return r == ',' })
	assigned := c.assigneeFilter()
	if assigned == nil {
		return unprocessable("assignee", "no such user")
	}
	issues := filtered(repo.issues(), func(i *Issue) bool {
		return (state == "all" || state == i.state()) && !i.updated.Before(since) && assigned(i) &&
			(creator == "" || strings.EqualFold(creator, i.author.name())) &&
			!slices.ContainsFunc(labels, func(name string) bool { return i.labelAt(strings.TrimSpace(name)) < 0 })
	})
	order := func(a, b *Issue) int { return a.created.Compare(b.created) }
	switch c.query.Get("sort") {
	case "updated":
		order = func(a, b *Issue) int { return a.updated.Compare(b.updated) }
	case "comments":
		order = func(a, b *Issue) int { return len(a.comments) - len(b.comments) }
	}
	slices.SortStableFunc(issues, order)
	if c.query.Get("direction") != "asc" {
		slices.Reverse(issues)
	}
	return page(c, issues, c.issueJSON)
}

// assigneeFilter is nil for an unknown user.
func (c *call) assigneeFilter() func(*Issue) bool {
	login := c.query.Get("assignee")
	switch login {
	case "":
		return func(*Issue) bool { return true }
	case "*":
		return func(i *Issue) bool { return len(i.assignees) > 0 }
	case "none":
		return func(i *Issue) bool { return len(i.assignees) == 0 }
	}
	if user := c.site.accounts[strings.ToLower(login)]; user != nil {
		return func(i *Issue) bool { return slices.Contains(i.assignees, user) }
	}
	return nil
}

var badSince = unprocessable("since", "The since parameter needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ")

func (c *call) since() (time.Time, bool) {
	since, err := time.Parse(time.RFC3339, c.query.Get("since"))
	return since.Truncate(time.Second), err == nil || !c.query.Has("since")
}

func (c *call) getIssue(i *Issue) reply { return reply{body: c.issueJSON(i)} }

func (c *call) updateIssue(i *Issue) reply {
	var patch struct {
		Title       *string      `json:"title"`
		Body        *string      `json:"body"`
		State       string       `json:"state"`
		StateReason string       `json:"state_reason"`
		Labels      *[]labelName `json:"labels"`
		Assignees   *[]string    `json:"assignees"`
	}
	if err := c.decode(&patch); err != nil {
		return unimplemented(err.Error())
	}
	if !i.editableBy(c.viewer) {
		return forbidden
	}
	if patch.Title != nil {
		if strings.TrimSpace(*patch.Title) == "" {
			return unprocessable("title", "Title can't be blank")
		}
		i.rename(c.viewer, *patch.Title)
	}
	// GitHub drops an oversized body, and labels and assignees without push access, and still answers 200.
	if patch.Body != nil && len(*patch.Body) <= MaxCommentBytes {
		i.rewrite(c.viewer, *patch.Body)
	}
	push := i.repo.role(c.viewer) >= Write
	if patch.Labels != nil && push {
		names := mapped(*patch.Labels, labelName.String)
		for _, l := range slices.Clone(i.labels) {
			if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, l.name) }) {
				i.removeLabel(c.viewer, l.name)
			}
		}
		i.addLabels(c.viewer, names)
	}
	if patch.Assignees != nil && push {
		i.assign(c.viewer, *patch.Assignees)
	}
	switch {
	case patch.State == "open":
		i.reopen(c.viewer)
	case patch.State == "closed" && (i.isOpen() || patch.StateReason != ""):
		i.close(c.viewer, cmp.Or(patch.StateReason, Completed))
	}
	return c.getIssue(i)
}

// labelName is a label in a request: a name, or an object with one.
type labelName struct{ Name string }

func (l labelName) String() string { return l.Name }

func (l *labelName) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &l.Name)
	}
	return json.Unmarshal(data, (*struct{ Name string })(l))
}

func (c *call) addLabels(i *Issue) reply {
	var body struct {
		Labels []labelName `json:"labels"`
	}
	if err := c.decode(&body); err != nil {
		return unimplemented(err.Error())
	}
	if i.repo.role(c.viewer) < Triage {
		return forbidden
	}
	i.addLabels(c.viewer, mapped(body.Labels, labelName.String))
	return reply{body: c.labelsJSON(i)}
}

func (c *call) removeLabel(i *Issue) reply {
	if i.repo.role(c.viewer) < Triage {
		return forbidden
	}
	if !i.removeLabel(c.viewer, c.PathValue("name")) {
		return refusal(http.StatusNotFound, "Label does not exist")
	}
	return reply{body: c.labelsJSON(i)}
}

func (c *call) listComments(i *Issue) reply {
	since, ok := c.since()
	if !ok {
		return badSince
	}
	return page(c, filtered(i.comments, func(comment *Comment) bool { return !comment.updated.Before(since) }), c.commentJSON)
}

func (c *call) addComment(i *Issue) reply {
	var comment struct {
		Body string `json:"body"`
	}
	if err := c.decode(&comment); err != nil {
		return unimplemented(err.Error())
	}
	if flaw := commentFlaw(comment.Body); flaw != "" {
		return unprocessable("body", flaw)
	}
	return reply{http.StatusCreated, c.commentJSON(i.comment(c.viewer, comment.Body))}
}

func (c *call) listEvents(i *Issue) reply {
	return page(c, i.events, func(e event) eventJSON { return c.eventJSON(i, e) })
}

func (c *call) listBlockers(i *Issue) reply {
	return page(c, visible(i.blockedBy, c.viewer), c.issueJSON)
}

func (c *call) createIssue(r *Repo) reply {
	var body struct {
		Title, Body string
		Labels      []labelName
	}
	if err := c.decode(&body); err != nil {
		return unimplemented(err.Error())
	}
	if r.role(c.viewer) < Write {
		body.Labels = nil // GitHub drops them silently
	}
	issue := r.open("I", c.viewer.login, IssueSpec{Title: body.Title, Body: body.Body, Labels: mapped(body.Labels, labelName.String)})
	return reply{http.StatusCreated, c.issueJSON(issue)}
}
