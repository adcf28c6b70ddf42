package acp

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

const (
	codeAuthRequired   = -32000
	codeMethodNotFound = -32601
)

type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *rpcError) Error() string {
	// The message is often only "Internal error".
	var data struct {
		Details string `json:"details"`
		Message string `json:"message"`
	}
	agent.Decode(e.Data, &data)
	text := e.Message
	for _, more := range []string{data.Details, data.Message} {
		if !strings.Contains(text, more) {
			text += ": " + more
		}
	}
	return text
}

// failure is the error of a turn. The protocol has a code for a missing login
// only; some agents use the provider's HTTP status, and others give just its words.
func (e *rpcError) failure() error {
	cause := agent.CauseOfWording(e.Error())
	if e.Code == codeAuthRequired {
		cause = model.CauseLogin
	} else if byStatus := agent.CauseOfStatus(e.Code); byStatus != model.CauseIssue {
		cause = byStatus
	}
	return agent.Failure(cause, "the agent's turn failed: "+e.Error(), time.Time{})
}

// loginFault tells a missing login from the other failures of a handshake.
func loginFault(err error) error {
	if refusal, refused := errors.AsType[*rpcError](err); refused && refusal.Code == codeAuthRequired {
		return &model.Fault{Cause: model.CauseLogin, Message: "the agent has no login; sign in with it, or name its key's variable in agent.env: " + refusal.Error()}
	}
	return err
}
