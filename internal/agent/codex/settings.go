package codex

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"podium/internal/agent"
)

var profile = agent.Profile{Variable: "CODEX_HOME", Folder: ".codex", Settings: "config.toml", Login: "auth.json"}

// table is a piece of the person's config.toml that passes through unread, so
// that keys which Codex adds later still reach it.
type table map[string]any

// carriedKeys are what carries over besides the keys that start with "model".
// It is an allowlist: whatever else Codex learns to run or connect to stays behind.
var carriedKeys = []string{
	"analytics", "chatgpt_base_url", "features", "forced_chatgpt_workspace_id", "forced_login_method",
	"openai_base_url", "oss_provider", "personality", "profile", "review_model", "service_tier",
	"suppress_unstable_features_warning", "web_search",
}

// pathKeys start with "model" but name files in the person's home, which the sandbox hides.
var pathKeys = []string{"model_catalog_json", "model_instructions_file"}

var disabledFeatures = []string{
	"apps", "plugins", // the person's connectors, which a login alone would bring in
	"goals",                        // starts turns that nobody asked for
	"unbounded_connection_retries", // waits for ever on a refused connection
}

var loginVariables = []string{
	"CODEX_ACCESS_TOKEN", "CODEX_API_KEY", "CODEX_CA_CERTIFICATE",
	"OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT",
}

// settings is the person's config.toml, whole and as far as Podium reads it.
type settings struct {
	whole     table
	Model     string `toml:"model"`
	Provider  string `toml:"model_provider"`
	Providers map[string]struct {
		EnvKey     string            `toml:"env_key"`
		EnvHeaders map[string]string `toml:"env_http_headers"`
	} `toml:"model_providers"`
}

func readSettings(host agent.Host) (settings, error) {
	var s settings
	err := profile.ReadSettings(host, s.parse)
	return s, err
}

func (s *settings) parse(data []byte) error {
	if err := toml.Unmarshal(data, &s.whole); err != nil {
		return err
	}
	return toml.Unmarshal(data, s)
}

// variables names what Codex reads from the environment to reach a model.
func (s *settings) variables(host agent.Host) []string {
	names := slices.Clone(loginVariables)
	for _, provider := range s.Providers {
		names = append(names, provider.EnvKey)
		for _, name := range provider.EnvHeaders {
			names = append(names, name)
		}
	}
	if strings.HasPrefix(s.Provider, "amazon-bedrock") {
		names = append(names, host.Names(func(name string) bool { return strings.HasPrefix(name, "AWS_") })...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// private renders the config.toml of an agent's private home.
func (s *settings) private() ([]byte, error) { return toml.Marshal(s.privateTable()) }

// privateTable turns off some more features than the usual ones.
func (s *settings) privateTable(disabled ...string) table {
	config := carried(s.whole)
	if profiles := subtable(s.whole, "profiles"); len(profiles) > 0 {
		kept := table{}
		for name := range profiles {
			kept[name] = carried(subtable(profiles, name))
		}
		config["profiles"] = kept
	}
	features := subtable(config, "features")
	for _, name := range slices.Concat(disabledFeatures, disabled) {
		features[name] = false
	}
	config["features"] = features
	// A login shell would let the system's profile replace the run's PATH.
	config["allow_login_shell"] = false
	config["suppress_unstable_features_warning"] = true // Questions are one, and the person did not turn them on.
	return config
}

func carried(from table) table {
	kept := table{}
	for key, value := range from {
		if slices.Contains(carriedKeys, key) || strings.HasPrefix(key, "model") && !slices.Contains(pathKeys, key) {
			kept[key] = value
		}
	}
	return kept
}

func subtable(of table, key string) table {
	if sub, ok := of[key].(map[string]any); ok {
		return sub
	}
	return table{}
}

// installSettings prepares the private home and returns the variable that names it.
func installSettings(launch agent.Launch) (string, error) {
	s, err := readSettings(launch.Host)
	if err != nil {
		return "", err
	}
	config, err := s.private()
	if err == nil {
		config, err = withServers(config, launch.Servers)
	}
	if err != nil {
		return "", err
	}
	return profile.Install(launch, config)
}
