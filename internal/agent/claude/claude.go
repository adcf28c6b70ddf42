// Package claude drives Claude Code in its stream-json mode.
package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"mvdan.cc/sh/v3/syntax"

	"podium/internal/agent"
)

const (
	// hostTools is the prefix of the tools that the MCP server named podium offers.
	hostTools    = "mcp__" + agent.ToolServer
	allowedTools = "Bash,WebFetch,WebSearch," + hostTools
	// disallowedTools start turns that nobody asked for, wait for a plan to be
	// approved, or move the work out of the workspace.
	disallowedTools = "CronCreate,ScheduleWakeup,Monitor,EnterPlanMode,EnterWorktree"
)

// Kind is Anthropic's Claude Code.
type Kind struct{}

// Needs names the login and the variables of the person's provider.
func (Kind) Needs(host agent.Host) agent.Needs {
	// Start reports settings that cannot be read.
	settings, _ := readSettings(host)
	return agent.Needs{
		Env:           host.Names(settings.providerVariable(host)),
		LoginFiles:    profile.LoginFiles(host),
		ReportsTokens: true,
		ReportsCost:   true,
	}
}

// Start launches Claude Code and waits until it is ready for a message.
func (Kind) Start(ctx context.Context, launch agent.Launch) (agent.Session, error) {
	if launch.Resume != "" && uuid.Validate(launch.Resume) != nil {
		return nil, agent.ErrNoConversation
	}
	conversation := cmp.Or(launch.Resume, uuid.NewString())
	command, err := commandLine(launch, conversation)
	if err != nil {
		return nil, agent.StartFault(err)
	}
	home, err := installSettings(launch)
	if err != nil {
		return nil, agent.StartFault(err)
	}
	process, err := launch.Spawn(command, environment(launch, home))
	if err != nil {
		return nil, agent.StartFault(err)
	}
	s := newSession(launch, agent.NewConn(process), conversation)
	s.conn.Listen(s.handleLine)
	if err := s.open(ctx); err != nil {
		defer s.Close()
		return nil, s.conn.Abandon(ctx, err)
	}
	return s, nil
}

// environment is what Claude Code gets beside the run's own variables. home is the pair that names its settings.
func environment(launch agent.Launch, home string) []string {
	return append(consoleKey(launch.Host),
		home,
		"CLAUDE_CODE_TMPDIR="+filepath.Join(launch.Home, profile.Folder, "tmp"),
		// A background task starts a turn of its own when it ends.
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
		"DISABLE_AUTOUPDATER=1",
	)
}

func (s *session) open(ctx context.Context) error {
	greeting, err := s.call(ctx, controlRequest{Subtype: "initialize"})
	if s.account = greeting.Account; err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if strings.Contains(s.startFailure, "No conversation found") {
			return agent.ErrNoConversation
		}
		if s.startFailure != "" {
			return fmt.Errorf("%s: %w", s.startFailure, err)
		}
		return err
	}
	if s.launch.Resume == "" {
		return nil
	}
	// Totals carry over from an earlier process or restart, depending on how it ended.
	answer, err := s.call(ctx, usageRequest)
	if errors.Is(err, errRefused) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage.inherited = answer.Session.usage()
	return err
}

func commandLine(launch agent.Launch, conversation string) (string, error) {
	args := []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		// Without partial messages a request's output tokens are unknown until the turn ends.
		"--include-partial-messages",
		// bypassPermissions is refused to root, so what is not allowed here is put to Podium.
		"--permission-mode", "acceptEdits", "--permission-prompt-tool", "stdio",
		"--allowedTools", allowedTools, "--disallowedTools", disallowedTools,
		"--strict-mcp-config",
	}
	if launch.MCP.URL != "" {
		config, err := mcpConfig(launch.MCP)
		if err != nil {
			return "", err
		}
		args = append(args, "--mcp-config", config)
	}
	servers, err := serverFlags(launch)
	if err != nil {
		return "", err
	}
	args = append(args, servers...)
	if !launch.Sandboxed {
		// The repository's hooks would run with no prompt and nothing to confine them.
		args = append(args, "--settings", `{"disableAllHooks":true}`)
	}
	if launch.Model != "" {
		args = append(args, "--model", launch.Model)
	}
	if launch.Effort != "" {
		args = append(args, "--effort", launch.Effort)
	}
	if launch.Resume != "" {
		args = append(args, "--resume", conversation)
	} else {
		args = append(args, "--session-id", conversation)
	}

	// A final newline, as YAML blocks have, would make the flags a command of their own.
	words := []string{strings.TrimSpace(launch.Command)}
	for _, arg := range args {
		word, err := syntax.Quote(arg, syntax.LangPOSIX)
		if err != nil {
			return "", fmt.Errorf("cannot pass %q to the agent: %w", arg, err)
		}
		words = append(words, word)
	}
	return strings.Join(words, " "), nil
}

// mcpConfig names the token's variable, which Claude Code expands itself.
func mcpConfig(endpoint agent.MCPEndpoint) (string, error) {
	server := struct {
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers,omitempty"`
		// AlwaysLoad lists the tools from the first request, not only after a search.
		AlwaysLoad bool `json:"alwaysLoad"`
	}{Type: "http", URL: endpoint.URL, AlwaysLoad: true}
	if endpoint.TokenEnv != "" {
		server.Headers = map[string]string{"Authorization": "Bearer ${" + endpoint.TokenEnv + "}"}
	}
	data, err := json.Marshal(server)
	return `{"mcpServers":{"` + agent.ToolServer + `":` + string(data) + `}}`, err
}
