package workflow

import (
	"testing"

	"podium/internal/agent"
)

func TestOpenCodeSettings(t *testing.T) {
	w := mustLoad(t, front(`
agent: {kind: oh-my-opencode}
opencode: {binary_path: /opt/opencode serve, port: 8787, username: admin, password: $TOKEN, agent: atlas}
oh_my_opencode:
  plugin_version: 3.10.0
  plugins: [auth@1.2.7, "~/my plugin.js"]
  agents: {sisyphus: {model: anthropic/big, variant: high}}
  categories: {quick: {model: anthropic/small}}
  provider: {name: anthropic, base_url: "https://proxy.example.com/v1", api_key: $TOKEN}`))
	wantEqual(t, "/opt/opencode serve", w.Agent.Command)
	wantEqual(t, agent.OpenCodeOptions{
		Port: 8787, Username: "admin", Password: secret, Agent: "atlas",
		Plugin: agent.PluginOptions{
			Source: "oh-my-opencode@3.10.0", Others: []string{"auth@1.2.7", "file:///home/me/my%20plugin.js"},
			Agents:     map[string]agent.PluginModel{"sisyphus": {Model: "anthropic/big", Variant: "high"}},
			Categories: map[string]agent.PluginModel{"quick": {Model: "anthropic/small"}},
			Provider:   agent.PluginProvider{Name: "anthropic", BaseURL: "https://proxy.example.com/v1", APIKey: secret},
		},
	}, w.OpenCode)
}

func TestOpenCodePasswordMayNameAnUnsetVariable(t *testing.T) {
	wantEqual(t, "", mustLoad(t, front("opencode: {password: $UNSET}")).OpenCode.Password)
}

func TestOpenCodeMistakesNameTheirKey(t *testing.T) {
	for _, c := range []struct{ settings, key, message string }{
		{"opencode: {port: 65536}", "opencode.port", "65535"},
		{`opencode: {username: "a:b"}`, "opencode.username", "colon"},
		{"oh_my_opencode: {agents: {oracle: {model: big}}}", "oh_my_opencode.agents.oracle.model", "a provider and a model"},
		{"oh_my_opencode: {provider: {api_key: $TOKEN}}", "oh_my_opencode.provider.name", "is needed"},
		{"oh_my_opencode: {provider: {name: a, base_url: $TOKEN}}", "oh_my_opencode.provider.base_url", "URL"},
	} {
		_, err := Load(sourceIn(newProject(t, files{FileName: front(c.settings)})))
		wantEqual(t, c.key, wantError(t, err, CodeValidation, c.message))
	}
}
