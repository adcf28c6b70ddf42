package opencode

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"podium/internal/agent"
)

// toolTimeout replaces OpenCode's minute: a host tool may wait for a message, and the run's own timers bound it.
const toolTimeout = 24 * time.Hour

// overrides are the settings that hold whatever the repository's own say.
type overrides struct {
	Share      string `json:"share"`
	AutoUpdate bool   `json:"autoupdate"`
	// Snapshot would have OpenCode copy the workspace at every step, which checkpoints make needless.
	Snapshot   bool                        `json:"snapshot"`
	MCP        map[string]mcpServer        `json:"mcp,omitempty"`
	Plugins    []string                    `json:"plugin,omitempty"`
	Providers  map[string]providerOverride `json:"provider,omitempty"`
	Agents     map[string]agentOverride    `json:"agent,omitempty"`
	Permission map[string]string           `json:"permission,omitempty"`
}

type mcpServer struct {
	Type    string            `json:"type"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	OAuth   bool              `json:"oauth"`
	Timeout int64             `json:"timeout"`
}

type providerOverride struct {
	Options struct {
		BaseURL string `json:"baseURL,omitempty"`
		APIKey  string `json:"apiKey,omitempty"`
	} `json:"options"`
}

type agentOverride struct {
	Disable bool `json:"disable"`
}

// login keeps other runs, which share loopback, out of a server.
type login struct{ username, password string }

func newLogin(options agent.OpenCodeOptions) login {
	return login{cmp.Or(options.Username, "opencode"), cmp.Or(options.Password, rand.Text())}
}

func (l login) env() []string {
	return []string{"OPENCODE_SERVER_USERNAME=" + l.username, "OPENCODE_SERVER_PASSWORD=" + l.password}
}

// Guard returns the NAME=value pairs that put a random password on the listener which even `opencode acp` opens.
func Guard() []string { return newLogin(agent.OpenCodeOptions{}).env() }

// Setup is a private home that is ready for OpenCode.
type Setup struct {
	// Env holds the NAME=value pairs to start it with.
	Env []string

	login     login
	workspace string
	// projectSettings holds the repository's settings files as they were.
	projectSettings map[string][]byte
}

// PrepareACP readies a private home for `opencode acp`. Over that protocol OpenCode passes
// on neither the requests nor the spending of sub-agents, nor questions, so it gets none.
func PrepareACP(launch agent.Launch) (*Setup, error) {
	return prepare(launch, overrides{
		Agents:     map[string]agentOverride{"title": {Disable: true}},
		Permission: map[string]string{"task": "deny", "question": "deny"},
	}, false)
}

func prepare(launch agent.Launch, forced overrides, withPlugin bool) (*Setup, error) {
	own, err := readSettings(launch.Host)
	if err != nil {
		return nil, err
	}
	configHome, err := configProfile.Install(launch, own.carried.JSON())
	if err != nil {
		return nil, err
	}
	dataHome, err := dataProfile.Install(launch, nil)
	if err != nil {
		return nil, err
	}
	s := &Setup{login: newLogin(launch.OpenCode), workspace: launch.Workspace, projectSettings: map[string][]byte{}}
	err = errors.Join(inFolder(launch.Home, skipInstall), inFolder(launch.Workspace, s.noteProjectSettings))
	if err == nil && withPlugin {
		err = installPlugin(launch, &forced)
		s.Env = modulePath(forced.Plugins)
	}
	if err != nil {
		return nil, fmt.Errorf("preparing for OpenCode: %w", err)
	}
	forced.Share = "disabled"
	content, err := json.Marshal(forced)
	s.Env = append(s.Env, s.login.env()...)
	s.Env = append(s.Env, configHome, dataHome, "XDG_STATE_HOME="+filepath.Join(launch.Home, ".local", "state"), "OPENCODE_CONFIG_CONTENT="+string(content))
	return s, err
}

func inFolder(folder string, work func(*os.Root) error) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return work(root)
}

// skipInstall makes the settings folder look as if OpenCode had installed its library
// for home-made plugins there. It has none, and each issue would wait for the download.
func skipInstall(home *os.Root) error {
	folder := filepath.Join(configProfile.Folder, "opencode")
	return errors.Join(
		agent.WriteFile(home, filepath.Join(folder, "node_modules", ".keep"), nil),
		agent.WriteFile(home, filepath.Join(folder, "package-lock.json"), []byte(`{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`)),
	)
}

func (s *Setup) noteProjectSettings(workspace *os.Root) error {
	for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		if text, err := agent.ReadFile(workspace, name); err == nil {
			s.projectSettings[name] = text
		}
	}
	return nil
}

// Loaded is called once OpenCode has read its settings. It takes back the
// "$schema" line that OpenCode adds to the repository's, which would count as work.
func (s *Setup) Loaded() error {
	return inFolder(s.workspace, func(workspace *os.Root) (err error) {
		for name, before := range s.projectSettings {
			if now, readErr := agent.ReadFile(workspace, name); readErr == nil && !bytes.Equal(now, before) {
				err = errors.Join(err, agent.Overwrite(workspace, name, before))
			}
		}
		return err
	})
}
