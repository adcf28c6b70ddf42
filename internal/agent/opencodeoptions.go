package agent

// OpenCodeOptions are the workflow's opencode.* and oh_my_opencode.* settings.
type OpenCodeOptions struct{}
