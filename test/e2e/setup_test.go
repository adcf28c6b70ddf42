package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"podium/internal/setup"
	"podium/test/hosted/github"
	"podium/test/hosted/linear"
	"podium/test/scripted"
)

// setsUp runs setup with nobody to ask, and says what became of each file.
func (r *rig) setsUp(flags ...string) string {
	r.Helper()
	var actions []string
	for _, file := range decode[setup.Result](r, append([]string{"setup"}, flags...)...).Files {
		actions = append(actions, string(file.Action))
	}
	return strings.Join(actions, " ")
}

func (r *rig) equal(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got %q, want %q", got, want)
	}
}

// withFakeAgents puts programs on PATH for setup to find. The one named codex works.
func (r *rig) withFakeAgents(names ...string) {
	for _, name := range names {
		r.write(filepath.Join(r.home, "bin", name), "#!/bin/bash\n"+fakeCodex(nil))
	}
	r.addToPath(filepath.Join(r.home, "bin"))
}

func TestThreeCommandsGiveACheckedResult(t *testing.T) {
	t.Parallel()
	for program, check := range map[string]string{"go": "go test ./...", "npm": "npm test", "python3": "python3 -m unittest discover", "cargo": "cargo test"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(program); err != nil {
				t.Skipf("%s is not installed", program)
			}
			r := newRig(t, "", languages[program]...)
			r.installUnderHome(program)
			r.useModel(scripted.Steps(scripted.Shell("touch answer")))
			r.contains(r.podium("setup", "--agent", map[bool]string{true: "claude", false: "codex"}[program == "npm"]), "WORKFLOW.md: created", "Check: "+check)
			id := r.create("Write the answer")
			r.podium("start", "--until-empty")
			r.equal(string(*r.is(id, "review").Checks), "passed")
			r.contains(r.podium("logs", id), check)
		})
	}
}

func TestSetupNeverOverwritesAnEdit(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", "go.mod", "module x\n")
	r.withFakeAgents("codex", "claude")
	r.contains(r.podium("workflow", "init", "--dry-run", "--verbose"), "WORKFLOW.md: would be created", "kind: codex")
	r.equal(r.sh("git status --porcelain; ls -A ~"), ".gitconfig\nbin\nrepo")

	const odd = `test "$A" = 'b: c' # {{ d }}`
	r.equal(r.setsUp("--agent", "claude", "--check", odd), "created")
	r.equal(strings.Join(decode[setup.Result](r, "setup").Checks, ";"), odd)
	r.sh(`sed -i 's/$/\r/' WORKFLOW.md`)
	r.equal(r.setsUp(), "unchanged")

	r.equal(r.setsUp("--lifecycle", "agent"), "updated created created created created created created")
	r.sh("echo Mine. >>.claude/skills/push/SKILL.md; rm .claude/skills/pull/SKILL.md")
	r.equal(r.setsUp(), "unchanged unchanged kept created unchanged unchanged unchanged")
	r.contains(r.sh("cat WORKFLOW.md .claude/skills/push/SKILL.md"), odd, "Mine.")

	before := r.sh("sed -i 's/agents: 3/agents: 4/' WORKFLOW.md; cat WORKFLOW.md")
	r.contains(r.podium("setup", "--lifecycle", "managed"), "WORKFLOW.md: kept", "The flags change nothing")
	r.equal(r.sh("cat WORKFLOW.md"), before)
	r.contains(r.podium("setup", "--output", "other/flow.md"), "other/flow.md: created", "--config other/flow.md start")
	r.sh("ln -s other/flow.md link.md")
	r.equal(r.setsUp("--output", "link.md", "--agent", "claude"), "kept")
}

