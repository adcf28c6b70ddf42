package workflow

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

const (
	kindCodex   = "codex"
	kindClaude  = "claude"
	kindCommand = "command"
)

// AgentKinds lists the values of agent.kind, in the order in which PATH is searched.
func AgentKinds() []string { return []string{kindCodex, kindClaude, kindCommand} }

// defaultCommand is empty for a kind that has no program of its own.
func defaultCommand(kind string) string {
	switch kind {
	case kindCodex:
		return "codex app-server"
	case kindClaude:
		return "claude"
	}
	return ""
}

// chooseAgent settles the working agent, whose command the specification puts under codex.
func chooseAgent(kindKey, commandKey, codexCommandKey value) (kind, command string) {
	codexCommand := codexCommandKey.verbatim()
	kind, command = resolveAgent(kindKey, commandKey, func() string {
		if codexCommand != "" {
			return kindCodex
		}
		return firstInstalledKind(kindKey.reader.env)
	})
	switch {
	case codexCommand == "":
	case kind == kindCodex && commandKey.verbatim() == "":
		command = codexCommand
	default:
		codexCommandKey.warn("has no effect, because agent.kind or agent.command overrides it")
	}
	return kind, command
}

// resolveAgent completes a kind and a command from each other. It asks fallback
// for the kind only when neither is given.
func resolveAgent(kindKey, commandKey value, fallback func() string) (kind, command string) {
	kind, command = oneOf(kindKey, "", AgentKinds()...), commandKey.verbatim()
	switch {
	case kind != "":
	case command == "":
		kind = fallback()
	default:
		if kind = kindOfCommand(command); kind == "" {
			kindKey.fail("is needed, because the command does not show which protocol it speaks; set it to one of %s", strings.Join(AgentKinds(), ", "))
		}
	}
	command = cmp.Or(command, defaultCommand(kind))
	if kind != "" && command == "" {
		commandKey.fail("is needed for kind %s; give the shell command that takes the prompt on stdin", kind)
	}
	return kind, command
}

func firstInstalledKind(env environment) string {
	for _, kind := range AgentKinds() {
		if program := programOf(defaultCommand(kind)); program != "" && env.hasProgram(program) {
			return kind
		}
	}
	return ""
}

func kindOfCommand(command string) string {
	if program := programOf(command); program != "" {
		kinds := AgentKinds()
		if i := slices.IndexFunc(kinds, func(kind string) bool { return programOf(defaultCommand(kind)) == program }); i >= 0 {
			return kinds[i]
		}
	}
	return ""
}

// programOf guesses the program that a shell command runs. A miss costs the
// person only one line of agent.kind, so it does not parse the shell's grammar.
func programOf(command string) string {
	for word := range strings.FieldsSeq(command) {
		if word != "exec" && word != "env" && !strings.Contains(word, "=") {
			return filepath.Base(strings.Trim(word, `"'`))
		}
	}
	return ""
}
