package agent

import "context"

// Examiner is a Session that can find out more than its start did, still spending no tokens.
type Examiner interface {
	// Examine says how the agent is logged in. If it is not, the error is a *model.Fault with CauseLogin.
	Examine(ctx context.Context) (login string, err error)
}