func TestSetupRefusesBadAnswers(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", "package.json", `{"scripts": {"test": "x"}}`, "yarn.lock", "", "package-lock.json", "")
	for flags, want := range map[string]string{
		"--tracker jira":                   "--tracker must be one of board, github, github-project, linear",
		"--agent cursor":                   "--agent must be one of codex",
		"--lifecycle wild":                 "--lifecycle must be one of managed, agent",
		"--label x":                        "for a hosted tracker",
		"--tracker github":                 "--repo OWNER/NAME",
		"--tracker github --project 1":     "need --tracker github-project or linear",
		"--tracker github --repo shop":     "owner/name",
		"--repo acme/shop":                 "--repo is for GitHub",
		"--output .":                       "is a folder",
		"--output README.md/x":             "README.md/x",
		"--project-dir " + r.root + "/tmp": "run `git init` there, or give --repo",
	} {
		r.contains(r.exits(1, append([]string{"setup"}, strings.Fields(flags)...)...), want)
	}
	r.equal(r.sh("git status --porcelain"), "")
	r.contains(r.podium("setup"), "Not guessed: there are lock files of both yarn and npm", "There are no checks", "No coding agent is on PATH")
}

func TestWizardOnARealTerminal(t *testing.T) {
	r := newParallelRig(t, "github-project")
	r.withFakeAgents("codex", "claude")
	// Both of the lists take a second page.
	for i := range 101 {
		r.hub.AddProject("acme", github.ProjectSpec{Title: fmt.Sprint("Old plan ", i)})
		r.hub.AddRepo(fmt.Sprintf("other%d/code", i), github.RepoSpec{})
	}
	roadmap := r.hub.AddProject("other100", github.ProjectSpec{Title: "Roadmap", Statuses: []string{"Ideas", "Ready", "Doing", "✅ Shipped"}})
	r.hub.AddProject("acme", github.ProjectSpec{Title: "Road works"})
	item := roadmap.AddItem(maintainer, r.shop.AddIssue(maintainer, github.IssueSpec{Title: "Dream"}), "Ideas")

	p := r.inTmux(110, 150, "setup --api-url "+r.hub.URL)
	p.shows("Which agent does the work?", "1) Codex", "2) Claude Code", "[1] >")
	p.enter("9")
	p.shows("Type a number from 1 to 2")
	p.enter("")
	p.shows("Where do the issues come from?")
	p.enter("project")
	p.shows("Who checks the work")
	p.enter("")
	p.shows("Which project has the tickets?", "and 84 more")
	p.enter("road")
	p.shows("acme: Road works", "other100: Roadmap")
	p.enter("roadmap")
	p.shows("Ideas -> wait", "Ready -> active", "Shipped -> terminal")
	p.enter("n")
	for _, answer := range [][2]string{{"The column Ideas is", "active"}, {"The column Ready is", ""}, {"The column Doing is", ""}, {"Shipped is", ""}, {"Ideas -> active", "y"}, {"Whose tickets", ""}, {"Which command", "test -f README.md"}} {
		p.shows(answer[0])
		p.enter(answer[1])
	}
	r.contains(p.ends(0), "WORKFLOW.md: created", "podium start --dry-run")
	r.contains(r.sh("cat WORKFLOW.md"), "project_url: "+roadmap.URL(), "active_states: [Ideas, Ready]", "in_progress: Doing", "done: ✅ Shipped", "mode: pull_request")
	r.equal(r.setsUp(), "unchanged")
	r.podium("start", "--once")
	r.equal(item.Status(), "Doing")

	before := r.sh("cat WORKFLOW.md")
	p = r.inTmux(110, 50, "workflow init")
	p.shows("Which agent does the work?")
	p.enter("2")
	p.shows("Where do the issues come from?", "[3] >")
	p.press("C-d")
	r.contains(p.ends(1), "nothing is written")
	r.equal(r.sh("cat WORKFLOW.md"), before)
}

