package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podium/internal/doctor"
	"podium/test/agents"
	"podium/test/hosted/github"
	"podium/test/scripted"
)

// examined runs doctor, and holds it to what is true of every report.
func (r *rig) examined(code int, flags ...string) *doctor.Report {
	r.Helper()
	report := parsed[*doctor.Report](r, r.exits(code, append([]string{"doctor", "--json"}, flags...)...))
	for _, finding := range report.Findings {
		if (finding.Fix == "") != (finding.Level == doctor.Passed) {
			r.Errorf("all but what passes must name a fix: %+v", finding)
		}
	}
	return report
}

// findings are those of a level, each as "check: message => fix".
func findings(report *doctor.Report, level doctor.Level) (lines []string) {
	for _, f := range report.Findings {
		if f.Level == level {
			lines = append(lines, f.Check+": "+f.Message+" => "+f.Fix)
		}
	}
	return lines
}

// diagnosed wants exactly one failure, which has all the parts.
func (r *rig) diagnosed(parts ...string) {
	r.Helper()
	failures := findings(r.examined(1), doctor.Failure)
	if len(failures) != 1 {
		r.Fatalf("want one failure, got %q", failures)
	}
	r.contains(failures[0], parts...)
}

func TestDoctorPassesASoundProjectAndSpendsNothing(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "agent: {kind: "+kind+"}\nworkspace: {setup: touch made}\nchecks: [test -f made]")
		server := r.useModel(scripted.Steps())
		id := r.create("Next")
		r.contains(r.podium("doctor", "--smoke"), "ok    agent: "+kind+" opens a conversation", "_API_KEY", "they pass on the base branch",
			"the prompt for "+id+" renders", "would start now", "Ready to start, with 0 warnings")
		if requests := server.Requests(); len(requests) > 0 {
			t.Errorf("the model was asked %d times", len(requests))
		}
		r.equal(r.sh("git status --porcelain; git for-each-ref refs/podium; ls "+r.stateDir()+"/workspaces; ls -A "+r.stateDir()+"/homes"), "")
		r.equal(r.podium("attempt", "list", "--json"), "[]")
		r.leavesNoProcess()
	})
}

func TestDoctorIsInterruptedBesideALiveScheduler(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	g := r.newGate()
	r.write("check.sh", "test -f work || { "+g.script("base")+"; }")
	r.configure("agent: {kind: command, command: touch work}\nchecks: [bash check.sh]")
	r.sh("git add -A && git commit -qm Check")
	r.detach()
	examining := r.background("doctor")
	check := r.arrives(g)
	r.await(r.create("Meanwhile"), "review")

	r.end(examining, os.Interrupt, 1)
	r.must(check.gone())
	if said := examining.said(); strings.Contains(said, "FAIL") {
		t.Errorf("it blames the project:\n%s", said)
	}
	r.equal(r.sh("ls -A "+r.stateDir()+"/workspaces/.podium-*-trial/issues"), "")
}

func TestDoctorTakesCodexInItsOwnSandbox(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: codex}\nchecks: ['false']\ncodex: {turn_sandbox_policy: {type: workspaceWrite}}")
	r.useModel(scripted.Steps())
	// Inside bubblewrap, a folder is there only under its own name.
	bin, err := filepath.EvalSymlinks(agents.BinDir(r))
	r.must(err)
	r.addToPath(bin)
	out, err := r.command("podium", "doctor", "--no-checks").Output()
	if strings.Contains(string(out), "needs bubblewrap") {
		t.Skip("bubblewrap does not work here")
	}
	if r.contains(string(out), "codex opens a conversation", "skip  checks"); err != nil {
		t.Error(err)
	}
}

