// Package acp drives any agent that speaks the Agent Client Protocol: JSON-RPC, one message to a line.
//
// The messages are the SDK's types, but its connection is not used: that ends at a line of
// 10 MB, which the diff of one large file makes, and when 1,024 notifications are waiting.
package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"podium/internal/agent"
	"podium/internal/model"
)

// Kind is any agent that speaks the protocol.
type Kind struct{}

// Needs promises neither tokens nor cost: the protocol leaves both optional, and
// agents state them late and in part. A dollar limit is therefore refused.
func (Kind) Needs(host agent.Host) agent.Needs {
	needs := agent.Needs{Programs: map[string]agent.Needs{}}
	for name, known := range programs {
		needs.Programs[name] = known.needs(host)
	}
	return needs
}

// Start launches the agent and opens a session.
func (Kind) Start(ctx context.Context, launch agent.Launch) (agent.Session, error) {
	if strings.TrimSpace(launch.Command) == "" {
		return nil, &model.Fault{Cause: model.CauseMissing, Message: "agent.kind is acp, so set agent.command"}
	}
	own, err := prepare(launch)
	if err != nil {
		return nil, agent.StartFault(err)
	}
	process, err := launch.Spawn(launch.Command, own.env)
	if err != nil {
		return nil, agent.StartFault(err)
	}
	s := newSession(launch, own, agent.NewConn(process))
	s.conn.Listen(s.handleLine)
	if err = s.open(ctx); own.loaded != nil {
		err = errors.Join(err, own.loaded())
	}
	if err != nil {
		return nil, s.conn.Abandon(ctx, loginFault(err))
	}
	return s, nil
}

// opened is the answer to a new, loaded or resumed session.
type opened struct {
	SessionID sdk.SessionId             `json:"sessionId"`
	Options   []sdk.SessionConfigOption `json:"configOptions"`
	// Models comes from agents that predate the options.
	Models *struct {
		Current string `json:"currentModelId"`
	} `json:"models"`
}

func (s *session) open(ctx context.Context) error {
	var hello sdk.InitializeResponse
	if err := s.call(ctx, sdk.AgentMethodInitialize, sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber}, &hello); err != nil {
		return err
	}
	if hello.ProtocolVersion != sdk.ProtocolVersionNumber {
		return fmt.Errorf("it speaks version %d of the protocol, and Podium version %d", hello.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	session, err := s.openSession(ctx, hello.AgentCapabilities)
	if err != nil {
		return err
	}
	name, err := s.configure(ctx, session)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model = name
	s.report.Notice("over ACP, tokens are known late and in part, so a token budget may be passed; agent.timeout_ms and agent.max_runs hold")
	if s.launch.MCP.URL != "" && len(s.toolServers(hello.AgentCapabilities)) == 0 {
		s.report.Notice("the agent cannot be given Podium's tools over MCP; it can run `podium tool`")
	}
	return nil
}

func (s *session) openSession(ctx context.Context, can sdk.AgentCapabilities) (session opened, err error) {
	cwd, servers, earlier := s.launch.Workspace, s.toolServers(can), sdk.SessionId(s.launch.Resume)
	// What it says of a session before it has answered is history.
	s.mu.Lock()
	s.id = earlier
	s.mu.Unlock()
	switch {
	case earlier == "":
		err = s.call(ctx, sdk.AgentMethodSessionNew, sdk.NewSessionRequest{Cwd: cwd, McpServers: servers}, &session)
	case can.SessionCapabilities.Resume != nil:
		err = s.call(ctx, sdk.AgentMethodSessionResume, sdk.ResumeSessionRequest{SessionId: earlier, Cwd: cwd, McpServers: servers}, &session)
	case can.LoadSession:
		err = s.call(ctx, sdk.AgentMethodSessionLoad, sdk.LoadSessionRequest{SessionId: earlier, Cwd: cwd, McpServers: servers}, &session)
	default:
		return session, agent.ErrNoConversation
	}
	if refusal, refused := errors.AsType[*agent.RPCError](err); earlier != "" && refused && refusal.Code != codeAuthRequired {
		return session, fmt.Errorf("%w: %w", agent.ErrNoConversation, err)
	}
	if earlier != "" {
		session.SessionID = earlier
	}
	if err == nil && session.SessionID == "" {
		return session, errors.New("its answer names no session")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.id = session.SessionID
	return session, err
}

func (s *session) toolServers(can sdk.AgentCapabilities) []sdk.McpServer {
	endpoint := s.launch.MCP
	if endpoint.Token == "" || !can.McpCapabilities.Http {
		return []sdk.McpServer{}
	}
	return []sdk.McpServer{{Http: &sdk.McpServerHttpInline{
		Type: "http", Name: agent.ToolServer, Url: endpoint.URL, Headers: []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + endpoint.Token}},
	}}}
}

// configure passes on the workflow's choices, and returns the model in use. One that cannot be made is an error.
func (s *session) configure(ctx context.Context, session opened) (name string, err error) {
	name = s.launch.Model
	// The model comes first, because it decides which efforts there are.
	for _, choice := range []struct {
		category   sdk.SessionConfigOptionCategory
		key, value string
	}{
		{sdk.SessionConfigOptionCategoryModel, "model", s.launch.Model},
		{sdk.SessionConfigOptionCategoryThoughtLevel, "effort", s.launch.Effort},
		{sdk.SessionConfigOptionCategoryMode, "agent", s.own.mode},
	} {
		switch option := session.option(choice.category); {
		case choice.value == "":
		case option != nil:
			request := sdk.SetSessionConfigOptionValueId{SessionId: session.SessionID, ConfigId: option.Id, Value: sdk.SessionConfigValueId(choice.value)}
			var changed opened
			err = s.call(ctx, sdk.AgentMethodSessionSetConfigOption, request, &changed)
			session.Options = changed.Options
		case choice.category == sdk.SessionConfigOptionCategoryModel && session.Models != nil:
			err = s.call(ctx, "session/set_model", setModelRequest{session.SessionID, choice.value}, new(json.RawMessage))
		default:
			err = errors.New("it offers no such choice; remove it from the workflow")
		}
		if err != nil {
			return "", fmt.Errorf("choosing the %s %q: %w", choice.key, choice.value, err)
		}
	}
	if option := session.option(sdk.SessionConfigOptionCategoryModel); name == "" && option != nil {
		name = string(option.CurrentValue)
	} else if name == "" && session.Models != nil {
		name = session.Models.Current
	}
	return name, nil
}

type setModelRequest struct {
	SessionID sdk.SessionId `json:"sessionId"`
	ModelID   string        `json:"modelId"`
}

func (o opened) option(category sdk.SessionConfigOptionCategory) *sdk.SessionConfigOptionSelect {
	for _, option := range o.Options {
		if choice := option.Select; choice != nil && choice.Category != nil && *choice.Category == category {
			return choice
		}
	}
	return nil
}
