package codex

import (
	"encoding/json"

	"podium/internal/agent"
)

// This file holds the part of the app server's protocol that Podium uses.
// `codex app-server generate-json-schema --experimental` describes all of it.

// initializeParams asks for the experimental API, which host tools need. Raw
// events are wanted for their usage alone; their items would double the output.
var initializeParams = json.RawMessage(`{
	"clientInfo": {"name": "podium", "title": "Podium", "version": "1"},
	"capabilities": {"experimentalApi": true, "optOutNotificationMethods": ["rawResponseItem/completed"]}
}`)

type threadParams struct {
	Cwd            string          `json:"cwd"`
	Model          string          `json:"model,omitempty"`
	ApprovalPolicy json.RawMessage `json:"approvalPolicy"`
	Sandbox        string          `json:"sandbox"`

	// For thread/start only.
	DynamicTools []dynamicTool `json:"dynamicTools,omitempty"`
	RawEvents    bool          `json:"experimentalRawEvents,omitempty"`

	// For thread/resume only.
	ThreadID     string `json:"threadId,omitempty"`
	ExcludeTurns bool   `json:"excludeTurns,omitempty"`
}

type dynamicTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

type turnParams struct {
	ThreadID       string          `json:"threadId"`
	Input          []textPart      `json:"input"`
	Cwd            string          `json:"cwd"`
	Effort         string          `json:"effort,omitempty"`
	ApprovalPolicy json.RawMessage `json:"approvalPolicy"`
	SandboxPolicy  any             `json:"sandboxPolicy"`
}

type steerParams struct {
	ThreadID       string     `json:"threadId"`
	ExpectedTurnID string     `json:"expectedTurnId"`
	Input          []textPart `json:"input"`
}

// target names a thread, or one of its turns.
type target struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId,omitempty"`
}

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func userInput(text string) []textPart { return []textPart{{Type: "text", Text: text}} }

// notification has the fields of every notification that Podium reads.
type notification struct {
	target
	Turn       turnState  `json:"turn"`
	Item       item       `json:"item"`
	Error      *turnError `json:"error"`
	WillRetry  bool       `json:"willRetry"`
	Message    string     `json:"message"`
	Summary    string     `json:"summary"`
	ToModel    string     `json:"toModel"`
	Usage      tokens     `json:"usage"`
	TokenUsage struct {
		Total tokens  `json:"total"`
		Last  *tokens `json:"last"`
	} `json:"tokenUsage"`
	RateLimits struct {
		Primary   *window `json:"primary"`
		Secondary *window `json:"secondary"`
	} `json:"rateLimits"`
}

type turnState struct {
	ID string `json:"id"`
	// Status is nil from servers that report failure by another method.
	Status *string    `json:"status"`
	Error  *turnError `json:"error"`
}

type turnError struct {
	Message string `json:"message"`
	Details string `json:"additionalDetails"`
	// Info is a string, or an object with one key.
	Info json.RawMessage `json:"codexErrorInfo"`
}

type item struct {
	ID        string          `json:"id"`
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Content   []textPart      `json:"content"`
	Command   string          `json:"command"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Query     string          `json:"query"`
	Prompt    string          `json:"prompt"`
	Changes   []struct {
		Path string `json:"path"`
	} `json:"changes"`
	Questions []struct {
		Title   string   `json:"title"`
		Options []string `json:"options"`
	} `json:"questions"`
}

type tokens struct {
	// Input includes Cached.
	Input  int64 `json:"inputTokens"`
	Cached int64 `json:"cachedInputTokens"`
	Output int64 `json:"outputTokens"`
}

type window struct {
	UsedPercent float64 `json:"usedPercent"`
	ResetsAt    int64   `json:"resetsAt"`
}

// serverRequest has the fields of every request that Podium reads.
type serverRequest struct {
	Tool        string           `json:"tool"`
	Arguments   json.RawMessage  `json:"arguments"`
	Permissions json.RawMessage  `json:"permissions"`
	Questions   []agent.Question `json:"questions"`
}

type toolResult struct {
	Success      bool       `json:"success"`
	ContentItems []textPart `json:"contentItems"`
}

type permissionsResult struct {
	Permissions json.RawMessage `json:"permissions"`
}
