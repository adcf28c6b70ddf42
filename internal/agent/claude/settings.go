package claude

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"podium/internal/agent"
)

var profile = agent.Profile{Variable: "CLAUDE_CONFIG_DIR", Folder: ".claude", Settings: "settings.json", Login: ".credentials.json"}

// settings is the part of the person's settings.json that carries over. Hooks,
// plugins, permissions and MCP servers stay behind by not being here.
type settings struct {
	Model          json.RawMessage `json:"model,omitempty"`
	ModelOverrides json.RawMessage `json:"modelOverrides,omitempty"`
	EffortLevel    json.RawMessage `json:"effortLevel,omitempty"`
	AlwaysThinking json.RawMessage `json:"alwaysThinkingEnabled,omitempty"`
	APIKeyHelper   json.RawMessage `json:"apiKeyHelper,omitempty"`
	// Env values may be strings, numbers or booleans.
	Env map[string]json.RawMessage `json:"env,omitempty"`
}

// modelVariables are read by Claude Code whatever the provider, as are those that start with ANTHROPIC_.
var modelVariables = []string{
	"API_TIMEOUT_MS", "CLAUDE_CODE_API_KEY_HELPER_TTL_MS", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY",
	"CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
	"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_EFFORT_LEVEL", "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
	"CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_SUBAGENT_MODEL", "DISABLE_ERROR_REPORTING",
	"DISABLE_PROMPT_CACHING", "DISABLE_TELEMETRY", "HTTPS_PROXY", "HTTP_PROXY", "MAX_THINKING_TOKENS",
	"NODE_EXTRA_CA_CERTS", "NO_PROXY",
}

// cloudPrefixes gives, for the variable that selects a cloud provider, how that provider's variables start.
var cloudPrefixes = map[string][]string{
	"CLAUDE_CODE_USE_BEDROCK": {"AWS_", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"},
	"CLAUDE_CODE_USE_FOUNDRY": {"AZURE_CLIENT_", "AZURE_TENANT_ID", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH"},
	"CLAUDE_CODE_USE_VERTEX": {
		"CLOUD_ML_REGION", "GCLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT",
		"VERTEX_REGION_", "CLAUDE_CODE_SKIP_VERTEX_AUTH",
	},
}

func readSettings(host agent.Host) (settings, error) {
	var s settings
	err := profile.ReadSettings(host, func(data []byte) error {
		if len(bytes.TrimSpace(data)) == 0 {
			return nil
		}
		return json.Unmarshal(data, &s)
	})
	return s, err
}

// providerVariable returns a test of whether Claude Code needs a variable to reach its model.
func (s settings) providerVariable(host agent.Host) func(name string) bool {
	prefixes := []string{"ANTHROPIC_"}
	for selector, more := range cloudPrefixes {
		value := host.Getenv(selector)
		if set, ok := s.Env[selector]; ok {
			value = strings.Trim(string(set), `"`)
		}
		if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(value)) {
			prefixes = append(append(prefixes, selector), more...)
		}
	}
	return func(name string) bool {
		if strings.HasPrefix(name, "ANTHROPIC_ADMIN") {
			return false // manages the organisation, and calls no model
		}
		return slices.Contains(modelVariables, name) ||
			slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
}

// installSettings prepares the private home and returns the variable that names it.
func installSettings(launch agent.Launch) (string, error) {
	s, err := readSettings(launch.Host)
	if err != nil {
		return "", err
	}
	// A run that was killed may have left the only token that still works.
	if err := ReturnLogin(launch); err != nil {
		return "", err
	}
	needed := s.providerVariable(launch.Host)
	maps.DeleteFunc(s.Env, func(name string, _ json.RawMessage) bool { return !needed(name) })
	data, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	return profile.Install(launch, data)
}
