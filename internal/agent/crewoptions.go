package agent

import "time"

// CrewOptions are the workflow's omx.* or omc.* settings.
type CrewOptions struct {
	// TeamSpec says how many workers there are and what they are, in the program's own notation.
	TeamSpec string
	// PollInterval is the pause between looks at the team. Each look starts the
	// program anew, which takes up to a second of a processor.
	PollInterval time.Duration
	// StartupTimeout bounds the wait for the first worker's terminal. It does not cover
	// the rest of the program's start, which waits for each worker's model to answer.
	StartupTimeout time.Duration
	// Ralph asks for the team to run under the program's loop of that name.
	Ralph bool
}
