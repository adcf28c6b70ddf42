package pages

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"podium/internal/control"
	"podium/internal/desk"
	"podium/internal/model"
)

const (
	// cardsInColumn is for the whole board, and cardsAlone for a page of one state.
	cardsInColumn, cardsAlone = 12, 60
	labelsOffered             = 50
)

type column struct {
	state  model.State
	issues []*model.Issue
	paging paging
}

type boardView struct {
	search control.Search
	// only is the one state that is shown, if there is one.
	only    model.State
	columns []column
	labels  []string
	// beside is the issue that is open beside the board, or nil.
	beside *issueView
}

func boardPage(r *request) (_ page, err error) {
	b := &boardView{search: control.Search{Text: strings.TrimSpace(r.query.Get("q")), Label: r.query.Get("label")}, labels: labelsInUse(r.view)}
	states := []model.State{model.Backlog, model.Todo, model.Retry, model.InProgress, model.Parked, model.Review, model.Landing, model.Done}
	size := cardsInColumn
	if state := r.query.Get("state"); state != "" {
		if b.only, err = model.ParseState(state); err != nil {
			return page{}, err
		}
		states, size = []model.State{b.only}, cardsAlone
	}
	if b.search.Label != "" && !slices.Contains(b.labels, b.search.Label) {
		b.labels = append(slices.Clip(b.labels), b.search.Label)
	}
	for _, state := range states {
		c, err := columnOf(r, b.search, state, size)
		if err != nil {
			return page{}, err
		}
		// Issues only pass through these two, so they take no room while empty.
		if passing := state == model.Retry || state == model.Landing; !passing || c.paging.total > 0 || b.only != "" {
			b.columns = append(b.columns, c)
		}
	}
	if name := r.query.Get("issue"); name != "" {
		b.beside, err = issueOf(r, name)
	}
	return page{title: "Board", tab: "/board", body: boardBody(r, b)}, err
}

type columnKey struct {
	search      control.Search
	state       model.State
	skip, limit int
}

func columnOf(r *request, search control.Search, state model.State, size int) (column, error) {
	// part reads some of the column. Its paging has only the total.
	part := func(skip int) (column, error) {
		return desk.PerOutlook(r.view, columnKey{search, state, skip, size}, func() (c column, err error) {
			if c.state = state; state.Closed() {
				c.issues, c.paging.total, err = r.history.Search(r.project, search, state, skip, size)
				return c, err
			}
			found := search.Among(r.view.ByState[state])
			slices.SortStableFunc(found, func(a, b *model.Issue) int { return cmp.Compare(a.Urgency(), b.Urgency()) })
			c.issues, c.paging.total = found[skip:min(len(found), skip+size)], len(found)
			return c, nil
		})
	}
	c, err := part(0)
	paging := r.paging("page", c.paging.total, size)
	if err == nil && paging.from > 0 {
		c, err = part(paging.from)
	}
	c.paging = paging
	return c, err
}

type labelsKey struct{}

// labelsInUse lists the commonest labels of the open issues, by name.
func labelsInUse(view *desk.View) []string {
	names, _ := desk.PerOutlook(view, labelsKey{}, func() ([]string, error) {
		uses := map[string]int{}
		for _, issue := range view.Open {
			for _, label := range issue.Labels {
				uses[label]++
			}
		}
		names := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
		return slices.Sorted(slices.Values(names[:min(len(names), labelsOffered)])), nil
	})
	return names
}

// liveRunOf returns nil for an issue that is not running.
func liveRunOf(view *desk.View, issue *model.Issue) *control.Running {
	if issue.LiveRun != 0 {
		if i := slices.IndexFunc(view.Status.Running, func(run control.Running) bool { return run.Run == issue.LiveRun }); i >= 0 {
			return &view.Status.Running[i]
		}
	}
	return nil
}

// takesMoves reports whether a person's move to a state is ever useful. The others are Podium's to make.
func takesMoves(state model.State) bool {
	return slices.Contains([]model.State{model.Backlog, model.Todo, model.Review, model.Done, model.Cancelled}, state)
}
