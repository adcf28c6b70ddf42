package store

import (
	"cmp"
	"database/sql"
	"errors"
	"strings"
	"time"

	"podium/internal/model"
)

const issueColumns = `id, identifier, state, assignee, parent, title, labels, type, priority, origin, blocked_by, reason, detail,
	retry_at, work, allowance, overrides, attempts, used, live_run, live_from, inbox_last, inbox_read, created_at, updated_at, ticket, team, member, live_on`

// issueValues has one more than issueColumns, for the revision.
const issueValues = `$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30`

const selectIssues = `SELECT ` + issueColumns + ` FROM issues `

func issueFields(i *model.Issue) []any {
	return []any{
		&i.ID, &i.Identifier, &i.State, &i.Assignee, &i.Parent, &i.Title, asJSON{&i.Labels}, &i.Type, &i.Priority, &i.Origin,
		asJSON{&i.BlockedBy}, &i.Reason, &i.Detail, millis{&i.RetryAt}, asJSON{&i.Work}, asJSON{&i.Allowance}, asJSON{&i.Overrides},
		&i.Attempts, asJSON{&i.Usage}, &i.LiveRun, &i.LiveFrom, &i.InboxLast, &i.InboxRead, millis{&i.CreatedAt}, millis{&i.UpdatedAt},
		asJSON{&i.Ticket}, asJSON{&i.Team}, asJSON{&i.Member}, &i.LiveOn,
	}
}

// Issue finds an issue by its identifier or key. A board identifier may be typed in
// lower case, and one such as owner/name#7 as name#7, #7 or 7.
func (tx *Tx) Issue(name string) (*model.Issue, error) {
	name = strings.TrimSpace(name)
	issue := new(model.Issue)
	err := tx.row(selectIssues+`WHERE id = (SELECT id FROM channels WHERE name IN ($1, $2, $3) AND type = 'issue' ORDER BY name DESC LIMIT 1)`,
		name, model.KeyOf(name), strings.ToUpper(name)).Scan(issueFields(issue)...)
	if errors.Is(err, sql.ErrNoRows) {
		return tx.issueEndingIn(name)
	}
	return issue, err
}

func (tx *Tx) issueEndingIn(name string) (*model.Issue, error) {
	ending := "/" + strings.ToLower(name)
	if strings.LastIndexByte(name, '#') <= 0 {
		ending = "#" + strings.TrimPrefix(name, "#")
	}
	found, err := all(tx, issueFields, selectIssues+`WHERE id IN (SELECT issue FROM tickets)
		AND SUBSTR('/' || LOWER(identifier), LENGTH(identifier) + 2 - LENGTH($1)) = $1 ORDER BY id LIMIT 2`, ending)
	switch {
	case err != nil || len(found) == 1:
		return first(found, err)
	case len(found) == 0:
		return nil, model.Errorf(model.CodeNotFound, "local board issue %q not found; `podium board list` shows them all", name)
	}
	return nil, model.Errorf(model.CodeInvalid, "%q may be %s or %s; give the whole identifier", name, found[0].Identifier, found[1].Identifier)
}

// IssueByID reads the issue that a run or channel belongs to.
func (tx *Tx) IssueByID(id int64) (*model.Issue, error) {
	issue := new(model.Issue)
	return issue, tx.row(selectIssues+`WHERE id = $1`, id).Scan(issueFields(issue)...)
}

// Issues lists the issues in a state, or all of them, oldest first.
func (tx *Tx) Issues(state model.State) ([]*model.Issue, error) {
	return all(tx, issueFields, selectIssues+`WHERE $1 IN ('', state) ORDER BY id`, state)
}

// Headings is Issues with only the fields of a one-line listing, which is several times faster.
func (tx *Tx) Headings(state model.State) ([]*model.Issue, error) {
	return all(tx, headingFields, selectHeadings+`WHERE $1 IN ('', state) ORDER BY id`, state)
}

const selectHeadings = `SELECT identifier, state, assignee, parent, title, labels FROM issues `

