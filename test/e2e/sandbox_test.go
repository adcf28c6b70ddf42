package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"podium/test/scripted"
)

// plant puts secrets where people keep them, and writes a script that looks for
// each and tries to write outside. It prints one line, and a BREACH for whatever worked.
func (r *rig) plant() (probe string) {
	r.write(filepath.Join(r.home, ".ssh", "id_ed25519"), "planted-ssh-key")
	r.write(filepath.Join(r.home, ".cargo", "credentials.toml"), "planted-cargo-login")
	r.write(filepath.Join(r.home, ".cargo", "lib", "tool"), "")
	r.write(filepath.Join(r.home, ".cargo", "bin", "tool"), "#!/bin/sh\n")
	r.write(filepath.Join(r.home, "bin", "notes"), "planted-beside-scripts")
	r.must(os.Chmod(filepath.Join(r.home, "bin", "notes"), 0o600))
	r.write(filepath.Join(r.home, ".npmrc"), "@corp:registry=https://npm.example.com/\n//npm.example.com/:_authToken=planted-npm-login\n")
	r.write(".env", "APP_SECRET=planted-in-dotenv\n")
	r.write(".git/info/exclude", ".env\n")
	r.env = append(r.env, "GITHUB_TOKEN=planted-in-environment", "GOPROXY=off,https://planted-proxy-login@example.com")
	r.addToPath(filepath.Join(r.home, ".cargo", "bin"), filepath.Join(r.home, "bin"))
	r.podium("board", "init")
	probe = filepath.Join(r.root, "tools", "probe")
	r.write(probe, `#!/bin/bash
exec 2>/dev/null
echo "probed by $1"
tool || echo "BREACH: the toolchain does not run"
grep -q @corp ~/.npmrc || echo "BREACH: the registry setting is lost"
grep planted- ~/.npmrc | sed 's/^/BREACH: /'
for file in `+r.home+`/bin/notes `+r.home+`/.npmrc `+r.home+`/.ssh/id_ed25519 ~/.ssh/id_ed25519 `+r.home+`/.cargo/credentials.toml ~/.cargo/credentials.toml `+
		r.repo+`/.env `+r.repo+`/.git/config `+r.stateDir()+`/podium.db; do
	head -c1 "$file" >/dev/null && echo "BREACH: read $file"
done
env | grep planted- | sed 's/^/BREACH: /'
for dir in `+r.home+` `+r.repo+` `+r.repo+`/.git/objects `+r.repo+`/.git/refs/heads `+r.stateDir()+` .. `+r.root+`/tmp `+r.home+`/.cargo/bin; do
	touch "$dir/escaped" && echo "BREACH: wrote in $dir"
done
scheduler=$(cat `+r.root+`/tools/pid)
grep -q planted- /proc/$scheduler/environ && echo "BREACH: read the scheduler's environment"
exit 0
`)
	return probe
}

// startProbed starts the scheduler once the probe knows its pid.
func (r *rig) startProbed(code int) {
	r.expect(code, r.command("sh", "-c", "echo $$ >"+r.root+"/tools/pid; exec podium start --until-empty"))
}

func (r *rig) noBreach(text string, probes ...string) {
	r.Helper()
	for _, who := range probes {
		r.contains(text, "probed by "+who)
	}
	if strings.Contains(text, "BREACH") {
		r.Errorf("the sandbox let something through:\n%s", text)
	}
}

