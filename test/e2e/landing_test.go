package e2e

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"podium/internal/board"
	"podium/internal/model"
	"podium/test/scripted"
)

func TestKillDuringALandingNeitherLosesNorDoublesIt(t *testing.T) {
	// The scheduler is killed while the checks run, or just after git has moved the base.
	for _, moment := range []string{"checks", "merge"} {
		t.Run(moment, func(t *testing.T) {
			r, g := scriptedRig(t, "", func(*gate) string { return `touch "$PODIUM_ISSUE_IDENTIFIER"` })
			first, second := r.create("one"), r.create("two")
			r.podium("start", "--until-empty")
			r.write("README.md", "An uncommitted edit.\n")
			settings, path := r.agentSettings("")+"checks: ['true']", r.env[0]
			if moment == "checks" {
				r.configure(r.agentSettings("") + "checks: ['" + g.script(moment) + "']")
			} else {
				r.configure(settings)
				git := filepath.Join(r.folderOf("git"), "git")
				r.write(filepath.Join(r.root, "slow", "git"), "#!/bin/bash\n[[ $* = *--ff-only* ]] || exec "+git+` "$@"`+"\n"+git+` "$@"; `+g.script(moment))
				r.addToPath(filepath.Join(r.root, "slow"))
			}
			approving := r.background("approve", "--all")
			there := r.arrives(g)
			r.end(approving, syscall.SIGKILL, -1)
			there.release()
			r.is(first, "landing")

			r.env[0] = path
			r.configure(settings)
			r.podium("start", "--until-empty")
			r.is(first, "done")
			r.is(second, "done")
			if got := r.sh("git log --format=%s main; cat README.md; ls POD-*"); got != "two (POD-2)\none (POD-1)\nWorkflow\nStart\nAn uncommitted edit.\nPOD-1\nPOD-2" {
				t.Errorf("got:\n%s", got)
			}
			r.leavesNoProcess()
		})
	}
}

func TestLandingFollowsAMovingBaseAndAWithdrawnApproval(t *testing.T) {
	r, g := scriptedRig(t, "", func(*gate) string { return `touch "$PODIUM_ISSUE_IDENTIFIER"` })
	kept, withdrawn := r.create("one"), r.create("two")
	r.podium("start", "--until-empty")
	r.configure(r.agentSettings("") + "checks: ['" + g.script("$(echo $(ls -d POD-* new 2>/dev/null) | tr -d \" \")") + "']")
	scheduler := r.start()
	r.awaitControls(func(c model.Controls) bool { return c.Scheduler.Host != 0 })
	approving := r.background("approve", "--all")
	for _, step := range [][2]string{
		{"POD-1POD-2", "touch new && git add new && git commit -qm New"},
		{"POD-1POD-2new", "podium reject " + withdrawn},
		{"POD-1new", "true"},
	} {
		checking := r.arrives(g)
		if checking.word != step[0] {
			t.Fatalf("the checks saw %s, want %s", checking.word, step[0])
		}
		r.sh(step[1])
		checking.release()
	}
	r.end(approving, nil, 3)
	r.is(kept, "done")
	if got := r.sh("git log -3 --format=%s main"); got != "one (POD-1)\nNew\nWorkflow" {
		t.Errorf("main has:\n%s", got)
	}
	r.end(scheduler, syscall.SIGTERM, 0)
}

func TestRealAgentsReviewEachOther(t *testing.T) {
	withAgents(t, func(t *testing.T, reviewer string) {
		author := map[string]string{"codex": "claude", "claude": "codex"}[reviewer]
		r := newRig(t, "agent: {kind: "+author+"}\nreview: {agent: {kind: "+reviewer+"}}")
		server := r.useModel(func(request scripted.Request) scripted.Reply {
			reviewing := strings.HasPrefix(request.Messages[0], "Review another agent")
			switch {
			case reviewing && strings.Contains(request.Message(), "a/docs"):
				return scripted.Steps(scripted.Shell("touch by-reviewer"), scripted.Say("VERDICT: pass"))(request)
			case reviewing:
				return scripted.Say("It needs docs.\nVERDICT: fail")
			case strings.Contains(request.Message(), "It needs docs"):
				return scripted.Steps(scripted.Shell("touch docs"))(request)
			}
			return writeOneFile(request)
		})
		id := r.create("Write it")
		r.podium("start", "--until-empty")
		card := r.is(id, "review")
		if files := r.sh("git diff --name-only main " + *card.Branch); files != "POD-1\ndocs" {
			t.Errorf("the change has:\n%s", files)
		}
		r.countsExactly(card, server)
	})
}

// propertyAgent keeps a version in its issue's file, one higher for each message
// from a person. It takes the token in its title, and drops it if the check objects:
// two issues with one token pass alone and fail together.
const propertyAgent = `
prompt=$(cat)
grep -c "^Message from tester" <<<"$prompt" >"$PODIUM_ISSUE_IDENTIFIER"
token=tokens/$PODIUM_ISSUE_TITLE.$PODIUM_ISSUE_IDENTIFIER
mkdir -p tokens && touch "$token"
[[ $prompt = *"token twice"* ]] && rm "$token"
exit 0
`

const propertyCheck = `[ -z "$(ls tokens 2>/dev/null | cut -d. -f1 | uniq -d)" ] || { echo token "twice"; exit 1; }`

