package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"podium/internal/agent"
)

const (
	// testedPlugin is what OpenCode installs if the workflow names no source and PATH has none.
	testedPlugin = "oh-my-opencode@4.19.4"
	// pluginAgent is there only if the plugin has loaded.
	pluginAgent          = "sisyphus"
	pluginInstallTimeout = 5 * time.Minute

	// The plugin wakes an idle session about two seconds later, and announces nothing.
	// pluginQuiet is the silence that ends a turn, and todoQuiet that if a wake-up is likely.
	pluginQuiet = 3 * time.Second
	todoQuiet   = 10 * time.Second

	// pluginFolder is the plugin's, in the home and in the workspace.
	pluginFolder = ".omo"
	// markerFolder has a file for each session that says whether its background tasks are over.
	markerFolder = pluginFolder + "/run-continuation"
	// pluginSection is the part of the plugin's settings that applies under OpenCode.
	pluginSection = "[opencode]"
)

// unattended switches off what the plugin would download, report or show on a
// desktop, its own MCP servers, and the hook that reads an issue's text as a command.
const unattended = `{
	"telemetry": false, "auto_update": false, "codegraph": {"enabled": false}, "model_capabilities": {"auto_refresh_on_start": false},
	"disabled_mcps": ["websearch", "context7", "grep_app", "lsp", "codegraph"],
	"disabled_hooks": ["auto-update-checker", "startup-toast", "session-notification", "comment-checker", "codegraph-bootstrap", "ast-grep-sg-provision", "auto-slash-command"]
}`

// installPlugin writes the plugin's settings into the private home, and has OpenCode load it.
func installPlugin(launch agent.Launch, forced *overrides) error {
	options := launch.OpenCode.Plugin
	forced.Plugins = append([]string{pluginSource(launch)}, options.Others...)
	if p := options.Provider; p.Name != "" {
		var override providerOverride
		override.Options.BaseURL, override.Options.APIKey = p.BaseURL, p.APIKey
		forced.Providers = map[string]providerOverride{p.Name: override}
	}
	config, err := pluginSettings(launch.Host, options)
	if err != nil {
		return err
	}
	return errors.Join(
		inFolder(launch.Home, func(home *os.Root) error {
			return errors.Join(
				agent.WriteFile(home, pluginFolder+"/omo.jsonc", agent.Settings{pluginSection: config.JSON()}.JSON()),
				// Older versions read this one.
				agent.WriteFile(home, configProfile.Folder+"/opencode/oh-my-opencode.json", config.JSON()),
			)
		}),
		// The tasks of an earlier process died with it.
		inFolder(launch.Workspace, func(workspace *os.Root) error { return workspace.RemoveAll(markerFile(launch.Resume)) }),
		ignorePluginFiles(launch.Workspace),
	)
}

// pluginSource prefers an installed plugin to a download.
func pluginSource(launch agent.Launch) string {
	if source := launch.OpenCode.Plugin.Source; source != "" {
		return source
	}
	for _, folder := range filepath.SplitList(launch.Host.Getenv("PATH")) {
		program, err := filepath.EvalSymlinks(filepath.Join(folder, "oh-my-opencode"))
		if err != nil || !filepath.IsAbs(program) {
			continue
		}
		entry := filepath.Join(program, "..", "..", "dist", "index.js")
		if _, err := os.Stat(entry); err == nil {
			return (&url.URL{Scheme: "file", Path: entry}).String()
		}
	}
	return testedPlugin
}

// modulePath returns the NODE_PATH with which installed plugins find the packages beside them.
// OpenCode looks for node_modules by listing the folder above it, which the sandbox denies.
func modulePath(sources []string) (env []string) {
	var folders []string
	for _, source := range sources {
		if file, err := url.Parse(source); err == nil && file.Scheme == "file" {
			if above, _, found := strings.Cut(file.Path, "/node_modules/"); found {
				folders = append(folders, above+"/node_modules")
			}
		}
	}
	if len(folders) == 0 {
		return nil
	}
	return []string{"NODE_PATH=" + strings.Join(folders, string(filepath.ListSeparator))}
}