func headingFields(i *model.Issue) []any {
	return []any{&i.Identifier, (*string)(&i.State), &i.Assignee, &i.Parent, &i.Title, asJSON{&i.Labels}}
}

// Starting returns the headings of the oldest open issues, or closed ones, whose identifiers start with some text in either case.
func (tx *Tx) Starting(text string, closed bool, limit int) ([]*model.Issue, error) {
	which := `(state NOT IN ('done', 'cancelled') OR live_run <> 0)`
	if closed {
		which = `NOT ` + which
	}
	return all(tx, headingFields, selectHeadings+`WHERE `+which+` AND LOWER(SUBSTR(identifier, 1, LENGTH($1))) = LOWER($1) ORDER BY id LIMIT $2`, text, limit)
}

// Worked lists the issues that have had a run, oldest first.
func (tx *Tx) Worked() ([]*model.Issue, error) {
	return all(tx, issueFields, selectIssues+`WHERE id IN (SELECT issue FROM runs) ORDER BY id`)
}

// ClosedSince lists the closed issues that were worked on, and last changed at or after a time.
func (tx *Tx) ClosedSince(since time.Time) ([]*model.Issue, error) {
	return all(tx, issueFields, selectIssues+`WHERE state IN ('done', 'cancelled') AND updated_at >= $1 AND (attempts > 0 OR work <> '{}') ORDER BY id`,
		millis{&since})
}

// Children lists the issues that have this parent.
func (tx *Tx) Children(parent string) ([]*model.Issue, error) {
	return all(tx, issueFields, selectIssues+`WHERE parent = $1 AND parent <> '' ORDER BY id`, parent)
}

// Insert adds an issue with its channel, and sets its ID.
func (tx *Tx) Insert(issue *model.Issue, description, by string) (err error) {
	channel := model.Channel{Name: issue.Key(), Type: model.IssueChannel}
	if err := tx.AddChannel(&channel); err != nil {
		return err
	}
	issue.ID, issue.Overrides.Model = channel.ID, cmp.Or(model.MarkedModel(description), issue.Overrides.Model)
	issue.UpdatedAt = tx.Now
	if issue.CreatedAt.IsZero() {
		issue.CreatedAt = tx.Now
	}
	if err := tx.exec(`INSERT INTO issues (`+issueColumns+`, revision) VALUES (`+issueValues+`)`, append(issueFields(issue), tx.revision)...); err != nil {
		return err
	}
	if err := tx.exec(`INSERT INTO issue_texts (issue, description, draft) VALUES ($1, $2, '')`, issue.ID, description); err != nil {
		return err
	}
	return tx.milestone(issue, model.Event{Kind: model.EventCreate, By: by, Payload: model.Payload{Text: issue.Title}})
}

// Save writes an issue that was read in this transaction.
func (tx *Tx) Save(issue *model.Issue) error {
	issue.UpdatedAt = tx.Now
	tx.redact(&issue.Detail, &issue.Work.Summary, &issue.Work.Setback)
	// The id and identifier stay out of the SET list: naming them would have every
	// row that refers to the issue checked again.
	return tx.exec(`UPDATE issues SET state = $3, assignee = $4, parent = $5, title = $6, labels = $7, type = $8, priority = $9,
		origin = $10, blocked_by = $11, reason = $12, detail = $13, retry_at = $14, work = $15, allowance = $16, overrides = $17,
		attempts = $18, used = $19, live_run = $20, live_from = $21, inbox_last = $22, inbox_read = $23, created_at = $24,
		updated_at = $25, ticket = $26, team = $27, member = $28, live_on = $29, revision = $30 WHERE id = $1 AND identifier = $2`, append(issueFields(issue), tx.revision)...)
}

// SaveMove is Save for an issue whose state was changed; it logs the change, and has
// its team follow, and the ticket too unless the change came from there.
func (tx *Tx) SaveMove(issue *model.Issue, by string) error {
	if issue.IsTask() {
		if err := tx.tellTeam(issue); err != nil {
			return err
		}
	}
	return tx.saveMove(issue, by)
}

