package claude

import (
	"cmp"
	"fmt"
	"time"

	"podium/internal/agent"
	"podium/internal/model"
)

var causeOfError = map[string]model.Cause{
	"authentication_failed":  model.CauseLogin,
	"oauth_org_not_allowed":  model.CauseLogin,
	"account_on_hold":        model.CauseLogin,
	"verification_required":  model.CauseLogin,
	"cloud_credential_error": model.CauseLogin,
	"billing_error":          model.CauseQuota,
	"rate_limit":             model.CauseQuota,
	"overloaded":             model.CauseOutage,
	"server_error":           model.CauseOutage,
}

// requestCause says whose fault a failed model request is.
func requestCause(name string, status int) model.Cause {
	if cause, ok := causeOfError[name]; ok {
		return cause
	}
	if name == "unknown" && status == 0 {
		return model.CauseOutage // no whole response came
	}
	return agent.CauseOfStatus(status)
}

func resultCause(r *result, failure string) model.Cause {
	switch r.TerminalReason {
	case "", "api_error":
		return requestCause(failure, r.APIErrorStatus)
	case "five_hour_line_reached":
		return model.CauseQuota
	default:
		return model.CauseIssue
	}
}

func (s *session) handleRetry(line *incoming) {
	problem := "the model could not be reached"
	if line.Status != 0 {
		problem = fmt.Sprintf("the model answered HTTP %d", line.Status)
	}
	if line.Error != "" && line.Error != "unknown" {
		problem += " (" + line.Error + ")"
	}
	s.report.Notice(fmt.Sprintf("%s; retry %d of %d", problem, line.Attempt, line.MaxRetries))
	t := s.turn
	if t == nil {
		return
	}
	if line.Attempt <= 1 {
		t.retryWait = 0
	}
	delay := time.Duration(line.DelayMS * float64(time.Millisecond))
	t.retryWait += delay

	cause := requestCause(line.Error, line.Status)
	if cause == model.CauseLogin && line.Attempt >= agent.LoginRetries || t.retryWait > agent.MaxRetryWait {
		s.stop(agent.Failure(cause, problem, cmp.Or(s.quotaReset(), time.Now().Add(delay))))
	}
}

func (s *session) handleRateLimit(limit rateLimit) {
	switch {
	case limit.Status == "rejected":
		s.windows[limit.Window] = agent.Window(1, limit.ResetsAt)
	case limit.Utilization != nil:
		s.windows[limit.Window] = agent.Window(*limit.Utilization, limit.ResetsAt)
	default:
		delete(s.windows, limit.Window)
		return
	}
	s.launch.Emit(agent.Event{Kind: agent.QuotaSeen, Quota: s.fullestWindow()})
}

func (s *session) fullestWindow() model.Quota {
	var fullest model.Quota
	for _, w := range s.windows {
		if w.ResetsAt.IsZero() || w.ResetsAt.After(time.Now()) {
			fullest = agent.Fuller(fullest, w)
		}
	}
	return fullest
}

func (s *session) quotaReset() time.Time { return agent.ResetOf(s.fullestWindow()) }
