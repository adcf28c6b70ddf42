package codex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podium/internal/agent"
	"podium/internal/model"
)

var causeOfInfo = map[string]model.Cause{
	"usageLimitExceeded":             model.CauseQuota,
	"rateLimitExceeded":              model.CauseQuota,
	"apiKeySpendLimitExceeded":       model.CauseQuota,
	"projectSpendLimitExceeded":      model.CauseQuota,
	"organizationSpendLimitExceeded": model.CauseQuota,
	"unauthorized":                   model.CauseLogin,
	"internalServerError":            model.CauseOutage,
	"serverOverloaded":               model.CauseOutage,
	"flexUnavailable":                model.CauseOutage,
	"policyCapacityUnavailable":      model.CauseOutage,
	"httpConnectionFailed":           model.CauseOutage,
	"responseStreamConnectionFailed": model.CauseOutage,
	"responseStreamDisconnected":     model.CauseOutage,
	"responseTooManyFailedAttempts":  model.CauseOutage,
}

func (e *turnError) String() string {
	if e.Details == "" || strings.Contains(e.Message, e.Details) {
		return cmp.Or(e.Message, "the agent's turn failed")
	}
	return e.Message + ": " + e.Details
}

func (e *turnError) cause() model.Cause {
	name, status := e.info()
	if status != 0 {
		return agent.CauseOfStatus(status)
	}
	if cause, ok := causeOfInfo[name]; ok {
		return cause
	}
	// Codex files some failures under "other", and only its own wording tells them apart.
	if _, err := fmt.Sscanf(e.Message, "unexpected status %3d", &status); err == nil {
		return agent.CauseOfStatus(status)
	}
	begins := func(wordings ...string) bool {
		return slices.ContainsFunc(wordings, func(wording string) bool { return strings.HasPrefix(e.Message, wording) })
	}
	switch {
	case begins("Missing environment variable", "Your access token could not be refreshed"):
		return model.CauseLogin
	case begins("stream disconnected before completion", "Connection failed", "request timed out"):
		return model.CauseOutage
	default:
		return model.CauseIssue
	}
}

// info returns the name of the error, and its HTTP status if it has one.
func (e *turnError) info() (name string, status int) {
	var detailed map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	agent.Decode(e.Info, &name)
	agent.Decode(e.Info, &detailed)
	for key, detail := range detailed {
		name, status = key, detail.Status
	}
	return name, status
}
