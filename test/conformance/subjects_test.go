package conformance

import (
	"slices"

	"podium/test/scripted"
)

// ability is something that not every kind can do.
type ability int

const (
	usesModel ability = iota
	keepsConversation
	takesSteering
	asksQuestions
	callsHostTools
	delegates
	takesEffort
	// countsEarly states tokens while the turn goes on, and countsTurns all of them by its end.
	countsEarly
	countsTurns
	// countsInterrupted also states those of a request whose command was cut short.
	countsInterrupted
	reportsCost
	statesQuotaReset
	// waitsOutQuota says nothing while it backs off, however long that is.
	waitsOutQuota
	// retriesLogin sends a refused credential again.
	retriesLogin
	hasOwnSandbox
)

// subject is a program under test, and the kind that drives it.
type subject struct {
	name, kindName, command string
	// npmPackage is what test/agents pins.
	npmPackage string
	slow       bool
	abilities  []ability
	// instructions is the file in which a repository speaks to the agent.
	instructions string
	// otherModel is not the one that the person's settings choose, and lowEffort is how a request asks it for that.
	otherModel, lowEffort string
}

func (s subject) can(a ability) bool { return slices.Contains(s.abilities, a) }

var openCodeAbilities = []ability{
	usesModel, keepsConversation, takesSteering, asksQuestions, callsHostTools, delegates, takesEffort, countsEarly, countsTurns, reportsCost, statesQuotaReset,
}

var subjects = []subject{
	{
		name: "codex", kindName: "codex", npmPackage: "@openai/codex", instructions: "AGENTS.md", otherModel: "claude-opus-4-6", lowEffort: `"effort":"low"`,
		abilities: []ability{
			usesModel, keepsConversation, takesSteering, asksQuestions, callsHostTools, delegates, takesEffort,
			countsEarly, countsTurns, countsInterrupted, statesQuotaReset, retriesLogin, hasOwnSandbox,
		},
	},
	{
		name: "claude", kindName: "claude", npmPackage: "@anthropic-ai/claude-code", instructions: "CLAUDE.md", otherModel: "claude-opus-4-6", lowEffort: `"effort":"low"`,
		abilities: []ability{
			usesModel, keepsConversation, takesSteering, asksQuestions, callsHostTools, delegates, takesEffort,
			countsEarly, countsTurns, countsInterrupted, reportsCost, retriesLogin,
		},
	},
	{
		name: "opencode", kindName: "opencode", npmPackage: "opencode-ai", slow: true, instructions: "AGENTS.md",
		otherModel: scripted.OtherOpenCodeModel, lowEffort: `"reasoning_effort":"low"`, abilities: openCodeAbilities,
	},
	{
		name: "oh-my-opencode", kindName: "oh-my-opencode", npmPackage: "oh-my-opencode", slow: true, instructions: "AGENTS.md",
		otherModel: scripted.OtherOpenCodeModel, lowEffort: `"reasoning_effort":"low"`, abilities: openCodeAbilities,
	},
	{
		name: "acp-opencode", kindName: "acp", command: "opencode acp", npmPackage: "opencode-ai", slow: true, instructions: "AGENTS.md",
		otherModel: scripted.OtherOpenCodeModel, lowEffort: `"reasoning_effort":"low"`,
		abilities: []ability{usesModel, keepsConversation, callsHostTools, takesEffort, waitsOutQuota},
	},
	{
		name: "acp-gemini", kindName: "acp", command: "gemini --acp", npmPackage: "@google/gemini-cli", slow: true, instructions: "GEMINI.md",
		otherModel: "gemini-2.5-flash-lite", abilities: []ability{usesModel, keepsConversation, callsHostTools, countsEarly, countsTurns},
	},
	// The same obedience as obey, with no model.
	{name: "command", kindName: "command", command: `sh -c "$(cat)" </dev/null && echo done`},
}
