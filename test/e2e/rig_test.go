package e2e

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"podium/internal/board"
	"podium/internal/model"
	"podium/internal/secret"
	"podium/internal/store"
)

// patience bounds every wait. A test that passes never comes near it.
var patience = slowdown * 100 * time.Second

// slowdown stretches the limits on time under the race detector, where SQLite is tens of times slower.
var slowdown = func() time.Duration {
	if racing {
		return 4
	}
	return 1
}()

// baseEnv is all that a test's processes get: nothing of this machine's own home or logins.
func baseEnv(root string) []string {
	return []string{
		"PATH=" + binDir + ":/usr/local/bin:/usr/bin:/bin", "HOME=" + filepath.Join(root, "home"), "TMPDIR=" + filepath.Join(root, "tmp"),
		"USER=tester", "TZ=UTC", "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
}

// rig is a scratch home with a repository in it.
type rig struct {
	*testing.T
	root, home, repo string
	env              []string
	// user, if set, is who commands run as.
	user *syscall.Credential
	// within, if set, is the network namespace of its podium commands.
	within string
	// limit, if set, stands for patience.
	limit time.Duration
}

func (r *rig) patience() time.Duration { return cmp.Or(r.limit, patience) }

func newRig(t *testing.T, settings string, files ...string) *rig {
	t.Helper()
	// Short, because agents make sockets beneath it.
	root, err := os.MkdirTemp("", "e2e")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = exec.Command("sh", "-c", `chmod -R u+w "$0"; rm -rf "$0"`, root).Run() })
	r := &rig{T: t, root: root, home: filepath.Join(root, "home"), repo: filepath.Join(root, "home", "repo"), env: baseEnv(root)}
	r.write(filepath.Join(root, "tmp", ".keep"), "")
	r.write(filepath.Join(r.home, ".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n")
	r.write("README.md", "A project.\n")
	if settings != "" {
		r.configure(settings)
	}
	for i := 0; i < len(files); i += 2 {
		r.write(files[i], files[i+1])
	}
	r.sh("git init -q -b main && git add -A && git commit -qm Start")
	return r
}

func (r *rig) configure(settings string) {
	r.write("WORKFLOW.md", "---\n"+strings.TrimSpace(settings)+"\n---\n{{ issue.identifier }}: {{ issue.title }}\n{{ issue.description }}\n")
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// write takes a path in the repository, or an absolute one.
func (r *rig) write(name, text string) {
	r.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.repo, name)
	}
	r.must(errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o755)))
}

// lasting ends with the test, or with its patience.
func (r *rig) lasting() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), r.patience())
	r.Cleanup(cancel)
	return ctx
}

func (r *rig) command(name string, args ...string) *exec.Cmd {
	if name == "podium" {
		if name = filepath.Join(binDir, name); r.within != "" {
			// Unlike `ip netns exec`, this leaves the mounts alone.
			name, args = "nsenter", append([]string{"--net=/run/netns/" + r.within, name}, args...)
		}
	}
	cmd := exec.CommandContext(r.lasting(), name, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = r.repo, r.env, &syscall.SysProcAttr{Credential: r.user}
	return cmd
}

func (r *rig) expect(code int, cmd *exec.Cmd) string {
	r.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		r.Fatalf("%v: want exit code %d, got %v\n%s%s", cmd.Args, code, err, &stdout, &stderr)
	}
	if code == 1 {
		return stdout.String() + stderr.String()
	}
	return strings.TrimSpace(stdout.String())
}

func (r *rig) sh(script string) string {
	r.Helper()
	return r.expect(0, r.command("sh", "-ec", script))
}

func (r *rig) podium(args ...string) string { r.Helper(); return r.exits(0, args...) }

func (r *rig) exits(code int, args ...string) string {
	r.Helper()
	return r.expect(code, r.command("podium", args...))
}

func (r *rig) create(title string, flags ...string) string {
	r.Helper()
	return r.podium(append([]string{"board", "create", "--title", title}, flags...)...)
}

func decode[T any](r *rig, args ...string) T {
	r.Helper()
	return parsed[T](r, r.podium(append(args, "--json")...))
}

func (r *rig) cards() []*board.Card { r.Helper(); return decode[[]*board.Card](r, "board", "list") }

// is checks an issue's state, and for a parked one "parked:reason", and returns the issue.
func (r *rig) is(id, want string) *board.Card {
	r.Helper()
	card := decode[*board.Card](r, "board", "show", id)
	if got := standing(card.State, card.Reason); got != want {
		r.Fatalf("%s is %s, want %s\n%s\n%s", id, got, want, card.Detail, r.podium("logs", id))
	}
	return card
}

func standing(state model.State, reason *model.Reason) string {
	if reason == nil || *reason == "" {
		return string(state)
	}
	return string(state) + ":" + string(*reason)
}

func (r *rig) contains(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// daemon is a scheduler in the background.
type daemon struct {
	*exec.Cmd
	mu  sync.Mutex
	log bytes.Buffer
}

func (d *daemon) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(data)
}

func (d *daemon) said() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

func (r *rig) start(flags ...string) *daemon {
	r.Helper()
	return r.background(append([]string{"start", "--no-tui"}, flags...)...)
}

