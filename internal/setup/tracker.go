package setup

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/tickets"
	"podium/internal/tracker"
	"podium/internal/tracker/github"
	"podium/internal/tracker/linear"
	"podium/internal/workflow"
)

// usualLabel marks the issues that are for Podium. Without one, a first start would take every open issue.
const usualLabel = "podium"

func (w *wizard) chooseTracker(context.Context) (err error) {
	given := &w.given
	implied := ""
	if strings.Contains(given.Project, "linear.app/") {
		implied = workflow.Linear
	} else if given.Project != "" && w.earlier.Tracker.Kind != workflow.Linear {
		implied = workflow.GitHubProject
	}
	w.Tracker, err = w.choose("--tracker", cmp.Or(given.Tracker, implied), "Where do the issues come from?", w.earlier.Tracker.Kind, []choice{
		{workflow.Board, "Podium's own board"}, {workflow.GitHub, "GitHub Issues"}, {workflow.GitHubProject, "A GitHub Project"}, {workflow.Linear, "Linear"},
	})
	if err != nil {
		return err
	}
	if w.Tracker != w.earlier.Tracker.Kind {
		earlier := *w.earlier
		earlier.Tracker, w.earlier = workflow.Tracker{}, &earlier
	}
	switch {
	case !w.hasColumns() && (given.Project != "" || len(given.Active)+len(given.Terminal) > 0):
		return model.Errorf(model.CodeInvalid, "--project, --active and --terminal need --tracker %s or %s", workflow.GitHubProject, workflow.Linear)
	case w.Tracker == workflow.Board && (given.APIURL != "" || len(given.Labels) > 0 || given.AssignedOnly):
		return model.Errorf(model.CodeInvalid, "--api-url, --label and --assigned-only are for a hosted tracker; choose one with --tracker")
	}
	address := cmp.Or(given.APIURL, w.earlier.Tracker.URL)
	if address == "" {
		return nil
	}
	// It is written in full, as it reads back.
	wf, err := w.loadWith(pair{"api_url", address}, w.anywhere())
	if err == nil && !slices.Contains(publicAPIs, wf.Tracker.URL) {
		w.Provider = append(w.Provider, pair{"api_url", wf.Tracker.URL})
	}
	return err
}

var publicAPIs = []string{"https://api.github.com", "https://api.linear.app/graphql"}

// anywhere stands in for where the tickets are, without which no workflow loads, until that is chosen.
func (w *wizard) anywhere() pair {
	if w.hasColumns() {
		return pair{"project_url", "any"}
	}
	return pair{"repo", "any/any"}
}

func (w *wizard) hasColumns() bool {
	return w.Tracker == workflow.GitHubProject || w.Tracker == workflow.Linear
}

// chooseTickets settles which of a hosted tracker's are taken.
func (w *wizard) chooseTickets(ctx context.Context) (err error) {
	w.Labels = firstOf(w.given.Labels, w.earlier.Tracker.Labels)
	switch {
	case w.Tracker == workflow.Board:
		return nil
	case w.hasColumns():
		if err = w.choosePlace(ctx); err == nil {
			err = w.mapColumns(ctx)
		}
	case len(w.Labels) == 0 || len(w.Labels) == 1 && len(w.given.Labels) == 0:
		var label string
		label, err = w.line("", "Which label marks an issue as Podium's?", cmp.Or(cmp.Or(w.Labels...), usualLabel))
		w.Labels = []string{label}
	}
	if err != nil {
		return err
	}
	const anyone = "anyone"
	given := ""
	if w.given.AssignedOnly {
		given = workflow.Me
	}
	usual := anyone
	if w.earlier.Tracker.Assignee == workflow.Me {
		usual = workflow.Me
	}
	whose, err := w.choose("--assigned-only", given, "Whose tickets are taken?", usual, []choice{{anyone, "Anyone's"}, {workflow.Me, "Only those assigned to me"}})
	if whose == workflow.Me {
		w.Provider = append(w.Provider, pair{"assignee", workflow.Me})
	}
	return err
}

