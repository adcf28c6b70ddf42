package tickets

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/tracker"
	"podium/internal/tracker/github"
	"podium/internal/tracker/linear"
	"podium/internal/workflow"
)

// link is a tracker that has taken the token, and has what the workflow names.
type link struct {
	tracker.Source
	settings *workflow.Tracker
	// states is nil where any name is one.
	states workflow.States
}

// newSource is the one place that knows the kinds of tracker.
func (m *Mirror) newSource(ctx context.Context, wf *workflow.Workflow) (tracker.Source, error) {
	token := m.project.TokenSource(&wf.Tracker)
	switch wf.Tracker.Kind {
	case workflow.GitHub:
		return github.NewIssues(&wf.Tracker, token, m.gate), nil
	case workflow.GitHubProject:
		repos, err := m.project.ReposInScope(ctx, wf)
		return github.NewProject(&wf.Tracker, token, m.gate, repos), err
	default:
		return linear.New(&wf.Tracker, token, m.gate), nil
	}
}

func (m *Mirror) connect(ctx context.Context) (*link, error) {
	select {
	case m.connecting <- struct{}{}:
		defer func() { <-m.connecting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	wf := m.workflow.Load()
	if m.link != nil && reflect.DeepEqual(*m.link.settings, wf.Tracker) {
		return m.link, nil
	}
	if app, err := m.project.AppSettings(wf); wf.Tracker.AppOnly && err == nil && app.ID == "" {
		return nil, &model.Error{Code: tracker.CodeNoSecret, Path: "tracker.provider.require_app", Message: "the workflow allows only a GitHub App, " +
			"and there is none; run `podium github-app manifest`, or set SYMPHONY_GITHUB_APP_ID and the App's key"}
	}
	_, err := m.project.TrackerToken(ctx, &wf.Tracker)
	if err != nil {
		return nil, err
	}
	l := &link{settings: &wf.Tracker}
	if l.Source, err = m.newSource(ctx, wf); err != nil {
		return nil, err
	}
	if l.states, err = l.Open(ctx); err != nil {
		return nil, err
	}
	if err := m.checkStates(l); err != nil {
		return nil, err
	}
	m.link = l
	return l, nil
}

// disconnect has the next use start afresh, when a person may have mended the token or the tracker.
func (m *Mirror) disconnect() {
	m.connecting <- struct{}{}
	defer func() { <-m.connecting }()
	m.link = nil
	m.project.ForgetTrackerToken()
}

func (l *link) has(state string) bool { return l.states == nil || l.states.Has(state) }

func (m *Mirror) checkStates(l *link) error {
	lacks := func(state string) string {
		return fmt.Sprintf("the tracker has no state %q; it has %s", state, strings.Join(l.states, ", "))
	}
	missing := slices.DeleteFunc(slices.Clone(l.settings.Active), l.has)
	if len(missing) == len(l.settings.Active) {
		return tracker.Misconfigured("tracker.active_states", "%s", lacks(missing[0]))
	}
	for _, state := range slices.Sorted(maps.Keys(l.settings.Moves)) {
		if move := l.settings.Moves[state]; !move.Optional && !l.has(move.To) {
			return tracker.Misconfigured("tracker.moves."+string(state), "%s", lacks(move.To))
		}
	}
	for _, state := range missing {
		m.log.Warn("tracker.active_states: " + lacks(state))
	}
	return nil
}

// target is the tracker's state that a write asks for, or "" if it asks for none.
func (l *link) target(write *model.TicketWrite) string {
	if write.To != "" {
		return write.To
	}
	if to := l.settings.Moves[write.State].To; l.has(to) {
		return to
	}
	return ""
}
