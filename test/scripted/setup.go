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
)

// Retries says how the installed agents treat a failed model request.
type Retries bool

const (
	// NoRetries fails at the first error, which keeps tests quick.
	NoRetries Retries = false
	// DefaultRetries leaves each agent's own patience, as most people do.
	DefaultRetries Retries = true
)

// Install sets up both agents in a scratch home the way a person would for a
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
	if retries == NoRetries {
		codex += "request_max_retries = 0\nstream_max_retries = 0\n"
		claudeEnv["CLAUDE_CODE_MAX_RETRIES"] = "0"
	}
	claude := fmt.Sprintf(`{"model":%q,"env":%s}`, ClaudeModel, encode(claudeEnv))

	for name, text := range map[string]string{".codex/config.toml": codex, ".claude/settings.json": claude} {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return []string{"SCRIPTED_API_KEY=" + Key, "ANTHROPIC_API_KEY=" + Key}, nil
}
