package channel

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/store"
)

var actions = []string{"opened", "comment", "status", "labels", "assignees", "summary", "processed"}

const renameAction = "rename"

func unknownAction(action string) error {
	return model.Errorf(model.CodeInvalid, "Invalid thread action '%s'. Must be one of: %s", action, strings.Join(actions, ", "))
}

func (c *Channel) requireForum(what string) error {
	if c.Type != model.Forum {
		return model.Errorf(model.CodeInvalid, "Channel '%s' is type '%s', and only a forum takes %s; make one with `create --type forum`", c.Name, c.Type, what)
	}
	return nil
}

func requireTopic(topic *model.Topic, text string) error {
	texts := slices.Concat([]string{text, topic.Title, topic.Description, topic.Summary, topic.Status, topic.Task}, topic.Labels, topic.Assignees)
	for _, entry := range topic.Context {
		if entry.Type == "file" && !filepath.IsAbs(entry.Path) {
			return model.Errorf(model.CodeInvalid, "a context file needs an absolute path, not %q", entry.Path)
		}
		if entry.Type != "file" && (entry.Type != "raw" || strings.TrimSpace(entry.Text) == "") {
			return model.Errorf(model.CodeInvalid, "context must be a file, or raw text that is not empty")
		}
		texts = append(texts, entry.Text, entry.Path)
	}
	return requireText(texts...)
}

// Post is an action on a forum's thread.
type Post struct {
	Who
	Action      string               `json:"action" jsonschema:"opened, comment, status, labels, assignees, summary or processed"`
	Thread      string               `json:"thread,omitempty" jsonschema:"the thread's key; opened makes one up if there is none"`
	Title       string               `json:"title,omitempty"`
	Text        string               `json:"text,omitempty"`
	Description string               `json:"description,omitempty"`
	Status      string               `json:"status,omitempty"`
	Summary     string               `json:"summary,omitempty"`
	Labels      []string             `json:"labels,omitzero"`
	Assignees   []string             `json:"assignees,omitzero"`
	Context     []model.ContextEntry `json:"context,omitempty"`
}

// Post stores an action on a thread.
func (t talker) Post(_ context.Context, p Post) (*model.Event, error) {
	c, err := t.open(p.Who)
	switch {
	case err != nil:
		return nil, err
	case p.Action == renameAction:
		return nil, model.Errorf(model.CodeInvalid, "use `podium channel thread rename CHANNEL OLD NEW` to rename a thread")
	case !slices.Contains(actions, p.Action):
		return nil, unknownAction(p.Action)
	case p.Thread == "" && p.Action != "opened":
		return nil, cmp.Or(c.requireForum("posts"), error(model.Errorf(model.CodeInvalid, "--thread is required unless the action is opened")))
	}
	topic := &model.Topic{
		Action: p.Action, Thread: cmp.Or(p.Thread, "thread-"+strconv.FormatInt(time.Now().UnixMicro(), 36)), Title: p.Title, Description: p.Description,
		Status: p.Status, Summary: p.Summary, Labels: p.Labels, Assignees: p.Assignees, Context: p.Context,
	}
	if err := cmp.Or(c.requireForum("posts"), RequireName("thread", topic.Thread)); err != nil {
		return nil, err
	}
	return c.describe(model.Event{Kind: model.EventThread, By: p.As, Payload: model.Payload{Text: p.Text, Origin: t.origin, Topic: topic}}, nil)
}

// describe stores an event with a topic, if allowed, which may be nil, agrees.
func (c *Channel) describe(event model.Event, allowed func(*store.Tx) error) (*model.Event, error) {
	if err := cmp.Or(RequireName("agent", event.By), requireTopic(event.Topic, event.Text)); err != nil {
		return nil, err
	}
	event.Origin = cmp.Or(event.Origin, "cli")
	return &event, c.home.Store.Update(func(tx *store.Tx) error {
		if allowed != nil {
			if err := allowed(tx); err != nil {
				return err
			}
		}
		return tx.Add(c.ID, &event)
	})
}

// SetTitle gives the channel a title, or with an empty one takes it away.
func (c *Channel) SetTitle(by, title string) (*model.Event, error) {
	event := model.Event{Kind: model.EventChannel, By: by, Payload: model.Payload{Topic: &model.Topic{Action: "title", Title: title}}}
	if title == "" {
		event.Stored = `{"action":"title","title":null,"origin":"cli"}`
	}
	return c.describe(event, nil)
}

// ChangeContext adds or deletes context of the channel, or of one of its threads.
func (c *Channel) ChangeContext(by, action, thread string, entries []model.ContextEntry) (*model.Event, error) {
	if len(entries) == 0 {
		return nil, model.Errorf(model.CodeInvalid, "Provide at least one --file <abs-path> or --raw <text>")
	}
	topic := &model.Topic{Target: "channel", Action: action, Thread: thread, Context: entries}
	var allowed func(*store.Tx) error
	if thread != "" {
		topic.Target = "thread"
		allowed = func(tx *store.Tx) error { _, err := c.thread(tx, thread); return err }
	}
	return c.describe(model.Event{Kind: model.EventContext, By: by, Payload: model.Payload{Topic: topic}}, allowed)
}

// Context returns the current context of the channel, or of one of its threads.
func (c *Channel) Context(thread string) ([]model.ContextEntry, error) {
	if thread != "" {
		found, err := c.Thread(thread)
		if err != nil {
			return nil, err
		}
		return found.Context, nil
	}
	events, err := store.Get(c.home.Store, func(tx *store.Tx) ([]*model.Event, error) {
		return tx.Events(c.ID, store.Window{Kinds: []model.EventKind{model.EventCreate, model.EventContext}})
	})
	var entries []model.ContextEntry
	for _, e := range events {
		if e.Topic != nil && e.Target != "thread" {
			entries = withContext(entries, e.Topic)
		}
	}
	return entries, err
}

