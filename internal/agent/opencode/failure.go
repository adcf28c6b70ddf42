package opencode

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

const (
	abortedError = "MessageAbortedError"
	// overflowError need not end a turn: OpenCode sums up the history and goes on.
	overflowError = "ContextOverflowError"
)

type sessionError struct {
	Name string `json:"name"`
	Data struct {
		Message   string `json:"message"`
		Status    int    `json:"statusCode"`
		Retryable bool   `json:"isRetryable"`
	} `json:"data"`
}

func (e *sessionError) String() string {
	// What follows is a stack trace.
	text, _, _ := strings.Cut(e.Data.Message, "\n    at ")
	if e.Data.Status != 0 {
		return fmt.Sprintf("the model's provider answered %d: %s", e.Data.Status, text)
	}
	return cmp.Or(text, e.Name, "the agent's turn failed")
}

func (e *sessionError) failure() error { return agent.Failure(e.cause(), e.String(), time.Time{}) }

func (e *sessionError) cause() model.Cause {
	switch {
	case e.Name == "ProviderAuthError":
		return model.CauseLogin
	case e.Data.Status != 0:
		return agent.CauseOfStatus(e.Data.Status)
	case e.Data.Retryable:
		return model.CauseOutage
	case strings.Contains(e.Data.Message, "Model not found"), strings.Contains(e.Data.Message, "Agent not found"):
		return model.CauseStart
	default:
		return agent.CauseOfWording(e.String())
	}
}

// giveUp returns the failure of a retry that is too far off to wait for, or nil.
func (s status) giveUp() error {
	due := time.UnixMilli(s.Next).Round(time.Second)
	if time.Until(due) <= agent.MaxRetryWait {
		return nil
	}
	cause := model.CauseQuota
	if agent.CauseOfWording(s.Message) == model.CauseOutage {
		cause = model.CauseOutage
	}
	return agent.Failure(cause, s.Message, due)
}
