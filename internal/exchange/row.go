package exchange

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"podium/internal/board"
	"podium/internal/model"
)

// maxKey is the most bytes in a source's key, which ends up in an index.
const maxKey = 200

// row is one issue of a source.
type row struct {
	// draft gets its identifier and links only when it meets a board.
	draft board.Draft
	// place says where a person finds the row, such as "row 7".
	place string
	// key is what the source calls the row, as written, and id the same for comparing.
	key, id string
	aliases []string
	url     string
	tracked bool
	// The links are as written: a text may list several names.
	parent            string
	blockedBy, blocks []string
	// under is the row that this one is nested in.
	under *row
	notes []string
}

// entry is a row's values by field, before they are understood.
type entry struct {
	values   [fieldCount][]string
	comments []model.Comment
	tracked  bool
}

// set adds a value that is whole, such as an element of a JSON array.
func (e *entry) set(f field, value string) {
	if f != fieldUnread && strings.TrimSpace(value) != "" {
		e.values[f] = append(e.values[f], value)
	}
}

// setText adds a value that may be a list, or a comment with its author.
func (e *entry) setText(f field, text string) {
	switch f {
	case fieldLabels:
		for _, label := range splitList(text) {
			e.set(f, label)
		}
	case fieldComments:
		// Some exports have the number of comments under that header.
		if strings.Trim(text, "0123456789 \t\n") != "" {
			e.comments = append(e.comments, commentOf(text))
		}
	default:
		e.set(f, text)
	}
}

func (e *entry) one(f field) string {
	if len(e.values[f]) == 0 {
		return ""
	}
	return strings.TrimSpace(e.values[f][0])
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || r == '\n' })
}

var jiraComment = pattern(`(?s)^(\d[^;\n]{4,30}:\d\d[^;\n]{0,16});([^;\n]{0,200});(.*\S.*)$`)

// commentOf reads a comment cell, which Jira writes as date;author;body.
func commentOf(cell string) model.Comment {
	if parts := jiraComment().FindStringSubmatch(cell); parts != nil {
		return model.Comment{CreatedAt: timeOf(parts[1]), Author: parts[2], Body: parts[3]}
	}
	return model.Comment{Body: cell}
}

// timeOf reads a time that states its zone. Any other is the zero time: the
// order of day and month, and the zone, would be guesses.
func timeOf(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil && t.Year() > 1970 && t.Year() < 9999 {
			return t.UTC().Truncate(time.Millisecond)
		}
	}
	return time.Time{}
}

// fold makes texts equal that differ only as a program that saved them again might make them.
func fold(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(strings.ReplaceAll(text, "\x00", "")))), " ")
}

var (
	wholeNumber = pattern(`^0*(\d+)(?:\.0+)?$`)
	// A named key, such as WEB-12, means something outside its file; a bare number does not.
	namedKey = pattern(`^(\pL[\pL\d_]*)-\d+$`)
)

// idOf is fold for keys: #7, 007 and 7.0 are all 7.
func idOf(key string) string {
	id := fold(key)
	if number := wholeNumber().FindStringSubmatch(strings.TrimPrefix(id, "#")); number != nil {
		return number[1]
	}
	return id
}

// prefixOf returns the letters of a named key, and "" for any other.
func prefixOf(id string) string {
	if parts := namedKey().FindStringSubmatch(id); parts != nil {
		return parts[1]
	}
	return ""
}

// saysNothing reports whether a cell is what people type instead of leaving it empty.
func saysNothing(text string) bool {
	switch squeeze(text) {
	case "", "-", "--", "–", "—", "none", "nothing", "na", "null":
		return true
	default:
		return false
	}
}

