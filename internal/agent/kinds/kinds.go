// Package kinds finds an agent's adapter by the name that workflows use.
package kinds

import (
	"podium/internal/agent"
	"podium/internal/agent/acp"
	"podium/internal/agent/claude"
	"podium/internal/agent/codex"
	"podium/internal/agent/command"
	"podium/internal/agent/crew"
	"podium/internal/agent/opencode"
)

// Lookup returns the adapter for an agent.kind.
func Lookup(name string) (agent.Kind, bool) {
	switch name {
	case "codex":
		return codex.Kind{}, true
	case "claude":
		return claude.Kind{}, true
	case "opencode":
		return opencode.Kind{}, true
	case "oh-my-opencode":
		return opencode.Kind{OhMy: true}, true
	case "acp":
		return acp.Kind{}, true
	case "omx":
		return crew.OMX(), true
	case "omc":
		return crew.OMC(), true
	case "command":
		return command.Kind{}, true
	default:
		return nil, false
	}
}
