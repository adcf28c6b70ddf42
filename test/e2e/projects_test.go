package e2e

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"podium/internal/control"
	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/setup"
)

const touching = "agent: {kind: command, command: touch $PODIUM_ISSUE_TITLE}\nchecks: ['true']"

// detach starts a daemon that the test's end stops, and returns all that was printed.
func (r *rig) detach(flags ...string) string {
	r.Helper()
	stop := exec.Command(filepath.Join(binDir, "podium"), "stop")
	stop.Dir, stop.Env = r.repo, r.env
	r.Cleanup(func() { _ = stop.Run() })
	out, err := r.command("podium", append([]string{"project", "start", "--daemon"}, flags...)...).CombinedOutput()
	if err != nil {
		r.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// beside is another project in the same home.
func (r *rig) beside(name, settings string) *rig {
	other := *r
	other.repo = filepath.Join(r.home, name)
	other.configure(settings)
	other.sh("git init -q -b main && git add -A && git commit -qm Start")
	return &other
}

func TestDaemonWorksUntilItIsStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t, touching+"\nsurprise: 1")
	r.contains(r.detach("--http", "0"), "Dashboard: http://127.0.0.1:", "surprise", "runs in the background", "scheduler.log")
	id := r.create("one")
	r.await(id, "review")

	known := decode[[]project.Entry](r, "project", "list")
	if len(known) != 1 || known[0].Pid == 0 || known[0].Dashboard == "" {
		t.Fatalf("the list is %+v", known)
	}
	elsewhere := *r
	elsewhere.repo = r.root
	r.contains(elsewhere.podium("project", "status", "--project-dir", r.repo), fmt.Sprint("running, pid ", known[0].Pid), known[0].Dashboard)

	// One scheduler to a folder, whatever its state.
	r.contains(r.exits(1, "start", "--daemon"), "already running")
	elsewhere.env = append(elsewhere.env, "PODIUM_HOME="+filepath.Join(r.root, "state"))
	r.contains(elsewhere.exits(1, "project", "start", "--daemon", "--project-dir", r.repo, "--json"), `"code":"scheduler_running"`)

	r.contains(r.podium("project", "stop", "--project-id", known[0].ID), "Stopped")
	r.contains(r.sh("cat "+r.stateDir()+"/logs/scheduler.log"), "ready for review")
	if after := decode[[]project.Entry](r, "project", "list"); after[0].Pid != 0 {
		t.Errorf("after the stop, the list is %+v", after)
	}
}

func TestDaemonThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	r := newRig(t, "agent: {kind: command, command: no-such-agent}")
	r.contains(r.exits(1, "start", "--daemon"), "Error: ", `"no-such-agent" was not found`)
	r.contains(r.exits(1, "start", "--daemon", "--once"), "--daemon does not go with --once")
	r.contains(r.exits(1, "start", "--daemon", "--log-level", "loud"), "--log-level must be")
	r.contains(r.exits(1, "repo", "start", "--daemon"), "has been removed. Use 'podium project start --project-dir <path>'.")
	r.contains(r.exits(1, "status", "--project-id", "nothing"), "podium project list")
	r.configure("chekcs: [x]")
	r.contains(r.exits(1, "start", "--daemon", "--json"), `"code":"workflow_validation_error"`)

	// A bare --port is a port, and not a flag that swallows the next.
	r.contains(r.exits(1, "start", "--port", "--dry-run"), "chekcs")
	r.configure(touching)
	taken := strings.TrimPrefix(r.newGate().listener.Addr().String(), "127.0.0.1:")
	r.contains(r.exits(1, "start", "--daemon", "--port", taken), "is in use")
	r.leavesNoProcess()
}

func TestDaemonWaitsForTheTrackerToTakeTheToken(t *testing.T) {
	r := newParallelRig(t, "github")
	r.use("", "", managed)
	r.hub.RevokeToken(r.token)
	r.contains(r.exits(1, "start", "--daemon"), "refuses the token")
	r.hub.SetToken(r.token, maintainer)
	r.detach()
	if status := decode[control.Status](r.rig, "status"); status.Scheduler == nil || status.Tracker.Reads == 0 {
		t.Errorf("the status is %+v", status)
	}
}

func TestAllProjectsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, touching)
	r.contains(r.podium("status", "--all"), "no projects yet")
	shop, gone := r.beside("shop", touching), r.beside("gone", touching)
	r.create("waits")
	gone.create("lost")
	r.must(os.RemoveAll(gone.repo))
	shop.create("sells")
	shop.podium("start", "--until-empty")

	if known := parsed[[]project.Entry](r, r.podium("project", "list")); !slices.ContainsFunc(known, func(entry project.Entry) bool { return entry.Missing }) {
		t.Errorf("no folder is gone: %+v", known)
	}
	if lines := strings.Split(r.podium("status", "--all"), "\n"); len(lines) != 2 || !strings.Contains(lines[0], "1 todo") || !strings.Contains(lines[1], "1 review") {
		t.Errorf("the statuses are %q", lines)
	}
	r.contains(r.podium("report", "--all", "--json"), `"title":"waits"`, `"title":"sells"`)
	r.contains(r.exits(1, "report", "--all", "--project-dir", "."), "does not go with")
	// What the report suggests works from another project's folder.
	report := r.podium("report", "--all")
	r.contains(r.sh(report[strings.LastIndex(report, "podium --project-id shop-"):]), "landed")

	shop.detach("--port", "0")
	web := r.serveAPI("serve-web")
	page := func(path string) string {
		text, err := io.ReadAll(web.open("GET "+path, "").Body)
		r.must(err)
		return string(text)
	}
	r.contains(page("/"), `href="/projects"`)
	r.contains(page("/projects"), `<a href="`+decode[struct{ Dashboard string }](shop, "status").Dashboard+`">shop</a>`)
}

func TestHoursHoldRunsUnlessResumed(t *testing.T) {
	t.Parallel()
	later := time.Now().UTC().Add(6 * time.Hour)
	r := newRig(t, touching+"\nhours: "+later.Format("15:04")+"-"+later.Add(time.Hour).Format("15:04")+" UTC")
	first := r.create("first")
	r.podium("start", "--once")
	r.is(first, "todo")
	r.contains(r.podium("why", first), "runs start only during "+later.Format("15:04"))

	r.detach()
	r.podium("resume", "--for", "1h")
	r.await(first, "review")
	r.podium("stop")

	r.podium("resume", "--for", "1ns")
	second := r.create("second")
	r.podium("start", "--once")
	r.is(second, "todo")
}

func TestReloadCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags   []string
		reloads bool
	}{
		"by default":          {nil, true},
		"told not to":         {[]string{"--no-reload"}, false},
		"a deployment":        {[]string{"--profile", "prod"}, false},
		"a deployment, asked": {[]string{"--profile", "prod", "--reload"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const profiles = "\nprofiles: {prod: {max_fix_loops: 1}}"
			r := newRig(t, "agent: {kind: command, command: touch old}"+profiles)
			api := r.serveAPI(append([]string{"serve"}, c.flags...)...)
			r.awaitControls(func(c model.Controls) bool { return c.Scheduler.Host != 0 })
			r.configure("agent: {kind: command, command: touch new}" + profiles)
			// A refresh reads the file at once, if anything does.
			api.gives(http.StatusAccepted, "POST /api/v1/refresh", "")
			r.awaitControls(func(c model.Controls) bool { return !c.Scheduler.Refresh })
			id := r.create("Which")
			r.await(id, "review")
			if reloaded := strings.Contains(r.podium("diff", id), "b/new"); reloaded != c.reloads {
				t.Errorf("it reloaded: %t", reloaded)
			}
		})
	}
}

func TestServiceUnits(t *testing.T) {
	t.Parallel()
	r := newRig(t, "").beside(`100% "R&D" $work`, touching)
	r.env = append(r.env, "GITHUB_TOKEN=planted-token")
	r.contains(r.exits(1, "service", "--format", "runit"), "systemd or launchd")

	var job struct {
		Args []string `xml:"dict>array>string"`
	}
	r.must(xml.Unmarshal([]byte(r.podium("service", "--format", "launchd", "--port", "9000")), &job))
	if got, want := strings.Join(job.Args[1:], " "), "start --no-tui --project-dir "+r.repo+" --port 9000"; got != want {
		t.Errorf("launchd runs %s, want %s", got, want)
	}

	unit := decode[setup.Service](r, "service", "--format", "systemd")
	r.contains(unit.Text, `/100%% \"R&D\" $$work"`, "Environment=PATH=")
	if strings.Contains(unit.Text, "planted") {
		t.Errorf("the unit holds a secret:\n%s", unit.Text)
	}
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd is not installed")
	}
	file := filepath.Join(r.root, filepath.Base(unit.File))
	r.write(file, unit.Text)
	r.must(os.Chmod(file, 0o644))
	if out, err := r.command("systemd-analyze", "verify", file).CombinedOutput(); err != nil || strings.Contains(string(out), filepath.Base(file)) {
		t.Errorf("systemd says: %v\n%s", err, out)
	}
}

func TestShellCompletesIssues(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.create("First")
	r.podium("cancel", r.create("Closed"))
	r.create("Third")
	for line, want := range map[string]string{
		"why ''":                         "POD-1 POD-3",
		"logs pod-2":                     "POD-2",
		"approve POD-1 ''":               "POD-3",
		"board move POD-1 '' | head -2":  "backlog todo",
		"team message mark-delivered ''": "",
		"steer POD-1 ''":                 "",
		"board create --blocked-by ''":   "POD-1 POD-3",
	} {
		if got := strings.Join(strings.Fields(r.sh("podium __completeNoDesc "+line+" | sed /^:/d")), " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		r.contains(r.podium("completion", shell), "__complete")
	}
	r.sh("podium completion bash | bash -n")
}
