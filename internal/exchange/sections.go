package exchange

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// section is a heading and the blocks up to the next one. The first has no heading.
type section struct {
	heading block
	level   int
	title   string
	blocks  []block
}

// sectionsOf cuts a document at its headings. Its title is no section, since it names no issue.
func sectionsOf(o *outline) []*section {
	sections := []*section{{}}
	titles := 0
	for _, b := range o.top() {
		heading, ok := b.Node.(*ast.Heading)
		if !ok {
			last := sections[len(sections)-1]
			last.blocks = append(last.blocks, b)
			continue
		}
		if heading.Level == 1 {
			titles++
		}
		sections = append(sections, &section{heading: b, level: heading.Level, title: strings.Join(o.textOf(heading), " ")})
	}
	if titles == 1 && sections[1].level == 1 && sections[1].status() == "" && !checkbox().MatchString(sections[1].title) {
		sections[1].level, sections[1].blocks = 0, append(sections[0].blocks, sections[1].blocks...)
		return sections[1:]
	}
	return sections
}

var finishedWork = pattern(`(?i)^\W*(completed|done|finished|closed) (?:tasks|issues|items|work)\W*$`)

// status returns the heading's text if it is a column of a board, such as Done.
func (s *section) status() string {
	name, _, _ := strings.Cut(s.title, " (")
	if parts := finishedWork().FindStringSubmatch(name); parts != nil {
		return parts[1]
	}
	if stateNamed(name) != "" {
		// These are as often an area of work as a stage of it.
		if !slices.Contains([]string{"testing", "qa", "landing", "merging", "review", "retry"}, squeeze(name)) && (s.level != 1 || squeeze(name) != "backlog") {
			return name
		}
	}
	return ""
}

// describes reports whether the heading is a usual part of an issue's description.
func (s *section) describes() bool {
	switch squeeze(s.title) {
	case "description", "details", "context", "background", "goal", "summary", "notes", "acceptancecriteria", "donewhen", "definitionofdone",
		"requirements", "steps", "stepstoreproduce", "expected", "expectedbehavior", "expectedbehaviour", "actual", "actualbehavior", "actualbehaviour":
		return true
	default:
		return false
	}
}

// chooseReading tells headings that group a list of issues from headings that
// are issues, whose lists belong to their descriptions.
func chooseReading(o *outline, sections []*section) (Format, error) {
	var lists, ticks, marked, described bool
	var listFirst, proseOnly, proseThenList int
	for i, s := range sections {
		at := slices.IndexFunc(s.blocks, func(b block) bool { return b.Kind() == ast.KindList })
		lists = lists || at >= 0
		ticks = ticks || slices.ContainsFunc(s.blocks, func(b block) bool { return hasCheckbox(o, b) })
		marked = marked || checkbox().MatchString(s.title) || i > 0 && len(s.blocks) > 0 && opensWithField(o, s.blocks[0])
		switch {
		case s.describes() && i > 1 && s.level > sections[i-1].level && sections[i-1].status() == "":
			described = true
		case s.level == 0 || s.status() != "" || s.describes() || len(s.blocks) == 0:
		case at == 0:
			listFirst++
		case at < 0:
			proseOnly++
		default:
			proseThenList++
		}
	}
	switch {
	case !lists, marked, described && listFirst == 0:
		return MarkdownHeadings, nil
	case proseOnly+proseThenList == 0, ticks && listFirst > 0:
		return MarkdownList, nil
	case !ticks && listFirst == 0 && proseOnly > 0:
		return MarkdownHeadings, nil
	default:
		return "", invalid("either the headings or the list items could be the issues; give --format markdown-headings or --format markdown-list")
	}
}

func hasCheckbox(o *outline, list block) bool {
	for item := list.FirstChild(); item != nil && list.Kind() == ast.KindList; item = item.NextSibling() {
		if checkbox().MatchString(firstLine(o, item)) {
			return true
		}
	}
	return false
}

func opensWithField(o *outline, b block) bool {
	node := b.Node
	if node.Kind() == ast.KindList {
		node = node.FirstChild().FirstChild()
	}
	if node == nil || !isProse(node) || node.Lines().Len() == 0 {
		return false
	}
	f, _ := fieldIn(o.textOf(node)[0])
	return f != fieldUnread
}

// firstLine returns the line that a list item opens with, or "" if it opens with no text.
func firstLine(o *outline, item ast.Node) string {
	if first := item.FirstChild(); first != nil && (isProse(first) || first.Kind() == ast.KindHeading) && first.Lines().Len() > 0 {
		return o.textOf(first)[0]
	}
	return ""
}
