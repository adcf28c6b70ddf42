package opencode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"podium/internal/agent"
)

var (
	configProfile = agent.Profile{Variable: "XDG_CONFIG_HOME", Folder: ".config", Settings: "opencode/opencode.json"}
	dataProfile   = agent.Profile{Variable: "XDG_DATA_HOME", Folder: ".local/share", Login: "opencode/auth.json"}
)

// carriedKeys are the person's settings that carry over.
var carriedKeys = []string{"model", "small_model", "provider", "enabled_providers", "disabled_providers", "compaction"}

// loginVariables switch on the best-known providers, or tell OpenCode to stay offline.
// GITHUB_TOKEN, which it would take for Copilot, is the host's.
var loginVariables = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "AZURE_API_KEY", "AZURE_RESOURCE_NAME", "CEREBRAS_API_KEY", "DEEPSEEK_API_KEY",
	"FIREWORKS_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GROQ_API_KEY", "MINIMAX_API_KEY", "MISTRAL_API_KEY",
	"MOONSHOT_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENCODE_API_KEY", "OPENROUTER_API_KEY", "TOGETHER_API_KEY", "XAI_API_KEY", "ZHIPU_API_KEY",
	"OPENCODE_DISABLE_DEFAULT_PLUGINS", "OPENCODE_DISABLE_LSP_DOWNLOAD", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_MODELS_URL",
}

// reference is how a setting takes its value from a variable or a file.
var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{(env|file):([^}"]+)\}`) })

// settings is what carries over from the person's own, whole and as far as Podium reads it.
type settings struct {
	carried   agent.Settings
	Model     string `json:"model"`
	Providers map[string]struct {
		Env     []string `json:"env"`
		Options struct {
			APIKey string `json:"apiKey"`
		} `json:"options"`
	} `json:"provider"`
}

// readSettings merges the person's settings in OpenCode's own order.
func readSettings(host agent.Host) (settings, error) {
	var paths []string
	if folder := configProfile.HostFolder(host); folder != "" {
		for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
			paths = append(paths, filepath.Join(folder, "opencode", name))
		}
	}
	if path := host.Getenv("OPENCODE_CONFIG"); path != "" {
		paths = append(paths, path)
	}
	if folder := host.Getenv("OPENCODE_CONFIG_DIR"); folder != "" {
		paths = append(paths, filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"))
	}
	s := settings{carried: agent.Settings{}}
	for _, path := range paths {
		if err := agent.ReadSettings(path, func(data []byte) error { return s.add(host, filepath.Dir(path), data) }); err != nil {
			return s, err
		}
	}
	if err := s.add(host, ".", []byte(host.Getenv("OPENCODE_CONFIG_CONTENT"))); err != nil {
		return s, fmt.Errorf("cannot use the settings in OPENCODE_CONFIG_CONTENT: %w", err)
	}
	agent.Decode(s.carried.JSON(), &s)
	return s, nil
}

// add takes what carries over from one document. It fills in the files that those
// settings refer to, which the sandbox hides, and no others.
func (s *settings) add(host agent.Host, folder string, document []byte) (err error) {
	whole := agent.Settings{}
	if err := whole.Parse(document); err != nil {
		return err
	}
	filled := reference().ReplaceAllFunc(whole.Only(carriedKeys...).JSON(), func(match []byte) []byte {
		path, isFile := strings.CutPrefix(strings.TrimSuffix(string(match), "}"), "{file:")
		if !isFile {
			return match
		}
		if inHome, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(host.Home, inHome)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		text, readErr := os.ReadFile(path)
		if readErr != nil {
			err = readErr
		}
		quoted, _ := json.Marshal(string(bytes.TrimSpace(text))) // a string always can be
		return quoted[1 : len(quoted)-1]
	})
	if err != nil {
		return err
	}
	return s.carried.Parse(filled)
}

// variables names what OpenCode reads from the environment to reach a model.
func (s *settings) variables(host agent.Host) []string {
	names := slices.Clone(loginVariables)
	for _, provider := range s.Providers {
		names = append(names, provider.Env...)
	}
	for _, match := range reference().FindAllSubmatch(s.carried.JSON(), -1) {
		names = append(names, string(match[2]))
	}
	const bedrock = "amazon-bedrock"
	if _, configured := s.Providers[bedrock]; configured || strings.HasPrefix(s.Model, bedrock+"/") {
		names = append(names, host.Names(func(name string) bool { return strings.HasPrefix(name, "AWS_") })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// secrets are the keys in the settings, and the tokens of subscriptions.
func (s *settings) secrets(host agent.Host) (secrets []string) {
	for provider := range maps.Values(s.Providers) {
		if key := provider.Options.APIKey; key != "" && !reference().MatchString(key) {
			secrets = append(secrets, key)
		}
	}
	for _, path := range dataProfile.LoginFiles(host) {
		var logins map[string]struct {
			Access  string `json:"access"`
			Refresh string `json:"refresh"`
		}
		data, _ := os.ReadFile(path)
		agent.Decode(data, &logins)
		for _, login := range logins {
			secrets = append(secrets, login.Access, login.Refresh)
		}
	}
	return secrets
}