func TestDoctorDiagnosesBrokenProjects(t *testing.T) {
	t.Parallel()
	withoutKeys := func(r *rig) {
		r.useModel(scripted.Steps())
		r.env = slices.DeleteFunc(r.env, func(pair string) bool { return strings.Contains(pair, "_API_KEY=") })
	}
	for name, c := range map[string]struct {
		settings string
		damage   func(*rig)
		want     []string
	}{
		"a misspelt key": {touching + "\nbudgte: {day_usd: 1}", nil, []string{"workflow: WORKFLOW.md:4", "budget"}},
		"no database":    {touching + "\ndatabase: {url: $UNSET}", nil, []string{"workflow: ", "$UNSET is unset"}},
		"no repository":  {touching, func(r *rig) { r.sh("rm -rf .git") }, []string{"git: ", "=> run `git init`"}},
		"no base branch": {touching + "\nrepository: {base_branch: trunk}", nil, []string{`git: the base branch "trunk" does not exist`, "=> create it"}},
		"no remote":      {touching + "\nrepository: {clone_url: ../nothing.git}", nil, []string{"workspace: cannot reach", "=> check the repository's address"}},
		"no agent":       {"agent: {kind: claude}", nil, []string{`agent: the agent's program "claude" was not found`, "npm install -g @anthropic-ai/claude-code"}},
		"no reviewer":    {touching + "\nreview: {agent: {kind: command, command: critic}}", nil, []string{`"critic"`, "review.agent.command"}},
		"a home granted": {touching + "\nsandbox: {writable: ['~']}", nil, []string{"sandbox: sandbox.writable", "=> name the folders"}},
		"no hook script": {touching + "\nhooks: {before_run: scripts/up.sh}", nil, []string{"hooks: hooks.before_run runs", "scripts/up.sh", "=> create it"}},
		"a hook's quote": {touching + "\nhooks: {after_run: \"echo 'done\"}", nil, []string{"hooks: the shell cannot read hooks.after_run"}},
		"a failing hook": {touching + "\nhooks: {after_create: echo no licence; false}", nil, []string{"workspace: ", "no licence", "=> correct hooks.after_create"}},
		"failing set-up": {touching + "\nworkspace: {setup: no-such-installer}", nil, []string{"workspace: the set-up command", "=> correct workspace.setup"}},
		"a root in the way": {
			touching + "\nworkspace: {root: ~/file/spaces}", func(r *rig) { r.write(r.home+"/file", "") }, []string{"workspace: ", "change workspace.root"},
		},
		"a check that needs an uncommitted file": {
			"agent: {kind: command, command: 'true'}\nchecks: [cat local.cfg]", func(r *rig) { r.write("local.cfg", "") },
			[]string{"checks: on the base branch, the check `cat local.cfg` failed", "No such file"},
		},
		"a budget that cannot be measured": {touching + "\nbudget: {day_usd: 5}", nil, []string{"budget.day_usd cannot be measured"}},
		"no state":                         {touching, func(r *rig) { r.env = append(r.env, "PODIUM_HOME="+r.repo+"/README.md/state") }, []string{"state: ", "PODIUM_HOME"}},
		"Claude Code logged out":           {"agent: {kind: claude}", withoutKeys, []string{"agent: claude: it is not logged in", "`claude auth login`"}},
		"Codex without its provider's key": {"agent: {kind: codex}", withoutKeys, []string{"agent: codex: ", "SCRIPTED_API_KEY, which is not set"}},
		"Codex logged out": {"agent: {kind: codex}", func(r *rig) {
			withoutKeys(r)
			r.sh("sed -i 's/^env_key.*/requires_openai_auth = true/' ~/.codex/config.toml")
		}, []string{"agent: codex: it is not logged in", "`codex login`"}},
		// Both of these pass the handshake, and fail every run.
		"an approval policy that Codex refuses": {
			"agent: {kind: codex}\ncodex: {approval_policy: {reject: {rules: true}}}", func(r *rig) { r.useModel(scripted.Steps()) }, []string{"agent: codex: ", "thread/start", "reject"},
		},
		"a sandbox policy that Codex refuses": {
			"agent: {kind: codex}\nsandbox: {enabled: false}\ncodex: {turn_sandbox_policy: {type: readOnly, access: {type: restricted}}}",
			func(r *rig) { r.useModel(scripted.Steps()) }, []string{"agent: codex: ", "command/exec", "access"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.settings)
			if c.damage != nil {
				c.damage(r)
			}
			r.diagnosed(c.want...)
		})
	}
}

func TestDoctorGoesOnPastAFailure(t *testing.T) {
	t.Parallel()
	r := newRig(t, touching+"\nhooks: {before_run: scripts/up.sh}")
	id := r.create("Next")
	report := r.examined(1, "--smoke")
	r.contains(strings.Join(findings(report, doctor.Failure), "\n"), "hooks: ")
	r.contains(strings.Join(findings(report, doctor.Passed), "\n"), "the prompt for "+id+" renders")

	// A database that does not open is when a bundle is most wanted.
	r.sh("cd " + r.stateDir() + "; rm podium.db*; yes damaged | head -1000 >podium.db")
	dir := filepath.Join(r.root, "bundle")
	r.contains(r.exits(1, "doctor", "--bundle", dir), "FAIL  state: ", "ok    git: ", "FAIL  hooks: ", "The bundle is in "+dir)
	r.contains(r.sh("ls "+dir), "doctor.json", "WORKFLOW.md")
	if manifest := parsed[doctor.Manifest](r, r.sh("cat "+dir+"/manifest.json")); !slices.Contains(manifest.Missing, "issues.json") {
		t.Errorf("an empty board passes for the project's: %+v", manifest)
	}
}

