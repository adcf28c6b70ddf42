package agent

// CrewOptions are the workflow's omx.* or omc.* settings.
type CrewOptions struct{}
