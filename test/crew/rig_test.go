//go:build slow

package crew

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/secret"
	"podium/internal/store"
	"podium/test/agents"
	"podium/test/scripted"
)

// patience bounds every command. A test that passes never comes near it.
const patience = 5 * time.Minute

// binDir holds the binary under test.
var binDir string

func TestMain(m *testing.M) {
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	if binDir, err = os.MkdirTemp("", "podium-bin"); err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	for _, args := range [][]string{{"make", "install"}, {"go", "build", "-o", filepath.Join(binDir, "podium"), "podium/cmd/podium"}} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%s: %w\n%s", args, err, out)
		}
	}
	return m.Run(), nil
}

// rig is a scratch home with a repository in it, and both workers pointed at a scripted model.
type rig struct {
	*testing.T
	root, repo string
	env        []string
	model      *scripted.Server
}

// withTerminals is the setting without which no team starts.
const withTerminals = "sandbox: {writable: [/dev/pts]}\n"

func newRig(t *testing.T, settings string, script scripted.Script, files ...string) *rig {
	t.Helper()
	r := &rig{T: t, model: scripted.Start(script)}
	t.Cleanup(r.model.Close)
	// OMC starts no worker from under /tmp, and the private home is under this one.
	cache, err := os.UserCacheDir()
	r.must(errors.Join(err, os.MkdirAll(cache, 0o700)))
	r.root, err = os.MkdirTemp(cache, "podium-crew")
	r.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(r.root) })
	home := filepath.Join(r.root, "home")
	r.repo = filepath.Join(home, "repo")

	// Whatever a program would fetch from elsewhere ends here.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Codex asks there for its announcements in a terminal, and has no setting against it.
		if request.Host != "raw.githubusercontent.com:443" {
			t.Errorf("a program tried to reach %s", request.Host)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)

	node, err := exec.LookPath("node")
	r.must(err)
	path := []string{binDir, r.installed(".bin"), agents.BinDir(t), filepath.Dir(node), "/usr/local/bin", "/usr/bin", "/bin"}
	r.env, err = r.model.Install(home, scripted.NoRetries)
	r.must(err)
	r.env = append(r.env, "PATH="+strings.Join(path, ":"), "HOME="+home, "USER=tester", "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1",
		"HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL)

	runtime, err := os.ReadFile(r.installed(".omx-runtime/target/debug/omx-runtime"))
	r.must(err)
	r.write(r.runtime(), string(runtime))
	r.write(r.planted(), "private")
	r.write(filepath.Join(home, ".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n")
	r.write(filepath.Join(r.repo, "WORKFLOW.md"), "---\n"+settings+"\n---\n{{ issue.title }}\n")
	for i := 0; i < len(files); i += 2 {
		r.write(filepath.Join(r.repo, files[i]), files[i+1])
	}
	r.run("sh", "-ec", "git init -q -b main && git add -A && git commit -qm Start")
	return r
}

func (r *rig) installed(name string) string {
	path, err := filepath.Abs(filepath.Join("node_modules", name))
	r.must(err)
	return path
}

// runtime is where a global install of OMX downloads its native program to.
func (r *rig) runtime() string {
	return filepath.Join(r.root, "home/.cache/oh-my-codex/native/0.21.6/linux-x64-glibc/omx-runtime/omx-runtime")
}

// planted is a file in the scratch home, which no worker may read.
func (r *rig) planted() string { return filepath.Join(r.root, "home", "planted") }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(path, text string) {
	r.Helper()
	r.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)))
}

func (r *rig) command(name string, args ...string) *exec.Cmd {
	if name == "podium" {
		name = filepath.Join(binDir, name)
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	r.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = r.repo, r.env
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 20*time.Second
	return cmd
}

func (r *rig) run(name string, args ...string) string {
	r.Helper()
	var stderr bytes.Buffer
	cmd := r.command(name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// issue is the one that each test creates.
const issue = "POD-1"

func (r *rig) create(title string) { r.Helper(); r.run("podium", "board", "create", "--title", title) }

// work runs the scheduler until it has nothing to do. The issue's state tells how that went.
func (r *rig) work() {
	if out, err := r.command("podium", "start", "--no-tui", "--until-empty").CombinedOutput(); err != nil {
		r.Logf("the scheduler ended with %v:\n%s", err, out)
	}
}

// is checks the issue's state, and returns the issue.
func (r *rig) is(state string) *board.Card {
	r.Helper()
	var card board.Card
	r.must(json.Unmarshal([]byte(r.run("podium", "board", "show", issue, "--json")), &card))
	if string(card.State) != state {
		r.Fatalf("the issue is %s, want %s\n%s\n%s", card.State, state, card.Detail, r.log())
	}
	return &card
}

func (r *rig) log() string { r.Helper(); return r.run("podium", "logs", issue) }

func (r *rig) contains(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// saved checks that the issue's commits, all together, touch these files and no others.
func (r *rig) saved(files ...string) {
	r.Helper()
	got := r.run("sh", "-ec", "git log --format= --name-only main..podium/"+issue+" | sort -u | xargs")
	if want := strings.Join(files, " "); got != want {
		r.Errorf("the branch changes %q, want %q", got, want)
	}
}

func (r *rig) leavesNoProcess() {
	r.Helper()
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if cwd, _ := os.Readlink(dir + "/cwd"); strings.HasPrefix(cwd, r.root+"/") {
			command, _ := os.ReadFile(dir + "/cmdline")
			r.Errorf("a process is left: %s", bytes.ReplaceAll(command, []byte{0}, []byte{' '}))
		}
	}
}

func (r *rig) dropFromPath(dir string) {
	for i, pair := range r.env {
		if strings.HasPrefix(pair, "PATH=") {
			r.env[i] = strings.Replace(pair, ":"+dir+":", ":", 1)
		}
	}
}

// failsFor runs an issue once, and checks what the scheduler blames and what the run says.
func (r *rig) failsFor(cause model.Cause, detail string) {
	r.Helper()
	r.create("Fail")
	states, _ := filepath.Glob(filepath.Join(r.root, "home/.local/state/podium/projects/*"))
	db, err := store.Open(states[0], new(secret.Redactor))
	r.must(err)
	defer func() { r.must(db.Close()) }()
	scheduler := r.command("podium", "start", "--no-tui")
	r.must(scheduler.Start())

	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	var run *model.Run
	var controls model.Controls
	err = db.Until(ctx, func() (bool, error) {
		return store.Get(db, func(tx *store.Tx) (bool, error) {
			runs, err := tx.RecentRuns(1)
			if err != nil || len(runs) == 0 {
				return false, err
			}
			run = runs[0]
			controls, err = tx.Controls()
			return !run.EndedAt.IsZero(), err
		})
	})
	r.must(errors.Join(err, scheduler.Process.Signal(syscall.SIGTERM), scheduler.Wait()))
	got := model.CauseIssue
	if len(controls.Holds) > 0 {
		got = controls.Holds[0].Cause
	} else if len(controls.Streak.Issues) > 0 {
		got = model.CauseStart
	}
	if got != cause {
		r.Errorf("the cause is %s, want %s: %s", got, cause, run.Detail)
	}
	r.contains(run.Detail, detail)
	r.leavesNoProcess()
}