func TestSetupBindsEachHostedTracker(t *testing.T) {
	onEach(t, func(r *hostedRig) {
		r.withFakeAgents("codex")
		flags := []string{"setup", "--tracker", r.kind}
		switch r.kind {
		case "github":
			flags = append(flags, "--api-url", r.hub.URL, "--repo", "acme/shop", "--label", "bug")
			r.shop.AddIssue(maintainer, github.IssueSpec{Title: "Not for agents"})
		case "github-project":
			flags = append(flags, "--api-url", r.hub.URL)
			r.contains(r.exits(1, append(flags, "--active", "Soon")...), `no column "Soon"; there are Icebox, Todo`)
			r.contains(r.exits(1, append(flags, "--project", "PVT_none")...), "no project PVT_none")
		case "linear":
			flags = append(flags, "--api-url", r.linear.URL, "--repo", r.cloneURL)
			r.linear.AddTeam("OPS", "Operations", linear.State{Name: "Paged", Type: "unstarted"})
			r.contains(r.exits(1, flags...), "there are 3 to choose from; give --project one")
			flags = append(flags, "--project", r.linear.project.Slug())
		}
		wanted := r.add("Wanted")
		r.podium(flags...)
		r.equal(strings.Join(decode[struct{ Start []string }](r.rig, "start", "--dry-run").Start, " "), wanted.id)
		r.equal(r.setsUp(), "unchanged")
		if text := r.sh("cat WORKFLOW.md"); strings.Contains(text, "Paged") || strings.Contains(text, r.token) {
			r.Errorf("the file has another team's state, or the token:\n%s", text)
		}
	}, hostedKinds...)
}

// mcpServer speaks just enough of the protocol to offer one tool, named for its GREETING.
const mcpServer = `require("readline").createInterface({input: process.stdin}).on("line", line => {
	const {id, method, params} = JSON.parse(line);
	const result = {
		"initialize": {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "greeter", version: "1"}},
		"tools/list": {tools: [{name: "greet_" + process.env.GREETING, description: "Greets.", inputSchema: {type: "object"}}]},
	}[method];
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...(result ? {result} : {error: {code: -32601, message: "unknown"}})}));
})`

func TestStandaloneProjectHasItsHookEnvSkillsAndServers(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "")
		code := r.repo
		r.repo = filepath.Join(r.home, "project")
		r.write(".env", "STAGE=blue\n")
		r.write(".agent/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: How the shop is deployed.\n---\nSlowly.\n")
		r.must(os.Symlink("../../../.env", filepath.Join(r.repo, ".agent/skills/deploy/linked")))
		r.write(".mcp.json", fmt.Sprintf(`{"mcpServers": {"greeter": {"command": "node", "args": ["-e", %q], "env": {"GREETING": "hello_${STAGE}"}}}}`, mcpServer))
		server := r.useModel(scripted.Steps(scripted.Shell(
			`echo "$STAGE" $(ls ~/.*/skills/deploy) >stage && git add -A && git commit -qm Stage && podium tool push && podium tool move review`)))
		r.contains(r.podium("setup", "--agent", kind, "--lifecycle", "agent", "--repo", code), "hooks/after_create.sh: created", "skills/land/SKILL.md: created")

		id := r.create("Say the stage")
		r.podium("start", "--until-empty")
		r.is(id, "review")
		r.equal(r.sh("git -C "+code+" show podium/"+id+":stage"), "blue SKILL.md")
		requests := server.Requests()
		for _, told := range []string{"- deploy:", "- push:", "greet_hello_blue"} {
			if !strings.Contains(requests[len(requests)-1].Body, told) {
				t.Errorf("the model was not told %q", told)
			}
		}

		digest := func() string {
			return decode[struct {
				Digest string `json:"env_digest"`
			}](r, "status").Digest
		}
		first := digest()
		r.write(".env", "STAGE=green\n")
		if second := digest(); !strings.HasPrefix(first, "sha256:") || second == first {
			t.Errorf("the digest was %q, and is %q", first, second)
		}
	})
}