func (r *rig) background(args ...string) *daemon { r.Helper(); return r.watched(io.Discard, args...) }

// watched also copies what the command prints.
func (r *rig) watched(watcher io.Writer, args ...string) *daemon {
	r.Helper()
	d := &daemon{Cmd: r.command("podium", args...)}
	d.Stdout = io.MultiWriter(d, watcher)
	d.Stderr = d.Stdout
	d.Cancel = func() error { return d.Process.Signal(syscall.SIGTERM) }
	d.WaitDelay = 20 * time.Second
	r.must(d.Start())
	r.Cleanup(func() {
		_ = d.Wait()
		if r.Failed() || strings.Contains(d.said(), "DATA RACE") {
			r.Errorf("the scheduler's log:\n%s", d.said())
		}
	})
	return d
}

// end sends a signal, if one is given, and checks the exit code.
func (r *rig) end(d *daemon, signal os.Signal, code int) {
	r.Helper()
	if signal != nil {
		r.must(d.Process.Signal(signal))
	}
	if err := d.Wait(); d.ProcessState.ExitCode() != code {
		r.Fatalf("the scheduler: want exit code %d, got %v", code, err)
	}
}

func (r *rig) stateDir() string {
	dirs, _ := filepath.Glob(filepath.Join(r.home, ".local", "state", "podium", "projects", "*"))
	if len(dirs) != 1 {
		r.Fatalf("want one project's state, found %v", dirs)
	}
	return dirs[0]
}

// until waits, on the store's own wake-ups, for a condition.
func until(stateDir string, holds func(*store.Tx) (bool, error)) error {
	db, err := store.Open(stateDir, new(secret.Redactor))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience/2)
	defer cancel()
	return errors.Join(db.Until(ctx, func() (bool, error) { return store.Get(db, holds) }), db.Close())
}

// untilIssue waits until an issue has a state, as `is` takes it, and no live run.
func untilIssue(stateDir, id, want string) error {
	var got string
	err := until(stateDir, func(tx *store.Tx) (bool, error) {
		issue, err := tx.Issue(id)
		if err != nil {
			return false, err
		}
		got = standing(issue.State, &issue.Reason) + " (" + issue.Detail + ")"
		return issue.LiveRun == 0 && standing(issue.State, &issue.Reason) == want, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to be %s, it is %s: %w", id, want, got, err)
	}
	return nil
}

func (r *rig) await(id, want string) { r.Helper(); r.must(untilIssue(r.stateDir(), id, want)) }

func (r *rig) awaitControls(holds func(model.Controls) bool) {
	r.Helper()
	r.must(until(r.stateDir(), func(tx *store.Tx) (bool, error) {
		controls, err := tx.Controls()
		return holds(controls), err
	}))
}

// gate lets a script inside the sandbox tell the test where it is, and wait there.
type gate struct{ listener net.Listener }

func newGate() (*gate, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	return &gate{listener}, err
}

// script is the bash that arrives at the gate, says a word, and waits to be let through.
func (g *gate) script(word string) string {
	return fmt.Sprintf(`exec 9<>/dev/tcp/%s; echo "%s" >&9; cat <&9 >/dev/null; exec 9>&-`, strings.Replace(g.listener.Addr().String(), ":", "/", 1), word)
}

// arrival is a script that waits at the gate until it is closed.
type arrival struct {
	net.Conn
	word string
}

func (g *gate) next() (*arrival, error) {
	timer := time.AfterFunc(patience/2, func() { _ = g.listener.Close() })
	defer timer.Stop()
	conn, err := g.listener.Accept()
	if err != nil {
		return nil, fmt.Errorf("nothing arrived at the gate: %w", err)
	}
	a := &arrival{Conn: conn}
	_, err = fmt.Fscanln(conn, &a.word)
	return a, err
}

func (a *arrival) release() { _ = a.Close() }

// gone waits until every process that holds the connection has ended.
func (a *arrival) gone() error {
	_ = a.SetReadDeadline(time.Now().Add(patience / 2))
	_, err := io.Copy(io.Discard, a)
	return err
}

func (r *rig) newGate() *gate {
	g, err := newGate()
	r.must(err)
	r.Cleanup(func() { _ = g.listener.Close() })
	return g
}

func (r *rig) arrives(g *gate) *arrival {
	r.Helper()
	a, err := g.next()
	r.must(err)
	r.Cleanup(a.release)
	return a
}

// survivors lists the live processes that work in the rig's folders.
func (r *rig) survivors() (found []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if cwd, _ := os.Readlink(dir + "/cwd"); strings.HasPrefix(cwd, r.root+"/") {
			command, _ := os.ReadFile(dir + "/cmdline")
			found = append(found, dir+" "+strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return found
}

func (r *rig) leavesNoProcess() {
	r.Helper()
	if left := r.survivors(); len(left) > 0 {
		r.Errorf("processes are left: %q", left)
	}
}

func hasConversation(id string) func(*store.Tx) (bool, error) {
	return func(tx *store.Tx) (bool, error) {
		issue, err := tx.Issue(id)
		return err == nil && issue.Work.Conversation != "", err
	}
}
