package agent

import (
	"errors"
	"net/http"
	"regexp"
	"sync"
	"time"

	"podium/internal/model"
)

// LoginRetries is how many refusals of a credential in a row end a turn. One
// alone may be a token that the agent is about to refresh.
const LoginRetries = 3

// MaxRetryWait is how long an agent may back off from one model request. By themselves
// they wait for minutes or hours, in which a silence timer would blame the issue.
const MaxRetryWait = time.Minute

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

// Refused is the failure of a turn in which Podium denied the agent permission for something.
func Refused(what string) error {
	return errors.New("the agent was refused permission for " + what + ": nobody is there to grant it, and sandbox.enabled is false")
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

var wordings = sync.OnceValue(func() []wording {
	return []wording{
		{model.CauseQuota, regexp.MustCompile(`(?i)rate.?limit|too many requests|quota|usage limit|limit reached|credit balance|payment required`)},
		{model.CauseLogin, regexp.MustCompile(`(?i)unauthori[sz]ed|forbidden|api.?key|authenticat|invalid.?(access.?)?token|token refresh failed`)},
		{model.CauseOutage, regexp.MustCompile(`(?i)overloaded|unavailable|server error|bad gateway|timed? ?out|(cannot|unable to) connect|connection (refused|reset|error)|socket|fetch failed`)},
	}
})

type wording struct {
	cause   model.Cause
	pattern *regexp.Regexp
}

// CauseOfWording guesses whose fault a failed model request is, for an agent
// that passes on the provider's words without its status.
func CauseOfWording(message string) model.Cause {
	for _, w := range wordings() {
		if w.pattern.MatchString(message) {
			return w.cause
		}
	}
	return model.CauseIssue
}
