// Package opencode drives `opencode serve`, which takes requests over HTTP and
// tells what happens in a stream of server-sent events.
package opencode

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"podium/internal/agent"
	"podium/internal/model"
)

// Kind is OpenCode.
type Kind struct {
	// OhMy adds the oh-my-opencode plugin.
	OhMy bool
}

// Needs names the login and the variables that the person's providers read. It
// promises no cost, because OpenCode states 0 for a model whose price it lacks.
func (Kind) Needs(host agent.Host) agent.Needs {
	// Start reports settings that cannot be read.
	own, _ := readSettings(host)
	return agent.Needs{
		Env: own.variables(host), LoginFiles: dataProfile.LoginFiles(host), Secrets: own.secrets(host), Model: own.Model, ReportsTokens: true,
	}
}

// Start launches a server of the run's own, and opens a session in it.
func (k Kind) Start(ctx context.Context, launch agent.Launch) (agent.Session, error) {
	forced := overrides{}
	if launch.MCP.URL != "" {
		forced.MCP = map[string]mcpServer{agent.ToolServer: {
			Type: "remote", URL: launch.MCP.URL, Timeout: toolTimeout.Milliseconds(),
			Headers: map[string]string{"Authorization": "Bearer {env:" + launch.MCP.TokenEnv + "}"},
		}}
	}
	setup, err := prepare(launch, forced, k.OhMy)
	if err != nil {
		return nil, agent.StartFault(err)
	}
	server, err := startServer(ctx, launch, setup)
	if err != nil {
		return nil, err
	}
	s := newSession(launch, server, k.OhMy)
	if err := errors.Join(s.open(ctx), setup.Loaded()); err != nil {
		err = server.conn.Abandon(ctx, err)
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) open(ctx context.Context) error {
	// The first request loads the settings, and installs the plugins that they name.
	patience := s.server.timeout
	if s.hasPlugin {
		patience = max(patience, pluginInstallTimeout)
	}
	var agents []agentInfo
	if err := s.server.callWithin(ctx, patience, http.MethodGet, "/agent", nil, &agents); err != nil {
		return err
	}
	if s.hasPlugin {
		if err := checkPlugin(s.launch, agents); err != nil {
			return err
		}
	}
	if err := s.chooseAgent(agents); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{s.chooseModel, s.checkTools, s.listen, s.openSession} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) chooseAgent(agents []agentInfo) (err error) {
	if name := s.launch.OpenCode.Agent; name != "" {
		s.prompt.Agent, err = findAgent(agents, "opencode.agent", name)
	}
	return err
}

// findAgent also takes the short form of a name, such as sisyphus for "Sisyphus - ultraworker".
func findAgent(agents []agentInfo, key, name string) (string, error) {
	var known []string
	for _, a := range agents {
		if a.Name == name || shortName(a.Name) == strings.ToLower(name) {
			return a.Name, nil
		}
		known = append(known, shortName(a.Name))
	}
	return "", fmt.Errorf("%s: OpenCode has no agent named %q; it has %s", key, name, strings.Join(known, ", "))
}

func shortName(name string) string {
	name, _, _ = strings.Cut(name, " - ")
	name, _, _ = strings.Cut(name, " (")
	// Some versions of the plugin sort their agents by invisible characters.
	return strings.ToLower(strings.Trim(name, "\u200b\u200c\u200d\ufeff"))
}

// chooseModel finds out now what OpenCode would say only once it had the issue, or, of an effort, never.
func (s *session) chooseModel(ctx context.Context) error {
	name := s.launch.Model
	s.prompt.Variant = s.launch.Effort
	if name == "" {
		var loaded struct {
			Model string `json:"model"`
		}
		if err := s.server.call(ctx, http.MethodGet, "/config", nil, &loaded); err != nil || loaded.Model == "" {
			return err
		}
		name = loaded.Model
	}
	var usable catalogue
	if err := s.server.call(ctx, http.MethodGet, "/config/providers", nil, &usable); err != nil {
		return err
	}
	ref, info, err := usable.find(name)
	if err != nil {
		return err
	}
	if _, offered := info.Variants[s.launch.Effort]; !offered && s.launch.Effort != "" {
		return fmt.Errorf("the model %s has no effort %q; it has %q", ref, s.launch.Effort, slices.Sorted(maps.Keys(info.Variants)))
	}
	if s.launch.Model != "" {
		s.prompt.Model = &ref
	}
	return nil
}

// find takes provider/model, or the name of a model that only one provider has.
func (c catalogue) find(name string) (ref modelRef, info modelInfo, err error) {
	providerID, modelID, qualified := strings.Cut(name, "/")
	var offering []string
	for _, p := range c.Providers {
		if found, ok := p.Models[modelID]; ok && p.ID == providerID {
			return modelRef{p.ID, modelID}, found, nil
		}
		if found, ok := p.Models[name]; ok {
			ref, info, offering = modelRef{p.ID, name}, found, append(offering, p.ID+"/"+name)
		}
	}
	switch {
	case len(offering) == 1 && !qualified:
		return ref, info, nil
	case qualified && !slices.ContainsFunc(c.Providers, func(p provider) bool { return p.ID == providerID }):
		err = &model.Fault{Cause: model.CauseLogin, Message: fmt.Sprintf(
			"OpenCode has no login for the provider %q; run `opencode auth login`, or name its key's variable in agent.env", providerID)}
	case len(offering) > 0:
		err = fmt.Errorf("name the model %q with its provider: %s", name, strings.Join(offering, " or "))
	default:
		err = fmt.Errorf("OpenCode has no model %q; `opencode models` lists them", name)
	}
	return modelRef{}, modelInfo{}, err
}

// checkTools keeps an agent from working without the tools that its prompt tells it to use.
func (s *session) checkTools(ctx context.Context) error {
	if s.launch.MCP.URL == "" {
		return nil
	}
	var servers map[string]struct {
		Status string `json:"status"`
		Error  string `json:"error"`
	}
	if err := s.server.call(ctx, http.MethodGet, "/mcp", nil, &servers); err != nil {
		return err
	}
	if ours := servers[agent.ToolServer]; ours.Status != "connected" {
		return fmt.Errorf("OpenCode did not connect to Podium's tools: %s %s", ours.Status, ours.Error)
	}
	return nil
}

func (s *session) openSession(ctx context.Context) (err error) {
	var opened struct {
		ID string `json:"id"`
	}
	if s.launch.Resume == "" {
		// Without a title, OpenCode would ask the model for one and not count it.
		err = s.server.call(ctx, http.MethodPost, "/session", newSessionBody{Title: "Podium"}, &opened)
	} else {
		err = s.server.call(ctx, http.MethodGet, "/session/"+url.PathEscape(s.launch.Resume), nil, &opened)
		if _, refused := errors.AsType[*refusal](err); refused {
			return fmt.Errorf("%w: %w", agent.ErrNoConversation, err)
		}
	}
	if err == nil && opened.ID == "" {
		return errors.New("its answer names no session")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.id = opened.ID
	return err
}
