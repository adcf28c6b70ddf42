package exchange

import (
	"fmt"
	"strconv"

	"podium/internal/model"
)

// likeness is one way to know a row again: it gives equal texts for two marks
// that are alike, and "" for a mark that it does not apply to.
type likeness func(*mark) string

func sameURL(m *mark) string { return m.URL }

func sameCreation(m *mark) string {
	return when(m.Created != 0 && prefixOf(m.ID) != "", m.ID+"\n"+strconv.FormatInt(m.Created, 10))
}

func sameTrackerKey(m *mark) string { return when(m.Tracked, m.ID) }

func sameNamedRow(m *mark) string { return when(prefixOf(m.ID) != "", sameIDAndTitle(m)) }

func sameEverything(m *mark) string { return sameIDAndTitle(m) + m.Content }

func sameIDAndTitle(m *mark) string { return m.ID + "\n" + m.Title }

// sameButForNumber is for rows that were numbered afresh, or a file that gained or lost its ids.
func sameButForNumber(m *mark) string {
	return when(prefixOf(m.ID) == "" && m.URL == "", m.Title+m.Content)
}

func sameNamedKey(m *mark) string { return when(prefixOf(m.ID) != "", m.ID) }

func sameID(m *mark) string { return m.ID }

func when(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

// match finds the rows that are on the board already, surest evidence first. An
// issue answers for one row at most, which keeps rows with equal titles apart.
func (im *importer) match() error {
	anyFile := func(*mark) bool { return true }
	thisFile := func(m *mark) bool { return im.history.files[m.File].shared > 0 }
	surelyThisFile := func(m *mark) bool { kin := im.history.files[m.File]; return kin.most && kin.shared > 1 }

	err := im.matchExported(func(c *candidate, issue *model.Issue) bool {
		return c.draft.CreatedAt.Equal(issue.CreatedAt) && c.mark.Title == digest(issue.Title)
	})
	if err != nil {
		return err
	}
	for _, pass := range []struct {
		alike likeness
		among func(*mark) bool
	}{
		{sameURL, anyFile}, {sameCreation, anyFile}, {sameTrackerKey, anyFile}, {sameNamedRow, anyFile},
		{sameEverything, thisFile}, {sameButForNumber, surelyThisFile}, {sameIDAndTitle, thisFile}, {sameNamedKey, surelyThisFile},
	} {
		for c, earlier := range im.pair(pass.alike, pass.among) {
			if c.existing, err = im.issue(earlier.Issue); err != nil {
				return err
			}
			im.claimed[earlier.Issue] = true
		}
	}
	// An export of this board, after the row or the issue was edited.
	err = im.matchExported(func(c *candidate, issue *model.Issue) bool {
		if c.draft.CreatedAt.IsZero() {
			return c.mark.Title == digest(issue.Title)
		}
		return c.draft.CreatedAt.Equal(issue.CreatedAt)
	})
	// What is left in doubt is neither dropped nor paid for twice: a person decides.
	for _, doubt := range []struct {
		alike likeness
		among func(*mark) bool
		why   string
	}{
		{sameID, thisFile, "it may be %s under a new title"},
		{sameEverything, anyFile, "it may repeat %s, which came from another file"},
	} {
		for c, earlier := range im.pair(doubt.alike, doubt.among) {
			c.hold(fmt.Sprintf(doubt.why, earlier.Issue))
			im.claimed[earlier.Issue] = true
		}
	}
	return err
}

// pair gives unmatched rows the first unclaimed mark that is like theirs.
func (im *importer) pair(alike likeness, among func(*mark) bool) map[*candidate]*mark {
	waiting := map[string][]*mark{}
	for _, m := range im.history.marks {
		if im.claimed[m.Issue] || !among(m) {
			continue
		}
		if text := alike(m); text != "" {
			waiting[text] = append(waiting[text], m)
		}
	}
	pairs := map[*candidate]*mark{}
	for _, c := range im.candidates {
		if c.existing != nil || len(waiting) == 0 {
			continue
		}
		text := alike(c.mark)
		queue := waiting[text]
		// Looking further would take quadratic time on thousands of equal titles.
		const lookAhead = 64
		for i, m := range queue[:min(len(queue), lookAhead)] {
			if !m.contradicts(c.mark) {
				copy(queue[1:], queue[:i])
				pairs[c], waiting[text] = m, queue[1:]
				break
			}
		}
	}
	return pairs
}

// matchExported matches rows whose key is an identifier on this board. Another
// board may use the same identifiers, so same must vouch for each.
func (im *importer) matchExported(same func(*candidate, *model.Issue) bool) error {
	for _, c := range im.candidates {
		if c.existing != nil || prefixOf(c.id) == "" {
			continue
		}
		issue, err := im.issue(c.id)
		if err != nil {
			return err
		}
		if issue != nil && !im.claimed[issue.Identifier] && same(c, issue) {
			c.existing, im.claimed[issue.Identifier] = issue, true
		}
	}
	return nil
}
