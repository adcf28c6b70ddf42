package exchange

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"podium/internal/board"
	"podium/internal/model"
)

// linker turns the names in rows' links into identifiers.
type linker struct {
	*importer
	byRow map[*row]*candidate
	// byAlias and byTitle may hold several rows, which matters only if a link names them.
	byAlias, byTitle map[string][]*candidate
	// earlier has the issues that keys became in earlier imports.
	earlier map[string][]string
	// foreign has the prefixes that mean another tracker's issues in this file, even if the board shares one.
	foreign map[string]bool
	fresh   map[string]*candidate
}

func (im *importer) newLinker() *linker {
	l := &linker{
		importer: im, byRow: map[*row]*candidate{}, byAlias: map[string][]*candidate{}, byTitle: map[string][]*candidate{},
		earlier: map[string][]string{}, foreign: map[string]bool{}, fresh: map[string]*candidate{},
	}
	for _, c := range im.candidates {
		l.byRow[c.row] = c
		title := fold(c.draft.Title)
		l.byTitle[title] = append(l.byTitle[title], c)
		for _, alias := range append([]string{c.url}, c.aliases...) {
			if id := idOf(alias); id != "" && !slices.Contains(l.byAlias[id][max(0, len(l.byAlias[id])-1):], c) {
				l.byAlias[id] = append(l.byAlias[id], c)
			}
		}
		if c.existing == nil {
			l.fresh[c.draft.Identifier] = c
		}
		if (c.mark.Created != 0 || c.mark.Tracked) && (c.existing == nil || !strings.EqualFold(c.existing.Identifier, c.id)) {
			l.foreign[prefixOf(c.id)] = true
		}
	}
	for _, m := range im.history.marks {
		if m.ID != "" && (im.history.files[m.File].shared > 0 || prefixOf(m.ID) != "") {
			l.earlier[m.ID] = append(l.earlier[m.ID], m.Issue)
		}
	}
	return l
}

// link gives the new rows their parents and blockers, and refuses cycles.
func (im *importer) link() error {
	l := im.newLinker()
	for _, c := range im.candidates {
		if err := l.linkRow(c); err != nil {
			return located(c.place, err)
		}
	}
	var from []string
	for _, c := range im.candidates {
		if c.existing == nil {
			from = append(from, c.draft.Identifier)
			c.draft.BlockedBy = board.Distinct(c.draft.BlockedBy)
		}
	}
	// An issue that is on the board links to no new one, so no cycle runs through it.
	return board.RefuseCycles(from, func(identifier string) (*model.Issue, error) {
		if c := l.fresh[identifier]; c != nil {
			return &c.draft.Issue, nil
		}
		return new(model.Issue), nil
	}, func(identifier string) string { return l.fresh[identifier].String() })
}

func (l *linker) linkRow(c *candidate) error {
	blockers, missing, err := l.findAll(c.blockedBy)
	if err != nil {
		return err
	}
	if c.existing == nil && len(missing) > 0 {
		c.hold(fmt.Sprintf("it is blocked by %s, which is neither in the file nor on the board", model.Some(missing)))
	}
	for _, blocker := range blockers {
		l.block(c, blocker, c.identifier())
	}
	blocked, _, err := l.findAll(c.blocks)
	if err != nil {
		return err
	}
	for _, other := range blocked {
		l.block(c, c.identifier(), other)
	}
	switch {
	case c.existing != nil:
	case !saysNothing(c.parent):
		if c.draft.Parent, err = l.find(c.parent); err == nil && c.draft.Parent == "" {
			c.hold(fmt.Sprintf("its parent %s is neither in the file nor on the board", quote(c.parent)))
		}
	case c.under != nil:
		c.draft.Parent = l.byRow[c.under].identifier()
	}
	return err
}

// block records a dependency that the row c states. An issue on the board is never changed.
func (l *linker) block(c *candidate, blocker, blocked string) {
	if target := l.fresh[blocked]; target != nil {
		target.draft.BlockedBy = append(target.draft.BlockedBy, blocker)
	} else if l.fresh[blocker] != nil {
		c.remarks = append(c.remarks, fmt.Sprintf("%s is on the board already, so it was not made to wait for %s; `podium board edit` can do that", blocked, blocker))
	}
}

// findAll resolves texts that each hold one name or a list of them.
func (l *linker) findAll(texts []string) (found, missing []string, err error) {
	for _, text := range texts {
		if err := l.findList(text, &found, &missing); err != nil {
			return nil, nil, err
		}
	}
	return found, missing, nil
}

var keyList = pattern(`^\S*\d(?:(?:\s+(?:and|&)\s+|[\s|]+)\S*\d)+$`)

// findList tries the text whole before it splits it, since a title may hold a comma.
func (l *linker) findList(text string, found, missing *[]string) error {
	text = strings.TrimSpace(text)
	identifier, err := l.find(text)
	if err != nil {
		return err
	}
	if identifier != "" {
		*found = append(*found, identifier)
		return nil
	}
	parts := splitList(text)
	if len(parts) == 1 && keyList().MatchString(text) {
		parts = slices.DeleteFunc(strings.Fields(strings.ReplaceAll(text, "|", " ")), func(word string) bool { return word == "and" || word == "&" })
	}
	if len(parts) == 1 && parts[0] == text {
		if !saysNothing(text) {
			*missing = append(*missing, quote(text))
		}
		return nil
	}
	for _, part := range parts {
		if err := l.findList(part, found, missing); err != nil {
			return err
		}
	}
	return nil
}

// find returns the identifier that a name stands for, or "". The file's own keys
// come first, then the board's identifiers, the keys of earlier imports, and titles.
func (l *linker) find(name string) (string, error) {
	if name = strings.Trim(name, " \"`"); name == "" {
		return "", nil
	}
	id := idOf(name)
	if r := l.backlog.byKey[id]; r != nil {
		return l.byRow[r].identifier(), nil
	}
	if rows := l.byAlias[id]; rows != nil {
		return only(name, rows)
	}
	if strings.Contains(id, "://") {
		// The file may have left out the rows' own addresses.
		if r := l.backlog.byKey[path.Base(id)]; r != nil && r.url == "" {
			return l.byRow[r].identifier(), nil
		}
	}
	if prefix := prefixOf(id); prefix != "" && !l.foreign[prefix] {
		if issue, err := l.issue(id); err != nil {
			return "", err
		} else if issue != nil {
			return issue.Identifier, nil
		}
	}
	if issues := l.earlier[id]; len(issues) > 1 {
		return "", invalid("%s could be %s, which were all imported under that key; name one of those instead", quote(name), model.Some(issues))
	} else if len(issues) == 1 {
		return issues[0], nil
	}
	return only(name, l.byTitle[fold(name)])
}

func only(name string, rows []*candidate) (string, error) {
	switch len(rows) {
	case 0:
		return "", nil
	case 1:
		return rows[0].identifier(), nil
	default:
		return "", invalid("%s could be %s or %s; give the one that is meant an id, and name that", quote(name), rows[0].place, rows[1].place)
	}
}
