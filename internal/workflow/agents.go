package workflow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"podium/internal/agent"
)

const (
	kindCodex        = "codex"
	kindClaude       = "claude"
	kindOpenCode     = "opencode"
	kindOhMyOpenCode = "oh-my-opencode"
	kindACP          = "acp"
	kindOMX          = "omx"
	kindOMC          = "omc"
	kindCommand      = "command"
)

// AgentKinds lists the values of agent.kind.
func AgentKinds() []string {
	return []string{kindCodex, kindClaude, kindOpenCode, kindOhMyOpenCode, kindACP, kindOMX, kindOMC, kindCommand}
}

// usualCommands has each kind that has a program of its own.
var usualCommands = map[string]string{
	kindCodex: "codex app-server", kindClaude: "claude", kindOpenCode: "opencode serve", kindOhMyOpenCode: "opencode serve", kindOMX: "omx", kindOMC: "omc",
}

// Choice is an agent, with the model that it uses.
type Choice struct {
	// Kind is empty if the file names none and none is on PATH.
	Kind    string
	Command string
	Model   string
	Effort  string
}

func (c Choice) String() string { return strings.TrimSpace(c.Kind + " " + c.Model) }

// readKinds reads the sections that belong to one kind of agent each.
func (w *Workflow) readKinds(root, codex *section) {
	given := map[string]string{kindCodex: codex.get("command").verbatim()}
	w.OpenCode, given[kindOpenCode] = readOpenCode(root.get("opencode").section(), root.get("oh_my_opencode").section())
	given[kindOhMyOpenCode] = given[kindOpenCode]
	w.Crews = map[string]agent.CrewOptions{}
	for _, kind := range []string{kindOMX, kindOMC} {
		w.Crews[kind], given[kind] = readCrew(kind, root.get(kind).section())
	}
	w.commands = maps.Clone(usualCommands)
	for kind, command := range given {
		w.commands[kind] = cmp.Or(command, w.commands[kind])
	}
}

// readMainChoice settles the working agent, whose command the specification puts under codex.
func (w *Workflow) readMainChoice(s *section, codexCommand value) Choice {
	kind := kindCodex
	if codexCommand.verbatim() == "" {
		kind = firstInstalledKind(s.reader.env)
	}
	return w.readChoice(s, Choice{Kind: kind, Command: w.commands[kind]})
}

// readChoice completes a kind and a command from each other. With neither, or with
// usual's kind alone, what is left out is usual's.
func (w *Workflow) readChoice(s *section, usual Choice) Choice {
	kindKey, commandKey := s.get("kind"), s.get("command")
	c := Choice{Kind: oneOf(kindKey, "", AgentKinds()...), Command: commandKey.verbatim(), Model: s.get("model").text(), Effort: s.get("effort").text()}
	if c.Kind == "" && c.Command != "" {
		if c.Kind = kindOfCommand(c.Command); c.Kind == "" {
			kindKey.fail("is needed, because the command does not show which protocol it speaks; set it to one of %s", strings.Join(AgentKinds(), ", "))
		}
	}
	if c.Kind = cmp.Or(c.Kind, usual.Kind); c.Kind == usual.Kind && c.Command == "" {
		c.Command, c.Model, c.Effort = usual.Command, cmp.Or(c.Model, usual.Model), cmp.Or(c.Effort, usual.Effort)
	}
	switch c.Command = cmp.Or(c.Command, w.commands[c.Kind]); {
	case c.Command != "" || c.Kind == "":
	case c.Kind == kindACP:
		commandKey.fail("is needed for kind acp; give the command that speaks the protocol, such as `gemini --acp` or `opencode acp`")
	default:
		commandKey.fail("is needed for kind %s; give the shell command that takes the prompt on stdin", c.Kind)
	}
	return c
}

func firstInstalledKind(env environment) string {
	for _, kind := range []string{kindCodex, kindClaude, kindOpenCode} {
		if env.hasProgram(agent.ProgramOf(usualCommands[kind])) {
			return kind
		}
	}
	return ""
}

func kindOfCommand(command string) string {
	if slices.ContainsFunc(strings.Fields(command), func(word string) bool { return word == "acp" || word == "--acp" }) {
		return kindACP
	}
	program := agent.ProgramOf(command)
	for _, kind := range AgentKinds() {
		if program != "" && agent.ProgramOf(usualCommands[kind]) == program {
			return kind
		}
	}
	return ""
}
