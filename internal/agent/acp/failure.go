package acp

import (
	"errors"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

const codeAuthRequired = -32000

// turnFailure is the error of a turn. The protocol has a code for a missing login
// only; some agents use the provider's HTTP status, and others give just its words.
func turnFailure(e *agent.RPCError) error {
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
	if refusal, refused := errors.AsType[*agent.RPCError](err); refused && refusal.Code == codeAuthRequired {
		return &model.Fault{Cause: model.CauseLogin, Message: "the agent has no login; sign in with it, or name its key's variable in agent.env: " + refusal.Error()}
	}
	return err
}