// add makes a row of an entry. An entry that repeats an earlier one, as the pages
// of an export may, gives that earlier row.
func (b *Backlog) add(place string, e *entry) (*row, error) {
	r, err := newRow(place, e)
	if err != nil {
		return nil, located(place, err)
	}
	if first := b.byKey[r.id]; first != nil {
		if !first.repeats(r) {
			return nil, invalid("%s and %s both have the id %q; give each its own, or ignore ids with --map id=", first.place, place, r.key)
		}
		first.notes = append(first.notes, place+" repeats it")
		return first, nil
	}
	if len(b.rows) == maxIssues {
		return nil, tooManyIssues()
	}
	if b.rows = append(b.rows, r); r.id != "" {
		b.byKey[r.id] = r
	}
	return r, nil
}

func newRow(place string, e *entry) (*row, error) {
	for f, known := range fieldTable {
		values := e.values[f]
		// An issue here has one assignee, and takes the first of several.
		if !known.many && field(f) != fieldAssignee && len(slices.Compact(slices.Clone(values))) > 1 {
			return nil, invalid("it has more than one %s: %s; keep one", known.name, model.Clip(model.Some(values), 200))
		}
	}
	r := &row{
		place: place, key: e.one(fieldKey), aliases: e.values[fieldAlias], url: e.one(fieldURL), tracked: e.tracked,
		parent: e.one(fieldParent), blockedBy: e.values[fieldBlockedBy], blocks: e.values[fieldBlocks],
	}
	if len(r.key) > maxKey || len(r.url) > board.MaxTitle {
		return nil, model.Errorf(model.CodeTooLarge, "it is past the limit of %d bytes for an id or %d for a URL; ignore the column with --map id= or --map url=", maxKey, board.MaxTitle)
	}
	if !saysNothing(r.key) {
		r.id = idOf(r.key)
	}
	d := &r.draft
	d.Title, d.Assignee, d.CreatedAt = norm.NFC.String(e.one(fieldTitle)), e.one(fieldAssignee), timeOf(e.one(fieldCreated))
	if fold(d.Title) == "" {
		return nil, invalid("it has no title; give it one, or remove it")
	}
	if texts := e.values[fieldDescription]; texts != nil {
		d.Description = texts[0]
	}
	for _, label := range e.values[fieldLabels] {
		d.Labels = append(d.Labels, norm.NFC.String(label))
	}
	for _, comment := range e.comments {
		comment.Author = cmp.Or(model.Clip(strings.Join(strings.Fields(strings.ReplaceAll(comment.Author, "\x00", "")), " "), board.MaxTitle), byImport)
		d.Comments = append(d.Comments, comment)
	}
	if squeeze(e.one(fieldType)) == string(model.Research) {
		d.Type = model.Research
	}
	d.State, d.Detail = stateOf(e)
	var understood bool
	if d.Priority, understood = priorityOf(e.one(fieldPriority)); !understood {
		r.notes = append(r.notes, fmt.Sprintf("the priority %s is not known, so it has none", quote(e.one(fieldPriority))))
	}
	return r, d.Clean()
}

func (r *row) repeats(other *row) bool {
	a, b := &r.draft, &other.draft
	return a.Title == b.Title && a.Description == b.Description && a.State == b.State &&
		r.parent == other.parent && slices.Equal(r.blockedBy, other.blockedBy) && slices.Equal(r.blocks, other.blocks)
}

// hold keeps an open row from being worked until a person has looked at it.
func (r *row) hold(why string) {
	if r.draft.State.Closed() {
		return
	}
	if r.draft.Detail != "" {
		why = r.draft.Detail + "; " + why
	}
	r.draft.State, r.draft.Detail = model.Backlog, why
}

func (r *row) String() string {
	return fmt.Sprintf("%s (%s)", r.place, strings.TrimSpace(r.key+" "+quote(r.draft.Title)))
}

func (b *Backlog) note(format string, args ...any) {
	b.notes = append(b.notes, fmt.Sprintf(format, args...))
}

// quote shows a person's text inside a message.
func quote(text string) string { return fmt.Sprintf("%q", model.Clip(text, 60)) }
