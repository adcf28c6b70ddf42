package model

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Snapshot is all that planning reads. History is left out, so it costs nothing.
type Snapshot struct {
	// Issues holds, by identifier, the open issues, their blockers, and any closed
	// one whose run has yet to stop.
	Issues map[string]*Issue
	// InOrder has the same, oldest first. Every plan sorts them, which from this order is mostly one pass.
	InOrder  []*Issue
	Spend    []Spend
	Controls Controls
	// Hosts is nil, and not just empty, outside a cluster. It is in the order of their names.
	Hosts []*Host
	// Revision is the store's when the snapshot was last brought up to date.
	Revision int64
}

// Put adds issues, each in place of any earlier form of it.
func (s *Snapshot) Put(issues ...*Issue) {
	if s.Issues == nil {
		s.Issues, s.InOrder = make(map[string]*Issue, len(issues)), make([]*Issue, 0, len(issues))
	}
	byID := func(a, b *Issue) int { return cmp.Compare(a.ID, b.ID) }
	known := len(s.InOrder)
	for _, issue := range issues {
		if at, found := slices.BinarySearchFunc(s.InOrder[:known], issue, byID); found {
			s.InOrder[at] = issue
		} else {
			s.InOrder = append(s.InOrder, issue)
		}
		s.Issues[issue.Identifier] = issue
	}
	if len(s.InOrder) > known {
		slices.SortFunc(s.InOrder, byID)
	}
}

// ForgetHistory drops the closed issues that have no run and block no open one.
func (s *Snapshot) ForgetHistory() {
	blocking := map[string]bool{}
	for _, issue := range s.InOrder {
		if !issue.State.Closed() {
			for _, name := range issue.BlockedBy {
				blocking[name] = true
			}
		}
	}
	s.InOrder = slices.DeleteFunc(s.InOrder, func(issue *Issue) bool {
		past := issue.State.Closed() && issue.LiveRun == 0 && !blocking[issue.Identifier]
		if past {
			delete(s.Issues, issue.Identifier)
		}
		return past
	})
}

// OwnIssues lets a copy of a snapshot be changed without the original.
func (s *Snapshot) OwnIssues() { s.Issues, s.InOrder = maps.Clone(s.Issues), slices.Clone(s.InOrder) }

// Day is the window of the daily budget: any 24 hours.
const Day = 24 * time.Hour

// Spend is what all agents used in one minute.
type Spend struct {
	Minute time.Time
	Tokens int64
	USD    float64
}

// Controls is the project-wide state that people and failures set.
type Controls struct {
	// PauseAt is when dispatch stops, or stopped. Zero is never.
	PauseAt time.Time `json:"pause_at,omitzero"`
	// OpenUntil is how long runs may start outside the workflow's hours.
	OpenUntil time.Time `json:"open_until,omitzero"`
	Raise     Raise     `json:"raise,omitzero"`
	Holds     []Hold    `json:"holds,omitempty"`
	Streak    Streak    `json:"streak,omitzero"`
	// Quotas holds what each kind of agent last said of its subscription.
	Quotas map[string]Quota `json:"quotas,omitempty"`
	Sync   Sync             `json:"sync,omitzero"`
	// Scheduler is the one that runs, or the last one if it died.
	Scheduler Scheduler `json:"scheduler,omitzero"`
}

// Paused reports whether a person has stopped new runs.
func (c *Controls) Paused(now time.Time) bool { return !c.PauseAt.IsZero() && !now.Before(c.PauseAt) }

// Limits are the budgets in force. Zero is no limit.
type Limits struct {
	IssueTokens int64   `json:"issue_tokens,omitempty"`
	IssueUSD    float64 `json:"issue_usd,omitempty"`
	DayTokens   int64   `json:"day_tokens,omitempty"`
	DayUSD      float64 `json:"day_usd,omitempty"`
}

// Raise replaces some of the workflow's limits for a while.
type Raise struct {
	Limits
	Until time.Time `json:"until"`
}

// Hold stops new runs while something outside the issues is wrong.
type Hold struct {
	// Agent is the kind that is held, or empty for all work.
	Agent   string    `json:"agent,omitempty"`
	Cause   Cause     `json:"cause"`
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`
	// Until is when one trial run may start. It is zero for a shortage that is
	// measured, which needs no trial.
	Until time.Time `json:"until,omitzero"`
	// Trial is the run that is trying now, and Trials counts those that failed.
	Trial  int64 `json:"trial,omitempty"`
	Trials int   `json:"trials,omitempty"`
}

// Streak is the issues that have failed to start in the same way, with no good start between.
type Streak struct {
	Likeness string   `json:"likeness"`
	Issues   []string `json:"issues"`
}

// Scheduler is what a scheduler tells other processes of itself.
type Scheduler struct {
	Host      int64     `json:"host"`
	StartedAt time.Time `json:"started_at"`
	// Slots, if set, limits the runs of a scheduler that is in no cluster.
	Slots *int `json:"slots,omitempty"`
	// Stop is set by `podium stop`.
	Stop bool `json:"stop,omitempty"`
	// Refresh asks for the workflow and the tracker to be read at once.
	Refresh bool `json:"refresh,omitempty"`
	// Only lists the issues that it is limited to, if it is.
	Only []string `json:"only,omitempty"`
	// WorkflowError is why the file on disk is not the workflow in use.
	WorkflowError string `json:"workflow_error,omitempty"`
	// RestartDue lists changed keys that take effect only at the next start.
	RestartDue []string `json:"restart_due,omitempty"`
}

// Notice is a message for a person, or a change to a ticket, waiting in the outbox.
type Notice struct {
	ID int64 `json:"id"`
	// Target names the ticket, or is a digest of the notify entry, whose URL is a secret.
	Target   string       `json:"-"`
	Tries    int          `json:"-"`
	DueAt    time.Time    `json:"-"`
	Occasion string       `json:"event"`
	Issue    string       `json:"identifier,omitempty"`
	Reason   Reason       `json:"reason,omitempty"`
	Message  string       `json:"message"`
	At       time.Time    `json:"at"`
	Write    *TicketWrite `json:"write,omitempty"`
}
