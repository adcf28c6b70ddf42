package claude

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
)

func hostWith(t *testing.T, name, content string, environ ...string) agent.Host {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return agent.Host{Environ: append(environ, "CLAUDE_CONFIG_DIR="+dir)}
}

func TestOnlyModelSettingsCarryOver(t *testing.T) {
	peer := saying(t, success)
	peer.Launch.Host = hostWith(t, "settings.json",
		`{"model":"big","hooks":{"Stop":[]},"env":{"CLAUDE_CODE_MAX_RETRIES":2,"GITHUB_TOKEN":"x","AWS_REGION":"x"}}`)
	if _, err := peer.OneTurn(t, Kind{}); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(filepath.Join(peer.Launch.Home, ".claude", "settings.json"))
	if want := `{"model":"big","env":{"CLAUDE_CODE_MAX_RETRIES":2}}`; err != nil || string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestCloudVariablesPassOnlyWhenThatProviderIsOn(t *testing.T) {
	environ := []string{"ANTHROPIC_API_KEY=x", "ANTHROPIC_ADMIN_KEY=x", "AWS_REGION=x", "CLOUD_ML_REGION=x", "CLAUDECODE=1"}
	for settings, want := range map[string][]string{
		`{}`: {"ANTHROPIC_API_KEY"},
		`{"env":{"CLAUDE_CODE_USE_BEDROCK":"0"}}`: {"ANTHROPIC_API_KEY"},
		`{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}`: {"ANTHROPIC_API_KEY", "AWS_REGION"},
		`{"env":{"CLAUDE_CODE_USE_VERTEX":true}}`: {"ANTHROPIC_API_KEY", "CLOUD_ML_REGION"},
	} {
		if got := (Kind{}).Needs(hostWith(t, "settings.json", settings, environ...)).Env; !slices.Equal(got, want) {
			t.Errorf("%s: needs %q", settings, got)
		}
	}
}

func TestConsoleLoginIsUsedUnlessAVariableGivesAnother(t *testing.T) {
	for variable, want := range map[string]bool{"OTHER=x": true, "ANTHROPIC_API_KEY=x": false, "CLAUDE_CODE_OAUTH_TOKEN=x": false} {
		peer := saying(t, success)
		peer.Launch.Host = hostWith(t, ".claude.json", `{"primaryApiKey":"stored"}`, variable)
		if _, err := peer.OneTurn(t, Kind{}); err != nil || slices.Contains(peer.Env, "ANTHROPIC_API_KEY=stored") != want {
			t.Errorf("with %s: the environment is %q (%v)", variable, peer.Env, err)
		}
	}
}

func TestRenewedLoginGoesBackToThePerson(t *testing.T) {
	const own = `{"claudeAiOauth":{"refreshToken":"first-token","expiresAt":2},"other":1}`
	for saved, want := range map[string]string{
		`{"claudeAiOauth":{"refreshToken":"next","expiresAt":3},"other":2}`: `{"claudeAiOauth":{"refreshToken":"next","expiresAt":3},"other":1}`,
		`{"claudeAiOauth":{"refreshToken":"older","expiresAt":1}}`:          own,
		`{"claudeAiOauth":{"refreshToken":"","expiresAt":3}}`:               own,
		`{}`: own,
	} {
		var link string
		peer := cli(t, func(p *agenttest.Peer) {
			link = filepath.Join(p.Launch.Home, ".claude", ".credentials.json")
			if err := errors.Join(os.WriteFile(link+".new", []byte(saved), 0o600), os.Rename(link+".new", link)); err != nil {
				t.Error(err)
			}
			p.Say(success)
		})
		peer.Launch.Host = hostWith(t, ".credentials.json", own)
		if _, err := peer.OneTurn(t, Kind{}); err != nil {
			t.Fatal(err)
		}
		path := Kind{}.Needs(peer.Launch.Host).LoginFiles[0]
		got, err := os.ReadFile(path)
		if target, _ := os.Readlink(link); err != nil || string(got) != want || target != path {
			t.Errorf("after %s the person has %s (%v), and the link is to %q", saved, got, err, target)
		}
	}
}
