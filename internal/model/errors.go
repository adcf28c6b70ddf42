package model

import (
	"errors"
	"fmt"
)

// Error is a failure that a person can act on. Its message names the cause and
// the next step; its code is stable, for scripts.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Path is the dotted workflow key at fault, if there is one.
	Path string `json:"path,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Codes of errors that are not particular to the workflow file.
const (
	CodeInternal         = "error"
	CodeInvalid          = "invalid_argument"
	CodeNotFound         = "not_found"
	CodeWrongState       = "wrong_state"
	CodeTooLarge         = "too_large"
	CodeDatabase         = "database_error"
	CodeRepository       = "repository_unusable"
	CodeAgentMissing     = "agent_missing"
	CodeSandbox          = "sandbox_unavailable"
	CodeSchedulerRunning = "scheduler_running"
)

// Errorf builds an Error.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// HasCode reports whether err is, or wraps, an Error with the code.
func HasCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
