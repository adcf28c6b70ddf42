package workflow

import "podium/internal/agent"

// readOpenCode returns the settings, and the command if binary_path gives one.
func readOpenCode(server, _ *section) (options agent.OpenCodeOptions, command string) {
	return options, server.get("binary_path").verbatim()
}
