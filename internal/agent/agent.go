// Package agent is the contract between Podium and a coding agent. Each kind
// lives in a package below this one and holds protocol only: processes, the
// sandbox, timers, budgets and checkpoints are the caller's.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"podium/internal/model"
)

// Kind is one family of agents, such as Codex.
type Kind interface {
	// Needs says what the agent must have from the host.
	Needs(host Host) Needs
	// Start launches the agent and opens, or resumes, a conversation. It spends
	// no tokens. ctx bounds the start only.
	Start(ctx context.Context, launch Launch) (Session, error)
}

// Host is the person's own environment, from which logins and model settings carry over.
type Host struct {
	Home string
	// Environ holds NAME=value pairs.
	Environ []string
}

// Needs is what a kind must be granted to work.
type Needs struct {
	// Env names the variables to pass on: the agent's login and provider settings.
	Env []string
	// LoginFiles are the host's credential files. Every run shares them, never a
	// copy, because a refresh token can be single-use.
	LoginFiles []string
	// Secrets are credentials in the person's files that their names do not give away.
	Secrets []string
	// Model is the one that the person's own settings choose, where a price needs it.
	Model string
	// ReportsTokens and ReportsCost say what its usage events carry.
	ReportsTokens bool
	ReportsCost   bool
	// Programs is for a kind that many programs speak. It holds the Env, LoginFiles
	// and Secrets of each that is known, by ProgramOf, so that none gets another's login.
	Programs map[string]Needs
}

// Of returns what one command must be granted.
func (n Needs) Of(command string) Needs {
	own := n.Programs[ProgramOf(command)]
	n.Env, n.LoginFiles = slices.Concat(n.Env, own.Env), slices.Concat(n.LoginFiles, own.LoginFiles)
	return n
}

// Launch is everything that one agent process needs.
type Launch struct {
	// Command is a shell string, which the workflow always gives. An adapter may append arguments to it.
	Command string
	Model   string
	Effort  string
	// Workspace is the agent's working folder.
	Workspace string
	// Home is the agent's private HOME. It outlives the process, so that a
	// conversation can be resumed. The agent can write it: open it with os.Root.
	Home string
	// Writable is what else the run may write, for an agent with a sandbox of its own.
	Writable []string
	Host     Host
	// Resume is an earlier Session.Conversation, or empty for a new one.
	Resume string
	// ReadTimeout bounds the wait for the agent's answer to a request of ours.
	ReadTimeout time.Duration
	// Sandboxed says that Spawn confines the process.
	Sandboxed bool
	Codex     CodexOptions
	OpenCode  OpenCodeOptions
	Crew      CrewOptions

	// Tools are the host tools of this run, and MCP is where the same tools are
	// served, for kinds that take them that way. Either may be empty.
	Tools []Tool
	MCP   MCPEndpoint
	// Servers are the project's own, for a kind that is a ServerTaker.
	Servers map[string]MCPServer

	// Spawn starts a shell command in the workspace, with env (NAME=value) added
	// to the run's environment.
	Spawn func(command string, env []string) (Process, error)
	// Emit reports an event. Calls are made one at a time, in order, and return quickly.
	Emit func(Event)
}

// Process is a running command.
type Process interface {
	Stdin() io.WriteCloser
	// Stdout ends once the command has exited and its output is drained, even if
	// a child of it still holds the pipe.
	Stdout() io.Reader
	// Wait blocks until the command has exited. A failure is an *ExitError.
	Wait() error
	// Stop ends the command and all its descendants, and returns when they are gone.
	Stop()
}

// ExitError is a command that ended badly.
type ExitError struct {
	// Code is the exit code, or -1 after a signal.
	Code int
	// Message says how it ended, with the end of its standard error.
	Message string
}

func (e *ExitError) Error() string { return e.Message }

// Session is one live conversation. Steer may be called while Turn runs.
type Session interface {
	// Turn sends a message and returns when the agent has finished with it. Only
	// the protocol's own good result gives a nil error; a failure that is not the
	// issue's own is a *model.Fault. Cancelling ctx interrupts the turn and the
	// command that it is running, after which Turn returns context.Cause(ctx)
	// within InterruptGrace.
	Turn(ctx context.Context, message string) (Result, error)
	// Steer adds a message to the turn in progress, which then does not end before
	// the agent has seen it. It returns ErrNotSteered if the message was not taken.
	Steer(ctx context.Context, message string) error
	// Conversation is the id to resume from, or empty for a kind that keeps none.
	Conversation() string
	// Close stops the agent. No event is emitted after it returns.
	Close()
}

// Examiner is a Session that can find out more than its start did, still spending no tokens.
type Examiner interface {
	// Examine says how the agent is logged in. If it is not, the error is a *model.Fault with CauseLogin.
	Examine(ctx context.Context) (login string, err error)
}

// InterruptGrace is how long an interrupted agent has to end its turn before it is stopped.
const InterruptGrace = 3 * time.Second

// MaxLine is the most bytes in one line of an agent's output.
const MaxLine = 64 << 20

var (
	// ErrNotSteered means that no turn took the message: send it as the next turn.
	ErrNotSteered = errors.New("no turn is taking messages")
	// ErrNoConversation means that Launch.Resume is unknown to the agent. Start returns it.
	ErrNoConversation = errors.New("the agent no longer has that conversation")
)

// Result is a turn that ended well.
type Result struct {
	// Message is the agent's last word.
	Message string
	// Question is set if the agent asked the person something, by its own means.
	Question string
}

// Event is something that happened in a session.
type Event struct {
	Kind EventKind
	// Text is a message, a notice, or a one-line summary of a tool's input.
	Text string
	// Tool is "shell", "file_change", or the tool's own name.
	Tool string
	// Usage is the increase since the last such event, never a running total.
	Usage model.Usage
	// Model is the model that Usage was spent on, where the agent says.
	Model string
	Quota model.Quota
}

// EventKind says which fields of an Event are set.
type EventKind int

// The kinds of event.
const (
	// Alive is progress with nothing to record, such as a token delta. It holds
	// off the silence timer, as do all kinds but Notice.
	Alive EventKind = iota
	// Said is one whole message from the agent.
	Said
	// ToolStarted and ToolFinished come in pairs.
	ToolStarted
	ToolFinished
	// Used reports Usage, as early as the agent makes it known.
	Used
	// QuotaSeen reports the fullest window of a subscription.
	QuotaSeen
	// Notice is a warning or a retry. It is not progress.
	Notice
)

// Tool is something that the host does for an agent.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
	// Call's error is for the model to read; it does not fail the turn.
	Call func(ctx context.Context, arguments json.RawMessage) (string, error)
}
