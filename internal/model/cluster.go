package model

import "time"

// Host is a live process of a cluster: a scheduler, or a worker that takes runs.
type Host struct {
	// ID is that of its processes, and is new each time that it starts.
	ID   int64
	Name string
	Offer
	// Silence is how long ago it was last heard from.
	Silence time.Duration
}

// Offer is what a host says of itself.
type Offer struct {
	// Schedules says that it is the scheduler, or a standby.
	Schedules bool `json:"schedules,omitempty"`
	// Machine is the id of its state folder.
	Machine string `json:"machine"`
	Pid     int    `json:"pid"`
	Version string `json:"version"`
	Slots   int    `json:"slots"`
	// Kinds are the agents that it can run.
	Kinds []string `json:"kinds,omitempty"`
	// Problem is why it takes no run now, if it does not.
	Problem string `json:"problem,omitempty"`
}

// A host beats every BeatEvery. Unheard for FenceAfter, it stops its agents by itself, and if it cannot,
// its watchdog kills them at KillAfter. Only at LostAfter are its runs given to others.
const (
	BeatEvery  = 2 * time.Second
	FenceAfter = 12 * time.Second
	KillAfter  = 17 * time.Second
	LostAfter  = 22 * time.Second
)

// Revision is one text of the workflow, as a scheduler put it in force.
type Revision struct {
	ID        int64     `json:"revision"`
	Digest    string    `json:"digest"`
	AppliedAt time.Time `json:"applied_at"`
	Source
	Text string `json:"text,omitempty"`
}

// Source is what it takes, beside its text, to load a revision on another host.
type Source struct {
	// Folder and File are the names of the project's folder and of the file.
	Folder  string `json:"folder"`
	File    string `json:"file"`
	Profile string `json:"profile"`
	// Version is that of the scheduler's Podium.
	Version string `json:"podium_version"`
	// StandIns are harmless values for the variables that only a scheduler needs, as NAME=value.
	StandIns []string `json:"stand_ins,omitempty"`
	// Notify has the digest of each of its notification targets.
	Notify []string `json:"notify,omitempty"`
}

// Summons is what a host has to know of one of its live runs.
type Summons struct {
	Run       int64
	StartedAt time.Time
	InboxLast int64
	// Inherited says that an earlier process of the host began it.
	Inherited bool
	// Stop is nil unless the run has to end.
	Stop *Outcome
}