func (tx *Tx) saveMove(issue *model.Issue, by string) error {
	change := &model.Progress{Kind: model.ProgressState, Status: string(issue.State), Reason: issue.Reason, Text: issue.Detail}
	if err := tx.milestone(issue, model.Event{Kind: model.EventProgress, By: by, Payload: model.Payload{Run: issue.LiveRun, Detail: change}}); err != nil {
		return err
	}
	if issue.Ticket != nil && by != model.ByTracker {
		if err := tx.showOnTicket(issue); err != nil {
			return err
		}
	}
	if issue.Team != nil {
		if err := errors.Join(tx.AnnouncePhase(issue), tx.carryMembers(issue)); err != nil {
			return err
		}
	}
	return tx.Save(issue)
}

// Tell logs a message for the issue's agent and puts it in the inbox. The caller saves the issue.
func (tx *Tx) Tell(issue *model.Issue, by, text string) (err error) {
	issue.InboxLast, err = tx.Append(issue.ID, model.Event{Kind: model.EventMessage, By: by, Payload: model.Payload{To: model.Recipients{model.ByAgent}, Text: text}})
	return err
}

// Texts are an issue's long texts.
type Texts struct {
	Issue       int64
	Description string
	// Draft is the result of research, or the text of a pull request, as a person last edited it.
	Draft string
}

func textFields(t *Texts) []any { return []any{&t.Issue, &t.Description, &t.Draft} }

// Texts reads one issue's long texts.
func (tx *Tx) Texts(issue int64) (texts Texts, err error) {
	err = tx.row(`SELECT issue, description, draft FROM issue_texts WHERE issue = $1`, issue).Scan(textFields(&texts)...)
	return texts, err
}

// SetDescription replaces an issue's description. The caller saves the issue.
func (tx *Tx) SetDescription(issue *model.Issue, description string) error {
	issue.Overrides.Model = model.MarkedModel(description)
	return tx.exec(`UPDATE issue_texts SET description = $2 WHERE issue = $1`, issue.ID, description)
}

// SetDraft replaces an issue's draft.
func (tx *Tx) SetDraft(issue int64, draft string) error {
	tx.redact(&draft)
	return tx.exec(`UPDATE issue_texts SET draft = $2 WHERE issue = $1`, issue, draft)
}

// AddComment adds a comment, dated now unless it has a time.
func (tx *Tx) AddComment(issue int64, comment model.Comment) error {
	id, err := tx.nextID()
	if err != nil {
		return err
	}
	if comment.CreatedAt.IsZero() {
		comment.CreatedAt = tx.Now
	}
	tx.redact(&comment.Body)
	return tx.exec(`INSERT INTO comments (id, issue, author, body, created_at) VALUES ($1, $2, $3, $4, $5)`,
		id, issue, comment.Author, comment.Body, millis{&comment.CreatedAt})
}

// Comments lists an issue's comments, oldest first.
func (tx *Tx) Comments(issue int64) ([]*model.Comment, error) {
	return all(tx, func(c *model.Comment) []any { return []any{&c.Author, &c.Body, millis{&c.CreatedAt}} },
		`SELECT author, body, created_at FROM comments WHERE issue = $1 ORDER BY id`, issue)
}

// Numbering is how the board names issues. Prefix is empty until the board is first used.
type Numbering struct {
	Prefix string
	Last   int64
}

// Numbering reads the board's numbering.
func (tx *Tx) Numbering() (n Numbering, err error) {
	err = tx.row(`SELECT prefix, last_number FROM project`).Scan(&n.Prefix, &n.Last)
	return n, err
}

// SetNumbering writes the board's numbering.
func (tx *Tx) SetNumbering(n Numbering) error {
	return tx.exec(`UPDATE project SET prefix = $1, last_number = $2`, n.Prefix, n.Last)
}

// MarkImported records which issue a source's row became.
func (tx *Tx) MarkImported(sourceKey string, issue int64) error {
	return tx.exec(`INSERT INTO imports (source_key, issue) VALUES ($1, $2)`, sourceKey, issue)
}