// loadWith loads the draft as it is so far, with more keys under tracker.provider.
func (w *wizard) loadWith(more ...pair) (*workflow.Workflow, error) {
	d := w.draft
	d.Provider = slices.Concat(d.Provider, more)
	text, err := render(workflow.FileName, d)
	if err != nil {
		return nil, err
	}
	return w.load(text)
}

func (w *wizard) choosePlace(ctx context.Context) error {
	usual := cmp.Or(w.earlier.Tracker.Project, w.earlier.Tracker.Team)
	if ref := cmp.Or(w.given.Project, usual); w.given.Project != "" || usual != "" && w.asker == nil {
		w.Provider = append(w.Provider, pair{w.keyOf(ref), ref})
		return nil
	}
	places, err := w.places(ctx)
	if err != nil {
		return err
	}
	var titles, offered []string
	for _, place := range places {
		titles, offered = append(titles, place.Title), append(offered, place.Ref+" ("+place.Title+")")
	}
	at := 0
	switch {
	case len(places) == 0:
		return model.Errorf(model.CodeNotFound, "this token sees no project; make one, give the token access (on GitHub, the scopes project and read:org), or name one with --project")
	case len(places) > 1 && w.asker == nil:
		return model.Errorf(model.CodeInvalid, "there are %d to choose from; give --project one, such as %s", len(places), model.Some(offered))
	case len(places) > 1:
		at, err = w.asker.Choose("Which project has the tickets?", titles, slices.IndexFunc(places, func(p tracker.Place) bool { return p.Ref == usual }))
	default:
		w.note("The tickets come from %s, the only one that this token sees.", titles[0])
	}
	w.Provider = append(w.Provider, pair{places[at].Key, places[at].Ref})
	return err
}

// keyOf tells by its shape which key takes what a person gave as the project.
func (w *wizard) keyOf(ref string) string {
	const longestTeamKey = 7
	switch {
	case strings.Contains(ref, "://"):
		return "project_url"
	case w.Tracker == workflow.GitHubProject:
		return "project_id"
	case len(ref) <= longestTeamKey:
		return "team"
	}
	return "project_slug"
}

func (w *wizard) places(ctx context.Context) ([]tracker.Place, error) {
	wf, err := w.loadWith(w.anywhere())
	if err != nil {
		return nil, err
	}
	token, gate := w.project.TokenSource(&wf.Tracker), tracker.NewGate(time.Time{})
	if w.Tracker == workflow.Linear {
		return linear.New(&wf.Tracker, token, gate).Places(ctx)
	}
	places, missed, err := github.NewAccount(&wf.Tracker, token, gate).Projects(ctx)
	if len(missed) > 0 {
		w.note("The list of projects was not whole: %v", missed[0])
		if w.asker != nil {
			w.asker.Tell(w.notes[len(w.notes)-1])
		}
	}
	return places, err
}

// The names that teams commonly give their columns.
var (
	readyNames     = workflow.States{"Todo", "To do", "Ready", "Ready for dev", "Up next", "Next"}
	workingNames   = workflow.States{"In Progress", "Doing", "Working", "Started"}
	reviewNames    = workflow.States{"In Review", "Review", "Human Review", "Code Review", "Ready for review"}
	doneNames      = workflow.States{"Done", "Complete", "Completed", "Shipped", "Released", "Merged", "Closed"}
	abandonedNames = workflow.States{"Cancelled", "Canceled", "Duplicate", "Won't do", "Wontfix", "Not planned"}
)

// plainName drops the symbols that decorate a column, as in "✅ Done".
func plainName(column string) string {
	return strings.TrimFunc(column, func(r rune) bool { return r > 0x2000 || r == ' ' })
}

