// Package model holds the plain types that the rest of Podium shares. It
// imports nothing of Podium's.
package model

import (
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// State is an issue's column on the board.
type State string

// The board's states.
const (
	Backlog    State = "backlog"
	Todo       State = "todo"
	InProgress State = "in_progress"
	Retry      State = "retry"
	Review     State = "review"
	Landing    State = "landing"
	Parked     State = "parked"
	Done       State = "done"
	Cancelled  State = "cancelled"
)

// States lists every state in board order.
func States() []State {
	return []State{Backlog, Todo, InProgress, Retry, Review, Landing, Parked, Done, Cancelled}
}

// Name is the state in plain words, as a heading shows it.
func (s State) Name() string {
	return map[State]string{
		Backlog: "Backlog", Todo: "To do", InProgress: "In progress", Retry: "Will retry", Review: "Ready for review",
		Landing: "Landing", Parked: "Needs you", Done: "Done", Cancelled: "Cancelled",
	}[s]
}

// Closed reports whether nothing more will happen to an issue in this state.
func (s State) Closed() bool { return s == Done || s == Cancelled }

// Active reports whether an issue in this state wants an agent.
func (s State) Active() bool { return s == Todo || s == InProgress || s == Retry }

// ParseState reads a state as a person types it.
func ParseState(text string) (State, error) {
	state := State(strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(text))))
	if slices.Contains(States(), state) {
		return state, nil
	}
	names := make([]string, 0, len(States()))
	for _, s := range States() {
		names = append(names, string(s))
	}
	return "", Errorf(CodeInvalid, "unknown local board state: %q (supported: %s)", text, strings.Join(names, ", "))
}

// Reason says why a parked issue needs a person.
type Reason string

// The reasons for parking.
const (
	AgentFailed  Reason = "agent_failed"
	SetupFailed  Reason = "setup_failed"
	ChecksFailed Reason = "checks_failed"
	NoChanges    Reason = "no_changes"
	NoProgress   Reason = "no_progress"
	OverBudget   Reason = "budget"
	Question     Reason = "question"
	Conflict     Reason = "conflict"

	PullRequestClosed Reason = "pull_request_closed"
)

// IssueType says what an issue delivers.
type IssueType string

// The issue types.
const (
	Code     IssueType = "code"
	Research IssueType = "research"
)

// MaxText is the most bytes in an issue's description or a comment.
const MaxText = 1 << 20

// Issue is a unit of work, without its long texts: the scheduler keeps every
// open one in memory.
type Issue struct {
	ID         int64
	Identifier string
	Title      string
	Type       IssueType
	// Priority is more urgent when lower. Nil comes after every number.
	Priority *int
	Labels   []string
	Assignee string
	Parent   string
	// Origin is the issue that this one follows up.
	Origin string
	// BlockedBy holds identifiers.
	BlockedBy []string
	// Ticket is nil for an issue of the board's own.
	Ticket *Ticket
	// Team is set if its children work for it, and Member if it works for its parent.
	Team   *Team
	Member *Member

	State  State
	Reason Reason
	// Detail explains the state in a sentence: the last failure, or the question.
	Detail  string
	RetryAt time.Time

	Work      Work
	Allowance Allowance
	Overrides Overrides

	// Attempts counts the runs that were charged to the issue.
	Attempts int
	Usage    Usage
	// LiveRun is the run that holds the issue now, or 0, and LiveFrom the state
	// that the run took it from.
	LiveRun  int64
	LiveFrom State
	// LiveOn is the run's host, in a cluster.
	LiveOn string
	// InboxLast is the number of the last message addressed to the issue's
	// agent, and InboxRead that of the last one the agent was given.
	InboxLast int64
	InboxRead int64

	CreatedAt time.Time
	UpdatedAt time.Time
}

