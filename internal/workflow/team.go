package workflow

import (
	"time"

	"podium/internal/model"
)

// Team says when an issue is split among several agents, and how they work.
type Team struct {
	Mode        ExecutionMode
	WorkerMode  model.WorkerMode
	MaxWorkers  int
	MaxFixLoops int
	// Lease is how long a claim from outside holds a task.
	Lease time.Duration
}

// ExecutionMode says which issues get a team.
type ExecutionMode string

// The execution modes.
const (
	NoTeams ExecutionMode = "single"
	// ParentsOnly makes a team of an issue that has open children.
	ParentsOnly ExecutionMode = "auto"
	// AllTeams also has a lead agent split an issue that has none.
	AllTeams ExecutionMode = "team"
)

// MaxWorkers is the most that one team may have.
const MaxWorkers = 64

func readTeam(s *section, lifecycle Lifecycle) Team {
	mode, workers := s.get("execution_mode"), s.get("max_workers")
	team := Team{
		Mode:        oneOf(mode, ParentsOnly, ParentsOnly, AllTeams, NoTeams),
		WorkerMode:  oneOf(s.get("worker_mode"), model.InProcess, model.InProcess, model.InTmux),
		MaxWorkers:  workers.count(5, 1),
		MaxFixLoops: s.get("max_fix_loops").count(3, 0),
		Lease:       time.Duration(min(s.get("claim_lease_seconds").whole(300, 1), 1<<30)) * time.Second,
	}
	s.ignore("state_dir")
	if team.MaxWorkers > MaxWorkers {
		workers.mustBe("at most 64")
	}
	if lifecycle != Managed && team.Mode == AllTeams {
		mode.fail("team needs `lifecycle: managed`")
	}
	return team
}

// Of returns the settings with those that one team was given in their place.
func (t Team) Of(team *model.Team) Team {
	if team.MaxWorkers > 0 {
		t.MaxWorkers = team.MaxWorkers
	}
	if team.WorkerMode != "" {
		t.WorkerMode = team.WorkerMode
	}
	return t
}