// pluginSettings lays the workflow's choice of models over the person's own.
func pluginSettings(host agent.Host, options agent.PluginOptions) (agent.Settings, error) {
	own := agent.Settings{}
	var paths []string
	if folder := configProfile.HostFolder(host); folder != "" {
		paths = append(paths, filepath.Join(folder, "opencode", "oh-my-opencode.json"), filepath.Join(folder, "opencode", "oh-my-opencode.jsonc"))
	}
	if host.Home != "" {
		paths = append(paths, filepath.Join(host.Home, pluginFolder, "omo.json"), filepath.Join(host.Home, pluginFolder, "omo.jsonc"))
	}
	for _, path := range paths {
		if err := agent.ReadSettings(path, own.Parse); err != nil {
			return nil, err
		}
	}
	config := own.Only("agents", "categories")
	return config, errors.Join(
		config.Set(own.Object(pluginSection).Only("agents", "categories")),
		config.Set(struct {
			Agents     map[string]agent.PluginModel `json:"agents,omitempty"`
			Categories map[string]agent.PluginModel `json:"categories,omitempty"`
		}{options.Agents, options.Categories}),
		config.Parse([]byte(unattended)),
	)
}

// ignorePluginFiles hides the plugin's notes from git, the agent's and Podium's alike,
// by files that also hide themselves. Whatever the repository has there stands.
func ignorePluginFiles(workspace string) error {
	return inFolder(workspace, func(root *os.Root) error {
		err := root.MkdirAll(markerFolder, 0o777)
		for _, folder := range []string{pluginFolder, markerFolder} {
			if file, createErr := root.OpenFile(folder+"/.gitignore", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); createErr == nil {
				_, writeErr := file.WriteString("*\n")
				err = errors.Join(err, writeErr, file.Close())
			} else if !errors.Is(createErr, fs.ErrExist) {
				err = cmp.Or(err, createErr)
			}
		}
		if err != nil {
			return fmt.Errorf("keeping oh-my-opencode's files out of the change: %w", err)
		}
		return nil
	})
}

// checkPlugin is needed because OpenCode carries on without a plugin that it
// cannot load, and the plugin without an agent that it does not know.
func checkPlugin(launch agent.Launch, agents []agentInfo) error {
	if _, err := findAgent(agents, "", pluginAgent); err != nil {
		return fmt.Errorf("OpenCode did not load the plugin %s; check oh_my_opencode.plugin_version, or run `npm install -g oh-my-opencode`", pluginSource(launch))
	}
	for _, name := range slices.Sorted(maps.Keys(launch.OpenCode.Plugin.Agents)) {
		if _, err := findAgent(agents, "oh_my_opencode.agents", name); err != nil {
			return err
		}
	}
	return nil
}

// pluginFinished reports, of sessions that are all idle, whether the plugin will leave them so.
func (s *session) pluginFinished() (done bool, again time.Duration) {
	if s.hasBackgroundTasks() {
		s.turn.restingSince = time.Time{}
		return false, pluginQuiet / 10
	}
	quiet := pluginQuiet
	if s.openTodos > 0 {
		quiet = todoQuiet
	}
	left, enough := s.turn.rested(quiet)
	if enough && s.openTodos > 0 {
		s.report.Notice(fmt.Sprintf("the agent stopped with %d of its to-dos open", s.openTodos))
	}
	return enough, left
}

func markerFile(session string) string { return markerFolder + "/" + url.PathEscape(session) + ".json" }

// hasBackgroundTasks is true from when a task is queued until the session is told of
// its end. No event covers that: the task's own session is busy only in between.
func (s *session) hasBackgroundTasks() bool {
	var marker struct {
		Sources struct {
			Tasks struct {
				State string `json:"state"`
			} `json:"background-task"`
		} `json:"sources"`
	}
	_ = inFolder(s.launch.Workspace, func(workspace *os.Root) error {
		data, err := agent.ReadFile(workspace, markerFile(s.id))
		agent.Decode(data, &marker)
		return err
	})
	return marker.Sources.Tasks.State == "active"
}
