//go:build slow

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"podium/internal/model"
	"podium/test/agents"
	"podium/test/scripted"
)

// withKinds runs a test with each real program that `make test-agents` installs. choice is its place in a workflow.
func withKinds(t *testing.T, test func(t *testing.T, name, choice string)) {
	t.Parallel()
	for name, choice := range map[string]string{
		"opencode":       "{kind: opencode}",
		"oh-my-opencode": "{kind: oh-my-opencode}",
		"acp-opencode":   "{kind: acp, command: opencode acp}",
		"acp-gemini":     "{kind: acp, command: gemini --acp}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, choice)
		})
	}
}

func (r *rig) useSlowModel(script scripted.Script) *scripted.Server {
	r.addToPath(agents.SlowBinDir(r))
	return r.useModel(script)
}

func TestKindTakesAnIssueToReview(t *testing.T) {
	withKinds(t, func(t *testing.T, name, choice string) {
		r := newRig(t, "agent: "+choice+"\nreview: {agent: "+choice+"}\nchecks: [sh check.sh]",
			"check.sh", `grep -qx 42 answer || { echo "wrong answer"; exit 1; }`, "opencode.json", "{}\n")
		server := r.useSlowModel(func(request scripted.Request) scripted.Reply {
			switch message := request.Message(); {
			case strings.Contains(message, "VERDICT"):
				return scripted.Say("VERDICT: pass")
			case strings.Contains(message, "wrong answer"):
				return scripted.Steps(scripted.Shell("echo 42 >answer"), scripted.Say("Now it is 42."))(request)
			default:
				return scripted.Steps(scripted.Shell("echo 41 >answer && git add -A && git commit -qm Answer"))(request)
			}
		})
		id := r.create("Find the answer")
		r.podium("start", "--until-empty")
		card := r.is(id, "review")
		if *card.Checks != model.Passed || card.Summary != "Now it is 42." || card.Attempts != 1 {
			t.Errorf("got %+v", card)
		}
		if touched := r.sh("git log --format= --name-only --glob='refs/podium/*' podium/" + id + " ^main | sort -u"); touched != "answer" {
			t.Errorf("the branch and the checkpoints touch:\n%s", touched)
		}
		if n := len(server.Requests()); n != 5 {
			t.Errorf("the model was asked %d times", n)
		}
		if name != "acp-opencode" {
			r.countsExactly(card, server)
		}
		r.leavesNoProcess()
	})
}

func TestKindCannotIgnoreADollarLimit(t *testing.T) {
	withKinds(t, func(t *testing.T, _, choice string) {
		r := newRig(t, "agent: "+choice+"\nbudget: {issue_usd: 1}")
		r.useSlowModel(scripted.Steps())
		r.create("Spend")
		r.contains(r.exits(1, "start", "--until-empty"), "budget.issue_usd cannot be measured")
	})
}

func TestKindUsesHostToolsAndShowsNoLogin(t *testing.T) {
	withKinds(t, func(t *testing.T, _, choice string) {
		const logins = "planted-password planted-api-key planted-access planted-refresh"
		r := newRig(t, "agent: "+choice+"\nopencode: {password: planted-password}\noh_my_opencode: {provider: {name: other, api_key: planted-api-key}}")
		r.write(filepath.Join(r.home, ".local/share/opencode/auth.json"), `{"other": {"type": "oauth", "access": "planted-access", "refresh": "", "expires": 0}}`)
		r.write(filepath.Join(r.home, ".gemini/oauth_creds.json"), `{"refresh_token": "planted-refresh"}`)
		r.useSlowModel(scripted.Steps(scripted.Shell("touch file"), scripted.CallTool("file_follow_up", `{"title":"Later work"}`), scripted.Say("Saw "+logins)))
		id := r.create("Work")
		r.podium("start", "--until-empty")
		r.contains(r.is(id, "review").Summary, "Saw"+strings.Repeat(" [redacted]", 4))
		r.contains(r.podium("board", "list"), "Later work")
	})
}
