package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"podium/internal/agent"
)

// dialogsFile is where Claude Code remembers the answers to its dialogs.
const dialogsFile = ".claude.json"

// dialogs are the answers that a first start in a terminal would wait for.
type dialogs struct {
	Onboarded bool                     `json:"hasCompletedOnboarding"`
	Bypass    bool                     `json:"bypassPermissionsModeAccepted"`
	Projects  map[string]projectDialog `json:"projects"`
	Keys      struct {
		Approved []string `json:"approved,omitempty"`
	} `json:"customApiKeyResponses"`
}

type projectDialog struct {
	Trusted bool `json:"hasTrustDialogAccepted"`
}

const (
	keyVariable = "ANTHROPIC_API_KEY"
	// keyEnding is how much of an API key Claude Code knows it by.
	keyEnding = 20
)

// PrepareTerminal readies the private home for a Claude Code that another program
// runs in a terminal, where nobody answers a dialog. It returns the variables to
// add. Call ReturnLogin while it runs, and after.
func PrepareTerminal(launch agent.Launch) ([]string, error) {
	home, err := installSettings(launch)
	if err != nil {
		return nil, err
	}
	if err := answerDialogs(launch); err != nil {
		return nil, err
	}
	env := append(environment(launch, home), "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1")
	if launch.Sandboxed {
		env = append(env, "IS_SANDBOX=1") // or it refuses to skip permissions as root
	}
	if launch.Model != "" {
		env = append(env, "ANTHROPIC_MODEL="+launch.Model)
	}
	if launch.Effort != "" {
		env = append(env, "CLAUDE_CODE_EFFORT_LEVEL="+launch.Effort)
	}
	return env, nil
}

func answerDialogs(launch agent.Launch) error {
	s, err := readSettings(launch.Host)
	if err != nil {
		return err
	}
	answers := dialogs{Onboarded: true, Bypass: true, Projects: map[string]projectDialog{launch.Workspace: {Trusted: true}}}
	var set string
	agent.Decode(s.Env[keyVariable], &set)
	own := agent.Host{Environ: slices.Concat(launch.Host.Environ, consoleKey(launch.Host))}
	if key := strings.TrimSpace(cmp.Or(set, own.Getenv(keyVariable))); key != "" {
		answers.Keys.Approved = []string{key[max(0, len(key)-keyEnding):]}
	}
	data, err := json.Marshal(answers)
	if err != nil {
		return err
	}
	state := profile
	state.Settings = dialogsFile
	_, err = state.Install(launch, data)
	return err
}