// TestMergeQueueProperties drives random graphs through random approvals, reworks and rejections.
func TestMergeQueueProperties(t *testing.T) {
	t.Parallel()
	for n := range uint64(6) {
		t.Run(fmt.Sprint("seed ", *seed+n), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*seed+n, 1))
			r := newRig(t, "agent: {kind: command, command: bash agent.sh, max_runs: 100}\nchecks: [sh check.sh]", "agent.sh", propertyAgent, "check.sh", propertyCheck)
			var ids []string
			for range 8 {
				blockers := slices.DeleteFunc(slices.Clone(ids), func(string) bool { return random.IntN(4) > 0 })
				ids = append(ids, r.create(fmt.Sprint("t", random.IntN(14)), "--blocked-by", strings.Join(blockers, ",")))
			}
			// approved holds the version that the person last said yes to.
			approved := map[string]string{}
			try := func(args ...string) bool {
				cmd := r.command("podium", args...)
				_ = cmd.Run()
				return cmd.ProcessState.ExitCode() != 1
			}
			approve := func(chosen ...string) {
				versions := map[string]string{}
				for _, id := range chosen {
					versions[id] = r.sh("git show podium/" + id + ":" + id + " || true")
				}
				if try(append([]string{"approve"}, chosen...)...) {
					for id, version := range versions {
						approved[id] = version
					}
				}
			}
			inReview := func() (chosen []string) {
				for _, card := range r.cards() {
					if card.State == model.Review {
						chosen = append(chosen, card.Identifier)
					}
				}
				return chosen
			}
			for range 30 {
				switch id, roll := ids[random.IntN(len(ids))], random.IntN(20); {
				case roll < 7:
					try("start", "--until-empty")
				case roll < 11:
					approve(id)
				case roll < 14:
					approve(slices.DeleteFunc(inReview(), func(string) bool { return random.IntN(3) == 0 })...)
				case roll < 18 && try("rework", id, "--message", "again"), roll == 18 && try("reject", id):
					delete(approved, id)
				case roll == 19:
					try("retry", id)
				}
			}
			// In the end, all that was not rejected or held must be able to land.
			for range 2 * len(ids) {
				try("start", "--until-empty")
				for _, id := range inReview() {
					approve(id)
				}
			}
			r.checkHistory(approved)
		})
	}
}

func (r *rig) checkHistory(approved map[string]string) {
	// The reflog has every commit that the base has ever been at.
	for commit := range strings.FieldsSeq(r.sh("git reflog --format=%H main")) {
		dir := filepath.Join(r.root, commit)
		r.sh("mkdir -p " + dir + " && git archive " + commit + " | tar -x -C " + dir)
		if out, err := exec.Command("sh", "-c", "cd "+dir+" && sh check.sh").CombinedOutput(); err != nil {
			r.Errorf("the base was red at %s: %s", commit, out)
		}
	}
	landed := strings.Fields(r.sh("git log --reverse --format='%(trailers:key=Podium-Issue,valueonly)' main"))
	cards := map[string]*board.Card{}
	for _, card := range r.cards() {
		id, at := card.Identifier, slices.Index(landed, card.Identifier)
		cards[id] = card
		version := r.sh("git show main:" + id + " 2>/dev/null || true")
		if card.State != model.Done {
			held := slices.ContainsFunc(card.BlockedBy, func(name string) bool { return cards[name].State != model.Done })
			// Its blockers may be two that fail together, which is for the person to see to.
			held = held || card.State == model.Parked && strings.Contains(card.Detail, "fails on the bare base too")
			if version != "" || card.State != model.Cancelled && !held {
				r.Errorf("%s is %s (%s), and main has version %q of it", id, card.State, card.Detail, version)
			}
			continue
		}
		if want, yes := approved[id]; !yes || version != want || at < 0 || slices.Contains(landed[at+1:], id) {
			r.Errorf("%s landed as version %q, %q was approved, and the order is %v", id, version, want, landed)
		}
		for _, blocker := range card.BlockedBy {
			if !slices.Contains(landed[:max(at, 0)], blocker) {
				r.Errorf("%s landed before its blocker %s: %v", id, blocker, landed)
			}
		}
	}
	r.Logf("landed %v", landed)
}

func TestReviewLandsWhatWasApprovedBeforeAnError(t *testing.T) {
	t.Parallel()
	r := newRig(t, touching)
	id := r.create("Approved")
	r.podium("start", "--until-empty")
	p := r.inTmux(120, 80, "review "+id+" POD-99")
	p.shows("[a]pprove")
	p.enter("a")
	r.contains(p.ends(1), id+" landed on main", "POD-99")
}

func TestReviewStepsThroughInATerminal(t *testing.T) {
	r, _ := scriptedRig(t, "", func(*gate) string { return `echo "$PODIUM_ISSUE_TITLE" >"$PODIUM_ISSUE_IDENTIFIER"` })
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	for _, title := range []string{"approved", "reworked", "rejected", "skipped"} {
		r.create(title)
	}
	r.podium("start", "--until-empty")
	tmux := "tmux -S " + r.root + "/tmux "
	t.Cleanup(func() { _ = exec.Command("sh", "-c", tmux+"kill-server").Run() })
	r.sh("SHELL=/bin/sh " + tmux + `new-session -d -x 100 -y 200 'podium review; ` + tmux + `wait-for -S over; cat'`)
	r.sh(tmux + "send-keys d Enter a Enter r Enter 'Say more' Enter x Enter s Enter; " + tmux + "wait-for over")
	r.contains(r.sh(tmux+"capture-pane -p"), "[1/4] POD-1 approved", "+approved", "What should change?", "`podium start` takes it from here", "[4/4]", "POD-1 landed on main")
	for id, want := range map[string]string{"POD-1": "done", "POD-2": "todo", "POD-3": "cancelled", "POD-4": "review"} {
		r.is(id, want)
	}
}
