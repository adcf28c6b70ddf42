package exchange

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var (
	checkbox = pattern(`^\[([ xX/~-]?)\](?:\s+|$)`)
	// fieldLine matches "Blocked by: 3", with or without bold type.
	fieldLine    = pattern(`^[*_]{0,2}(\pL[\pL _-]{0,20}?)[*_]{0,2}:[*_]{0,2}\s+(.*)$`)
	blockersLine = pattern(`(?i)^(?:blocked by|depends on)\s+(#?[\w-]*\d.*?)\.?$`)
	blockersNote = pattern(`(?i)\s*\((?:blocked[ -]by|depends[ -]on)(?::\s*|\s+)([^()]+)\)$`)
	// leadingKey matches the T1 of "T1: Title" and "[T1] Title", and the 1 of "1. Title".
	leadingKey = pattern(`^(?:\[([\w#.-]*\d)\]|([\w#.-]*\d)[:.)])\s`)
)

// section is a heading and the blocks up to the next one. The first has no heading.
type section struct {
	heading block
	level   int
	title   string
	blocks  []block
}

func (b *Backlog) readMarkdown(source string) error {
	o, err := parseOutline(source)
	if err != nil {
		return err
	}
	sections := sectionsOf(o)
	if b.format == Markdown {
		if b.format, err = chooseReading(o, sections); err != nil {
			return err
		}
	}
	m := &markdownReader{outline: o, backlog: b}
	if b.format == MarkdownList {
		err = m.readLists(sections)
	} else {
		err = m.readHeadings(sections)
	}
	if err == nil && len(b.rows) == 0 && slices.ContainsFunc(sections, func(s *section) bool { return len(s.blocks) > 0 }) {
		return invalid("the Markdown has no issues; write each as a list item (- [ ] Title) or a heading (## Title)")
	}
	return err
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

// status returns the heading's text if it is a column of a board, such as Done.
func (s *section) status() string {
	if name, _, _ := strings.Cut(s.title, " ("); stateNamed(name) != "" {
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

type markdownReader struct {
	*outline
	backlog *Backlog
}

// setting is what an issue takes from its place in the document.
type setting struct {
	// level is that of the heading that made the setting.
	level  int
	parent *row
	status string
}

// enclosing drops the settings that a heading ends.
func enclosing(open []setting, s *section) []setting {
	for len(open) > 1 && open[len(open)-1].level >= s.level {
		open = open[:len(open)-1]
	}
	return open
}

func (m *markdownReader) readLists(sections []*section) error {
	open, groups := []setting{{}}, 0
	for _, s := range sections {
		open = enclosing(open, s)
		here := setting{level: s.level, status: cmp.Or(s.status(), open[len(open)-1].status)}
		if open = append(open, here); s.level > 0 && s.status() == "" {
			groups++
		}
		for _, b := range s.blocks {
			if b.Kind() != ast.KindList {
				continue
			}
			if err := m.readItems(m.inside(b), here); err != nil {
				return err
			}
		}
	}
	if groups > 0 {
		m.backlog.note("the list items are the issues, not the headings; --format markdown-headings reads it the other way")
	}
	return nil
}

func (m *markdownReader) readItems(items []block, where setting) error {
	var previous ast.Node
	number := 0
	for _, item := range items {
		list, _ := item.Parent().(*ast.List)
		if number++; item.Parent() != previous {
			previous, number = list, list.Start
		}
		blocks, title := m.inside(item), firstLine(m.outline, item.Node)
		if len(blocks) == 0 || len(blocks) == 1 && blocks[0].Lines().Len() == 1 && title != "" && checkbox().ReplaceAllString(title, "") == "" {
			continue // An empty bullet.
		}
		if title == "" {
			return invalid("line %d: the item has no title; give it one, or remove it", item.first+1)
		}
		body := &issueText{outline: m.outline, indent: len(strings.ReplaceAll(listMarker().FindString(m.lines[item.first]), "\t", "    "))}
		if list.IsOrdered() && where.parent == nil {
			body.set(fieldAlias, strconv.Itoa(number))
		}
		var children []block
		for i, b := range blocks {
			if b.Kind() == ast.KindList {
				children = append(children, body.takeFields(b)...)
			} else {
				body.addBlock(b, i == 0)
			}
		}
		inner, err := m.add(item, title, body, where)
		if err != nil {
			return err
		}
		if err := m.readItems(children, inner); err != nil {
			return err
		}
	}
	return nil
}

func (m *markdownReader) readHeadings(sections []*section) error {
	open, lists := []setting{{}}, false
	for i := 0; i < len(sections); i++ {
		s := sections[i]
		lists = lists || slices.ContainsFunc(s.blocks, func(b block) bool { return b.Kind() == ast.KindList })
		if s.level == 0 {
			continue
		}
		open = enclosing(open, s)
		where := open[len(open)-1]
		if s.status() != "" {
			open = append(open, setting{s.level, where.parent, s.status()})
			continue
		}
		body := &issueText{outline: m.outline}
		for _, b := range s.blocks {
			if b.Kind() != ast.KindList {
				body.addBlock(b, false)
				continue
			}
			for _, item := range body.takeFields(b) {
				body.addBlock(item, false)
			}
		}
		for part := i + 1; part < len(sections) && sections[part].level > s.level && sections[part].describes(); part++ {
			for _, b := range append([]block{sections[part].heading}, sections[part].blocks...) {
				body.addBlock(b, false)
			}
			i = part
		}
		inner, err := m.add(s.heading, s.title, body, where)
		if err != nil {
			return err
		}
		inner.level = s.level
		open = append(open, inner)
	}
	if lists {
		m.backlog.note("the headings are the issues, not the list items; --format markdown-list reads it the other way")
	}
	return nil
}

// add makes a row of an item or heading, and returns the setting for those nested in it.
func (m *markdownReader) add(at block, title string, body *issueText, where setting) (setting, error) {
	e, status := &body.entry, where.status
	if box := checkbox().FindStringSubmatch(title); box != nil {
		title = title[len(box[0]):]
		switch box[1] {
		case "x", "X":
			status = "done"
			e.set(fieldCompleted, "yes")
		case "-", "~":
			status = "cancelled"
			e.set(fieldCancelled, "yes")
		case "/":
			status = "in progress"
		default:
			// An empty box is open whatever its parent is, but under a Done heading it is in doubt.
			if stateNamed(status).Closed() && where.parent != nil {
				status = ""
			} else if stateNamed(status).Closed() {
				status = "open"
				e.set(fieldCompleted, "yes")
			}
		}
	}
	// A title that comes with its id, as in an export, is taken as it is.
	if e.one(fieldKey) == "" {
		if parts := blockersNote().FindStringSubmatch(title); parts != nil {
			title = strings.TrimSuffix(title, parts[0])
			e.set(fieldBlockedBy, parts[1])
		}
		if struck, ok := strings.CutPrefix(title, "~~"); ok && strings.Index(struck, "~~") == len(struck)-2 && len(struck) > 2 {
			if title = strings.TrimSuffix(struck, "~~"); stateNamed(status) != "done" {
				status = "cancelled"
			}
		}
		if parts := leadingKey().FindStringSubmatch(title); parts != nil {
			e.set(fieldAlias, parts[1]+parts[2])
		}
	}
	if e.one(fieldStatus) == "" {
		e.set(fieldStatus, status)
	}
	e.set(fieldTitle, title)
	e.set(fieldDescription, body.description())
	r, err := m.backlog.add(fmt.Sprintf("line %d", at.first+1), e)
	if err != nil {
		return where, err
	}
	if where.parent != r {
		r.under = where.parent
	}
	return setting{parent: r, status: e.one(fieldStatus)}, nil
}
