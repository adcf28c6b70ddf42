package acp

import (
	"podium/internal/agent"
	"podium/internal/agent/opencode"
)

// program is an agent whose settings and login Podium knows where to find.
// Any other gets what the workflow gives it, by agent.env and the sandbox's keys.
type program struct {
	needs   func(agent.Host) agent.Needs
	prepare func(agent.Launch) (setup, error)
}

// setup is what is particular to the program of one launch.
type setup struct {
	// env holds the NAME=value pairs to start it with.
	env []string
	// loaded, if set, is called once the handshake is over.
	loaded func() error
	// mode is the one to put the session in, if any.
	mode string
	// hidesFailures says that it also answers end_turn when the model's answer was no good.
	hidesFailures bool
}

// programs is keyed by agent.ProgramOf: the program's name, and its npm package's.
var programs = map[string]program{
	"opencode": {opencode.Kind{}.Needs, prepareOpenCode}, "opencode-ai": {opencode.Kind{}.Needs, prepareOpenCode},
	"gemini": {geminiNeeds, prepareGemini}, "gemini-cli": {geminiNeeds, prepareGemini},
}

func prepare(launch agent.Launch) (setup, error) {
	if known, ok := programs[agent.ProgramOf(launch.Command)]; ok {
		return known.prepare(launch)
	}
	// In case the command is a script that runs OpenCode.
	return setup{env: opencode.Guard()}, nil
}

func prepareOpenCode(launch agent.Launch) (setup, error) {
	prepared, err := opencode.PrepareACP(launch)
	if err != nil {
		return setup{}, err
	}
	return setup{env: prepared.Env, loaded: prepared.Loaded, mode: launch.OpenCode.Agent, hidesFailures: true}, nil
}
