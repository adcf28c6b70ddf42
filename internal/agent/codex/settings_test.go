package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
	"podium/internal/model"
)

const personsConfig = `
model = "big"
model_provider = "mine"
notify = ["left-behind"]
model_instructions_file = "left-behind.md"
features = { plugins = true, fast_mode = true }

[model_providers.mine]
env_key = "MY_KEY"
env_http_headers = { "X-Team" = "MY_TEAM" }
request_max_retries = 7

[mcp_servers.db]
command = "left-behind"

[profiles.quick]
model = "small"
notify = ["left-behind"]
`

func hostWith(t *testing.T, config string) agent.Host {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return agent.Host{Environ: []string{"CODEX_HOME=" + dir, "AWS_SECRET_ACCESS_KEY=x"}}
}

func TestOnlyModelSettingsCarryOver(t *testing.T) {
	peer := saying(t, completed)
	peer.Launch.Host = hostWith(t, personsConfig)
	if _, err := peer.OneTurn(t, Kind{}); err != nil {
		t.Fatal(err)
	}
	config, err := os.ReadFile(filepath.Join(peer.Launch.Home, ".codex", "config.toml"))
	if err != nil || strings.Contains(string(config), "left-behind") {
		t.Errorf("got %s (%v)", config, err)
	}
	for _, want := range []string{"'big'", "'small'", "request_max_retries = 7", "fast_mode = true", "plugins = false"} {
		if !strings.Contains(string(config), want) {
			t.Errorf("%s is missing from:\n%s", want, config)
		}
	}
	env := Kind{}.Needs(peer.Launch.Host).Env
	if !slices.Contains(env, "MY_KEY") || !slices.Contains(env, "MY_TEAM") || slices.Contains(env, "AWS_SECRET_ACCESS_KEY") {
		t.Errorf("needs %q", env)
	}
}

func TestBrokenSettingsAreNamed(t *testing.T) {
	peer := saying(t, completed)
	peer.Launch.Host = hostWith(t, "model = ")
	if _, err := peer.OneTurn(t, Kind{}); agenttest.Cause(err) != model.CauseStart || !strings.Contains(err.Error(), "config.toml") {
		t.Errorf("got %#v", err)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte(personsConfig))
	f.Add([]byte("features = 1\nprofiles = [1]"))
	f.Fuzz(func(t *testing.T, config []byte) {
		var own, private settings
		if own.parse(config) != nil {
			return
		}
		rendered, err := own.private()
		if err == nil {
			err = private.parse(rendered)
		}
		if err != nil || private.whole["mcp_servers"] != nil {
			t.Errorf("got %s (%v)", rendered, err)
		}
	})
}
