//go:build slow

package crew

import (
	"strings"
	"testing"

	"podium/test/scripted"
)

// workerTools is shell that does what the programs' instructions ask of a worker.
// It finds the brief as a model would, from the text of the task.
const workerTools = `set -e
who=${OMX_TEAM_INTERNAL_WORKER:-$OMC_TEAM_WORKER}; team=${who%/*}; me=${who#*/}; n=${me#worker-}
program=omc; [ -z "$OMX_TEAM_INTERNAL_WORKER" ] || program=omx
note=$TMPDIR/claim-$me
api() { $program team api "$1" --input "{\"team_name\":\"$team\",\"task_id\":\"$n\",$2}" --json; }
claim() {
	[ $program = omc ] || test -s ".omx/state/team/$team/workers/$me/inbox.md"
	api claim-task "\"worker\":\"$me\"" >"$note"
	[ $program = omc ] || echo "{\"state\":\"working\",\"current_task_id\":\"$n\",\"updated_at\":\"$(date -u +%FT%TZ)\"}" \
		>"$OMX_TEAM_STATE_ROOT/team/$team/workers/$me/status.json"
}
# OMX takes a worker that is idle again within seconds for one that never got its task.
stay_busy() { until [ -f "$TMPDIR/crew/start.code" ]; do sleep 0.2; done; }
brief() { cat "$HOME/$(sed 's|.*brief in ~/\([^" ]*\).*|\1|' "$note")"; }
finish() {
	token=$(sed 's/.*"claimToken":"\([^"]*\)".*/\1/' "$note")
	api transition-task-status "\"from\":\"in_progress\",\"to\":\"$1\",\"claim_token\":\"$token\",$2"
}
complete() { finish completed "\"result\":\"$1\\nSubagent skip reason: small\""; }
give_up() { finish failed "\"error\":\"$1\""; }
`

func shell(script string) scripted.Reply { return scripted.Shell(workerTools + script) }

// worker answers the first call to work with the replies, and later calls with none:
// the programs repeat theirs until they see the task taken up.
func worker(replies ...scripted.Reply) scripted.Script {
	return func(r scripted.Request) scripted.Reply {
		if step := len(r.Results); step < len(replies) && strings.Contains(strings.Join(r.Messages, "\n"), "inbox.md") {
			return replies[step]
		}
		return scripted.Say("Waiting.")
	}
}

// withBoth runs a test with OMX and with OMC. settings gives it a team of that many workers, and terminals.
func withBoth(t *testing.T, workers string, test func(t *testing.T, kind, settings string)) {
	for _, kind := range []struct{ name, spec string }{{"omx", ":executor"}, {"omc", ":claude"}} {
		t.Run(kind.name, func(t *testing.T) {
			test(t, kind.name, kind.name+": {team_spec: '"+workers+kind.spec+"', startup_timeout_ms: 120000, ralph: true}\n"+withTerminals)
		})
	}
}
