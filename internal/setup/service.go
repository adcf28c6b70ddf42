package setup

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"podium/internal/model"
	"podium/internal/project"
)

// The managers that a service can be written for.
const (
	Systemd = "systemd"
	Launchd = "launchd"
)

// Service is what has the system keep a project's scheduler running.
type Service struct {
	// File is where Text belongs, and Start the command that then starts it.
	File  string `json:"file"`
	Text  string `json:"text"`
	Start string `json:"start"`
}

// serviceVariables say where tools and state are. No credential is among them: a unit is no secret.
var serviceVariables = []string{"PATH", "LANG", "PODIUM_HOME", "XDG_STATE_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "PODIUM_PROFILE", "SYMPHONY_PROFILE"}

// stopSeconds is the time that live runs get to save their work.
const stopSeconds = 120

// NewService describes the project's scheduler, with more flags for `start`, to a manager.
func NewService(p *project.Project, manager string, flags ...string) (*Service, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if _, err := p.Workflow(); err != nil {
		return nil, err
	}
	args := slices.Concat([]string{self, "start", "--no-tui"}, p.Flags(), flags)
	var env [][2]string
	for _, name := range serviceVariables {
		value := os.Getenv(name)
		if name == "PODIUM_HOME" && value != "" {
			value = p.UserState // It may have been relative.
		}
		if value != "" {
			env = append(env, [2]string{name, value})
		}
	}
	switch name := filepath.Base(p.State); manager {
	case Systemd:
		return systemdUnit("podium-"+name, p.Dir, args, env), nil
	case Launchd:
		return launchdJob("podium."+name, p.DaemonLog(), args, env), nil
	}
	return nil, model.Errorf(model.CodeInvalid, "--format must be %s or %s, not %q", Systemd, Launchd, manager)
}

var systemdEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "%", "%%")

func systemdWord(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'\%;`, r) }) {
		return text
	}
	return `"` + systemdEscapes.Replace(text) + `"`
}

func systemdUnit(name, dir string, args []string, env [][2]string) *Service {
	var command []string
	for _, arg := range args {
		command = append(command, systemdWord(strings.ReplaceAll(arg, "$", "$$")))
	}
	var variables strings.Builder
	for _, pair := range env {
		variables.WriteString("Environment=" + systemdWord(pair[0]+"="+pair[1]) + "\n")
	}
	text := fmt.Sprintf(`[Unit]
Description=Podium in %s

[Service]
ExecStart=%s
%s# Tokens and API keys go in this file, as NAME=value lines.
EnvironmentFile=-%%h/.config/podium/%s.env
Restart=on-failure
RestartSec=30
# Only the scheduler is told to stop. It saves its runs' work, and ends them itself.
KillMode=mixed
TimeoutStopSec=%d

[Install]
WantedBy=default.target
`, systemdEscapes.Replace(dir), strings.Join(command, " "), &variables, name, stopSeconds)
	return &Service{File: "~/.config/systemd/user/" + name + ".service", Text: text, Start: "systemctl --user enable --now " + name + " && loginctl enable-linger"}
}

func launchdJob(label, log string, args []string, env [][2]string) *Service {
	element := func(tag, text string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(text))
		return "<" + tag + ">" + escaped.String() + "</" + tag + ">"
	}
	var command, variables strings.Builder
	for _, arg := range args {
		command.WriteString("\t\t" + element("string", arg) + "\n")
	}
	for _, pair := range env {
		variables.WriteString("\t\t" + element("key", pair[0]) + element("string", pair[1]) + "\n")
	}
	text := fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>%s
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>30</integer>
	<key>ExitTimeOut</key><integer>%d</integer>
	<key>StandardErrorPath</key>%s
</dict>
</plist>
`, element("string", label), &command, &variables, stopSeconds, element("string", log))
	file := "~/Library/LaunchAgents/" + label + ".plist"
	return &Service{File: file, Text: text, Start: "launchctl bootstrap gui/$(id -u) " + file}
}
