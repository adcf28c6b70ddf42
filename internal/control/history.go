package control

import (
	"slices"
	"sync"
	"time"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// History is the closed issues, which no outlook holds, for a face that stays open. After its first use it reads
// only what has changed, and an issue in full only if that is shown. The zero value is ready, and safe for concurrent use.
type History struct {
	mu       sync.Mutex
	revision int64
	// byState holds the last to change last.
	byState map[model.State][]*closedIssue
	byID    map[int64]*closedIssue
}

type closedIssue struct {
	*store.Entry
	// whole is nil until it is needed.
	whole *model.Issue
}

// Search returns some of the issues in a closed state that a search selects, the last to change first. It counts them all.
func (h *History) Search(p *project.Project, s Search, state model.State, skip, limit int) (issues []*model.Issue, total int, err error) {
	issues, err = h.read(p, func() []*closedIssue {
		found := h.byState[state]
		if s != (Search{}) {
			found = slices.DeleteFunc(slices.Clone(found), func(c *closedIssue) bool { return !s.selects(c.Labels, c.Identifier, c.Title, c.Assignee) })
		}
		total = len(found)
		return found[max(0, total-skip-limit):max(0, total-skip)]
	})
	return issues, total, err
}

// Finished returns the issues that an agent worked on and that are done since a time, the last first.
func (h *History) Finished(p *project.Project, since time.Time) ([]*model.Issue, error) {
	return h.read(p, func() (found []*closedIssue) {
		for _, c := range h.byState[model.Done] {
			if c.Attempts > 0 && !c.UpdatedAt.Before(since) {
				found = append(found, c)
			}
		}
		return found
	})
}

// read catches up, and returns in full and in reverse what choose then picks.
func (h *History) read(p *project.Project, choose func() []*closedIssue) ([]*model.Issue, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return store.Get(p.Store, func(tx *store.Tx) (issues []*model.Issue, err error) {
		if err := h.catchUp(tx); err != nil {
			return nil, err
		}
		for _, c := range slices.Backward(choose()) {
			if c.whole == nil {
				whole, err := tx.IssueByID(c.ID)
				if err != nil {
					return nil, err
				}
				c.whole = whole
			}
			issues = append(issues, c.whole)
		}
		return issues, nil
	})
}

func (h *History) catchUp(tx *store.Tx) error {
	revision, err := tx.Revision()
	if err != nil {
		return err
	}
	revised, err := tx.Revised(h.revision)
	if err != nil {
		return err
	}
	if h.revision = revision; h.byID == nil {
		h.byState, h.byID = map[model.State][]*closedIssue{}, map[int64]*closedIssue{}
	}
	outdated := false
	for _, entry := range revised {
		outdated = outdated || h.byID[entry.ID] != nil
		if delete(h.byID, entry.ID); entry.State.Closed() {
			c := &closedIssue{Entry: entry}
			h.byID[entry.ID], h.byState[entry.State] = c, append(h.byState[entry.State], c)
		}
	}
	if outdated {
		for state, list := range h.byState {
			h.byState[state] = slices.DeleteFunc(list, func(c *closedIssue) bool { return h.byID[c.ID] != c })
		}
	}
	return nil
}
