package workflow

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

type watched struct {
	*Watcher
	t       *testing.T
	dir     string
	signals chan struct{}
}

func watch(t *testing.T, dir string) watched {
	t.Helper()
	first, err := Load(sourceIn(dir))
	must(t, err)
	w := watched{t: t, dir: dir, signals: make(chan struct{}, 100)}
	w.Watcher, err = Watch(sourceIn(dir), first, func() { w.signals <- struct{}{} })
	must(t, err)
	t.Cleanup(w.Close)
	return w
}

// polled has no file events, so a test decides when the file is read.
func polled(t *testing.T, text string) watched {
	t.Helper()
	w := watch(t, newProject(t, files{FileName: text}))
	w.Close()
	return w
}

func (w watched) write(name, text string) {
	w.t.Helper()
	must(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

func (w watched) replace(name, text string) {
	w.t.Helper()
	w.write(name+"~", text)
	must(w.t, os.Rename(filepath.Join(w.dir, name+"~"), filepath.Join(w.dir, name)))
}

func (w watched) await(done func(*Workflow, error) bool) {
	w.t.Helper()
	for {
		select {
		case <-w.signals:
			if done(w.Current()) {
				return
			}
		case <-time.After(20 * time.Second):
			current, err := w.Current()
			w.t.Fatalf("no signal of the change; checks %q, error %v", current.Checks, err)
		}
	}
}

func (w watched) awaitCheck(check string) {
	w.t.Helper()
	w.await(func(current *Workflow, err error) bool { return err == nil && slices.Contains(current.Checks, check) })
}

func TestWatchSeesEveryKindOfSave(t *testing.T) {
	w := watch(t, t.TempDir())
	w.write(FileName, front("checks: appeared"))
	w.awaitCheck("appeared")
	for _, check := range []string{"renamed", "renamed again"} {
		w.replace(FileName, front("checks: "+check))
		w.awaitCheck(check)
	}
	must(t, os.Remove(filepath.Join(w.dir, FileName)))
	w.await(func(current *Workflow, err error) bool { return err != nil && len(current.Checks) == 1 })
	w.write(FileName, front("checks: back"))
	w.awaitCheck("back")
}

func TestWatchFollowsALink(t *testing.T) {
	dir := newProject(t, files{"a/w.md": front("checks: a"), "b/w.md": front("checks: b")})
	link := filepath.Join(dir, FileName)
	must(t, os.Symlink("a/w.md", link))
	w := watch(t, dir)
	w.replace("a/w.md", front("checks: a2"))
	w.awaitCheck("a2")
	must(t, os.Symlink("b/w.md", link+"~"))
	must(t, os.Rename(link+"~", link))
	w.awaitCheck("b")
	w.write("b/w.md", front("checks: b2"))
	w.awaitCheck("b2")
}

func TestWatchSeesDotEnv(t *testing.T) {
	w := watch(t, newProject(t, files{FileName: front("agent: {model: $M}"), ".env": "M=one"}))
	w.replace(".env", "M=two")
	w.await(func(current *Workflow, _ error) bool { return current.Agent.Model == "two" })
}

func TestHalfASaveNeverDropsSettings(t *testing.T) {
	text := front("checks: kept\nbudget: {day_usd: 5}")
	w := polled(t, text)
	good, err := w.Current()
	must(t, err)
	saves := []string{"Only a prompt.", front("checks: {a: b}"), text + "{{ nope }}"}
	for length := range len(text) - 1 {
		saves = append(saves, text[:length])
	}
	for _, save := range saves {
		w.write(FileName, save)
		w.Reload()
		if current, err := w.Current(); err == nil || current != good {
			t.Errorf("%q was taken: error %v", save, err)
		}
	}
}

func TestAnEmptyNewFileKeepsDetectedChecks(t *testing.T) {
	w := watch(t, newProject(t, files{"go.mod": ""}))
	w.write(FileName, "")
	w.await(func(current *Workflow, err error) bool { return err != nil && len(current.Checks) == 1 })
}

func TestChangedIsCalledOnlyForAChange(t *testing.T) {
	good := front("checks: a") + "{{ issue.title }}"
	w := polled(t, good)
	for _, step := range []struct {
		text  string
		calls int
	}{{good, 0}, {"---\nx", 1}, {"---\nx", 1}, {good, 2}, {good + "!", 3}, {good + "!", 3}} {
		w.write(FileName, step.text)
		w.Reload()
		wantEqual(t, step.calls, len(w.signals))
	}
}

func TestReloadHoldsBackWhatTakesARestart(t *testing.T) {
	const confined = "codex: {turn_sandbox_policy: workspace-write}"
	for _, c := range []struct{ before, after, held string }{
		{"", "sandbox: {enabled: false}", "sandbox.enabled"},
		{"sandbox: {enabled: false}", "", ""},
		{"sandbox: {readable: /a}", "sandbox: {readable: [/a, /b], writable: /a}", "sandbox.readable sandbox.writable"},
		{"sandbox: {writable: [/a, /b]}", "sandbox: {readable: /a, writable: /b}", ""},
		{"agent: {env: A}", "agent: {env: [A, B]}", "agent.env"},
		{"agent: {env: [A, B]}", "agent: {env: A}", ""},
		{"agent: {kind: claude}", "agent: {command: 'K=${X:-$TOKEN} codex'}", "agent.command agent.kind"},
		{"agent: {kind: claude}", "agent: {command: $HOME/claude $PODIUM_RUN_ID}", ""},
		{"", "review: {human: false, agent: {command: claude $TOKEN}}", "review"},
		{"", confined, ""},
		{confined, "", "codex.turn_sandbox_policy"},
		{confined, "codex: {turn_sandbox_policy: read-only, approval_policy: never}", ""},
		{confined, "codex: {turn_sandbox_policy: {type: workspaceWrite, networkAccess: true}}", "codex.turn_sandbox_policy"},
		{confined, "codex: {turn_sandbox_policy: {type: workspaceWrite, writableRoots: /a}}", "codex.turn_sandbox_policy"},
		{confined, "codex: {turn_sandbox_policy: workspace-write, approval_policy: on-request}", "codex.approval_policy"},
		{"codex: {thread_sandbox: read-only}", "codex: {thread_sandbox: workspace-write}", "codex.thread_sandbox"},
		{"hooks: {after_create: a}", "hooks: {after_create: b, on_host: true}", "hooks.after_create hooks.on_host"},
		{"lifecycle: agent", "lifecycle: agent\nhooks: {after_create: a}", "workspace.strategy hooks.after_create"},
		{"hooks: {before_run: a}", "hooks: {before_run: b}", ""},
		{"hooks: {on_host: true}", "hooks: {on_host: true, before_run: a, after_run: a, before_remove: a}", "hooks.before_run hooks.after_run hooks.before_remove"},
		{"", "notify: {command: a}", "notify"},
		{"", "tracker: {kind: linear, provider: {team: A}}", "tracker lifecycle"},
		{"tracker: {kind: linear, provider: {team: A}}", "tracker: {kind: linear, provider: {team: A, endpoint: 'https://example.com'}}", "tracker"},
		{"tracker: {kind: linear, provider: {team: A}}", "tracker: {kind: linear, provider: {team: B}, active_states: Ready}", ""},
		{"tracker: {kind: github, provider: {repo: a/b}}", "tracker: {kind: github, provider: {repo: a/b, trusted_users: '*'}}", "tracker.provider.trusted_users"},
		{"workspace: {copy: a}", "workspace: {copy: [a, .env]}", "workspace.copy"},
		{"workspace: {copy: [a, b]}", "workspace: {copy: a}", ""},
		{"database: {url: 'postgres://db/a'}", "database: {url: 'postgres://db/a', checkpoint_url: /elsewhere}", "database"},
		{"", "repository: {clone_url: /elsewhere}", "repository.clone_url"},
	} {
		t.Run(c.before+" to "+c.after, func(t *testing.T) {
			w := polled(t, front(c.before))
			const alongside = "\nmax_fix_loops: 9"
			w.write(FileName, front(c.after+alongside))
			w.Reload()
			current, err := w.Current()
			must(t, err)
			wantEqual(t, strings.Fields(c.held), w.RestartDue())
			if c.held == "" {
				wantEqual(t, mustLoad(t, front(c.after+alongside)), current)
				return
			}
			wantEqual(t, mustLoad(t, front(c.before+alongside)), current)

			w.write(FileName, front(c.before))
			w.Reload()
			wantEqual(t, []string{}, w.RestartDue())
		})
	}
}
