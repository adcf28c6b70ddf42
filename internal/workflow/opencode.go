package workflow

import (
	"math"
	"net/url"
	"strings"

	"podium/internal/agent"
)

// readOpenCode returns the settings, and the command if binary_path gives one.
func readOpenCode(server, plugin *section) (options agent.OpenCodeOptions, command string) {
	port, username := server.get("port"), server.get("username")
	options = agent.OpenCodeOptions{
		Port: port.count(0, 0), Username: username.text(), Password: server.get("password").optionalText(), Agent: server.get("agent").text(),
		Plugin: readPlugin(plugin),
	}
	if options.Port > math.MaxUint16 {
		port.mustBe("a port from 0 to 65535")
	}
	if strings.Contains(options.Username, ":") {
		username.mustBe("a name without a colon")
	}
	return options, server.get("binary_path").verbatim()
}

// optionalText is text, for a key that can do without the variable that it names.
func (v value) optionalText() string {
	if name, ok := wholeVariable(v.verbatim()); ok {
		text, _ := v.reader.env.lookup(name)
		return strings.TrimSpace(text)
	}
	return v.text()
}

func readPlugin(s *section) agent.PluginOptions {
	options := agent.PluginOptions{
		Source: s.get("plugin_version").pluginSource(), Others: listOf(s.get("plugins"), value.pluginSource),
		Agents: readPluginModels(s.get("agents")), Categories: readPluginModels(s.get("categories")),
		Provider: readPluginProvider(s.get("provider").section()),
	}
	if source := options.Source; source == "latest" || source != "" && source[0] >= '0' && source[0] <= '9' {
		options.Source = "oh-my-opencode@" + source
	}
	return options
}

// pluginSource returns an npm package as written, and a path as a file URL.
func (v value) pluginSource() string {
	if text := v.verbatim(); strings.HasPrefix(text, "/") || strings.HasPrefix(text, ".") || strings.HasPrefix(text, "~") {
		return (&url.URL{Scheme: "file", Path: v.hostPath()}).String()
	}
	return v.text()
}

func readPluginModels(v value) (models map[string]agent.PluginModel) {
	for name, entry := range v.pairs() {
		if models == nil {
			models = map[string]agent.PluginModel{}
		}
		s := entry.section()
		model := s.get("model")
		models[name] = agent.PluginModel{Model: model.text(), Variant: s.get("variant").text()}
		if model.isSet() && !strings.Contains(models[name].Model, "/") {
			model.mustBe("a provider and a model, such as anthropic/claude-sonnet-4-6")
		}
	}
	return models
}

func readPluginProvider(s *section) agent.PluginProvider {
	name, base := s.get("name"), s.get("base_url")
	p := agent.PluginProvider{Name: name.text(), BaseURL: base.text(), APIKey: s.get("api_key").text()}
	if address, err := url.Parse(p.BaseURL); p.BaseURL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
		base.mustBe("an http or https URL")
	}
	if p.Name == "" && p != (agent.PluginProvider{}) {
		name.fail("is needed, to say which provider base_url and api_key are for")
	}
	return p
}
