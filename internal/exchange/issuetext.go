package exchange

import (
	"strings"

	"github.com/yuin/goldmark/ast"

	"podium/internal/model"
)

var (
	// checkbox also matches the slips "[ x] Title" and "[x]Title", but neither "[]string" nor a link.
	checkbox = pattern(`^\[ ?([xX✓✔/~-]?) ?\](?:\s+|$)|^\[([ xX])\]\b`)
	// fieldLine matches "Blocked by: 3", with or without bold type.
	fieldLine    = pattern(`^[*_]{0,2}(\pL[\pL _-]{0,20}?)[*_]{0,2}:[*_]{0,2}\s+(.*)$`)
	blockersLine = pattern(`(?i)^(?:blocked by|depends on)\s+(#?[\w-]*\d.*?)\.?$`)
	blockersNote = pattern(`(?i)\s*\((?:blocked[ -]by|depends[ -]on)(?::\s*|\s+)([^()]+)\)$`)
	struckOut    = pattern(`^~~([^~]+)~~$`)
	// leadingKey matches the T1 of "T1: Title" and "[T1] Title", and the 1 of "1. Title".
	leadingKey = pattern(`^(?:\[([\w#.-]*\d)\]|([\w#.-]*\d)[:.)])\s`)
)

// fieldIn reads a line such as "Priority: high".
func fieldIn(line string) (field, string) {
	if parts := blockersLine().FindStringSubmatch(line); parts != nil {
		return fieldBlockedBy, parts[1]
	}
	if parts := fieldLine().FindStringSubmatch(line); parts != nil {
		switch f := usualHeaders()[squeeze(parts[1])].field; f {
		case fieldKey, fieldStatus, fieldPriority, fieldLabels, fieldAssignee, fieldType, fieldParent, fieldBlockedBy, fieldBlocks, fieldCreated:
			return f, parts[2]
		}
	}
	return fieldUnread, ""
}

// issueText sorts the Markdown under an issue's title into fields and description.
type issueText struct {
	*outline
	entry
	// indent is the width that a list item's content is indented by.
	indent int
	kept   []string
	// begun says that the description has text, and unquoted that some is outside a block quote.
	begun, unquoted bool
	ticked          bool
}

// takeField reads a line if it is a field. Once the description has begun only
// links are, so that a sentence which starts with "Status:" stays where it is.
func (t *issueText) takeField(line string) bool {
	f, value := fieldIn(line)
	if f == fieldUnread || t.begun && f != fieldBlockedBy && f != fieldBlocks && f != fieldParent {
		return false
	}
	t.setText(f, value)
	return true
}

// takeFields reads the items of a list that are one field each, and returns the others.
func (t *issueText) takeFields(list block) (others []block) {
	for _, item := range t.inside(list) {
		oneLine := item.ChildCount() == 1 && isProse(item.FirstChild()) && item.FirstChild().Lines().Len() == 1
		if !oneLine || !t.takeField(firstLine(t.outline, item.Node)) {
			others = append(others, item)
		}
	}
	return others
}

func (t *issueText) addBlock(b block, holdsTitle bool) {
	for i, line := range t.lines[b.first:b.end] {
		trimmed := strings.TrimSpace(line)
		if holdsTitle && i == 0 || isProse(b.Node) && (isEmptyBullet(trimmed) || t.takeField(trimmed)) {
			continue
		}
		if trimmed != "" {
			t.begun, t.unquoted = true, t.unquoted || b.Kind() != ast.KindBlockquote
		}
		if t.begun {
			t.kept = append(t.kept, dedent(line, t.indent))
		}
	}
}

// description returns the text. One that is all a block quote loses the marks:
// quoting is how a description holds a list without its items becoming issues.
func (t *issueText) description() string {
	lines := t.kept
	for len(lines) > 0 && strings.TrimSpace(lines[len(lines)-1]) == "" {
		lines = lines[:len(lines)-1]
	}
	for i, line := range lines {
		if t.unquoted {
			// Spaces at a line's end are invisible, and editors add and strip them.
			lines[i] = strings.TrimRight(line, " \t")
		} else {
			lines[i] = strings.TrimPrefix(strings.TrimPrefix(strings.TrimLeft(line, " "), ">"), " ")
		}
	}
	return strings.Join(lines, "\n")
}

// takeTitle reads a title with its marks. status is the one that the issue's place
// gives it, and nested says that the place is another issue.
func (t *issueText) takeTitle(title, status string, nested bool) {
	if box := checkbox().FindStringSubmatch(title); box != nil {
		title, status = title[len(box[0]):], t.takeCheckbox(box[1]+box[2], status, nested)
	}
	// A title that comes with its id, as in an export, is taken as it is.
	if t.one(fieldKey) == "" {
		if parts := blockersNote().FindStringSubmatch(title); parts != nil {
			title = strings.TrimSuffix(title, parts[0])
			t.set(fieldBlockedBy, parts[1])
		}
		if parts := struckOut().FindStringSubmatch(title); parts != nil {
			if title = parts[1]; stateNamed(status) != model.Done {
				status = string(model.Cancelled)
			}
		}
		if parts := leadingKey().FindStringSubmatch(title); parts != nil {
			t.set(fieldAlias, parts[1]+parts[2])
		}
	}
	// Ticking the box of an exported issue finishes it, whatever its Status line still says.
	own := t.one(fieldStatus)
	if own == "" || t.ticked && !stateNamed(own).Closed() {
		t.values[fieldStatus] = nil
		t.set(fieldStatus, status)
	}
	t.set(fieldTitle, title)
}

// takeCheckbox returns the status that a box gives an issue whose place gives it another.
func (t *issueText) takeCheckbox(mark, status string, nested bool) string {
	switch {
	case strings.ContainsAny(mark, "xX✓✔"):
		t.ticked = true
		return string(model.Done)
	case mark == "-" || mark == "~":
		t.ticked = true
		return string(model.Cancelled)
	case mark == "/":
		return "in progress"
	case !stateNamed(status).Closed():
		return status
	case nested:
		return "" // An empty box is open, whatever its parent is.
	default:
		t.set(fieldCompleted, "yes") // Under a Done heading it is in doubt.
		return "open"
	}
}
