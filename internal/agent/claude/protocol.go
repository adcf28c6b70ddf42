package claude

import (
	"encoding/json"

	"podium/internal/agent"
)

// This file holds the part of the stream-json protocol that Podium uses. The
// type definitions of the Claude Agent SDK describe all of it.

// incoming has the fields of every line that Podium reads.
type incoming struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	// Parent is set on a sub-agent's lines.
	Parent  string  `json:"parent_tool_use_id"`
	Message message `json:"message"`
	// Error names what went wrong, on a retry and on the message that reports a failure.
	Error string `json:"error"`

	Event struct {
		Type    string  `json:"type"`
		Message message `json:"message"`
		Usage   tokens  `json:"usage"`
	} `json:"event"`

	RequestID json.RawMessage `json:"request_id"`
	Request   struct {
		Subtype  string          `json:"subtype"`
		ToolName string          `json:"tool_name"`
		Input    json.RawMessage `json:"input"`
	} `json:"request"`
	Response struct {
		Subtype   string `json:"subtype"`
		RequestID string `json:"request_id"`
		Error     string `json:"error"`
		Response  answer `json:"response"`
	} `json:"response"`

	RateLimit rateLimit `json:"rate_limit_info"`
	retry
	result
}

type message struct {
	Model   string  `json:"model"`
	Content []block `json:"content"`
	Usage   tokens  `json:"usage"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
}

// toolInput has the fields that say what a built-in tool was asked to do.
type toolInput struct {
	Command      string           `json:"command"`
	FilePath     string           `json:"file_path"`
	NotebookPath string           `json:"notebook_path"`
	Questions    []agent.Question `json:"questions"`
}

type tokens struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

// modelTotals are cumulative, by model, and include sub-agents.
type modelTotals map[string]struct {
	Input      int64 `json:"inputTokens"`
	CacheWrite int64 `json:"cacheCreationInputTokens"`
	CacheRead  int64 `json:"cacheReadInputTokens"`
	Output     int64 `json:"outputTokens"`
}

type totals struct {
	USD    *float64    `json:"total_cost_usd"`
	Models modelTotals `json:"model_usage"`
}

type retry struct {
	Attempt    int     `json:"attempt"`
	MaxRetries int     `json:"max_retries"`
	DelayMS    float64 `json:"retry_delay_ms"`
	// Status is 0 if no response came.
	Status int `json:"error_status"`
}

type result struct {
	IsError        bool     `json:"is_error"`
	TerminalReason string   `json:"terminal_reason"`
	APIErrorStatus int      `json:"api_error_status"`
	Text           string   `json:"result"`
	Errors         []string `json:"errors"`
	// Answers lists the user messages that the result is for.
	Answers []string `json:"user_message_uuids"`
	Origin  struct {
		Kind string `json:"kind"`
	} `json:"origin"`
	// TurnUsage covers this result alone and leaves out sub-agents; the other two are cumulative.
	TurnUsage tokens      `json:"usage"`
	TotalUSD  *float64    `json:"total_cost_usd"`
	Models    modelTotals `json:"modelUsage"`
}

type rateLimit struct {
	Status      string   `json:"status"`
	ResetsAt    int64    `json:"resetsAt"`
	Window      string   `json:"rateLimitType"`
	Utilization *float64 `json:"utilization"`
}

// answer has the fields of every answer to a control request of ours.
type answer struct {
	// Cancelled lists the queued messages that an interrupt dropped.
	Cancelled []string `json:"cancelled"`
	Session   totals   `json:"session"`
	Account   account  `json:"account"`
	// Subscribed says that the answer involved asking the provider about a subscription.
	Subscribed bool `json:"rate_limits_available"`
}

type userLine struct {
	Type    string `json:"type"`
	UUID    string `json:"uuid"`
	Message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	} `json:"message"`
	// Verbatim stops the text being taken for a slash command.
	Verbatim bool `json:"client_composed,omitempty"`
}

type requestLine struct {
	Type      string         `json:"type"`
	RequestID string         `json:"request_id"`
	Request   controlRequest `json:"request"`
}

type controlRequest struct {
	Subtype       string `json:"subtype"`
	CancelQueued  bool   `json:"cancel_queued,omitempty"`
	SkipBehaviors bool   `json:"skip_behaviors,omitempty"`
}

type responseLine struct {
	Type     string          `json:"type"`
	Response controlResponse `json:"response"`
}

type controlResponse struct {
	Subtype   string          `json:"subtype"`
	RequestID json.RawMessage `json:"request_id"`
	Response  any             `json:"response,omitempty"`
	Error     string          `json:"error,omitempty"`
}

type permission struct {
	Behavior     string          `json:"behavior"`
	UpdatedInput json.RawMessage `json:"updatedInput,omitempty"`
	Message      string          `json:"message,omitempty"`
	Interrupt    bool            `json:"interrupt,omitempty"`
}