func (w *wizard) mapColumns(ctx context.Context) error {
	wf, err := w.loadWith()
	if err != nil {
		return err
	}
	mirror, err := tickets.New(w.project, wf, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	catalog, err := mirror.Catalog(ctx)
	if err != nil {
		return err
	}
	var names workflow.States
	for _, column := range catalog.Columns {
		names = append(names, column.Name)
		switch name := plainName(column.Name); {
		case column.Phase.Terminal(), doneNames.Has(name), abandonedNames.Has(name):
			w.Terminal = append(w.Terminal, column.Name)
		case column.Phase == model.PhaseActive, readyNames.Has(name), w.AgentLed && workingNames.Has(name):
			w.Active = append(w.Active, column.Name)
		}
	}
	if old := w.earlier; cmp.Or(old.Tracker.Project, old.Tracker.Team) == cmp.Or(wf.Tracker.Project, wf.Tracker.Team) && old.Lifecycle == wf.Lifecycle {
		lost := func(name string) bool { return !names.Has(name) }
		w.Active = firstOf(slices.DeleteFunc(slices.Clone(old.Tracker.Active), lost), w.Active)
		w.Terminal = firstOf(slices.DeleteFunc(slices.Clone(old.Tracker.Terminal), lost), w.Terminal)
	}
	for _, name := range slices.Concat(w.given.Active, w.given.Terminal) {
		if !names.Has(name) {
			return model.Errorf(model.CodeInvalid, "there is no column %q; there are %s", name, strings.Join(names, ", "))
		}
	}
	w.Active = firstOf(w.given.Active, slices.DeleteFunc(w.Active, workflow.States(w.given.Terminal).Has))
	w.Terminal = firstOf(w.given.Terminal, slices.DeleteFunc(w.Terminal, workflow.States(w.given.Active).Has))
	if w.asker != nil && (len(w.given.Active) == 0 || len(w.given.Terminal) == 0) {
		if err := w.confirmColumns(names); err != nil {
			return err
		}
	}
	if len(w.Active) == 0 || len(w.Terminal) == 0 {
		return model.Errorf(model.CodeInvalid, "there is no telling which of the columns %s start work and which end it; say so with --active and --terminal", strings.Join(names, ", "))
	}
	w.chooseMoves(names)
	return nil
}

func (w *wizard) confirmColumns(names []string) error {
	const active, wait, terminal = 0, 1, 2
	roles := []string{"active: an agent takes the ticket", "wait: nothing happens", "terminal: the work is over"}
	roleOf := func(name string) int {
		switch {
		case workflow.States(w.Active).Has(name):
			return active
		case workflow.States(w.Terminal).Has(name):
			return terminal
		}
		return wait
	}
	for {
		if len(w.Active) == 0 || len(w.Terminal) == 0 {
			w.asker.Tell("One column at least must be active, and one terminal.")
		} else {
			question := "The columns:\n"
			for _, name := range names {
				question += "  " + name + " -> " + roles[roleOf(name)] + "\n"
			}
			if at, err := w.asker.Choose(question+"Is that right?", []string{"Yes", "No, ask me about each"}, 0); at == 0 || err != nil {
				return err
			}
		}
		var chosen [3][]string
		for _, name := range names {
			role, err := w.asker.Choose("The column "+name+" is", roles, roleOf(name))
			if err != nil {
				return err
			}
			chosen[role] = append(chosen[role], name)
		}
		w.Active, w.Terminal = chosen[active], chosen[terminal]
	}
}

// chooseMoves names the columns that Podium moves a ticket to, where they are not called what it expects.
func (w *wizard) chooseMoves(names workflow.States) {
	if w.AgentLed {
		return
	}
	among := func(columns []string, usual workflow.States) string {
		at := slices.IndexFunc(columns, func(name string) bool { return usual.Has(plainName(name)) })
		if at < 0 {
			return ""
		}
		return columns[at]
	}
	for _, move := range []struct {
		state        model.State
		expected, to string
	}{
		{model.InProgress, workingNames[0], among(names, workingNames)},
		{model.Review, reviewNames[0], among(names, reviewNames)},
		{model.Done, doneNames[0], cmp.Or(among(w.Terminal, doneNames), w.Terminal[0])},
	} {
		if move.to != "" && model.Fold(move.to) != model.Fold(move.expected) {
			w.Moves = append(w.Moves, pair{string(move.state), move.to})
		}
	}
}
