package agent

import "encoding/json"

// CodexOptions are the workflow's codex.* settings, passed through as Codex defines them.
type CodexOptions struct {
	ApprovalPolicy    json.RawMessage
	ThreadSandbox     string
	TurnSandboxPolicy json.RawMessage
}

// The types of Codex's sandbox policy.
const (
	CodexReadOnly       = "readOnly"
	CodexWorkspaceWrite = "workspaceWrite"
	CodexFullAccess     = "dangerFullAccess"
	CodexExternal       = "externalSandbox"
)

// SandboxPolicy is the policy that the workflow asks of Codex for each turn. If
// it gives none, one follows from ThreadSandbox, and by default it is
// workspace-write with network.
func (o CodexOptions) SandboxPolicy() json.RawMessage {
	if len(o.TurnSandboxPolicy) > 0 && string(o.TurnSandboxPolicy) != "null" {
		return o.TurnSandboxPolicy
	}
	switch o.ThreadSandbox {
	case "read-only":
		return json.RawMessage(`{"type":"` + CodexReadOnly + `"}`)
	case "danger-full-access":
		return json.RawMessage(`{"type":"` + CodexFullAccess + `"}`)
	default:
		return json.RawMessage(`{"type":"` + CodexWorkspaceWrite + `","networkAccess":true}`)
	}
}

// NeedsOwnSandbox reports whether the workflow forbids something that Podium's
// sandbox allows: writing the workspace, or the network. A policy that is not
// understood counts as that, so that it is never loosened.
func (o CodexOptions) NeedsOwnSandbox() bool {
	var policy struct {
		Type          string `json:"type"`
		NetworkAccess bool   `json:"networkAccess"`
	}
	Decode(o.SandboxPolicy(), &policy)
	switch policy.Type {
	case CodexFullAccess, CodexExternal:
		return false
	case CodexWorkspaceWrite:
		return !policy.NetworkAccess
	default:
		return true
	}
}
