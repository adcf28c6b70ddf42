package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"podium/internal/agent"
	"podium/internal/tail"
)

// Spec describes a process to start.
type Spec struct {
	// Args[0] is found through Podium's own PATH. Shell makes Args for a script.
	Args []string
	// Direct, if set, is the one program that the shell in Args would start. It is tried first, which spares
	// the shell's own start. If it cannot be started, the shell runs it or says why not.
	Direct []string
	Dir    string
	// Env is the whole environment; nothing is inherited.
	Env []string
	// Sandbox confines the process and its descendants, unless it is nil.
	Sandbox *Policy
	// MergeStderr sends standard error to Stdout, for output that a person reads.
	MergeStderr bool
	// Transcript, if set, gets a copy of all output. It is written from two goroutines.
	Transcript io.Writer
	// Linger lets descendants, such as a server that a hook starts, live until the
	// group closes. Otherwise they end with the process.
	Linger bool
}

// Shell returns the arguments that run a script. Bash is preferred, because
// hooks are commonly written for it; it is not a login shell, whose profile
// would replace PATH.
func Shell(script string) []string { return []string{shellPath(), "-c", script} }

var shellPath = sync.OnceValue(func() string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return "/bin/sh"
})

// stderrKept is how much of standard error explains a failure.
const stderrKept = 2 << 10

// Process is a started command.
type Process struct {
	cmd *exec.Cmd
	tag tag
	// sweeps says that its descendants are ended when it exits.
	sweeps bool
	stdin  *os.File
	stdout *output
	done   chan struct{}
	err    error
}

// Start starts a process. The caller must read Stdout to its end, or call Stop.
func (g *Group) Start(spec Spec) (*Process, error) {
	if spec.Direct != nil {
		direct := spec
		direct.Args, direct.Direct = spec.Direct, nil
		if p, err := g.Start(direct); err == nil {
			return p, nil
		}
	}
	var pipes pipeSet
	defer pipes.closeChildEnds()
	p := &Process{tag: g.nextTag(), sweeps: !spec.Linger && !g.trusted, done: make(chan struct{})}
	p.cmd = exec.Command(spec.Args[0], spec.Args[1:]...)
	p.cmd.Dir = spec.Dir
	p.cmd.Env = append([]string{}, spec.Env...)
	// A session of its own keeps the terminal's Ctrl-C, and the terminal itself, from it.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p.cmd.Stdin, p.stdin = pipes.toChild()
	p.cmd.Stdout, p.stdout = pipes.fromChild(spec.Transcript)
	p.cmd.Stderr = p.cmd.Stdout
	var stderr *output
	if !spec.MergeStderr {
		p.cmd.Stderr, stderr = pipes.fromChild(spec.Transcript)
	}

	err := pipes.err
	switch {
	case err != nil:
	case spec.Sandbox != nil:
		err = startConfined(p.cmd, p.tag, spec.Sandbox)
	default:
		err = startTagged(p.cmd, p.tag)
	}
	if err != nil {
		pipes.closeOwnEnds()
		return nil, fmt.Errorf("start %s: %w", spec.Args[0], err)
	}
	if spec.Linger {
		g.linger(p.tag)
	}
	go p.reap(stderr)
	return p, nil
}

func (p *Process) reap(stderr *output) {
	complaint := tail.New(stderrKept)
	var reading sync.WaitGroup
	if stderr != nil {
		reading.Go(func() { _ = copySmall(complaint, stderr) })
	}
	awaitExit(p.Pid())
	err := p.cmd.Wait()
	if p.sweeps {
		end(p.owns)
	}
	_ = p.stdin.Close()
	p.stdout.writerExited()
	if stderr != nil {
		stderr.writerExited()
	}
	reading.Wait()
	p.err = err
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		message := exit.Error()
		if text := strings.TrimSpace(complaint.String()); text != "" {
			message += ": " + text
		}
		p.err = &agent.ExitError{Code: exit.ExitCode(), Message: message}
	}
	close(p.done)
}

func (p *Process) owns(found tagged) bool { return found.tag == p.tag }

// Pid is for showing; it is never used to signal.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdin is the process's standard input.
func (p *Process) Stdin() io.WriteCloser { return p.stdin }

// Stdout ends when the process has exited and its output is drained.
func (p *Process) Stdout() io.Reader { return p.stdout }

// Wait blocks until the process has exited. A failure is an *agent.ExitError.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop ends the process and its descendants, and returns when they are gone.
func (p *Process) Stop() {
	select {
	case <-p.done:
	default:
		_ = p.stdin.Close()
		// Signals sent this way cannot hit a reused pid: we are its parent.
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		if !p.sweeps || !p.endsWithin(promptExit) {
			end(p.owns, p.Pid())
			_ = p.cmd.Process.Kill() // In case it shed its tag.
			<-p.done
		}
	}
	p.stdout.abandon()
}

// promptExit is how long Stop waits before it searches all processes, which one that exits at once makes needless.
const promptExit = 50 * time.Millisecond

func (p *Process) endsWithin(limit time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(limit):
		return false
	}
}

// EndCommands ends the descendants that have left the process's session. Agents
// run each command in a session of its own, so these are what a turn left running.
func (p *Process) EndCommands() {
	end(func(found tagged) bool {
		session, err := unix.Getsid(found.pid)
		return p.owns(found) && err == nil && session != p.Pid()
	})
}

// Run runs a process to its end, with input (which may be nil) on its standard
// input and its standard output copied to out. Cancelling ctx stops it.
func (g *Group) Run(ctx context.Context, spec Spec, input io.Reader, out io.Writer) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	p, err := g.Start(spec)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.Stop)()
	if input == nil {
		_ = p.stdin.Close()
	} else {
		go func() {
			// A process need not read its input; its exit status tells if it had to.
			_, _ = io.Copy(p.stdin, input)
			_ = p.stdin.Close()
		}()
	}
	writeErr := copySmall(out, p.stdout)
	if writeErr != nil {
		p.Stop()
		return writeErr
	}
	if err := p.Wait(); err != nil {
		if cause := context.Cause(ctx); cause != nil {
			return cause
		}
		return err
	}
	return nil
}

// Attend runs a program of the person's own, such as their editor, on their terminal.
func Attend(ctx context.Context, args []string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
