package codex

import (
	"cmp"
	"regexp"
	"strconv"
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

// Codex files some failures under "other", and only its own wording tells them apart.
var (
	statusWording = regexp.MustCompile(`^unexpected status (\d{3})`)
	loginWording  = regexp.MustCompile(`^(Missing environment variable|Your access token could not be refreshed)`)
	outageWording = regexp.MustCompile(`^(stream disconnected before completion|Connection failed|request timed out)`)
)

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
	if match := statusWording.FindStringSubmatch(e.Message); match != nil {
		status, _ = strconv.Atoi(match[1]) // three digits always parse
		return agent.CauseOfStatus(status)
	}
	switch {
	case loginWording.MatchString(e.Message):
		return model.CauseLogin
	case outageWording.MatchString(e.Message):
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
