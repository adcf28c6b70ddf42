package agent

// OpenCodeOptions are the workflow's opencode.* and oh_my_opencode.* settings.
type OpenCodeOptions struct {
	// Port is tried first. A server that cannot have it takes a free one, as all do if it is 0.
	Port int
	// Username and Password guard the server. With no Password, each server gets a random one.
	Username, Password string
	// Agent names the one of OpenCode's agents that takes the messages.
	Agent  string
	Plugin PluginOptions
}

// PluginOptions are the settings of oh-my-opencode.
type PluginOptions struct {
	// Source is an npm package, with or without a version, or a file URL.
	Source string
	// Others are further plugins, in the same form.
	Others []string
	// Agents and Categories choose models, by the plugin's own names.
	Agents, Categories map[string]PluginModel
	Provider           PluginProvider
}

// PluginModel is the model of one of the plugin's agents or categories.
type PluginModel struct {
	Model   string `json:"model,omitempty"`
	Variant string `json:"variant,omitempty"`
}

// PluginProvider points one of OpenCode's providers elsewhere, or gives it a key.
type PluginProvider struct {
	Name, BaseURL, APIKey string
}
