package conformance

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"podium/internal/agent"
	"podium/internal/agent/kinds"
	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/workflow"
	"podium/test/agents"
	"podium/test/scripted"
)

// patience bounds every wait; only a failing test uses it up. OpenCode retries a lost connection for 70 seconds.
const patience = 2 * time.Minute

// usdPerRequest is the list price of one scripted request to scripted.ClaudeModel.
const usdPerRequest = 0.00447

// obey runs the user's message as a shell command, and then says "done".
func obey(r scripted.Request) scripted.Reply {
	return scripted.Steps(scripted.Shell(r.Message()))(r)
}

// always answers every request alike.
func always(reply scripted.Reply) scripted.Script {
	return func(scripted.Request) scripted.Reply { return reply }
}

// forEachKind runs a test with a fresh rig for each kind that has the abilities.
func forEachKind(t *testing.T, script scripted.Script, test func(*testing.T, *rig), needed ...ability) {
	forEach(t, script, test, func(s subject) bool {
		return !slices.ContainsFunc(needed, func(a ability) bool { return !s.can(a) })
	})
}

func forEach(t *testing.T, script scripted.Script, test func(*testing.T, *rig), wanted func(subject) bool) {
	t.Parallel()
	for _, s := range subjects {
		if s.slow != slow || !wanted(s) {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, s, script))
		})
	}
}

// rig is a person's machine in miniature: their home, a workspace, a private home and a model.
type rig struct {
	subject
	t      *testing.T
	ctx    context.Context
	kind   agent.Kind
	model  *scripted.Server
	launch agent.Launch
	dir    string
	// env is the run's environment, PATH first, before what the kind needs from the host.
	env      []string
	readable []string
	host     *proc.Host
	// watch, if set, sees each event as it is emitted.
	watch func(agent.Event)

	mu         sync.Mutex
	events     []agent.Event
	transcript strings.Builder
}

func newRig(t *testing.T, s subject, script scripted.Script) *rig {
	kind, ok := kinds.Lookup(s.kindName)
	if !ok {
		t.Fatalf("no kind is named %s", s.kindName)
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{subject: s, t: t, kind: kind, dir: dir, model: scripted.Start(script), host: proc.NewHost()}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(t.Context(), patience)
	t.Cleanup(func() {
		cancel()
		r.host.Close()
		r.model.Close()
		if t.Failed() {
			r.mu.Lock()
			defer r.mu.Unlock()
			t.Log(r.transcript.String())
		}
	})
	for _, name := range []string{"person", "home", "tmp", "workspace"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	r.launch = agent.Launch{
		Command:     cmp.Or(s.command, workflow.Defaults().With(model.Overrides{Agent: s.kindName}).Agent.Command),
		Workspace:   filepath.Join(dir, "workspace"),
		Home:        filepath.Join(dir, "home"),
		Host:        agent.Host{Home: filepath.Join(dir, "person")},
		ReadTimeout: patience,
		Sandboxed:   true,
		Spawn:       r.spawn,
		Emit:        r.emit,
	}

	binDir := agents.BinDir
	if s.slow {
		binDir = agents.SlowBinDir
	}
	bin := binDir(t)
	node, err := exec.LookPath("node")
	must(t, err)
	node, err = filepath.EvalSymlinks(node)
	must(t, err)
	r.readable = []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", filepath.Dir(bin), node}
	r.env = []string{
		"PATH=" + bin + ":" + filepath.Dir(node) + ":/usr/bin:/bin", "HOME=" + r.launch.Home, "TMPDIR=" + filepath.Join(dir, "tmp"),
		"GIT_AUTHOR_NAME=Agent", "GIT_AUTHOR_EMAIL=agent@example.com",
		"GIT_COMMITTER_NAME=Agent", "GIT_COMMITTER_EMAIL=agent@example.com",
	}
	r.install(scripted.NoRetries)
	r.git("init", "-q")
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rescript replaces the model, for a script that needs the rig.
func (r *rig) rescript(script scripted.Script) {
	r.model.Close()
	r.model = scripted.Start(script)
	r.install(scripted.NoRetries)
}

func (r *rig) install(retries scripted.Retries) {
	var err error
	r.launch.Host.Environ, err = r.model.Install(r.launch.Host.Home, retries)
	must(r.t, err)
	r.launch.Host.Environ = append(r.launch.Host.Environ, r.env[0])
}

func (r *rig) git(args ...string) string {
	r.t.Helper()
	var out strings.Builder
	spec := proc.Spec{Args: append([]string{"git"}, args...), Dir: r.launch.Workspace, Env: r.env}
	must(r.t, r.host.NewGroup().Run(r.ctx, spec, nil, &out))
	return strings.TrimSpace(out.String())
}

// spawn gives the agent what its kind says that it needs, and no more.
func (r *rig) spawn(command string, env []string) (agent.Process, error) {
	needs := r.kind.Needs(r.launch.Host).Of(command)
	spec := proc.Spec{Args: proc.Shell(command), Dir: r.launch.Workspace, Env: slices.Clone(r.env), Transcript: r}
	for _, name := range needs.Env {
		if value := r.launch.Host.Getenv(name); value != "" {
			spec.Env = append(spec.Env, name+"="+value)
		}
	}
	spec.Env = append(spec.Env, env...)
	if r.launch.Sandboxed {
		writable := append([]string{r.launch.Workspace, r.launch.Home, filepath.Join(r.dir, "tmp")}, needs.LoginFiles...)
		spec.Sandbox = &proc.Policy{Read: r.readable, Write: writable}
	}
	return r.host.Start(spec)
}

// Write keeps the agent's raw output, to show if the test fails.
func (r *rig) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.transcript.Write(data)
}

func (r *rig) emit(event agent.Event) {
	r.mu.Lock()
	r.events = append(r.events, event)
	r.mu.Unlock()
	if r.watch != nil {
		r.watch(event)
	}
}

func (r *rig) emitted(kind agent.EventKind) []agent.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e agent.Event) bool { return e.Kind != kind })
}

