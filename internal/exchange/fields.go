package exchange

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"podium/internal/model"
)

// field is what a column says about an issue.
type field int

const (
	fieldUnread field = iota
	fieldTitle
	fieldKey
	fieldDescription
	fieldStatus
	fieldPriority
	fieldLabels
	fieldAssignee
	fieldType
	fieldParent
	fieldBlockedBy
	fieldBlocks
	fieldComments
	fieldCreated
	fieldURL
	fieldCategory
	fieldResolution
	fieldCompleted
	fieldCancelled
	// fieldAlias is a second key that links may use, such as Jira's Issue id.
	fieldAlias
	fieldCount
)

// fieldTable has each field's name in --map, and the headers that mean it, best first.
// A field with many values reads all of its columns, and any other only the best.
var fieldTable = [fieldAlias]struct {
	name    string
	many    bool
	headers string
}{
	fieldTitle:       {"title", false, "title summary issuetitle tasktitle taskname subject name task"},
	fieldKey:         {"id", false, "issuekey identifier key number issuenumber id taskid issueid ticketid #"},
	fieldDescription: {"description", false, "description body details notes"},
	fieldStatus:      {"status", false, "status state"},
	fieldPriority:    {"priority", false, "priority prio"},
	fieldLabels:      {"labels", true, "labels label tags"},
	fieldAssignee:    {"assignee", false, "assignee assignees assignedto owner"},
	fieldType:        {"type", false, "type"},
	fieldParent:      {"parent", false, "parentkey parent parentissue parentid parenttask"},
	fieldBlockedBy:   {"blocked_by", true, "blockedby blockers dependson dependencies depends deps predecessors inwardissuelinkblocks"},
	fieldBlocks:      {"blocks", true, "blocks blocking outwardissuelinkblocks"},
	fieldComments:    {"comments", true, "comments comment"},
	fieldCreated:     {"created", false, "createdat created"},
	fieldURL:         {"url", false, "htmlurl url"},
	fieldCategory:    {"status_category", false, "statuscategory"},
	fieldResolution:  {"resolution", false, "resolution statereason"},
	fieldCompleted:   {"completed", false, "completed completedat done closed closedat resolved"},
	fieldCancelled:   {"cancelled", false, "canceled cancelled canceledat cancelledat"},
}

// meaning is a header's field, and its rank among the headers for that field.
type meaning struct {
	field field
	rank  int
}

var usualHeaders = sync.OnceValue(func() map[string]meaning {
	headers := map[string]meaning{}
	for f, entry := range fieldTable {
		for rank, header := range strings.Fields(entry.headers) {
			headers[header] = meaning{field(f), rank}
		}
	}
	return headers
})

// squeeze reduces a header or keyword to its letters and digits, in lower case.
// One that has neither, such as "#", stays as it is.
func squeeze(text string) string {
	squeezed := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(text))
	if squeezed == "" {
		return strings.TrimSpace(text)
	}
	return squeezed
}

// mapping is the person's own names for columns.
type mapping []mappedHeader

type mappedHeader struct {
	field field
	// header is empty to leave the field unread.
	header string
}

func parseMapping(pairs []string) (mapping, error) {
	var names mapping
	for _, pair := range pairs {
		name, header, ok := strings.Cut(pair, "=")
		var known []string
		f := usualHeaders()[squeeze(name)].field
		for _, entry := range fieldTable[fieldTitle:] {
			known = append(known, entry.name)
		}
		if !ok || f == fieldUnread {
			return nil, invalid("--map %q is not field=Header; the fields are %s", pair, strings.Join(known, ", "))
		}
		for _, earlier := range names {
			if earlier.field == f && !fieldTable[f].many || header != "" && squeeze(earlier.header) == squeeze(header) {
				return nil, invalid("--map %q clashes with --map %s=%s; give one of them", pair, fieldTable[earlier.field].name, earlier.header)
			}
		}
		names = append(names, mappedHeader{f, strings.TrimSpace(header)})
	}
	return names, nil
}

func (m mapping) meaningOf(header string) meaning {
	header = squeeze(header)
	usual := usualHeaders()[header]
	for _, mapped := range m {
		if header != "" && squeeze(mapped.header) == header {
			return meaning{field: mapped.field}
		}
		if mapped.field == usual.field {
			usual = meaning{}
		}
	}
	return usual
}

// columns is a list of headers with what each means.
type columns struct {
	names  []string
	fields []field
	// known counts the different fields.
	known  int
	titled bool
	// tracked says that the keys are a tracker's, which outlast a change of title.
	tracked bool
}

func (m mapping) bind(headers []string) columns {
	meanings, best := make([]meaning, len(headers)), map[field]int{}
	for i, header := range headers {
		meanings[i] = m.meaningOf(header)
		if rank, seen := best[meanings[i].field]; meanings[i].field != fieldUnread && (!seen || meanings[i].rank < rank) {
			best[meanings[i].field] = meanings[i].rank
		}
	}
	c := columns{names: headers, fields: make([]field, len(headers)), known: len(best)}
	for i, meant := range meanings {
		if fieldTable[meant.field].many || meant.rank == best[meant.field] {
			c.fields[i] = meant.field
		} else if meant.field == fieldKey {
			c.fields[i] = fieldAlias
		}
		c.titled = c.titled || meant.field == fieldTitle
		c.tracked = c.tracked || meant.field == fieldKey && squeeze(headers[i]) == "issuekey"
	}
	return c
}

// check refuses headers that lack a title, or one that --map names.
func (m mapping) check(c columns) error {
	var found []string
	for _, name := range c.names {
		if name = strings.TrimSpace(name); name != "" && len(found) < 100 {
			found = append(found, fmt.Sprintf("%q", model.Clip(name, 60)))
		}
	}
	list := strings.Join(slices.Compact(found), ", ")
	for _, mapped := range m {
		if mapped.header != "" && !slices.ContainsFunc(c.names, func(name string) bool { return squeeze(name) == squeeze(mapped.header) }) {
			return invalid("--map names the column %q, but the headers are %s", mapped.header, list)
		}
	}
	if !c.titled {
		return invalid("no title column among the headers %s; name it with --map title=HEADER, and likewise id, status and blocked_by", list)
	}
	return nil
}

// noteUnread says which columns were passed over, since one of them may hold a
// status or a dependency under a name that only --map can explain.
func (b *Backlog) noteUnread(c columns) {
	var unread []string
	for i, name := range c.names {
		if name = strings.TrimSpace(name); c.fields[i] == fieldUnread && name != "" {
			unread = append(unread, model.Clip(name, 60))
		}
	}
	if len(unread) == 0 {
		return
	}
	b.note("not read: %s; --map field=Header reads a column", model.Some(slices.Compact(unread)))
	if !slices.ContainsFunc(c.fields, func(f field) bool { return f == fieldStatus || f == fieldCategory || f == fieldCompleted }) {
		b.note("no status column, so every row counts as open; name one with --map status=HEADER")
	}
}