// loseToken leaves only a gh that is not logged in.
func (r *hostedRig) loseToken() {
	r.env = slices.DeleteFunc(r.env, func(pair string) bool { return strings.HasSuffix(pair, "="+r.token) })
	r.write(r.home+"/bin/gh", "#!/bin/sh\ncase $2 in\ntoken) cat ~/token;;\nlogin) echo 'Paste it:'; read token; echo $token >~/token;;\nesac\n")
	r.addToPath(r.home + "/bin")
}

func TestDoctorDiagnosesTrackers(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.use("", "", managed)
		r.contains(strings.Join(findings(r.examined(1, "--smoke"), doctor.Failure), "\n"), "smoke: no issue", "--issue")
		next := r.add("Next")
		report := r.examined(0, "--issue", next.id)
		r.equal(report.AuthSource+strings.Join(findings(report, doctor.Warning), "\n"), "env")
		r.contains(strings.Join(findings(report, doctor.Passed), "\n"), "they pass on the base branch", next.id+" renders", "would start now")
		r.equal(r.podium("board", "list", "--json"), "[]")

		r.use("labels: [bug, nightly]", "", managed+map[string]string{"github-project": "\nrepository: {slug: acme/shop, clone_url: '" + r.cloneURL + "'}"}[r.kind])
		r.contains(strings.Join(findings(r.examined(0), doctor.Warning), "\n"), "labels: tickets are chosen by nightly,")
		if r.kind != "github" {
			r.use("", "active_states: [Ready]", managed)
			r.diagnosed("statuses: tracker.active_states names Ready", "=> use one of", "Todo")
		}
		r.use("", "", managed)
		if r.hub != nil {
			has, lacks, readOnly := "project", "repo", "acme/shop"
			if r.shop.Grant(maintainer, github.Read); r.planning != nil {
				has, lacks, readOnly = lacks, has, "the project"
				r.planning.Grant(maintainer, github.Read)
			}
			r.hub.SetScopes(r.token, "gist", has)
			r.diagnosed("token: ", "lacks the scope "+lacks, "/settings/tokens")
			r.hub.SetScopes(r.token, has, lacks)
			r.diagnosed("tracker: the token can read " + readOnly + " but not change it")
			r.hub.RevokeToken(r.token)
		} else {
			r.linear.RevokeToken(r.token)
		}
		r.diagnosed("refuses the token", "=> give a new one")
		r.loseToken()
		r.diagnosed("token: there is no token", "=> set ")
	}, hostedKinds...)
}

func TestDoctorFindsDriftInPriorities(t *testing.T) {
	r := newParallelRig(t, "github-project")
	r.planning.AddField("Priority", "Urgent", "High", "Someday")
	r.use("priority: {source: project-field, field: Priority, values: {Urgent: 0, High: 1, Low: 2}}", "terminal_states: [Done, Shipped]", managed)
	r.contains(strings.Join(findings(r.examined(0), doctor.Warning), "\n"),
		"tracker.terminal_states names Shipped", "maps low, which the tracker does not have", "a ticket with Someday has no priority")
}

func TestDoctorFindsACopyThatHasFallenBehind(t *testing.T) {
	t.Parallel()
	code := newRig(t, "")
	code.configure(touching + "\nrepository: {clone_url: " + code.repo + "}")
	code.sh("git add -A && git commit -qm Policy && mkdir ../project && cp WORKFLOW.md ../project")
	r := *code
	r.repo = filepath.Join(r.home, "project")
	r.contains(r.podium("doctor"), "ok    workflow copy: it is the same")
	code.sh("for n in 1 2; do echo More. >>WORKFLOW.md; git commit -qam More; done")
	r.contains(r.podium("doctor"), "warn  workflow copy: ", "is 2 revisions behind")
	r.sh("echo Mine. >>WORKFLOW.md")
	r.contains(r.podium("doctor"), "ok    workflow copy: it is a policy of its own")
}

func TestDoctorFixesWhatIsSafe(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	code := r.repo
	r.repo = filepath.Join(r.home, "project")
	r.write("up.sh", "#!/bin/sh\n")
	r.write(".env", "STAGE=blue\n")
	r.sh("chmod 644 up.sh .env")
	r.configure("agent: {kind: command, command: 'true'}\nlifecycle: agent\nsurprise: 1\nrepository: {clone_url: " + code + "}\nhooks: {after_create: hooks/after_create.sh, before_run: ./up.sh}")
	before := r.sh("cat WORKFLOW.md")
	r.contains(strings.Join(findings(r.examined(1), doctor.Failure), "\n"), "=> run `podium setup`", "=> chmod +x")

	var steps []string
	for _, step := range r.examined(0, "--fix").Remediation {
		steps = append(steps, step.Check+" "+string(step.Status))
	}
	r.equal(strings.Join(steps, ", "), "workflow manual, hooks applied, hooks applied, files applied")
	r.equal(r.sh("cat WORKFLOW.md"), before)
	r.equal(r.sh("stat -c %a up.sh .env"), "755\n600")
}

