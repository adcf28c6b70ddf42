package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestOldFilesOfClosedIssuesGoAndUnsavedWorkStays(t *testing.T) {
	t.Parallel()
	const agent = `agent: {kind: command, max_attempts: 1, command: 'echo said; touch "$PODIUM_ISSUE_TITLE" ~/mine; test "$PODIUM_ISSUE_TITLE" = good'}` + "\n"
	r := newRig(t, agent)
	landed, open, edited, cancelled := r.create("good"), r.create("open"), r.create("edited"), r.create("cancelled")
	r.exits(3, "start", "--until-empty")
	r.podium("approve", landed)
	r.podium("cancel", edited)
	r.podium("cancel", cancelled)
	state := r.stateDir()
	r.write(filepath.Join(state, "workspaces", edited, "unsaved"), "by hand")
	holds := func(want string) {
		t.Helper()
		var found []string
		for _, pattern := range []string{"homes/POD-*", "workspaces/POD-*", "logs/*-agent.log"} {
			paths, _ := filepath.Glob(filepath.Join(state, pattern))
			for _, path := range paths {
				found = append(found, strings.TrimPrefix(path, state+"/"))
			}
		}
		if got := strings.Join(found, " "); got != want {
			t.Errorf("the state folder has %s, not %s", got, want)
		}
	}
	sweep := func(days string, code int) {
		r.configure(agent + "workspace: {retention_days: " + days + "}")
		r.exits(code, "start", "--until-empty")
	}

	for _, days := range []string{"1", "null"} {
		sweep(days, 3)
		holds("homes/POD-1 homes/POD-2 homes/POD-3 homes/POD-4 workspaces/POD-2 workspaces/POD-3 workspaces/POD-4 logs/1-agent.log logs/2-agent.log logs/3-agent.log logs/4-agent.log")
	}
	sweep("0", 3)
	holds("homes/POD-2 homes/POD-3 workspaces/POD-2 workspaces/POD-3 logs/2-agent.log")
	r.is(open, "parked:agent_failed")
	r.contains(r.podium("diff", cancelled), "cancelled")
	r.contains(r.podium("logs", cancelled), "said")
	r.podium("attempt", "show", "4")
}
