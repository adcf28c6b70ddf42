// Package scripted is a model that follows a script. It speaks the wire APIs
// that Codex, Claude Code, OpenCode and Gemini CLI use, so that tests drive the
// real programs with no account and no network.
package scripted

import (
	"encoding/json"
	"time"
)

// Script decides the model's answer to a request. Calls may be concurrent.
type Script func(Request) Reply

// Request is one model request, whichever agent sent it.
type Request struct {
	// Conversation is the agent's own id. Claude Code's sub-agents share their parent's, and Gemini CLI sends none.
	Conversation string
	Model        string
	// Messages holds what the user has said so far, without the context that the agent adds.
	Messages []string
	// Results holds the output of every tool call so far.
	Results []string
	// Step counts the tool results since the last of Messages: 0 on a turn's first request.
	Step int
	// Body is the whole request, for finding what else the model was told.
	Body string

	// whole asks for one JSON answer in place of a stream.
	whole bool
	// history is how many tokens are read from the cache beyond the usual.
	history int64
}

// Message is the user's latest message.
func (r Request) Message() string { return last(r.Messages) }

// Result is the output of the latest tool call.
func (r Request) Result() string { return last(r.Results) }

func (r *Request) addMessage(text string) {
	r.Messages = append(r.Messages, text)
	r.Step = 0
}

func (r *Request) addResult(text string) {
	r.Results = append(r.Results, text)
	r.Step++
}

func last(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return texts[len(texts)-1]
}

// Steps answers each turn with the replies in order, and then with "done".
func Steps(replies ...Reply) Script {
	return func(r Request) Reply {
		if r.Step < len(replies) {
			return replies[r.Step]
		}
		return Say("done")
	}
}

// Reply is one answer of the model. The functions below make them.
type Reply struct {
	action    action
	text      string
	arguments json.RawMessage
	status    int
	resetsAt  time.Time
	quotaUsed float64
}

// WithQuota also tells Codex how full its subscription's window is, from 0 to 1.
func (r Reply) WithQuota(used float64, resetsAt time.Time) Reply {
	r.quotaUsed, r.resetsAt = used, resetsAt
	return r
}

type action int

const (
	say action = iota
	shell
	callTool
	callOwnTool
	ask
	delegate
	fail
	outOfQuota
	cut
	hang
)

// Say ends the turn with a message.
func Say(text string) Reply { return Reply{action: say, text: text} }

// Shell runs a command with the agent's shell tool.
func Shell(command string) Reply { return Reply{action: shell, text: command} }

// CallTool calls one of Podium's host tools. The arguments are a JSON object.
func CallTool(name, arguments string) Reply {
	return Reply{action: callTool, text: name, arguments: json.RawMessage(arguments)}
}

// CallOwnTool calls one of OpenCode's own tools.
func CallOwnTool(name, arguments string) Reply {
	return Reply{action: callOwnTool, text: name, arguments: json.RawMessage(arguments)}
}

// Ask puts a yes-or-no question to the person by the agent's own means.
func Ask(question string) Reply { return Reply{action: ask, text: question} }

// Delegate starts a sub-agent, whose first message is the task. Claude Code
// and OpenCode wait for the sub-agent; Codex does not.
func Delegate(task string) Reply { return Reply{action: delegate, text: task} }

// Fail answers with an HTTP error. Agents resend, so a script should keep to it.
func Fail(status int) Reply { return Reply{action: fail, status: status} }

// OutOfQuota answers as a provider does when a usage limit is reached.
func OutOfQuota(resetsAt time.Time) Reply { return Reply{action: outOfQuota, resetsAt: resetsAt} }

// Cut drops the connection in the middle of the answer.
func Cut() Reply { return Reply{action: cut} }

// Hang answers nothing until the agent gives up or the server closes.
func Hang() Reply { return Reply{action: hang} }
