package channel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Summary is a channel in a list.
type Summary struct {
	Name          string            `json:"name"`
	Project       string            `json:"project"`
	CreatedAt     string            `json:"createdAt,omitempty"`
	Task          string            `json:"task,omitempty"`
	WorkersAlive  int               `json:"workersAlive"`
	WorkersTotal  int               `json:"workersTotal"`
	LastEventTs   string            `json:"lastEventTs,omitempty"`
	LastEventKind model.EventKind   `json:"lastEventKind,omitempty"`
	TotalEvents   int64             `json:"totalEvents"`
	Ephemeral     bool              `json:"ephemeral"`
	Type          model.ChannelType `json:"type"`
	Description   string            `json:"description,omitempty"`

	// LastAt is LastEventTs, for reckoning.
	LastAt time.Time `json:"-"`
}

// each visits the channels of the directory's scope, or of every project.
func (d *Directory) each(everywhere, withIssues bool, visit func(*Channel, Summary) error) error {
	within := func(home *project.Project) error {
		if err := reconcile(home); err != nil {
			return err
		}
		channels, err := store.Get(home.Store, func(tx *store.Tx) ([]*model.Channel, error) { return tx.Channels(withIssues) })
		for _, found := range channels {
			c := At(home, *found)
			summary, err := c.Summary()
			if err == nil {
				err = visit(c, summary)
			}
			if err != nil {
				return err
			}
		}
		return err
	}
	switch home, err := d.home(d.Scope, false); {
	case err == nil && everywhere:
		return d.Project.Each(within)
	case err == nil && home != nil:
		return within(home)
	default:
		return err
	}
}

// Summary is the channel as a list has it.
func (c *Channel) Summary() (Summary, error) { return store.Get(c.home.Store, c.summary) }

func (c *Channel) summary(tx *store.Tx) (Summary, error) {
	first, firstErr := tx.Edge(c.ID, false)
	last, lastErr := tx.Edge(c.ID, true)
	workers, err := tx.Workers(c.ID)
	summary := Summary{
		Name: c.Name, Project: cmp.Or(c.home.Dir, "_global"), Type: c.Type, TotalEvents: max(c.LastSeq, last.Seq), WorkersTotal: len(workers),
		CreatedAt: first.At.UTC().Format(model.TimeLayout), LastAt: last.At, LastEventTs: last.At.UTC().Format(model.TimeLayout), LastEventKind: last.Kind,
	}
	if first.Topic != nil {
		summary.Task, summary.Ephemeral, summary.Description = first.Task, first.Ephemeral, first.Description
	}
	for _, worker := range workers {
		if worker.Host != 0 {
			summary.WorkersAlive++
		}
	}
	return summary, cmp.Or(firstErr, lastErr, err)
}

func (c *Channel) title(tx *store.Tx) (string, error) {
	events, err := tx.Events(c.ID, store.Window{Kinds: []model.EventKind{model.EventChannel}, Newest: true, Limit: 1})
	if len(events) == 0 || events[0].Topic == nil {
		return "", err
	}
	return events[0].Title, err
}

// ListOptions narrow or widen a list.
type ListOptions struct {
	Task        string `json:"task,omitempty" jsonschema:"only channels whose task contains this"`
	All         bool   `json:"all,omitempty" jsonschema:"include ephemeral channels"`
	Issues      bool   `json:"issues,omitempty" jsonschema:"include the channels of issues"`
	AllProjects bool   `json:"all_projects,omitempty"`
}

// List returns channels, the most recently active first, and how many ephemeral ones it hid.
// A title stands in for the description.
func (d *Directory) List(options ListOptions) (summaries []Summary, hidden int, err error) {
	summaries = []Summary{}
	err = d.each(options.AllProjects, options.Issues, func(c *Channel, summary Summary) error {
		switch {
		case !strings.Contains(summary.Task, options.Task):
		case summary.Ephemeral && !options.All:
			hidden++
		default:
			title, err := store.Get(c.home.Store, c.title)
			summary.Description = cmp.Or(title, summary.Description)
			summaries = append(summaries, summary)
			return err
		}
		return nil
	})
	slices.SortStableFunc(summaries, func(a, b Summary) int { return b.LastAt.Compare(a.LastAt) })
	return summaries, hidden, err
}

// PruneOptions choose channels to remove. At most one of the first four is set.
type PruneOptions struct {
	All, Empty, Ephemeral bool
	Idle                  *time.Duration
	Keep                  []string
	Remove                bool
}

// Pruned is a channel that is, or would be, removed.
type Pruned struct {
	Summary
	Reason string `json:"reason"`
}

// Prune looks in every project, unless the directory has a scope. It never takes an issue's channel or one with a live worker.
func (d *Directory) Prune(options PruneOptions) (pruned []Pruned, err error) {
	filters := slices.DeleteFunc([]bool{options.All, options.Empty, options.Ephemeral, options.Idle != nil}, func(set bool) bool { return !set })
	if len(filters) > 1 {
		return nil, model.Errorf(model.CodeInvalid, "--all, --empty, --idle and --ephemeral are mutually exclusive; pick one")
	}
	pruned = []Pruned{}
	err = d.each(d.Scope == "", false, func(c *Channel, summary Summary) error {
		var reason string
		switch age := time.Since(summary.LastAt); {
		case summary.WorkersAlive > 0, slices.Contains(options.Keep, c.Name):
		case options.All:
			reason = "all"
		case options.Ephemeral && summary.Ephemeral:
			reason = "ephemeral"
		case options.Empty && summary.TotalEvents <= 1:
			reason = "empty"
		case options.Idle != nil && age >= *options.Idle:
			reason = fmt.Sprintf("idle %.0fm", age.Minutes())
		}
		if reason == "" {
			return nil
		}
		if pruned = append(pruned, Pruned{summary, reason}); options.Remove {
			return c.Remove()
		}
		return nil
	})
	return pruned, err
}
