package exchange

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var crampedItem = pattern(`^\s*[-*+]\[[ xX]\]`)

func (b *Backlog) readMarkdown(source string) error {
	o, err := parseOutline(source)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(o.lines, crampedItem().MatchString); at >= 0 {
		b.note("line %d is no list item, and so no issue; to make it one, put a space before its [", at+1)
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
		for i, b := range s.blocks {
			if i > 0 && s.blocks[i-1].Kind() == ast.KindList && strings.HasPrefix(m.lines[b.first], " ") {
				m.backlog.note("line %d is not part of the item above it; to make it so, indent it as far as that item's title", b.first+1)
			}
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
	body.takeTitle(title, where.status, where.parent != nil)
	body.set(fieldDescription, body.description())
	r, err := m.backlog.add(fmt.Sprintf("line %d", at.first+1), &body.entry)
	if err != nil {
		return where, err
	}
	if where.parent != r {
		r.under = where.parent
	}
	return setting{parent: r, status: body.one(fieldStatus)}, nil
}
