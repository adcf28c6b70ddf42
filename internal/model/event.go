package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
)

// EventKind is the type of an entry in a channel.
type EventKind string

// The kinds of event that Podium writes.
const (
	EventCreate             EventKind = "create"
	EventMessage            EventKind = "message"
	EventThread             EventKind = "thread"
	EventContext            EventKind = "context"
	EventChannel            EventKind = "channel"
	EventSpawned            EventKind = "spawned"
	EventKilled             EventKind = "killed"
	EventProgress           EventKind = "progress"
	EventDone               EventKind = "done"
	EventError              EventKind = "error"
	EventUndeliverable      EventKind = "undeliverable"
	EventInterruptRequested EventKind = "interrupt_requested"
	EventTurnStarted        EventKind = "turn_started"
	EventTurnFinished       EventKind = "turn_finished"
	EventInterrupted        EventKind = "interrupted"
	EventSupervisorWarning  EventKind = "supervisor_warning"
)

// MeaningfulKinds are those that wake a wait which names none.
func MeaningfulKinds() []EventKind {
	return []EventKind{EventCreate, "join", "leave", EventMessage, EventThread, EventContext, EventChannel, EventSpawned, EventKilled, "respawned", EventDone, EventError}
}

// EventKinds lists every kind. Those with no constant come only from imported logs.
func EventKinds() []EventKind {
	return append(MeaningfulKinds(), EventProgress, "waiting", "awake", EventUndeliverable, EventInterruptRequested,
		EventTurnStarted, EventTurnFinished, EventInterrupted, EventSupervisorWarning)
}

// The names in an issue's channel that are not people's.
const (
	ByPodium   = "podium"
	ByAgent    = "agent"
	ByReviewer = "reviewer"
	ByTracker  = "tracker"
	ByLeader   = "leader"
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
	// Stored is the payload as the log has it, with any fields that Payload lacks.
	Stored string `json:"-"`
	// Feed is its place among the milestones of all issues, or 0 if it is none.
	Feed int64 `json:"-"`
}

// TimeLayout is how an event's time is written.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// MarshalJSON writes one flat object that ends with seq and ts.
func (e Event) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(struct {
		Kind EventKind `json:"kind"`
		By   string    `json:"by"`
	}{e.Kind, e.By})
	payload := []byte(e.Stored)
	if e.Stored == "" && err == nil {
		payload, err = json.Marshal(e.Payload)
	}
	if err != nil {
		return nil, err
	}
	line := head[:len(head)-1]
	if len(payload) > len("{}") {
		line = append(append(line, ','), payload[1:len(payload)-1]...)
	}
	return fmt.Appendf(line, `,"seq":%d,"ts":%q}`, e.Seq, e.At.UTC().Format(TimeLayout)), nil
}

// UnmarshalJSON keeps every field. One of an unexpected type is kept in Stored alone.
func (e *Event) UnmarshalJSON(line []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return err
	}
	for name, into := range map[string]any{"kind": &e.Kind, "by": &e.By, "seq": &e.Seq, "ts": &e.At} {
		if err := json.Unmarshal(fields[name], into); err != nil {
			return fmt.Errorf("its %s: %w", name, err)
		}
		delete(fields, name)
	}
	payload, err := json.Marshal(fields)
	e.Load(string(payload))
	return err
}

// Load sets the payload from its stored form.
func (e *Event) Load(stored string) {
	if e.Stored = stored; stored != "{}" {
		_ = json.Unmarshal([]byte(stored), &e.Payload)
	}
}

// Body is what a message, an interrupt or an error says.
func (e *Event) Body() string { return cmp.Or(e.Text, e.Message) }

