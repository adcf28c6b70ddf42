package codex

import (
	"errors"

	"github.com/pelletier/go-toml/v2"

	"podium/internal/agent"
)

// PrepareTerminal readies the private home for a Codex that another program runs
// in a terminal, where nobody answers a dialog. It returns the variables to add.
func PrepareTerminal(launch agent.Launch) ([]string, error) {
	if launch.Codex.NeedsOwnSandbox() {
		return nil, errors.New("a team's Codex runs without its own sandbox, so it cannot keep to codex.thread_sandbox or codex.turn_sandbox_policy; " +
			"remove that limit, or use agent.kind codex")
	}
	s, err := readSettings(launch.Host)
	if err != nil {
		return nil, err
	}
	// The server that terminals would share in the background does not start in the sandbox.
	config := s.privateTable("daemon_auto_start")
	config["projects"] = table{launch.Workspace: table{"trust_level": "trusted"}}
	config["check_for_update_on_startup"] = false
	// A screen that stands still is how an idle Codex is told from a busy one.
	config["tui"] = table{"animations": false, "show_tooltips": false}
	if launch.Model != "" {
		config["model"] = launch.Model
	}
	if launch.Effort != "" {
		config["model_reasoning_effort"] = launch.Effort
	}
	data, err := toml.Marshal(config)
	if err != nil {
		return nil, err
	}
	home, err := profile.Install(launch, data)
	return []string{home}, err
}
