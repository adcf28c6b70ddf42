package model

import "time"

// Cause says whose fault a failure is. Only CauseIssue counts against the
// issue outright; the others may hold dispatch instead.
type Cause string

// The causes of failure.
const (
	// CauseIssue is the issue's own: the agent worked on it and failed.
	CauseIssue Cause = "issue"
	// CauseQuota is a model's usage or rate limit.
	CauseQuota Cause = "quota"
	// CauseLogin is a missing, expired or refused credential.
	CauseLogin Cause = "login"
	// CauseOutage is a model that cannot be reached or answers with a server error.
	CauseOutage Cause = "outage"
	// CauseMissing is an agent program that is not there.
	CauseMissing Cause = "missing"
	// CauseStart is a failure before the agent saw the issue: workspace, set-up,
	// hook or handshake. One may be the issue's own; several alike are not.
	CauseStart Cause = "start"
	// CauseRemote is a tracker or a remote repository that cannot be reached.
	CauseRemote Cause = "remote"
	// CauseDisk is a disk that is full or nearly so.
	CauseDisk Cause = "disk"
	// CauseMemory is a host that is short of memory.
	CauseMemory Cause = "memory"
)

// Fault is a failure with its cause. Any other error is the issue's own.
type Fault struct {
	Cause   Cause
	Message string
	// ResetsAt is when a quota returns, if the provider said.
	ResetsAt time.Time
	// Agent is the kind of agent that met the failure, if one did.
	Agent string
}

func (f *Fault) Error() string { return f.Message }
