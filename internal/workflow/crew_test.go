package workflow

import (
	"testing"
	"time"

	"podium/internal/agent"
)

func TestCrewSettings(t *testing.T) {
	w := mustLoad(t, front(`
agent: {kind: omx}
omx: {binary_path: /opt/omx, team_spec: "2:Executor", poll_interval_ms: 1500, startup_timeout_ms: 22000, ralph: true}`))
	wantEqual(t, "/opt/omx", w.Agent.Command)
	wantEqual(t, map[string]agent.CrewOptions{
		"omx": {TeamSpec: "2:executor", PollInterval: 1500 * time.Millisecond, StartupTimeout: 22 * time.Second, Ralph: true},
		"omc": {TeamSpec: "1:claude", PollInterval: 2 * time.Second, StartupTimeout: time.Minute},
	}, w.Crews)
}

func TestTeamSpecIsInItsProgramsNotation(t *testing.T) {
	for settings, valid := range map[string]bool{
		`omx: {team_spec: 20}`:                          true,
		`omx: {team_spec: "21:executor"}`:               false,
		`omx: {team_spec: "0"}`:                         false,
		`omx: {team_spec: executor}`:                    false,
		`omx: {team_spec: "1:codex,1:claude"}`:          false,
		`omc: {team_spec: "1:claude:executor,1:codex"}`: true,
		`omc: {team_spec: "2:claude --auto-merge"}`:     false,
	} {
		if _, err := Load(sourceIn(newProject(t, files{FileName: front(settings)}))); (err == nil) != valid {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}