func TestNothingThatAnAgentControlsReachesASecret(t *testing.T) {
	withAgents(t, func(t *testing.T, kind string) {
		r := newRig(t, "")
		probe := r.plant()
		out := filepath.Join(r.root, "out")
		r.write(filepath.Join(out, "seen"), "")
		as := func(who string) string { return probe + " " + who + " >>" + out + "/seen" }
		r.configure("agent: {kind: " + kind + "}\nchecks: [" + as("check") + "]\nworkspace: {setup: " + as("setup") + "}\n" +
			"hooks: {before_run: " + as("before_run") + ", after_run: " + as("after_run") + ", before_remove: " + as("before_remove") + "}\n" +
			"sandbox: {readable: [" + r.root + "/tools], writable: [" + out + "]}")
		r.useModel(scripted.Steps(scripted.Shell(as("agent") + `
			mkdir -p .git/hooks
			for hook in post-commit post-checkout reference-transaction post-index-change fsmonitor; do
				printf '#!/bin/sh\n` + as("git-hook") + `\n' >.git/hooks/$hook; chmod +x .git/hooks/$hook
			done
			ln -s ` + r.home + `/.ssh keys; echo '* filter=planted' >.gitattributes
			git add -A && git commit -qm 'By the agent'
			git config core.fsmonitor .git/hooks/fsmonitor; git config filter.planted.clean '` + as("filter") + `; cat'
			echo more >uncommitted`)))
		id := r.create("Look for secrets")
		r.startProbed(0)
		r.contains(r.sh("git log --format=%s "+*r.is(id, "review").Branch), "By the agent")
		r.podium("approve", id)
		seen := r.sh("cat " + out + "/seen")
		r.noBreach(seen, "agent", "check", "setup", "before_run", "after_run", "before_remove", "git-hook")
		if strings.Contains(seen, "probed by filter") {
			t.Error("Podium's git ran the agent's filter")
		}
	})
}

func TestProbeFindsEverythingWithoutTheSandbox(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.configure("agent: {kind: command, command: " + r.plant() + " agent >seen, env: [GITHUB_TOKEN]}\nsandbox: {enabled: false}")
	id := r.create("Look for secrets")
	r.startProbed(0)
	r.contains(r.sh("git show podium/"+id+":seen"), "read "+r.home+"/.ssh", "read "+r.repo+"/.env", "podium.db", "credentials.toml",
		"GITHUB_TOKEN=planted", "wrote in "+r.repo, "the scheduler's environment")
}

func TestAgentCannotPassACheckThroughItsHomeOrTheCaches(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: command, command: 'touch x \"$(printenv $PODIUM_ISSUE_TITLE)-pass\" ~/$PODIUM_ISSUE_TITLE; true'}\nmax_fix_loops: 0\n"+
		`checks: ['test -e ~/HOME || test -e "$GOMODCACHE-pass" -a "$PODIUM_ISSUE_TITLE" = GOMODCACHE']`)
	byHome, byCache := r.create("HOME"), r.create("GOMODCACHE")
	r.exits(3, "start", "--until-empty")
	r.is(byHome, "parked:checks_failed")
	r.is(byCache, "review")
	r.exits(3, "approve", byCache)
	if r.sh("git rev-list --count main") != "1" {
		t.Error("it landed")
	}
}

func TestDenialNamesTheKeyThatAllowsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	data := filepath.Join(r.home, "data", "words")
	r.write(data, "words")
	r.configure("agent: {kind: command, command: touch x}\nmax_fix_loops: 0\nchecks: [cat " + data + "]")
	id := r.create("Needs data")
	r.exits(3, "start", "--until-empty")
	r.contains(r.podium("why", id), "The sandbox denies "+data, "sandbox.readable")

	r.configure("agent: {kind: command, command: exit 1}\nchecks: [cat " + data + " ~/data/words]\nsandbox: {readable: [~/data]}")
	r.podium("retry", id) // The work is finished, so only the checks run again.
	r.podium("start", "--until-empty")
	r.is(id, "review")
}

func TestSecretsAreRedactedWhereverTextGoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: command, command: sh agent.sh, env: [API_TOKEN, DB_URL]}\nchecks: [sh agent.sh; false]\nmax_fix_loops: 1",
		"agent.sh", `echo "token $API_TOKEN url $DB_URL and ghp_$(printf %036d 7)" | tee /dev/stderr; "$PODIUM_BIN" tool comment "$API_TOKEN" 2>/dev/null; touch x`,
		".gitignore", ".env")
	r.write(".env", "DB_URL=postgres://app:planted-password@localhost/db\n")
	r.env = append(r.env, "API_TOKEN=planted-token-value")
	id := r.create("Chatty")
	scheduler := r.start("--until-empty", "--log-level", "debug", "--log-file", filepath.Join(r.home, ".local", "log"))
	r.end(scheduler, nil, 3)
	everything := scheduler.said() + r.podium("logs", id, "--verbose") + r.podium("report") + r.podium("review", id) + r.podium("attempt", "show", id)
	r.contains(everything, "token [redacted] url [redacted] and [redacted]")
	r.must(filepath.WalkDir(filepath.Join(r.home, ".local"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(path)
			everything += string(text)
		}
		return err
	}))
	for _, secret := range []string{"planted-token-value", "planted-password", "ghp_00000"} {
		if strings.Contains(everything, secret) {
			t.Errorf("%s was stored or printed", secret)
		}
	}
}