// Allowance is what an issue has used since a person last granted it more.
type Allowance struct {
	Runs     int     `json:"runs,omitempty"`
	Failures int     `json:"failures,omitempty"`
	Tokens   int64   `json:"tokens,omitempty"`
	USD      float64 `json:"usd,omitempty"`
	// Outages counts the holds that this issue's runs opened, or the landings that had to wait.
	Outages int `json:"outages,omitempty"`
	// Postponed counts the runs in a row that could not reach the tracker or the repository.
	Postponed int `json:"postponed,omitempty"`
	// PullFixes counts the times in a row that its pull request's checks sent it back.
	PullFixes int `json:"pull_fixes,omitempty"`
	// TeamFixes counts the fix tasks that its team's verification led to.
	TeamFixes int `json:"team_fixes,omitempty"`
}

// Overrides are the settings that are fixed for one issue.
type Overrides struct {
	Agent  string   `json:"agent,omitempty"`
	Checks []string `json:"checks,omitempty"`
	// Now says that a person is waiting for it, whatever the workflow's hours are.
	Now bool `json:"now,omitempty"`
	// Candidate says which of agent.candidates Agent is, counting from 1.
	Candidate int `json:"candidate,omitempty"`
	// Model is the one that the description's marker asks for.
	Model string `json:"model,omitempty"`
	// Routed is how the issue stood before any agent had it.
	Routed *Routing `json:"routed,omitempty"`
}

// Routing is what routes go by.
type Routing struct {
	Labels []string `json:"labels,omitempty"`
	State  string   `json:"state"`
}

// MarkedModel returns the NAME of a description's first <!-- model: NAME -->, or "".
func MarkedModel(description string) string {
	for {
		_, rest, opened := strings.Cut(description, "<!--")
		comment, after, closed := strings.Cut(rest, "-->")
		if !opened || !closed {
			return ""
		}
		if key, name, _ := strings.Cut(comment, ":"); Fold(key) == "model" {
			return Clip(strings.TrimSpace(name), 200)
		}
		description = after
	}
}

// Comment is a note on an issue.
type Comment struct {
	Author    string    `json:"author"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"created_at"`
}

// RequireSteerable refuses a message that no agent would read.
func (i *Issue) RequireSteerable() error {
	if i.Member != nil && i.Handed() {
		return Errorf(CodeWrongState, "%s has done its part, so no agent would read it; say it to %s", i.Identifier, i.Parent)
	}
	if !i.State.Active() && i.State != Backlog {
		return Errorf(CodeWrongState, "%s is in %s, so no agent would read it; use `podium rework %s --message TEXT`", i.Identifier, i.State, i.Identifier)
	}
	return nil
}

// Urgency sorts issues by priority: the lowest goes first.
func (i *Issue) Urgency() int64 {
	if i.Priority == nil {
		return math.MaxInt64
	}
	return int64(*i.Priority)
}

// Worked reports whether an agent has ever had the issue.
func (i *Issue) Worked() bool { return i.Attempts > 0 || i.Work.Branch != "" }

// Trailer is the last line of the commit that lands the issue's work.
func (i *Issue) Trailer() string { return "Podium-Issue: " + i.Identifier }

// Attr names the issue in a log record.
func (i *Issue) Attr() slog.Attr {
	return slog.Group("", "issue_id", i.TrackerID(), "issue_identifier", i.Identifier)
}

// TrackerID is the issue's lasting id, in its hosted tracker or on the board.
func (i *Issue) TrackerID() string {
	if i.Ticket != nil {
		return i.Ticket.ID
	}
	return strconv.FormatInt(i.ID, 10)
}

// TrackerState is the state of the issue's ticket, or its own on the board.
func (i *Issue) TrackerState() string {
	if i.Ticket != nil {
		return i.Ticket.State
	}
	return string(i.State)
}

// Key names the issue's workspace, channel and branch.
func (i *Issue) Key() string { return KeyOf(i.Identifier) }

// KeyOf makes an identifier safe as a file name. One that had to change gets a
// hash, so that two identifiers never share a key.
func KeyOf(identifier string) string {
	key := strings.Map(func(r rune) rune {
		if r == '.' || r == '_' || r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, identifier)
	// ".." survives the substitution, and a leading dot would hide the folder.
	if strings.HasPrefix(key, ".") {
		key = "_" + key[1:]
	}
	if key == identifier {
		return key
	}
	sum := sha256.Sum256([]byte(identifier))
	return key + "-" + hex.EncodeToString(sum[:8])
}
