package team

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/store"
)

// Message is one in a worker's mailbox. Its ID is its number in the team's channel.
type Message struct {
	ID          int64     `json:"message_id"`
	From        string    `json:"from"`
	To          string    `json:"to"`
	Body        string    `json:"body"`
	CreatedAt   time.Time `json:"created_at"`
	DeliveredAt time.Time `json:"delivered_at,omitzero"`
}

// Send leaves a message for a worker or the leader, or with no recipient for every worker but the sender.
// An agent that is at work gets it at once, and any other with its next task.
func Send(p *project.Project, team, from, to, body string) (sent []Message, err error) {
	if strings.TrimSpace(body) == "" {
		return nil, invalid("the message is empty")
	}
	if err := board.CleanText("message", &body); err != nil {
		return nil, err
	}
	if from = model.Clip(strings.TrimSpace(from), 64); from == "" || from == model.ByAgent {
		return nil, invalid("%q cannot be a sender; use leader, a worker's name or your own", from)
	}
	r := rosterOf(p)
	err = change(p, team, func(tx *store.Tx, leader *model.Issue) error {
		only := to
		if to == model.ByLeader {
			only = ""
		}
		tasks, _, err := r.inspect(tx, leader, only)
		if err != nil {
			return err
		}
		recipients := []string{to}
		if to == "" {
			recipients = slices.DeleteFunc(r.names(leader, tasks), func(name string) bool { return name == from })
		}
		if sent = []Message{}; len(recipients) == 0 {
			return nil
		}
		event := model.Event{Kind: model.EventMessage, By: from, Payload: model.Payload{To: recipients, Text: body}}
		if err := tx.Add(leader.ID, &event); err != nil {
			return err
		}
		for _, name := range recipients {
			message := messageOf(&event, name)
			if at := slices.IndexFunc(tasks, func(task *model.Issue) bool { return holds(name, task) && task.LiveRun != 0 }); at >= 0 {
				if err := cmp.Or(deliver(tx, leader, tasks[at], &message), tx.Save(tasks[at])); err != nil {
					return err
				}
			}
			sent = append(sent, message)
		}
		return nil
	})
	return sent, err
}

func messageOf(event *model.Event, to string) Message {
	return Message{ID: event.Seq, From: event.By, To: to, Body: event.Text, CreatedAt: event.At.UTC()}
}

// deliver puts a message in a task's inbox, from where it cannot be lost. The caller saves the task.
func deliver(tx *store.Tx, leader, task *model.Issue, message *Message) error {
	return cmp.Or(tx.Tell(task, message.From, message.Body), markDelivered(tx, leader, message))
}

func markDelivered(tx *store.Tx, leader *model.Issue, message *Message) error {
	event := model.TeamEvent(model.MessageDelivered, message.To, "", "")
	event.InputSeq, message.DeliveredAt = message.ID, tx.Now.UTC()
	return tx.Add(leader.ID, &event)
}

// Collect gives a task the mail that has waited for its worker. The caller saves the task.
func Collect(tx *store.Tx, leader, task *model.Issue) error {
	messages, err := mailbox(tx, leader, task.Member.Worker)
	for i := range messages {
		if messages[i].DeliveredAt.IsZero() {
			err = cmp.Or(err, deliver(tx, leader, task, &messages[i]))
		}
	}
	return err
}

func mailbox(tx *store.Tx, leader *model.Issue, worker string) ([]Message, error) {
	events, err := tx.Events(leader.ID, store.Window{Kinds: []model.EventKind{model.EventMessage}})
	messages, place := []Message{}, map[int64]int{}
	for _, event := range events {
		if slices.Contains(event.To, worker) {
			place[event.Seq], messages = len(messages), append(messages, messageOf(event, worker))
		}
	}
	if err != nil || len(messages) == 0 {
		return messages, err
	}
	events, err = tx.Events(leader.ID, store.Window{After: messages[0].ID, Kinds: []model.EventKind{model.EventProgress}})
	for _, event := range events {
		if at, ours := place[event.InputSeq]; ours && event.Worker == worker && typeOf(event) == model.MessageDelivered {
			messages[at].DeliveredAt = event.At.UTC()
		}
	}
	return messages, err
}

// Mailbox lists the messages for a worker or the leader, oldest first.
func Mailbox(p *project.Project, team, worker string, withDelivered bool) ([]Message, error) {
	r := rosterOf(p)
	return store.Get(p.Store, func(tx *store.Tx) ([]Message, error) {
		leader, err := find(tx, team)
		if err == nil && worker != model.ByLeader {
			if err = requireWorkerName(worker); err == nil {
				_, _, err = r.inspect(tx, leader, worker)
			}
		}
		if err != nil {
			return nil, err
		}
		messages, err := mailbox(tx, leader, worker)
		return slices.DeleteFunc(messages, func(m Message) bool { return !withDelivered && !m.DeliveredAt.IsZero() }), err
	})
}

// MarkDelivered records that a worker has a message, which is then given to no agent.
func MarkDelivered(p *project.Project, team, worker string, id int64) (message *Message, err error) {
	err = change(p, team, func(tx *store.Tx, leader *model.Issue) error {
		messages, err := mailbox(tx, leader, worker)
		at := slices.IndexFunc(messages, func(m Message) bool { return m.ID == id })
		if err != nil || at < 0 {
			return cmp.Or[error](err, model.Errorf(model.CodeNotFound, "%q has no message %d", worker, id))
		}
		if message = &messages[at]; !message.DeliveredAt.IsZero() {
			return nil
		}
		return markDelivered(tx, leader, message)
	})
	return message, err
}
