package sandbox

import (
	"os/exec"
	"path/filepath"

	"podium/internal/agent"
	"podium/internal/model"
	"podium/internal/workflow"
)

// CodexOptions are the workflow's settings for Codex itself.
func CodexOptions(wf *workflow.Workflow) agent.CodexOptions {
	return agent.CodexOptions{ApprovalPolicy: wf.Codex.ApprovalPolicy, ThreadSandbox: wf.Codex.ThreadSandbox, TurnSandboxPolicy: wf.Codex.TurnSandboxPolicy}
}

// codexConfinesItself reports whether Codex has to build a sandbox of its own inside ours.
func codexConfinesItself(wf *workflow.Workflow) bool { return CodexOptions(wf).NeedsOwnSandbox() }

func usesCodex(wf *workflow.Workflow) bool {
	for _, choice := range wf.Choices() {
		if choice.Kind == "codex" {
			return true
		}
	}
	return false
}

// bubblewrap finds the system's, or the one that Codex's npm package bundles.
func (s *Site) bubblewrap(wf *workflow.Workflow) string {
	if path, err := exec.LookPath("bwrap"); err == nil {
		return path
	}
	for _, name := range append(parse(wf.Agent.Command).programs(), "codex") {
		codex, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		dir := filepath.Dir(resolved(codex))
		for _, pattern := range []string{"../codex-resources/bwrap", "../../codex-*/vendor/*/codex-resources/bwrap", "../node_modules/@openai/codex-*/vendor/*/codex-resources/bwrap"} {
			if found, _ := filepath.Glob(filepath.Join(dir, pattern)); len(found) > 0 {
				return found[0]
			}
		}
	}
	return ""
}

func noBubblewrap(why string) error {
	return &model.Error{Code: model.CodeSandbox, Path: "codex.turn_sandbox_policy", Message: "the workflow's Codex sandbox needs bubblewrap, and " + why +
		". Install bubblewrap and allow user namespaces, or give Codex workspace-write with networkAccess: true"}
}
