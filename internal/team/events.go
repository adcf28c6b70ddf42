package team

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Event is something that happened in a team. Its ID is its number in the team's channel.
type Event struct {
	ID     int64               `json:"event_id"`
	Type   model.TeamEventType `json:"type"`
	Worker string              `json:"worker,omitempty"`
	Task   string              `json:"task_id,omitempty"`
	Text   string              `json:"text,omitempty"`
	At     time.Time           `json:"created_at"`
}

// Filter selects events. What it leaves empty is any.
type Filter struct {
	Types        []string
	Worker, Task string
	After        int64
}

// typeOf is empty for an entry that is not the team's, such as the lead agent's transcript.
func typeOf(event *model.Event) model.TeamEventType {
	switch {
	case event.Detail != nil && event.Detail.Kind == model.ProgressTeam:
		return model.TeamEventType(event.Detail.Status)
	case event.Kind == model.EventMessage && len(event.To) > 0 && !slices.Contains(event.To, model.ByAgent):
		return model.MessageSent
	}
	return ""
}

// read returns the events that pass, and moves the filter past all that it saw.
func (f *Filter) read(tx *store.Tx, team string) (leader *model.Issue, found []Event, err error) {
	for _, name := range f.Types {
		if !slices.Contains(model.TeamEventTypes(), model.TeamEventType(name)) {
			return nil, nil, invalid("there is no event of type %q; the types are %v", name, model.TeamEventTypes())
		}
	}
	if leader, err = find(tx, team); err != nil {
		return nil, nil, err
	}
	if f.Task != "" {
		task, err := requireTask(tx, leader, f.Task)
		if err != nil {
			return nil, nil, err
		}
		f.Task = task.Identifier
	}
	entries, err := tx.Events(leader.ID, store.Window{After: f.After, Kinds: []model.EventKind{model.EventMessage, model.EventProgress}})
	found = []Event{}
	for _, entry := range entries {
		f.After = entry.Seq
		event, about := Event{ID: entry.Seq, Type: typeOf(entry), Worker: entry.Worker, At: entry.At.UTC()}, []string{entry.Worker}
		switch event.Type {
		case "":
			continue
		case model.MessageSent:
			event.Worker, event.Text, about = strings.Join(entry.To, ","), entry.By+": "+entry.Text, entry.To
		default:
			event.Task, event.Text = entry.Detail.Task, entry.Detail.Text
		}
		if (len(f.Types) == 0 || slices.Contains(f.Types, string(event.Type))) && (f.Worker == "" || slices.Contains(about, f.Worker)) && (f.Task == "" || f.Task == event.Task) {
			found = append(found, event)
		}
	}
	return leader, found, err
}

// Events lists a team's events, oldest first.
func Events(p *project.Project, team string, filter Filter) ([]Event, error) {
	return store.Get(p.Store, func(tx *store.Tx) ([]Event, error) {
		_, events, err := filter.read(tx, team)
		return events, err
	})
}

// Await returns the first event that passes the filter, which may have happened already, so that none
// is missed. It returns none after a timeout other than 0, and fails once the team is closed without one.
func Await(ctx context.Context, p *project.Project, team string, filter Filter, timeout time.Duration) (events []Event, err error) {
	if timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err = p.Store.Until(ctx, func() (bool, error) {
		return store.Get(p.Store, func(tx *store.Tx) (bool, error) {
			leader, found, err := filter.read(tx, team)
			if events = found[:min(len(found), 1)]; err != nil || len(events) > 0 {
				return true, err
			}
			if team = leader.Identifier; leader.State.Closed() {
				return true, model.Errorf(model.CodeWrongState, "%s is %s, so no such event will come", team, leader.State)
			}
			return false, nil
		})
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return events, err
}
