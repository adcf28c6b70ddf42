package model

import (
	"strings"
	"time"
)

// Ticket is what is known of an issue's original in a hosted tracker.
type Ticket struct {
	// Tracker is the kind that it came from, and ID that tracker's lasting name for it.
	Tracker string `json:"tracker"`
	ID      string `json:"id"`
	// Identifier is the tracker's current one. The issue keeps the first, which names its branch.
	Identifier string `json:"identifier"`
	Number     int    `json:"number,omitempty"`
	URL        string `json:"url,omitempty"`
	// State is in the tracker's own spelling.
	State string `json:"state"`
	Phase Phase  `json:"phase"`
	// Repo is owner/name, where the tracker knows of repositories.
	Repo     string `json:"repo,omitempty"`
	CloneURL string `json:"clone_url,omitempty"`
	// Branch is the name that the tracker suggests.
	Branch string `json:"branch,omitempty"`
	// Ref holds the other ids that the tracker's own tools need.
	Ref       map[string]string `json:"ref,omitempty"`
	Blockers  []Blocker         `json:"blockers,omitempty"`
	UpdatedAt time.Time         `json:"updated_at,omitzero"`
	// Pulls are the pull requests that would close it, where the tracker tells.
	Pulls []Pull `json:"pulls,omitempty"`
	// Unfit says why the workflow's filters leave it out.
	Unfit string `json:"unfit,omitempty"`
	// Stranger is its author, if that is someone who may not start work.
	Stranger string `json:"stranger,omitempty"`

	TicketNotes
}

// TicketNotes is Podium's own memory of a ticket, which no read replaces.
type TicketNotes struct {
	// Vouched says that someone who may start work has accepted the stored title and description.
	Vouched bool `json:"vouched,omitempty"`
	// Sent is the state that Podium is moving it to. It is stored first, so that
	// the move is not taken for a person's if its answer is lost.
	Sent string `json:"sent,omitempty"`
	// Moves counts those that were not Podium's.
	Moves int `json:"moves,omitempty"`
	// Awaits lists the open blockers that are not issues here.
	Awaits []Blocker `json:"awaits,omitempty"`
	// Heard lists the comments that the agent has been given, or that Podium wrote.
	Heard []string `json:"heard,omitempty"`
	// Type is a person's choice, which beats the labels.
	Type IssueType `json:"type,omitempty"`
	// Denied is set while the tracker does not let the token write to it.
	Denied *Denial `json:"denied,omitempty"`
}

// Denial is a tracker's refusal of writes to one ticket.
type Denial struct {
	Since time.Time `json:"since"`
	Why   string    `json:"why"`
}

// Phase is what a ticket's state means to the workflow.
type Phase string

// The phases.
const (
	PhaseActive    Phase = "active"
	PhaseWaiting   Phase = "waiting"
	PhaseDone      Phase = "done"
	PhaseCancelled Phase = "cancelled"
	// PhaseGone is a ticket that was deleted, archived or moved out of sight.
	PhaseGone Phase = "gone"
)

// Terminal reports whether the tracker counts the ticket as closed.
func (p Phase) Terminal() bool { return p == PhaseDone || p == PhaseCancelled }

// Blocker is a ticket that another waits for.
type Blocker struct {
	ID         string `json:"id"`
	Identifier string `json:"identifier"`
	State      string `json:"state"`
	Open       bool   `json:"open,omitempty"`
}

// Refusal says what, other than its state, keeps agents off the ticket.
func (t *Ticket) Refusal() string {
	switch {
	case t.Phase == PhaseGone:
		return "its ticket is no longer in the tracker, or is out of the workflow's scope"
	case t.Unfit != "":
		return "its ticket " + t.Unfit
	case t.Stranger != "" && !t.Vouched:
		return "its ticket is by " + t.Stranger + ", who has no write access"
	}
	return ""
}

// Wanted reports whether the ticket asks for an agent.
func (t *Ticket) Wanted() bool { return t.Phase == PhaseActive && t.Refusal() == "" }

// Fold is the form in which the names of states and labels are compared.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Sync is how reading the hosted tracker goes.
type Sync struct {
	// ReadAt is the last read that was whole.
	ReadAt time.Time `json:"read_at,omitzero"`
	// Reads counts those.
	Reads int64 `json:"reads,omitempty"`
	// Unread says that the scheduler has yet to try its first read.
	Unread bool `json:"unread,omitempty"`
	// Failure is why the last read failed, if it did.
	Failure *Error `json:"failure,omitempty"`
	// CoolUntil is when the tracker takes requests again.
	CoolUntil time.Time   `json:"cool_until,omitzero"`
	Quotas    []RateLimit `json:"quotas,omitempty"`
}

// RateLimit is what is left of one of a tracker's hourly allowances.
type RateLimit struct {
	Name     string    `json:"name"`
	Left     int64     `json:"left"`
	Limit    int64     `json:"limit"`
	ResetsAt time.Time `json:"resets_at,omitzero"`
}

// TicketWrite is a change to a ticket, waiting in the outbox. It is a comment if it has a Body.
type TicketWrite struct {
	Issue int64  `json:"issue"`
	Body  string `json:"body,omitempty"`
	// State is the issue's state that the ticket is to show. To, if set, is the
	// tracker's state that the agent chose for it.
	State State  `json:"state,omitempty"`
	To    string `json:"to,omitempty"`
	// Moves is the ticket's count when this was decided.
	Moves int `json:"moves,omitempty"`
}
