package agent

import (
	"errors"
	"net/http"
	"time"

	"podium/internal/model"
)

// LoginRetries is how many refusals of a credential in a row end a turn. One
// alone may be a token that the agent is about to refresh.
const LoginRetries = 3

// CauseOfStatus says whose fault a model provider's HTTP status is.
func CauseOfStatus(status int) model.Cause {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return model.CauseLogin
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired:
		return model.CauseQuota
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return model.CauseOutage
	default:
		return model.CauseIssue
	}
}

// Failure is the error of a failed turn: a Fault, unless the cause is the
// issue's own. resetsAt is kept for a quota only, and only if it lies ahead.
func Failure(cause model.Cause, message string, resetsAt time.Time) error {
	if cause == model.CauseIssue {
		return errors.New(message)
	}
	fault := &model.Fault{Cause: cause, Message: message}
	if cause == model.CauseQuota && resetsAt.After(time.Now()) {
		fault.ResetsAt = resetsAt
	}
	return fault
}

// StartFault classifies a failure that came before the agent saw the issue.
func StartFault(err error) error {
	if _, ok := errors.AsType[*model.Fault](err); ok {
		return err
	}
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Missing() {
		return &model.Fault{
			Cause:   model.CauseMissing,
			Message: "a program in the agent's command is missing or cannot be run: " + exit.Message,
		}
	}
	return &model.Fault{Cause: model.CauseStart, Message: "the agent did not start: " + err.Error()}
}

// Missing reports whether the shell could not find, or could not execute, the program.
func (e *ExitError) Missing() bool { return e.Code == 126 || e.Code == 127 }
