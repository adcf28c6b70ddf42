package model

import "time"

// EventKind is the type of an entry in a channel.
type EventKind string

// The kinds of event.
const (
	EventCreate       EventKind = "create"
	EventMessage      EventKind = "message"
	EventSpawned      EventKind = "spawned"
	EventTurnStarted  EventKind = "turn_started"
	EventProgress     EventKind = "progress"
	EventDone         EventKind = "done"
	EventError        EventKind = "error"
	EventTurnFinished EventKind = "turn_finished"
)

// The names in an issue's channel that are not people's.
const (
	ByPodium   = "podium"
	ByAgent    = "agent"
	ByReviewer = "reviewer"
)

// MaxMessage is the most bytes in one message.
const MaxMessage = 4 << 20

// Event is one entry in a channel.
type Event struct {
	Kind EventKind `json:"kind"`
	By   string    `json:"by"`
	Payload
	Seq int64     `json:"seq"`
	At  time.Time `json:"ts"`
}

// Payload is the part of an event that depends on its kind.
type Payload struct {
	To   string `json:"to,omitempty"`
	Text string `json:"text,omitempty"`
	// Message is an error's.
	Message string `json:"message,omitempty"`
	// Provider is the kind of agent that was spawned.
	Provider string `json:"provider,omitempty"`
	// Outcome is how a turn finished: done, error or aborted.
	Outcome string    `json:"outcome,omitempty"`
	Detail  *Progress `json:"detail,omitempty"`
	Run     int64     `json:"run,omitempty"`
}

// ProgressKind says what a progress event reports.
type ProgressKind string

// The kinds of progress.
const (
	ProgressState   ProgressKind = "state"
	ProgressTool    ProgressKind = "tool"
	ProgressStep    ProgressKind = "step"
	ProgressCheck   ProgressKind = "check"
	ProgressWarning ProgressKind = "warning"
)

// Progress is the detail of a progress event.
type Progress struct {
	Kind    ProgressKind `json:"kind"`
	Tool    string       `json:"tool,omitempty"`
	Command string       `json:"cmd,omitempty"`
	// Status is the new state, or a check's verdict.
	Status string `json:"status,omitempty"`
	Reason Reason `json:"reason,omitempty"`
	Text   string `json:"text,omitempty"`
}

// MessageToAgent returns a message for an issue's agent.
func MessageToAgent(by, text string) Event {
	return Event{Kind: EventMessage, By: by, Payload: Payload{To: ByAgent, Text: text}}
}
