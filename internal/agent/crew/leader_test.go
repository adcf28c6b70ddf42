package crew

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"podium/internal/agent"
	"podium/internal/agent/agenttest"
	"podium/internal/model"
	"podium/internal/proc"
)

// standIn is a team program that notes its arguments, and whose one task is done at once.
const standIn = `case $2 in
--help) echo "$USAGE" ;;
api) echo "$TASKS" ;;
*) printf '%s\n' "$@" >arguments; mkdir -p .omx/state/team/name/tasks; echo note >.omx/state/note ;;
esac`

// bench runs the real leader.sh, in a repository, with stand-ins for the programs that it calls.
type bench struct {
	*testing.T
	launch  agent.Launch
	bin     string
	env     []string
	notices []string
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, bin: t.TempDir()}
	for _, name := range []string{"awk", "cat", "head", "ln", "mkdir", "mv", "rm", "rmdir", "tail"} {
		path, err := exec.LookPath(name)
		b.must(errors.Join(err, os.Symlink(path, filepath.Join(b.bin, name))))
	}
	for name, script := range map[string]string{"omx": standIn, "tmux": "", "codex": ""} {
		b.write(filepath.Join(b.bin, name), "#!/bin/sh\n"+script+"\n")
	}
	b.launch = agent.Launch{
		Command: "omx", Workspace: t.TempDir(), Home: t.TempDir(), Sandboxed: true,
		Crew: agent.CrewOptions{TeamSpec: "2:executor", PollInterval: time.Millisecond, StartupTimeout: time.Minute},
		Emit: func(e agent.Event) {
			if e.Kind == agent.Notice {
				b.notices = append(b.notices, e.Text)
			}
		},
	}
	b.env = []string{"PATH=" + b.bin, "HOME=" + b.launch.Home, "TMPDIR=" + t.TempDir(), "TASKS=" + listed(completed)}
	host := proc.NewHost()
	t.Cleanup(host.Close)
	b.launch.Spawn = func(command string, env []string) (agent.Process, error) {
		return host.Start(proc.Spec{Args: proc.Shell(command), Dir: b.launch.Workspace, Env: slices.Concat(b.env, env)})
	}
	b.git("init", "-q")
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) write(path, text string) {
	b.Helper()
	b.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
}

func (b *bench) read(path ...string) string {
	b.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	b.must(err)
	return string(data)
}

func (b *bench) git(args ...string) string {
	b.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = b.launch.Workspace, b.env
	out, err := cmd.Output()
	b.must(err)
	return string(out)
}

func (b *bench) turn(kind Kind, message string) error {
	session, err := kind.Start(b.Context(), b.launch)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Turn(b.Context(), message)
	return err
}

func TestRalphIsHonouredOrExplained(t *testing.T) {
	for usage, honoured := range map[string]bool{
		`Usage: omx team [ralph] [N:agent-type] "<task description>"`: true,
		`Usage: omx team [N:agent-type] "<task description>"`:         false,
	} {
		b := newBench(t)
		b.launch.Crew.Ralph, b.env = true, append(b.env, "USAGE="+usage)
		b.must(b.turn(OMX(), "work"))
		arguments := b.read(b.launch.Workspace, "arguments")
		if strings.HasPrefix(arguments, "team\nralph\n2:executor\n") != honoured || (len(b.notices) == 0) != honoured {
			t.Errorf("with %s, it ran %q and said %q", usage, arguments, b.notices)
		}
	}
}

func TestMessageGoesByFileAlone(t *testing.T) {
	b := newBench(t)
	for _, message := range []string{"the first", `'; touch spliced; $(touch spliced) and more`} {
		b.must(b.turn(OMX(), message))
		if got := b.read(b.launch.Home, folder, briefFile); got != message+teamRules {
			t.Errorf("the brief is %q", got)
		}
		if got := b.read(b.launch.Workspace, "arguments"); got != "team\n2:executor\n"+task+"\n" {
			t.Errorf("it ran %q", got)
		}
		if got := b.git("status", "--porcelain"); got != "?? arguments\n" {
			t.Errorf("git sees:\n%s", got)
		}
	}
}

func TestProjectsOwnFilesStayVisibleAndItsStateUntouched(t *testing.T) {
	b := newBench(t)
	b.write(filepath.Join(b.launch.Workspace, ".omx/plan.md"), "A plan.")
	b.must(b.turn(OMX(), "work"))
	if got := b.git("status", "--porcelain", "--untracked-files=all"); got != "?? .omx/plan.md\n?? arguments\n" {
		t.Errorf("git sees:\n%s", got)
	}

	b = newBench(t)
	theirs := filepath.Join(b.launch.Workspace, ".omx/state/theirs")
	b.write(theirs, "kept")
	if err := b.turn(OMX(), "work"); agenttest.Cause(err) != model.CauseStart || b.read(theirs) != "kept" {
		t.Errorf("got %v", err)
	}
}

func TestMissingProgramIsNamed(t *testing.T) {
	for _, name := range []string{"tmux", "codex", "omx"} {
		b := newBench(t)
		b.must(os.Remove(filepath.Join(b.bin, name)))
		if err := b.turn(OMX(), "work"); agenttest.Cause(err) != model.CauseMissing || !strings.Contains(err.Error(), name) {
			t.Errorf("without %s: got %v", name, err)
		}
	}
}

func TestStartRefusesWhatItCannotKeepTo(t *testing.T) {
	b := newBench(t)
	b.launch.Crew.TeamSpec = "1:claude,1:gemini"
	if err := b.turn(OMC(), "work"); err == nil || !strings.Contains(err.Error(), "names gemini") {
		t.Errorf("got %v", err)
	}
	b.launch.Crew.TeamSpec, b.launch.Codex.ThreadSandbox = "1:codex:executor", "read-only"
	if err := b.turn(OMC(), "work"); err == nil || !strings.Contains(err.Error(), "codex.thread_sandbox") {
		t.Errorf("got %v", err)
	}
}
