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
	byState map[model.State][]*store.Entry
	byID    map[int64]*store.Entry
	// shown has the issues that were lately read in full.
	shown map[*store.Entry]*model.Issue
}

// maxShown is a few pages' worth.
const maxShown = 100

// Search returns some of the issues in a closed state that a search selects, the last to change first. It counts them all.
func (h *History) Search(p *project.Project, s Search, state model.State, skip, limit int) (issues []*model.Issue, total int, err error) {
	found, err := h.choose(p, state, func(all []*store.Entry) []*store.Entry {
		if s != (Search{}) {
			all = slices.DeleteFunc(slices.Clone(all), func(e *store.Entry) bool { return !s.selects(e.Labels, e.Identifier, e.Title, e.Assignee) })
		}
		total = len(all)
		return slices.Clone(all[max(0, total-skip-limit):max(0, total-skip)])
	})
	if err != nil {
		return nil, 0, err
	}
	issues, err = h.Whole(p, found)
	return issues, total, err
}

// Finished lists the issues that an agent worked on and that are done since a time, the last first.
func (h *History) Finished(p *project.Project, since time.Time) ([]*store.Entry, error) {
	return h.choose(p, model.Done, func(all []*store.Entry) (found []*store.Entry) {
		for _, e := range all {
			if e.Attempts > 0 && !e.UpdatedAt.Before(since) {
				found = append(found, e)
			}
		}
		return found
	})
}

// choose catches up, and reverses the new list that pick makes of a state's issues.
func (h *History) choose(p *project.Project, state model.State, pick func([]*store.Entry) []*store.Entry) ([]*store.Entry, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := p.Store.View(h.catchUp); err != nil {
		return nil, err
	}
	found := pick(h.byState[state])
	slices.Reverse(found)
	return found, nil
}

// Whole reads some of its issues in full.
func (h *History) Whole(p *project.Project, entries []*store.Entry) (issues []*model.Issue, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.shown == nil || len(h.shown) > maxShown {
		h.shown = map[*store.Entry]*model.Issue{}
	}
	for _, e := range entries {
		issue := h.shown[e]
		if issue == nil {
			if issue, err = store.Get(p.Store, func(tx *store.Tx) (*model.Issue, error) { return tx.IssueByID(e.ID) }); err != nil {
				return nil, err
			}
		}
		h.shown[e], issues = issue, append(issues, issue)
	}
	return issues, nil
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
		h.byState, h.byID = map[model.State][]*store.Entry{}, map[int64]*store.Entry{}
	}
	outdated := false
	for _, e := range revised {
		outdated = outdated || h.byID[e.ID] != nil
		if delete(h.byID, e.ID); e.State.Closed() {
			h.byID[e.ID], h.byState[e.State] = e, append(h.byState[e.State], e)
		}
	}
	if outdated {
		for state, list := range h.byState {
			h.byState[state] = slices.DeleteFunc(list, func(e *store.Entry) bool { return h.byID[e.ID] != e })
		}
	}
	return nil
}
