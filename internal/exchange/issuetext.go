package exchange

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// issueText sorts the Markdown under an issue's title into fields and description.
type issueText struct {
	*outline
	entry
	// indent is the width that a list item's content is indented by.
	indent int
	kept   []string
	// begun says that the description has text, and unquoted that some is outside a block quote.
	begun, unquoted bool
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
		if holdsTitle && i == 0 || isProse(b.Node) && t.takeField(strings.TrimSpace(line)) {
			continue
		}
		if strings.TrimSpace(line) != "" {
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
