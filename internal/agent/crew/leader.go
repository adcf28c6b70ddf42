package crew

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"podium/internal/agent"
	"podium/internal/tail"
)

//go:embed leader.sh
var leaderScript string

// request names a function of leader.sh.
type request string

const (
	findPrograms  request = "find_programs"
	makeRoom      request = "make_room"
	openTerminal  request = "open_terminal"
	startTeam     request = "start_team"
	startRalph    request = "start_ralph"
	startResult   request = "start_result"
	listTasks     request = "list_tasks"
	showScreens   request = "show_screens"
	remindWorkers request = "remind_workers"
)

const (
	// notYet is the exit code of a request for something that the start has still to make.
	notYet = 75
	// requestTimeout is far above the second that a call takes, since a busy team slows the machine.
	requestTimeout = 2 * time.Minute
	maxAnswer      = 16 << 20
	// maxExcerpt is how much of a program's output, or of a screen, explains a failure.
	maxExcerpt = 1500
)

// answer is what a request printed, on either stream, and its exit code.
type answer struct {
	text string
	code int
}

// err is nil for a request that succeeded.
func (a answer) err() error {
	if a.code == 0 {
		return nil
	}
	return &agent.ExitError{Code: a.code, Message: cmp.Or(excerpt(a.text), fmt.Sprintf("exit status %d", a.code))}
}

// leader is the shell that runs leader.sh, of which the tmux server and the whole team descend.
type leader struct {
	process agent.Process
	output  *bufio.Scanner
	// stop shuts the team down. The program's own command for that would add nothing,
	// as there is no state to keep, and it fails after a start that went wrong.
	stop func()
}

func (s *session) spawnLeader() (*leader, error) {
	command := strings.TrimSpace(s.launch.Command)
	names := make([]string, len(s.workers))
	for i, w := range s.workers {
		names[i] = w.name
	}
	env := slices.Concat(s.env, s.kind.env(s.launch), []string{
		"crew_name=" + s.kind.name, "crew_command=" + command, "crew_workers=" + strings.Join(names, " "),
		"crew_root_variable=" + s.kind.rootVariable, "crew_leader_setting=" + s.kind.leaderSetting,
		"crew_folder=" + folder, "crew_spec=" + s.launch.Crew.TeamSpec, "crew_task=" + task, "crew_reminder=" + reminder,
	})
	// Both programs are named in the script itself, from which the sandbox learns to allow them.
	check := ":"
	if runtime := s.kind.runtime(s.launch.Host); runtime != "" {
		check, env = quote(runtime)+" schema", append(env, runtimeVariable+"="+runtime)
	}
	process, err := s.launch.Spawn(fmt.Sprintf("program() { %s \"$@\"; }\ncheck_runtime() { %s; }\n%s", command, check, leaderScript), env)
	if err != nil {
		return nil, err
	}
	return &leader{process: process, output: scanLines(process.Stdout()), stop: sync.OnceFunc(process.Stop)}, nil
}

// ask makes a request. If it returns an error, the leader has been stopped.
func (l *leader) ask(ctx context.Context, r request) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("the team's leader did not answer %s within %s", r, requestTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, l.stop)()
	// A shell that has gone shows in its output's end.
	_, _ = io.WriteString(l.process.Stdin(), string(r)+"\n")
	a, err := readAnswer(l.output)
	if err == nil {
		return a, nil
	}
	l.stop()
	if cause := context.Cause(ctx); cause != nil {
		return answer{}, cause
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = cmp.Or(l.process.Wait(), err)
	}
	return answer{}, fmt.Errorf("the team's leader ended: %w", err)
}

// do makes a request that has to succeed.
func (l *leader) do(ctx context.Context, r request) (string, error) {
	a, err := l.ask(ctx, r)
	return a.text, cmp.Or(err, a.err())
}

func scanLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxAnswer)
	return lines
}

func readAnswer(lines *bufio.Scanner) (answer, error) {
	var text strings.Builder
	for lines.Scan() {
		if line, ok := strings.CutPrefix(lines.Text(), "|"); ok {
			if text.WriteString(line + "\n"); text.Len() > maxAnswer {
				return answer{}, fmt.Errorf("it printed more than %d MiB", maxAnswer>>20)
			}
		} else if number, ok := strings.CutPrefix(lines.Text(), "="); ok {
			code, err := strconv.Atoi(number)
			return answer{text: text.String(), code: code}, err
		}
	}
	return answer{}, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}

// excerpt is the end of an output, without the frames of a Node.js stack.
func excerpt(output string) string {
	kept := tail.New(maxExcerpt)
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "    at ") {
			_, _ = io.WriteString(kept, line)
		}
	}
	return strings.TrimSpace(kept.String())
}

// quote makes one word of a text, for a shell and for OMX's list of arguments alike.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'" }