func (r *rig) used() model.Usage {
	var sum model.Usage
	for _, event := range r.emitted(agent.Used) {
		sum = sum.Add(event.Usage)
	}
	return sum
}

func (r *rig) start() agent.Session {
	r.t.Helper()
	session, err := r.kind.Start(r.ctx, r.launch)
	must(r.t, err)
	r.t.Cleanup(session.Close)
	return session
}

// turn takes a turn that must end well.
func (r *rig) turn(session agent.Session, message string) agent.Result {
	r.t.Helper()
	result, err := session.Turn(r.ctx, message)
	must(r.t, err)
	return result
}

// begin starts a turn, and returns the function that waits for its end.
func begin(ctx context.Context, session agent.Session, message string) func() (agent.Result, error) {
	var result agent.Result
	var err error
	var running sync.WaitGroup
	running.Go(func() { result, err = session.Turn(ctx, message) })
	return func() (agent.Result, error) {
		running.Wait()
		return result, err
	}
}

func (r *rig) read(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.launch.Workspace, name))
	must(r.t, err)
	return strings.TrimSpace(string(data))
}

func (r *rig) lastRequest() scripted.Request {
	r.t.Helper()
	requests := r.model.Requests()
	if len(requests) == 0 {
		r.t.Fatal("the model was never asked")
	}
	return requests[len(requests)-1]
}

// wantUsage compares what was emitted with what the model reported, but for some
// requests that the kind cannot count. One that does not count turns may only fall short.
func (r *rig) wantUsage(lost int64) {
	r.t.Helper()
	got, want := r.used(), r.model.Usage()
	requests := want.Tokens()/scripted.TokensPerRequest - lost
	want.USD = usdPerRequest * float64(requests)
	const rounding = 1e-9
	switch {
	case got.Tokens() > want.Tokens(), got.Cached > want.Cached, got.USD > usdPerRequest*float64(requests+lost)+rounding:
	case !r.can(countsTurns):
		return
	case got.Counted != (requests > 0), got.Tokens() != requests*scripted.TokensPerRequest:
	case lost == 0 && (got.Input != want.Input || got.Cached != want.Cached):
	case got.Priced != (got.Counted && r.can(reportsCost)), got.Priced && math.Abs(got.USD-want.USD) > rounding:
	default:
		return
	}
	r.t.Errorf("used %+v, but the model reported %+v, of which %d requests may be lost", got, want, lost)
}

func (r *rig) wantExactUsage() {
	r.t.Helper()
	r.wantUsage(0)
}

func (r *rig) wantCause(err error, want model.Cause) model.Fault {
	r.t.Helper()
	fault, ok := errors.AsType[*model.Fault](err)
	if !ok || fault.Cause != want {
		r.t.Fatalf("got %#v, want a fault of cause %s", err, want)
	}
	return *fault
}

// pipe is a named pipe in the workspace, by which a test follows the agent's commands.
type pipe struct {
	r    *rig
	path string
}

func (r *rig) pipe(name string) pipe {
	p := pipe{r: r, path: filepath.Join(r.launch.Workspace, name)}
	must(r.t, r.host.NewGroup().Run(r.ctx, proc.Spec{Args: []string{"mkfifo", p.path}}, nil, io.Discard))
	return p
}

// open returns once a command has opened the other end.
func (p pipe) open(flag int) *os.File {
	p.r.t.Helper()
	var file *os.File
	p.r.within("a command to open "+p.path, func() (err error) {
		file, err = os.OpenFile(p.path, flag, 0)
		return err
	})
	p.r.t.Cleanup(func() { _ = file.Close() })
	return file
}

// awaitWriter returns once a command writes to the pipe. The function that it
// returns waits until every process that holds the pipe has ended.
func (p pipe) awaitWriter() (awaitEnd func()) {
	p.r.t.Helper()
	file := p.open(os.O_RDONLY)
	return func() {
		p.r.t.Helper()
		p.r.within("the command to end", func() error {
			_, err := io.Copy(io.Discard, file)
			return err
		})
	}
}

func (r *rig) within(what string, wait func() error) {
	r.t.Helper()
	result := make(chan error, 1)
	go func() { result <- wait() }()
	select {
	case err := <-result:
		must(r.t, err)
	case <-r.ctx.Done():
		r.t.Fatal("timed out waiting for " + what)
	}
}
