package model

import "time"

// RunKind says which step a run takes on its issue.
type RunKind string

// The kinds of run.
const (
	WorkRun RunKind = "work"
	LandRun RunKind = "land"
)

// Run is one step on one issue.
type Run struct {
	ID    int64
	Issue int64
	Kind  RunKind
	// Host identifies the processes of the Podium that hosts the run.
	Host int64
	// HostName is that host's in a cluster.
	HostName string
	// Workflow is the revision that it runs under.
	Workflow  int64
	Agent     string
	StartedAt time.Time
	// EndedAt is zero while the run is live.
	EndedAt time.Time
	Ending  Ending
	Detail  string
	Usage   Usage
	// Result is the agent's last word in full; for research, the draft.
	Result string
	// After is the last event of the issue's channel before the run's own.
	After int64
}

// Ending is how a run ended.
type Ending string

// The endings.
const (
	// Ready is finished work that passed whatever checks there are.
	Ready Ending = "ready"
	// Moved is the agent's own move of its issue, to Outcome.State.
	Moved Ending = "moved"
	// Continues is an issue that is still active when its run has no turns left.
	Continues Ending = "continues"
	// Delegated has left the work to the issue's team.
	Delegated Ending = "delegated"
	// Stuck needs a person, for Outcome.Reason.
	Stuck Ending = "parked"
	// Faulted may go better another time; Outcome.Fault says whose fault it was.
	Faulted Ending = "failed"
	// Interrupted was stopped by a person or a shutdown.
	Interrupted Ending = "interrupted"
	// Crashed was cut short by the death, or the silence, of its host.
	Crashed Ending = "crashed"
	// Deferred has to wait for something outside the issue.
	Deferred Ending = "deferred"
	// Delivered is on the base branch.
	Delivered Ending = "landed"
	// Joined is on its team's branch.
	Joined Ending = "joined"
	// Published is in its pull request.
	Published Ending = "published"
	// Returned could not land, and goes back to its agent.
	Returned Ending = "returned"
)

// Outcome is what a run reports. It is an error too, so that whoever stops a
// run can name the outcome as the cause of the cancellation.
type Outcome struct {
	Ending Ending
	Detail string
	// Reason is for parking now, or once the attempts are used up.
	Reason Reason
	Fault  Fault
	State  State
	// To is the tracker's state that an agent moved its ticket to.
	To string
}

func (o *Outcome) Error() string { return o.Detail }

// Park returns the outcome of a run that needs a person.
func Park(reason Reason, detail string) *Outcome {
	return &Outcome{Ending: Stuck, Reason: reason, Detail: detail}
}

// Interrupt returns the outcome of a run that is stopped through no fault of its own.
func Interrupt(detail string) *Outcome { return &Outcome{Ending: Interrupted, Detail: detail} }

// Defer returns the outcome of a run that has to wait.
func Defer(detail string) *Outcome { return &Outcome{Ending: Deferred, Detail: detail} }
