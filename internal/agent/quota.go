package agent

import (
	"time"

	"podium/internal/model"
)

// Fuller returns the fuller of two windows. Of two alike it returns the one that
// resets later, which decides when work can go on.
func Fuller(a, b model.Quota) model.Quota {
	if b.Used > a.Used || b.Used == a.Used && b.ResetsAt.After(a.ResetsAt) {
		return b
	}
	return a
}

// ResetOf is when a window that has run out returns. It is zero for one with
// room left, whose reset says nothing about why a request was refused.
func ResetOf(window model.Quota) time.Time {
	if window.Used < 1 {
		return time.Time{}
	}
	return window.ResetsAt
}

// Window is a quota from the fraction used and the Unix time of its reset, which is 0 if unknown.
func Window(used float64, resetsAt int64) model.Quota {
	window := model.Quota{Used: min(max(used, 0), 1)}
	if resetsAt > 0 {
		window.ResetsAt = time.Unix(resetsAt, 0)
	}
	return window
}