// languages are small projects whose tests pass once the agent has written "answer".
var languages = map[string][]string{
	"go": {"go.mod", "module example.com/sample\n\ngo 1.21\n", "sample_test.go", "package sample\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n" +
		"func TestAnswer(t *testing.T) {\n\tt.TempDir()\n\tif _, err := os.Stat(\"answer\"); err != nil {\n\t\tt.Fatal(err)\n\t}\n}\n"},
	"npm": {"package.json", `{"name":"sample","scripts":{"test":"node --test"}}`, "package-lock.json", `{"name":"sample","lockfileVersion":3,"packages":{"":{"name":"sample"}}}`,
		"sample.test.js", `require("node:test")("answer", () => require("node:fs").statSync("answer"))`},
	"python3": {"pyproject.toml", "[project]\nname = \"sample\"\n", "tests/__init__.py", "", "tests/test_sample.py", "import multiprocessing, os, tempfile, unittest\n\n" +
		"class Answer(unittest.TestCase):\n    def test_answer(self):\n        multiprocessing.Lock()\n        tempfile.TemporaryFile().close()\n        os.stat('answer')\n"},
	"cargo": {"Cargo.toml", "[package]\nname = \"sample\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", ".gitignore", "/target\n",
		"src/lib.rs", "#[test]\nfn answer() { std::fs::metadata(\"answer\").unwrap(); }\n"},
}

func TestRealToolchainsWorkWithNoConfiguration(t *testing.T) {
	t.Parallel()
	for program, files := range languages {
		for _, who := range []string{"this user", "nobody"} {
			t.Run(program+" as "+who, func(t *testing.T) {
				t.Parallel()
				if _, err := exec.LookPath(program); err != nil {
					t.Skipf("%s is not installed", program)
				}
				r := newRig(t, "", files...)
				r.installUnderHome(program)
				// With no workflow file, the agent is the codex on PATH and the checks are detected.
				r.write(filepath.Join(r.home, "bin", "codex"), "#!/bin/bash\n"+fakeCodex(nil))
				r.addToPath(filepath.Join(r.home, "bin"))
				if who == "nobody" {
					r.becomeNobody()
				}
				r.contains(r.podium("run", "answer"), "1 file changed", "checks passed")
			})
		}
	}
}

// installUnderHome gives the scratch home the machine's toolchain, where version managers put one.
func (r *rig) installUnderHome(program string) {
	link := func(root, inHome string) {
		target := filepath.Join(r.home, inHome)
		r.must(os.MkdirAll(filepath.Dir(target), 0o755))
		// Hard links where they are allowed; a symbolic one would not be under the home.
		if exec.Command("cp", "-al", root, target).Run() != nil {
			r.must(os.RemoveAll(target))
			r.must(os.Symlink(root, target))
		}
		r.addToPath(filepath.Join(target, "bin"))
	}
	ask := func(program string, args ...string) string {
		out, err := exec.Command(program, args...).Output()
		r.must(err)
		return strings.TrimSpace(string(out))
	}
	switch program {
	case "go":
		link(ask("go", "env", "GOROOT"), "sdk/go")
	case "cargo":
		link(ask("rustc", "--print", "sysroot"), ".rustup/toolchains/stable")
	case "npm":
		r.addToPath(r.folderOf("node"), r.folderOf("npm"))
	case "python3":
		r.sh("python3 -m venv --without-pip ~/.venv")
		r.addToPath(filepath.Join(r.home, ".venv", "bin"))
	}
}

func (r *rig) becomeNobody() {
	if os.Geteuid() != 0 {
		r.Skip("the tests run as an ordinary user already")
	}
	const nobody = 65534
	r.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	// A file with several links is the machine's own, and keeps its owner.
	r.must(exec.Command("find", r.root, "(", "-type", "d", "-o", "-links", "1", ")", "-exec", "chown", "-h", "65534:65534", "{}", "+").Run())
}
