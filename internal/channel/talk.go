package channel

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/store"
)

// Talker is what both a person and a sandboxed worker can do with a channel.
type Talker interface {
	Send(context.Context, Message) (*model.Event, error)
	Post(context.Context, Post) (*model.Event, error)
	Read(context.Context, Query) (*Page, error)
	Wait(context.Context, Watch) (*Page, error)
}

// Who is the channel that a request is for, and the name that it is made under.
type Who struct {
	Channel string `json:"channel"`
	As      string `json:"as,omitempty" jsonschema:"your own name in the channel"`
}

// talker is a Talker that opens the channel of each request, if it allows it.
type talker struct {
	open   func(Who) (*Channel, error)
	origin string
}

// Talker talks on any of the directory's channels, under any name. origin is recorded with its events.
func (d *Directory) Talker(origin string) Talker {
	return talker{origin: origin, open: func(who Who) (*Channel, error) { return d.Open(who.Channel) }}
}

// As talks on this channel alone, and under one name alone.
func (c *Channel) As(name string) Talker {
	return talker{origin: "worker", open: func(who Who) (*Channel, error) {
		if who.Channel != c.Name || who.As != "" && who.As != name {
			return nil, model.Errorf(model.CodeInvalid, "this worker may use only the channel %s, and only as %s", c.Name, name)
		}
		return c, nil
	}}
}

// The delivery modes.
const (
	appendOnly     = "appendOnly"
	requireKnown   = "requireKnownWorker"
	requireRunning = "requireRunningWorker"
)

// Message is something to send.
type Message struct {
	Who
	Text string   `json:"text"`
	To   []string `json:"to,omitempty" jsonschema:"who it is for; none is everybody. A worker acts only on what is addressed to it"`
	Mode string   `json:"delivery_mode,omitempty" jsonschema:"appendOnly, requireKnownWorker or requireRunningWorker"`
	// Interrupt has it replace what its one recipient is doing.
	Interrupt bool `json:"interrupt,omitempty" jsonschema:"stop the recipient's turn, and have it take this instead"`
}

func (m *Message) check() error {
	if !slices.Contains([]string{"", appendOnly, requireKnown, requireRunning}, m.Mode) {
		return model.Errorf(model.CodeInvalid, "the delivery mode must be %s, %s or %s, not %q", appendOnly, requireKnown, requireRunning, m.Mode)
	}
	if strings.TrimSpace(m.Text) == "" {
		return model.Errorf(model.CodeInvalid, "the message is empty; give it as an argument, or with --stdin or --text-file")
	}
	if m.Interrupt && len(m.To) != 1 {
		return model.Errorf(model.CodeInvalid, "an interrupt is for one worker; name it with --to")
	}
	for _, name := range append([]string{m.As}, m.To...) {
		if err := RequireName("agent", name); err != nil {
			return err
		}
	}
	return requireText(m.Text)
}

// Send stores a message. On an issue's channel, one with no recipient is for its agent.
func (t talker) Send(_ context.Context, m Message) (*model.Event, error) {
	c, err := t.open(m.Who)
	if err != nil {
		return nil, err
	}
	steers := c.Type == model.IssueChannel && m.As != model.ByAgent
	if steers && len(m.To) == 0 {
		m.To = []string{model.ByAgent}
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	event := &model.Event{Kind: model.EventMessage, By: m.As, Payload: model.Payload{To: m.To, Text: m.Text, Origin: t.origin}}
	if m.Interrupt {
		event.Kind, event.Text, event.Message, event.Worker, event.Reason = model.EventInterruptRequested, "", m.Text, m.To[0], "user"
	}
	if m.Mode == requireRunning {
		if err := reconcile(c.home); err != nil {
			return nil, err
		}
	}
	return event, c.home.Store.Update(func(tx *store.Tx) error {
		if err := tx.Add(c.ID, event); err != nil {
			return err
		}
		recipients := m.To
		if len(recipients) == 0 {
			recipients = []string{""}
		}
		for _, to := range recipients {
			if err := tx.SaveRequest(c.ID, m.As, model.Request{To: to, Seq: event.Seq, Seen: event.Seq}); err != nil {
				return err
			}
		}
		if steers && slices.Contains(m.To, model.ByAgent) {
			return c.ringAgent(tx, event.Seq)
		}
		return c.noteUndeliverable(tx, event, m.Mode)
	})
}

func (c *Channel) ringAgent(tx *store.Tx, seq int64) error {
	issue, err := tx.IssueByID(c.ID)
	if err != nil {
		return err
	}
	if err := issue.RequireSteerable(); err != nil {
		return err
	}
	issue.InboxLast = seq
	return tx.Save(issue)
}

func (c *Channel) noteUndeliverable(tx *store.Tx, message *model.Event, mode string) error {
	if cmp.Or(mode, appendOnly) == appendOnly {
		return nil
	}
	workers, err := tx.Workers(c.ID)
	for _, to := range message.To {
		reason := "worker-unknown"
		if i := slices.IndexFunc(workers, func(w *model.Worker) bool { return w.Name == to }); i >= 0 {
			if reason = "worker-terminal"; workers[i].Host != 0 || mode == requireKnown {
				continue
			}
		}
		bounce := model.Payload{Reason: reason, Life: &model.Life{TargetWorker: to, MessageSeq: message.Seq}}
		err = cmp.Or(err, tx.Add(c.ID, &model.Event{Kind: model.EventUndeliverable, By: message.By, Payload: bounce}))
	}
	return err
}
