// Package channel lets people, scripts and agents talk through shared logs: chat
// channels, forums, and the channel that every issue has.
package channel

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// The scopes.
const (
	ProjectScope = "project"
	GlobalScope  = "global"
)

// maxName leaves room, in a file's name, for a suffix.
const maxName = 200

// RequireName refuses a name of a channel, worker, role or thread that could not be a file's.
func RequireName(what, name string) error {
	valid := name != "" && len(name) <= maxName && strings.Trim(name, ".") != "" && model.KeyOf("x"+name) == "x"+name
	if !valid {
		return model.Errorf(model.CodeInvalid, "%q is not a valid %s name; use up to %d letters, digits, dots, dashes and underscores", model.Clip(name, 60), what, maxName)
	}
	return nil
}

func requireText(texts ...string) error {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	if size > model.MaxMessage {
		return model.Errorf(model.CodeTooLarge, "the message is past the limit of 4 MiB; put it in a file, and send its path")
	}
	return nil
}

// Channel is an open channel.
type Channel struct {
	model.Channel
	// home is the project, or the global state, that stores it.
	home *project.Project
}

// At returns a channel that is known to be in a project.
func At(p *project.Project, channel model.Channel) *Channel {
	return &Channel{Channel: channel, home: p}
}

// Dir holds the logs of the channel's workers.
func (c *Channel) Dir() string { return filepath.Join(c.home.State, "channels", c.Name) }

// LogOf is a worker's raw log.
func (c *Channel) LogOf(worker string) string { return filepath.Join(c.Dir(), worker+".log") }

// Scope says where the channel is.
func (c *Channel) Scope() string {
	if c.home.IsGlobal() {
		return GlobalScope
	}
	return ProjectScope
}

// Queue adds an event without waiting for it to be written; Flush waits.
func (c *Channel) Queue(event model.Event) {
	event.Origin = "worker"
	c.home.Store.Post(c.ID, event)
}

// Flush writes what was queued.
func (c *Channel) Flush() error { return c.home.Store.Flush() }

// Directory finds the channels that can be seen from a project.
type Directory struct {
	Project *project.Project
	// Scope is empty to look in the project and then among the global channels.
	Scope string

	// mu guards global, since the calls of an MCP client overlap.
	mu     sync.Mutex
	global *project.Project
}

// Close closes the global state, if it was opened.
func (d *Directory) Close() error {
	if d.global == nil {
		return nil
	}
	return d.global.Close()
}

// home returns the state of a scope; unless create is set, nil if there is none.
func (d *Directory) home(scope string, create bool) (home *project.Project, err error) {
	switch scope {
	case "", ProjectScope:
		return d.Project, nil
	case GlobalScope:
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.global == nil {
			d.global, err = d.Project.Global(create)
		}
		return d.global, err
	default:
		return nil, model.Errorf(model.CodeInvalid, "the scope must be project or global, not %q", scope)
	}
}

// Open finds a channel. An issue's may be named by its identifier.
func (d *Directory) Open(name string) (*Channel, error) {
	scopes := []string{d.Scope}
	if d.Scope == "" {
		scopes = []string{ProjectScope, GlobalScope}
	}
	for _, scope := range scopes {
		home, err := d.home(scope, false)
		if err != nil {
			return nil, err
		}
		if home == nil {
			continue
		}
		found, err := store.Get(home.Store, func(tx *store.Tx) (*model.Channel, error) { return find(tx, name) })
		if err != nil {
			return nil, err
		}
		if found != nil {
			return At(home, *found), nil
		}
	}
	if err := RequireName("channel", name); err != nil {
		return nil, err
	}
	return nil, model.Errorf(model.CodeNotFound, "Channel '%s' not found; `podium channel list` shows them, and `podium channel create %s` makes it", name, name)
}

// find takes an issue by any name that the other commands take for it.
func find(tx *store.Tx, name string) (*model.Channel, error) {
	if found, err := tx.Channel(name); found != nil || err != nil {
		return found, err
	}
	issue, err := tx.Issue(name)
	if model.HasCode(err, model.CodeNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &model.Channel{ID: issue.ID, Name: issue.Key(), Type: model.IssueChannel}, nil
}

// Create makes a channel, described by the topic of its first event. With force it replaces one of that name.
func (d *Directory) Create(name, by string, topic model.Topic, force bool) (*Channel, error) {
	topic.Type, topic.Scope = cmp.Or(topic.Type, model.Chat), cmp.Or(d.Scope, ProjectScope)
	if topic.Type != model.Chat && topic.Type != model.Forum {
		return nil, model.Errorf(model.CodeInvalid, "the type must be chat or forum, not %q", topic.Type)
	}
	if err := cmp.Or(RequireName("channel", name), RequireName("agent", by), requireTopic(&topic, "")); err != nil {
		return nil, err
	}
	home, err := d.home(d.Scope, true)
	if err != nil {
		return nil, err
	}
	if force {
		old, err := (&Directory{Project: home, Scope: ProjectScope}).Open(name)
		if err == nil {
			err = old.Remove()
		}
		if err != nil && !model.HasCode(err, model.CodeNotFound) {
			return nil, err
		}
	}
	c := At(home, model.Channel{Name: name, Type: topic.Type})
	return c, home.Store.Update(func(tx *store.Tx) error {
		if err := c.add(tx); err != nil {
			return err
		}
		return tx.Add(c.ID, &model.Event{Kind: model.EventCreate, By: by, Payload: model.Payload{Origin: "cli", Topic: &topic}})
	})
}

func (c *Channel) add(tx *store.Tx) error {
	if old, err := tx.Channel(c.Name); err != nil {
		return err
	} else if old != nil {
		return model.Errorf(model.CodeWrongState, "Channel '%s' already exists; choose another name, or replace it with `create --force`", c.Name)
	}
	return tx.AddChannel(&c.Channel)
}

// Remove kills a channel's workers and erases it.
func (c *Channel) Remove() error {
	if c.Type == model.IssueChannel {
		return model.Errorf(model.CodeWrongState, "'%s' is an issue's record, and cannot be erased", c.Name)
	}
	workers, err := c.workers()
	for _, worker := range workers {
		if worker.Host != 0 {
			err = errors.Join(err, c.kill(worker, false))
		}
	}
	if err != nil {
		return err
	}
	if err := c.home.Store.Update(func(tx *store.Tx) error { return tx.DropChannel(c.ID) }); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(c.Dir()), os.RemoveAll(locksOf(c.home, c.ID)))
}
