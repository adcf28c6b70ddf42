package opencode

import (
	"cmp"
	"encoding/json"
	"strings"

	"podium/internal/agent"
	"podium/internal/model"
)

type agentInfo struct {
	Name string `json:"name"`
}

// catalogue lists the providers for which OpenCode has a login or settings.
type catalogue struct {
	Providers []provider `json:"providers"`
}

type provider struct {
	ID     string               `json:"id"`
	Models map[string]modelInfo `json:"models"`
}

type modelInfo struct {
	Variants map[string]json.RawMessage `json:"variants"`
}

type modelRef struct {
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
}

func (r modelRef) String() string { return r.ProviderID + "/" + r.ModelID }

type newSessionBody struct {
	Title string `json:"title"`
}

type promptBody struct {
	Agent   string     `json:"agent,omitempty"`
	Model   *modelRef  `json:"model,omitempty"`
	Variant string     `json:"variant,omitempty"`
	Parts   []textPart `json:"parts"`
}

type textPart struct {
	Type     string   `json:"type"`
	Text     string   `json:"text"`
	Metadata metadata `json:"metadata"`
}

// metadata comes back in events, and so tells Podium's messages from a plugin's.
type metadata struct {
	Mark string `json:"podium"`
}

type permissionReply struct {
	Reply string `json:"reply"`
}

// event holds the fields that Podium reads, of all types of event.
type event struct {
	Type       string     `json:"type"`
	Properties properties `json:"properties"`
}

type properties struct {
	SessionID string        `json:"sessionID"`
	Status    status        `json:"status"`
	Info      message       `json:"info"`
	Part      part          `json:"part"`
	Error     *sessionError `json:"error"`
	Todos     []struct {
		Status string `json:"status"`
	} `json:"todos"`

	// The rest belong to a request for permission or a question.
	ID         string           `json:"id"`
	Permission string           `json:"permission"`
	Patterns   []string         `json:"patterns"`
	Questions  []agent.Question `json:"questions"`
	Metadata   struct {
		Command string `json:"command"`
	} `json:"metadata"`
}

type status struct {
	Type    string `json:"type"`
	Attempt int    `json:"attempt"`
	Message string `json:"message"`
	// Next is when a retry is due, in Unix milliseconds.
	Next int64 `json:"next"`
}

type message struct {
	ID   string `json:"id"`
	Role string `json:"role"`
	// ParentID is the user's message that an assistant's answers.
	ParentID string `json:"parentID"`
	modelRef
	// Mode is "compaction" for a summary that replaces the history.
	Mode   string        `json:"mode"`
	Finish string        `json:"finish"`
	Error  *sessionError `json:"error"`
}

type part struct {
	ID        string   `json:"id"`
	MessageID string   `json:"messageID"`
	Type      string   `json:"type"`
	Text      string   `json:"text"`
	Metadata  metadata `json:"metadata"`
	Time      struct {
		End int64 `json:"end"`
	} `json:"time"`

	Tool  string `json:"tool"`
	State struct {
		Status string          `json:"status"`
		Input  json.RawMessage `json:"input"`
	} `json:"state"`

	Cost   float64 `json:"cost"`
	Tokens struct {
		Input     int64 `json:"input"`
		Output    int64 `json:"output"`
		Reasoning int64 `json:"reasoning"`
		Cache     struct {
			Read  int64 `json:"read"`
			Write int64 `json:"write"`
		} `json:"cache"`
	} `json:"tokens"`
}

// usage is that of one model request. OpenCode's five figures do not overlap.
func (p part) usage() model.Usage {
	t := p.Tokens
	used := model.Usage{Input: t.Input + t.Cache.Write, Cached: t.Cache.Read, Output: t.Output + t.Reasoning, USD: p.Cost, Counted: true, Priced: p.Cost > 0}
	return agent.Excess(used, model.Usage{})
}

// call names a tool call and sums up its input.
func (p part) call() (tool, input string) {
	var known struct {
		Command   string `json:"command"`
		FilePath  string `json:"filePath"`
		PatchText string `json:"patchText"`
	}
	agent.Decode(p.State.Input, &known)
	switch p.Tool {
	case "bash":
		return agent.ToolShell, known.Command
	case "edit", "write", "apply_patch":
		return agent.ToolFileChange, cmp.Or(known.FilePath, known.PatchText)
	default:
		return strings.TrimPrefix(p.Tool, agent.ToolServer+"_"), string(p.State.Input)
	}
}
