package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// pane is a podium command on a real terminal: a tmux server of its own.
type pane struct {
	*rig
	dir string
}

func (r *rig) inTmux(width, height int, args string) *pane {
	r.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		r.Skip("tmux is not installed")
	}
	dir, err := os.MkdirTemp(r.root, "pane")
	r.must(err)
	p := &pane{r, dir}
	r.write(dir+"/run", fmt.Sprintf(`stty -g >%[1]s/before
sh -c 'echo $$ >%[1]s/pid; exec podium "$@"' - %[2]s
code=$?
stty -g >%[1]s/after
echo "exit code $code"
exec cat`, dir, args))
	r.Cleanup(func() { _ = exec.Command("tmux", "-S", dir+"/tmux", "kill-server").Run() })
	p.tmux("-u", "-f", "/dev/null", "new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "sh", dir+"/run")
	return p
}

func (p *pane) tmux(args ...string) string {
	p.Helper()
	cmd := p.command("tmux", append([]string{"-S", p.dir + "/tmux"}, args...)...)
	cmd.Env = append([]string{"LANG=C.UTF-8"}, cmd.Env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("tmux %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (p *pane) press(keys ...string) { p.Helper(); p.tmux(append([]string{"send-keys"}, keys...)...) }

// enter types a line.
func (p *pane) enter(text string) { p.Helper(); p.press("-l", text); p.press("Enter") }

func (p *pane) screen() string { p.Helper(); return p.tmux("capture-pane", "-p") }

func (p *pane) coloured() string { p.Helper(); return p.tmux("capture-pane", "-p", "-e") }

// until has to poll: tmux gives no word of what it has drawn.
func (p *pane) until(what string, holds func(screen string) bool) string {
	p.Helper()
	poll, deadline := time.NewTicker(25*time.Millisecond), time.Now().Add(patience/2)
	defer poll.Stop()
	for now := range poll.C {
		if screen := p.screen(); holds(screen) {
			return screen
		} else if now.After(deadline) {
			p.Fatalf("waiting for %s, the screen is:\n%s", what, screen)
		}
	}
	return ""
}

// shows waits until all the parts are on the screen at once.
func (p *pane) shows(parts ...string) string {
	p.Helper()
	screen := p.until(fmt.Sprintf("%q", parts), func(screen string) bool {
		for _, part := range parts {
			if !strings.Contains(screen, part) {
				return false
			}
		}
		return true
	})
	p.Log("\n" + screen)
	return screen
}

func (p *pane) loses(part string) {
	p.Helper()
	p.until("the end of "+part, func(screen string) bool { return !strings.Contains(screen, part) })
}

func (p *pane) read(name string) string {
	p.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	p.must(err)
	return strings.TrimSpace(string(text))
}

func (p *pane) signal(signal syscall.Signal) {
	p.Helper()
	pid, err := strconv.Atoi(p.read("pid"))
	p.must(err)
	p.must(syscall.Kill(pid, signal))
}

// ends waits for an exit code, checks that the terminal is as it was, and returns what is left on it.
func (p *pane) ends(code int) string {
	p.Helper()
	screen := p.shows("exit code ")
	p.contains(screen, fmt.Sprintf("exit code %d\n", code))
	if before, after := p.read("before"), p.read("after"); before != after {
		p.Errorf("the terminal's modes were %s, and are left as %s", before, after)
	}
	if state := p.tmux("display", "-p", "alternate #{alternate_on}, cursor #{cursor_flag}"); state != "alternate 0, cursor 1\n" {
		p.Errorf("the terminal is left with %s", state)
	}
	return screen
}
