package github

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/workflow"
)

// maxWritten bounds the requests that one description can cause.
const maxWritten = 50

type reference struct {
	repo   string
	number int
}

var (
	blockerLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^[\s>*_+-]*(?:\[[ x]\][\s*_]*)?(?:blocked[ -]by|depends on|requires)\b[\s*_:]*(.*)`)
	})
	leadingReference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[\s,;&]|and\b)*(?:([\w.-]+/[\w.-]+)?#|https?://[^/\s]+/([\w.-]+/[\w.-]+)/(?:issues|pull)/)(\d{1,9})\b(?:\s*\([^)]*\))?`)
	})
)

// referencesIn finds the issues that lines such as "Blocked by: #1, #2" name, outside code and comments.
func referencesIn(body, repo string) (found []reference) {
	fence, hidden := "", false
	for line := range strings.Lines(body) {
		if !hidden {
			fence = fenceAfter(line, fence)
		}
		fenced := fence != ""
		match := blockerLine().FindStringSubmatch(line)
		for rest := match; !fenced && !hidden && rest != nil && len(found) <= maxWritten; {
			next := leadingReference().FindStringSubmatch(rest[1])
			if next == nil {
				break
			}
			number, _ := strconv.Atoi(next[3])
			if named := (reference{cmp.Or(next[1], next[2], repo), number}); !slices.Contains(found, named) && !strings.Contains(named.repo, "..") {
				found = append(found, named)
			}
			rest[1] = rest[1][len(next[0]):]
		}
		if opens, closes := strings.LastIndex(line, "<!--"), strings.LastIndex(line, "-->"); opens != closes && !fenced {
			hidden = opens > closes
		}
	}
	return found
}

// fenceAfter returns the marks of the code block that is open after a line, given those of the one that was open before it.
func fenceAfter(line, open string) string {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return open
	}
	rest := strings.TrimLeft(line, line[:1])
	switch inline := line[0] == '`' && strings.Contains(rest, "`"); {
	case open == "" && !inline:
		return strings.TrimSuffix(line, rest)
	case rest == "" && strings.HasPrefix(line, open):
		return ""
	}
	return open
}

// addWrittenBlockers adds those that a record's description names. One that cannot be found holds it too.
func (a *api) addWrittenBlockers(ctx context.Context, record *tracker.Record, describe func(repo string, i *issue) model.Blocker) error {
	references := referencesIn(record.Description, record.Repo)
	if len(references) > maxWritten {
		record.Flaw = "its description names more than " + strconv.Itoa(maxWritten) + " blockers"
		return nil
	}
	for _, named := range references {
		id := idOf(named.repo, named.number)
		if named.repo == "" || id == strings.ToLower(record.Identifier) || slices.ContainsFunc(record.Blockers, func(b model.Blocker) bool { return b.ID == id }) {
			continue
		}
		found, err := a.issue(ctx, named.repo, named.number)
		// Anyone can name a repository that refuses this token, which must not fail every poll.
		if err != nil && !tracker.HasStatus(err, http.StatusForbidden, http.StatusUnavailableForLegalReasons) {
			return err
		}
		blocker := model.Blocker{ID: id, Identifier: identifierOf(named.repo, named.number), State: "not found", Open: true}
		if err == nil && found != nil {
			blocker = describe(named.repo, found)
		}
		record.Blockers = append(record.Blockers, blocker)
	}
	return nil
}

// dependencies counts an issue's native blockers, with those that the token may not see, which no list shows.
type dependencies struct {
	Open  int `json:"blocked_by"`
	Total int `json:"total_blocked_by"`
}

// hidesOpen reports whether an open blocker is missing from those that were listed.
func (d dependencies) hidesOpen(listed []issue) bool {
	for _, blocker := range listed {
		if blocker.State != workflow.Closed {
			d.Open--
		}
	}
	return d.Open > 0 && d.Total > len(listed)
}

var hiddenBlocker = model.Blocker{ID: "hidden", Identifier: "an issue that the token cannot see", State: workflow.Open, Open: true}