// Payload is the part of an event that depends on its kind.
type Payload struct {
	To   Recipients `json:"to,omitempty"`
	Text string     `json:"text,omitempty"`
	// Message is an error's, or an interrupt's new instruction.
	Message string    `json:"message,omitempty"`
	Detail  *Progress `json:"detail,omitempty"`
	Run     int64     `json:"run,omitempty"`
	Origin  string    `json:"origin,omitempty"`

	// Worker is who the event is about, and InputSeq the message that its turn answers.
	Worker   string `json:"worker,omitempty"`
	InputSeq int64  `json:"inputSeq,omitempty"`
	TurnID   string `json:"turnId,omitempty"`
	Outcome  string `json:"outcome,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// These are rare, so they are kept out of line.
	*Life
	*Topic
}

// Life is the fields of the events of a worker's life.
type Life struct {
	As           string   `json:"as,omitempty"`
	Provider     string   `json:"provider,omitempty"`
	Pid          int      `json:"pid,omitempty"`
	InboxPolicy  string   `json:"inboxPolicy,omitempty"`
	Agent        string   `json:"agent,omitempty"`
	Files        []string `json:"files,omitempty"`
	Manifests    []string `json:"manifests,omitempty"`
	SessionID    string   `json:"sessionId,omitempty"`
	Method       string   `json:"method,omitempty"`
	Signal       string   `json:"signal,omitempty"`
	Duration     int64    `json:"duration_ms,omitempty"`
	Cost         float64  `json:"total_cost_usd,omitempty"`
	Timeout      int64    `json:"timeout_ms,omitempty"`
	IdleTimeout  int64    `json:"idle_timeout_ms,omitempty"`
	Remaining    int64    `json:"remaining_ms,omitempty"`
	TargetWorker string   `json:"targetWorker,omitempty"`
	MessageSeq   int64    `json:"messageSeq,omitempty"`
}

// Topic is the fields of the events that describe a channel or a thread.
type Topic struct {
	Cwd         string      `json:"cwd,omitempty"`
	Scope       string      `json:"scope,omitempty"`
	Type        ChannelType `json:"type,omitempty"`
	Task        string      `json:"task,omitempty"`
	Project     string      `json:"project,omitempty"`
	Ephemeral   bool        `json:"ephemeral,omitempty"`
	Target      string      `json:"target,omitempty"`
	Action      string      `json:"action,omitempty"`
	Thread      string      `json:"thread,omitempty"`
	NewThread   string      `json:"newThread,omitempty"`
	Title       string      `json:"title,omitempty"`
	Description string      `json:"description,omitempty"`
	Status      string      `json:"status,omitempty"`
	Summary     string      `json:"summary,omitempty"`
	// An empty list clears, where no list leaves alone.
	Labels    []string       `json:"labels,omitzero"`
	Assignees []string       `json:"assignees,omitzero"`
	Context   []ContextEntry `json:"context,omitempty"`
	// LinkedContext is Context in older imported logs.
	LinkedContext []ContextEntry `json:"linkedContext,omitempty"`
}

// ContextEntry is a file's absolute path, or a text.
type ContextEntry struct {
	Type string `json:"type"`
	Path string `json:"path,omitempty"`
	Text string `json:"text,omitempty"`
}

// Recipients is written as a string if there is one, and else as a list. None is everybody.
type Recipients []string

// MarshalJSON writes either form.
func (r Recipients) MarshalJSON() ([]byte, error) {
	if len(r) == 1 {
		return json.Marshal(r[0])
	}
	return json.Marshal([]string(r))
}

// UnmarshalJSON reads either form.
func (r *Recipients) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		*r = make(Recipients, 1)
		return json.Unmarshal(text, &(*r)[0])
	}
	return json.Unmarshal(text, (*[]string)(r))
}

// ProgressKind says what a progress event reports.
type ProgressKind string

// The kinds of progress.
const (
	ProgressState   ProgressKind = "state"
	ProgressRun     ProgressKind = "run_ended"
	ProgressTool    ProgressKind = "tool"
	ProgressStep    ProgressKind = "step"
	ProgressCheck   ProgressKind = "check"
	ProgressWarning ProgressKind = "warning"
	ProgressTeam    ProgressKind = "team"
)

// Progress is the detail of a progress event.
type Progress struct {
	Kind    ProgressKind `json:"kind"`
	Tool    string       `json:"tool,omitempty"`
	Command string       `json:"cmd,omitempty"`
	// Input is that of a tool other than the shell.
	Input string `json:"input_summary,omitempty"`
	// Status is the new state, a run's ending, a check's verdict, or the type of a team's event.
	Status string `json:"status,omitempty"`
	Task   string `json:"task,omitempty"`
	Reason Reason `json:"reason,omitempty"`
	Text   string `json:"text,omitempty"`
}
