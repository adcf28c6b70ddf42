package scripted

import (
	"fmt"
	"os"
	"path/filepath"
)

const (
	// Key is the only API key that the server accepts.
	Key = "scripted-dummy-key"
	// CodexModel is the model that Install selects for Codex.
	CodexModel = "scripted-model"
	// ClaudeModel is a real name, because Claude Code prices only the models that it knows.
	ClaudeModel = "claude-sonnet-4-5"
	// OpenCodeModel costs what ClaudeModel does.
	OpenCodeModel = "scripted/priced"
	// OtherOpenCodeModel has no price. oh-my-opencode passes an effort on only if it knows the name's family.
	OtherOpenCodeModel = "scripted/o3-unpriced"
	// GeminiModel is a real name, with which Gemini CLI asks no other model to choose one.
	GeminiModel = "gemini-2.5-pro"
)

// Retries says how the installed agents treat a failed model request.
type Retries bool

const (
	// NoRetries fails at the first error, which keeps tests quick.
	NoRetries Retries = false
	// DefaultRetries leaves each agent's own patience, as most people do.
	DefaultRetries Retries = true
)

// Install sets up every agent in a scratch home the way a person would for a
// provider of their own, and returns the NAME=value pairs that person would export.
func (s *Server) Install(home string, retries Retries) ([]string, error) {
	codex := fmt.Sprintf(`model = %q
model_provider = "scripted"

[analytics]
enabled = false

[features]
default_mode_request_user_input = true

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
`, CodexModel, s.http.URL)
	claudeEnv := map[string]string{"ANTHROPIC_BASE_URL": s.http.URL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
	geminiAttempts := 10
	if retries == NoRetries {
		geminiAttempts = 1
		codex += "request_max_retries = 0\nstream_max_retries = 0\n"
		claudeEnv["CLAUDE_CODE_MAX_RETRIES"] = "0"
	}
	claude := fmt.Sprintf(`{"model":%q,"env":%s}`, ClaudeModel, encode(claudeEnv))

	// The output price makes up for the cache writes that this API does not tell apart.
	openCode := fmt.Sprintf(`{
	// No other provider, so that nothing leaves the machine.
	"model": %q, "enabled_providers": ["scripted"],
	"provider": {"scripted": {
		"npm": "@ai-sdk/openai-compatible", "env": ["SCRIPTED_API_KEY"], "options": {"baseURL": "%s/v1"},
		"models": {
			"priced": {"limit": {"context": 200000, "output": 8000}, "cost": {"input": 3, "output": 16.5, "cache_read": 0.3}},
			"o3-unpriced": {"limit": {"context": 200000, "output": 8000}, "variants": {"high": {"reasoningEffort": "high"}, "low": {"reasoningEffort": "low"}}},
		},
	}},
}`, OpenCodeModel, s.http.URL)
	gemini := fmt.Sprintf(`{"model":{"name":%q},"general":{"maxAttempts":%d},"security":{"auth":{"selectedType":"gemini-api-key"}},`+
		`"privacy":{"usageStatisticsEnabled":false}}`, GeminiModel, geminiAttempts)

	for name, text := range map[string]string{
		".codex/config.toml": codex, ".claude/settings.json": claude, ".config/opencode/opencode.jsonc": openCode,
		".gemini/settings.json": gemini, ".gemini/.env": "GOOGLE_GEMINI_BASE_URL=" + s.http.URL,
	} {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return []string{
		"SCRIPTED_API_KEY=" + Key, "ANTHROPIC_API_KEY=" + Key, "GEMINI_API_KEY=" + Key,
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
	}, nil
}
