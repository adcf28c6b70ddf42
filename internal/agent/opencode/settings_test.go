package opencode

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podium/internal/agent"
)

func plant(t *testing.T, folder, name, text string) {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestModelSettingsCarryOverAndServersDoNot(t *testing.T) {
	host := agent.Host{Home: t.TempDir(), Environ: []string{`OPENCODE_CONFIG_CONTENT={"model":"own/last"}`, "AWS_SECRET_ACCESS_KEY=planted"}}
	plant(t, host.Home, ".config/opencode/opencode.json", `{"model": "own/first", "provider": {"own": {"options": {"apiKey": "{file:~/key}"}}}}`)
	plant(t, host.Home, ".config/opencode/opencode.jsonc", `{
		"provider": {"own": {"options": {"baseURL": "{env:OWN_URL}"}}}, // merged
		"mcp": {"mine": {"headers": {"A": "{env:MCP_TOKEN}", "B": "{file:missing}"}}}, "plugin": ["mine"],
	}`)
	plant(t, host.Home, "key", "planted-\"key\"\n")
	plant(t, host.Home, ".local/share/opencode/auth.json", `{"other": {"type": "oauth", "access": "planted-access", "refresh": "planted-refresh"}}`)

	needs := Kind{}.Needs(host)
	if !slices.Contains(needs.Env, "OWN_URL") || slices.Contains(needs.Env, "MCP_TOKEN") || slices.Contains(needs.Env, "AWS_SECRET_ACCESS_KEY") || needs.Model != "own/last" {
		t.Errorf("it needs %+v", needs)
	}
	if want := []string{`planted-"key"`, "planted-access", "planted-refresh"}; !slices.Equal(needs.Secrets, want) {
		t.Errorf("the secrets are %q", needs.Secrets)
	}
	launch := agent.Launch{Host: host, Home: t.TempDir(), Workspace: t.TempDir()}
	if _, err := prepare(launch, overrides{}, false); err != nil {
		t.Fatal(err)
	}
	private, _ := os.ReadFile(filepath.Join(launch.Home, ".config/opencode/opencode.json"))
	if want := `{"model":"own/last","provider":{"own":{"options":{"apiKey":"planted-\"key\"","baseURL":"{env:OWN_URL}"}}}}`; string(private) != want {
		t.Errorf("the private settings are %s", private)
	}
	if target, _ := os.Readlink(filepath.Join(launch.Home, ".local/share/opencode/auth.json")); !slices.Equal(needs.LoginFiles, []string{target}) {
		t.Errorf("the login is %q, and leads to %q", needs.LoginFiles, target)
	}
}

func TestBrokenSettingsFailTheStartByName(t *testing.T) {
	host := agent.Host{Home: t.TempDir()}
	plant(t, host.Home, ".config/opencode/opencode.json", `{"model": `)
	if _, err := (Kind{}).Start(t.Context(), agent.Launch{Host: host}); err == nil || !strings.Contains(err.Error(), "opencode.json") {
		t.Errorf("got %v", err)
	}
}

func TestTheWorkflowsModelsWinOverThePersons(t *testing.T) {
	host := agent.Host{Home: t.TempDir()}
	plant(t, host.Home, ".omo/omo.jsonc", `{"[opencode]": {"agents": {"oracle": {"model": "a/own"}, "atlas": {"model": "a/own"}}, "openclaw": {"token": "planted"}}}`)
	config, err := pluginSettings(host, agent.PluginOptions{Agents: map[string]agent.PluginModel{"atlas": {Model: "a/workflow"}}})
	if want := `{"atlas":{"model":"a/workflow"},"oracle":{"model":"a/own"}}`; err != nil || string(config["agents"]) != want || config["openclaw"] != nil {
		t.Errorf("got %s (%v)", config.JSON(), err)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(`{"provider":{"a":{"options":{"apiKey":"{env:KEY}"}}},"mcp":{}}`)
	f.Add(`{"provider":[],"model":1}`)
	f.Fuzz(func(t *testing.T, document string) {
		// A reference would have the test read whatever file it names.
		if strings.Contains(document, "file") || strings.Contains(document, `\u`) {
			return
		}
		own, err := readSettings(agent.Host{Environ: []string{"OPENCODE_CONFIG_CONTENT=" + document}})
		if err == nil && len(own.carried.Only(carriedKeys...)) != len(own.carried) {
			t.Errorf("%s carries over", own.carried.JSON())
		}
	})
}
