package codex

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"podium/internal/agent"
)

// podiumConfines reports whether Podium's sandbox stands in for Codex's own,
// which cannot start inside it.
func podiumConfines(launch agent.Launch) bool {
	return launch.Sandboxed && !launch.Codex.NeedsOwnSandbox()
}

func approvalPolicy(options agent.CodexOptions) json.RawMessage {
	if len(options.ApprovalPolicy) == 0 || string(options.ApprovalPolicy) == "null" {
		return json.RawMessage(`"never"`)
	}
	return options.ApprovalPolicy
}

// threadSandbox holds only until the first turn sets its policy.
func threadSandbox(launch agent.Launch) string {
	if podiumConfines(launch) {
		return "danger-full-access"
	}
	return cmp.Or(launch.Codex.ThreadSandbox, "workspace-write")
}

// turnSandbox is the workflow's policy, with what a run needs added to it.
func turnSandbox(launch agent.Launch) any {
	if podiumConfines(launch) {
		return json.RawMessage(`{"type":"` + agent.CodexExternal + `","networkAccess":"enabled"}`)
	}
	asked := launch.Codex.SandboxPolicy()
	var known struct {
		Type          string   `json:"type"`
		WritableRoots []string `json:"writableRoots"`
	}
	var fields map[string]json.RawMessage
	if !agent.Decode(asked, &known) || known.Type != agent.CodexWorkspaceWrite || !agent.Decode(asked, &fields) {
		return asked
	}
	// Codex keeps .git read-only unless it is named.
	roots, err := json.Marshal(slices.Concat(known.WritableRoots, []string{filepath.Join(launch.Workspace, ".git"), launch.Home}, launch.Writable))
	if err != nil {
		return asked
	}
	fields["writableRoots"] = roots
	return fields
}