func TestDoctorLogsInOnATerminal(t *testing.T) {
	r := newParallelRig(t, "github")
	r.use("", "", managed)
	r.loseToken()
	r.equal(string(r.examined(1, "--fix").Remediation[0].Status), "manual")

	p := r.inTmux(150, 60, "doctor --fix")
	p.shows("FAIL  token: there is no token", "Paste it:")
	p.enter(r.token)
	r.contains(p.ends(0), "--fix, applied: gh auth login", "comes from `gh auth token`", "Ready to start")
}

func TestNoPlantedSecretIsInABundle(t *testing.T) {
	t.Parallel()
	// The agent prints what a careless tool might, none of which its sandbox has to let it find.
	const leaks = `planted-in-environment planted-"quoted\-secret planted-under-a-plain-name planted-in-login planted-in-server
Authorization: Bearer planted-header-value
{"text":"DB_PASSWORD=planted-only-in-a-log\nplanted-\"quoted\\-secret"}
cloning https://bot:planted-in-an-address@git.example.com/x --api-key planted-as-a-flag
password: "two planted words", and the pw itself: sesame`
	r := newRig(t, "", "leaks", leaks)
	r.env = append(r.env, "SERVICE_TOKEN=planted-in-environment", `OTHER_SECRET=planted-"quoted\-secret`)
	r.write(".env", "STAGING=planted-under-a-plain-name\nDB_PASS=sesame\n")
	r.write(".mcp.json", `{"mcpServers": {"x": {"command": "x", "env": {"X_KEY": "planted-in-server"}}}}`)
	r.write(r.home+"/.codex/auth.json", `{"tokens": {"refresh_token": "planted-in-login"}}`)
	const settings = "agent: {kind: command, command: 'yes filler | head -60000; cat leaks; touch x'}\nchecks: ['DEPLOY_TOKEN=planted-in-a-check cat leaks; false']\nmax_fix_loops: 0\n" +
		"budget: {day_tokens: 50000000}\n"
	r.configure(settings)
	r.create("Leak " + r.podium("token"))
	r.detach()
	r.await("POD-1", "parked:checks_failed")
	r.podium("stop")

	const written = "notify: [{url: 'https://hooks.example.com/planted-in-a-webhook'}, {command: 'curl -d @- https://push.example.com/planted-in-a-topic'}]\ndelivery: {github: {token: planted-in-the-file}}\napi_key: >-\n  planted-in-a-block\n"
	for name, settings := range map[string]string{"sound": settings + strings.SplitAfter(written, "\n")[0], "unreadable": settings + written + "chekcs: [\n"} {
		r.configure(settings)
		dir := filepath.Join(r.root, name)
		r.contains(r.exits(1, "doctor", "--bundle", dir), "The bundle is in "+dir)
		manifest := parsed[doctor.Manifest](r, r.sh("cat "+dir+"/manifest.json"))
		if manifest.Redactions == 0 || manifest.Truncated == 0 || !slices.Contains(manifest.Missing, "trial/agent.log") {
			t.Errorf("the manifest is %+v", manifest)
		}
		r.contains(r.sh("cd "+dir+"; cat WORKFLOW.md scheduler.log issues.json runs/1/*.log | grep -v filler"), "day_tokens: 50000000", "parked", "git.example.com")
		files, token := 0, r.podium("token")
		r.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			files++
			text, err := os.ReadFile(path)
			for line := range strings.Lines(string(text)) {
				if at := max(strings.Index(line, "planted"), strings.Index(line, "sesame"), strings.Index(line, token)); at >= 0 {
					t.Errorf("%s has a secret: %.100s", path, line[max(0, at-30):])
				}
			}
			if len(text) > 300<<10 || strings.HasSuffix(path, ".json") && !json.Valid(text) {
				t.Errorf("%s is too long, or is no JSON", path)
			}
			return err
		}))
		if files != len(manifest.Files)+1 {
			t.Errorf("there are %d files, and the manifest lists %d beside itself", files, len(manifest.Files))
		}
		r.contains(r.exits(1, "doctor", "--bundle", dir), "is in the way")
	}
}
