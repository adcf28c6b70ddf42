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

func TestOnlyLandedCheckpointsAndIdleSparesExpire(t *testing.T) {
	t.Parallel()
	const agent = `agent: {kind: command, command: 'echo work >"$PODIUM_ISSUE_TITLE"'}` + "\n"
	r := newRig(t, agent)
	landed, built, shown, undone := r.create("landed"), r.create("built"), r.create("shown"), r.create("undone")
	rejected, waiting := r.create("rejected"), r.create("waiting")
	twin := r.create("landed") // The base has its change already, so no commit there is its own.
	r.podium("start", "--until-empty")
	r.podium("rework", landed, "--message", "Once more")
	r.podium("start", "--until-empty")
	for _, id := range []string{landed, built, twin, shown, undone} {
		r.podium("approve", id)
	}
	r.podium("reject", rejected)
	r.sh("git reset -q --hard HEAD^ && git worktree add -q ../shown podium/" + shown)
	r.sh("git branch -f podium/" + built + " $(git commit-tree -p podium/" + built + " -m More podium/" + built + "^{tree})")
	pool := r.stateDir() + "/workspaces/.podium-*/pool"
	r.sh("touch -t 202001010000 " + pool + "/*")

	r.configure(agent + "workspace: {retention_days: 0}")
	r.podium("start", "--until-empty")
	kept := strings.Join([]string{built, shown, undone, rejected, waiting}, "\n")
	r.equal(r.sh("git for-each-ref --format='%(refname:lstrip=3)' refs/heads/podium"), kept)
	r.equal(r.sh("git for-each-ref --format='%(refname:lstrip=4)' 'refs/podium/*/work/*'"), kept)
	r.equal(r.sh("ls "+pool), "")
	r.sh("git reflog expire --expire=now --all && git gc -q --prune=now")
	r.contains(r.podium("diff", landed), "+++ b/landed")
	r.contains(r.serveAPI("serve-web").page("/issues/"+landed+"/diff"), "new file", "Unchecked")
	r.contains(r.exits(1, "diff", twin), "have expired")
	r.contains(r.podium("diff", rejected), "+++ b/rejected")
}
