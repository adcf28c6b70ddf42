// Package codex drives `codex app-server`, which speaks JSON-RPC one message to a line.
package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"podium/internal/agent"
)

// Kind is OpenAI's Codex.
type Kind struct{}

// Needs names the login and the variables that the person's providers read.
func (Kind) Needs(host agent.Host) agent.Needs {
	// Start reports settings that cannot be read.
	settings, _ := readSettings(host)
	return agent.Needs{Env: settings.variables(host), LoginFiles: profile.LoginFiles(host), Model: settings.Model, ReportsTokens: true}
}

// Start launches the app server and opens a thread.
func (Kind) Start(ctx context.Context, launch agent.Launch) (agent.Session, error) {
	home, err := installSettings(launch)
	if err != nil {
		return nil, agent.StartFault(err)
	}
	process, err := launch.Spawn(launch.Command, []string{home})
	if err != nil {
		return nil, agent.StartFault(err)
	}
	s := newSession(launch, agent.NewConn(process))
	s.conn.Listen(s.handleLine)
	if err := s.open(ctx); err != nil {
		return nil, s.conn.Abandon(ctx, err)
	}
	return s, nil
}

func (s *session) open(ctx context.Context) error {
	if err := s.rpc.Call(ctx, "initialize", initializeParams, s.launch.StartTimeout(), nil); err != nil {
		return err
	}
	s.rpc.Notify("initialized", struct{}{})

	// A resumed thread forgets its settings unless it is given them again.
	params := threadParams{
		Cwd:            s.launch.Workspace,
		Model:          s.launch.Model,
		ApprovalPolicy: approvalPolicy(s.launch.Codex),
		Sandbox:        threadSandbox(s.launch),
	}
	if s.launch.Resume != "" {
		params.ThreadID, params.ExcludeTurns = s.launch.Resume, true
		return resumeError(s.rpc.Call(ctx, "thread/resume", params, s.launch.StartTimeout(), s.threadOpened))
	}
	params.RawEvents = true
	for _, tool := range s.launch.Tools {
		schema := tool.InputSchema
		if len(schema) == 0 {
			schema = json.RawMessage(`{"type":"object"}`)
		}
		params.DynamicTools = append(params.DynamicTools,
			dynamicTool{Type: "function", Name: tool.Name, Description: tool.Description, InputSchema: schema})
	}
	return s.rpc.Call(ctx, "thread/start", params, s.launch.StartTimeout(), s.threadOpened)
}

func (s *session) threadOpened(result json.RawMessage) error {
	var opened struct {
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
		Model string `json:"model"`
	}
	if agent.Decode(result, &opened); opened.Thread.ID == "" {
		return &agent.RPCError{Message: "its answer names no thread"}
	}
	s.threadID, s.model = opened.Thread.ID, cmp.Or(opened.Model, s.launch.Model)
	return nil
}

// resumeError takes any refusal as a lost conversation, since asking again
// would go no better: the record may be missing or damaged, or the server may
// not know the method. A thread that another process holds is not lost.
func resumeError(err error) error {
	refusal, refused := errors.AsType[*agent.RPCError](err)
	if refused && !strings.Contains(refusal.Message, "active writer") || errors.Is(err, agent.ErrNoAnswer) {
		return fmt.Errorf("%w: %w", agent.ErrNoConversation, err)
	}
	return err
}