func withContext(entries []model.ContextEntry, change *model.Topic) []model.ContextEntry {
	for _, entry := range slices.Concat(change.Context, change.LinkedContext) {
		if change.Action == "delete" {
			entries = slices.DeleteFunc(entries, func(other model.ContextEntry) bool { return other == entry })
		} else if !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Thread is a thread as its events leave it.
type Thread struct {
	Key         string               `json:"thread"`
	Title       string               `json:"title,omitempty"`
	Status      string               `json:"status"`
	Labels      []string             `json:"labels"`
	Assignees   []string             `json:"assignees"`
	Description string               `json:"description,omitempty"`
	Context     []model.ContextEntry `json:"context,omitempty"`
	Summary     string               `json:"summary,omitempty"`
	OpenedAt    string               `json:"openedAt"`
	UpdatedAt   string               `json:"updatedAt"`
	LastSeq     int64                `json:"lastSeq"`
	Comments    int                  `json:"comments"`
	// Aliases are its earlier keys, which still lead to it.
	Aliases []string       `json:"aliases"`
	Events  []*model.Event `json:"-"`
}

func (t *Thread) apply(e *model.Event) {
	t.UpdatedAt, t.LastSeq, t.Events = e.At.UTC().Format(model.TimeLayout), e.Seq, append(t.Events, e)
	t.OpenedAt = cmp.Or(t.OpenedAt, t.UpdatedAt)
	opened := e.Action == "opened"
	if e.Labels != nil && (opened || e.Action == "labels") {
		t.Labels = e.Labels
	}
	if e.Assignees != nil && (opened || e.Action == "assignees") {
		t.Assignees = e.Assignees
	}
	switch e.Action {
	case "opened":
		t.Status, t.Title, t.Description = cmp.Or(e.Status, "open"), cmp.Or(e.Title, t.Title), cmp.Or(e.Description, t.Description)
		if given := withContext(nil, e.Topic); given != nil {
			t.Context = given
		}
	case "add", "delete":
		t.Context = withContext(t.Context, e.Topic)
	case "comment":
		t.Comments++
	case "status":
		t.Status = cmp.Or(e.Status, t.Status)
	case "processed":
		t.Status = cmp.Or(e.Status, "processed")
	case "summary":
		t.Summary = cmp.Or(e.Summary, t.Summary)
	}
}

// threads maps every key, old ones too, to its thread.
func (c *Channel) threads(tx *store.Tx) (map[string]*Thread, error) {
	if err := c.requireForum("threads"); err != nil {
		return nil, err
	}
	events, err := tx.Events(c.ID, store.Window{Kinds: []model.EventKind{model.EventThread, model.EventContext}})
	threads := map[string]*Thread{}
	for _, e := range events {
		if e.Topic == nil || e.Thread == "" || threads[e.Thread] == nil && e.Kind == model.EventContext {
			continue
		}
		if threads[e.Thread] == nil {
			threads[e.Thread] = &Thread{Key: e.Thread, Status: "open", Labels: []string{}, Assignees: []string{}, Aliases: []string{}}
		}
		thread := threads[e.Thread]
		if thread.apply(e); e.Action == renameAction && cmp.Or(threads[e.NewThread], thread) == thread && e.NewThread != "" {
			thread.Aliases = slices.DeleteFunc(append(thread.Aliases, thread.Key), func(key string) bool { return key == e.NewThread })
			thread.Key, threads[e.NewThread] = e.NewThread, thread
		}
	}
	return threads, err
}

func (c *Channel) thread(tx *store.Tx, key string) (*Thread, error) {
	threads, err := c.threads(tx)
	if err == nil && threads[key] == nil {
		err = model.Errorf(model.CodeNotFound, "Thread '%s' not found in channel '%s'; `podium channel forum %s` lists them", key, c.Name, c.Name)
	}
	return threads[key], err
}

// Thread returns one thread, by its key or an earlier one.
func (c *Channel) Thread(key string) (*Thread, error) {
	return store.Get(c.home.Store, func(tx *store.Tx) (*Thread, error) { return c.thread(tx, key) })
}

// Threads lists those with a status, or all, the latest update first.
func (c *Channel) Threads(status string) ([]*Thread, error) {
	byKey, err := store.Get(c.home.Store, c.threads)
	threads := []*Thread{}
	for key, thread := range byKey {
		if key == thread.Key && thread.Status == cmp.Or(status, thread.Status) {
			threads = append(threads, thread)
		}
	}
	slices.SortFunc(threads, func(a, b *Thread) int { return cmp.Compare(b.LastSeq, a.LastSeq) })
	return threads, err
}

// Rename gives a thread a new key.
func (c *Channel) Rename(by, from, to string) (*model.Event, error) {
	if err := RequireName("thread", to); err != nil {
		return nil, err
	}
	topic := &model.Topic{Action: renameAction, Thread: from, NewThread: to}
	return c.describe(model.Event{Kind: model.EventThread, By: by, Payload: model.Payload{Topic: topic}}, func(tx *store.Tx) error {
		thread, err := c.thread(tx, from)
		if err != nil {
			return err
		}
		if other, _ := c.thread(tx, to); other != nil && (other != thread || to == thread.Key) {
			return model.Errorf(model.CodeWrongState, "Thread '%s' already exists in channel '%s'; choose another key", to, c.Name)
		}
		return nil
	})
}
