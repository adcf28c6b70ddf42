package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"podium/internal/model"
	"podium/internal/tracker"
)

// Level says how much a finding matters.
type Level string

// The levels. Only a failure keeps work from getting done.
const (
	Passed  Level = "ok"
	Warning Level = "warning"
	Failure Level = "failure"
	Skipped Level = "skipped"
)

// Finding is the result of one check.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	// Fix is there for all but what has passed.
	Fix string `json:"fix,omitempty"`
	// Code and Path are those of the error that a start would give.
	Code string `json:"code,omitempty"`
	Path string `json:"path,omitempty"`

	remedy *remedy
}

// remedy is a fix that Podium can carry out.
type remedy struct {
	what string
	// attended says that it asks the person something.
	attended bool
	apply    func(context.Context) error
}

// Report is a whole examination.
type Report struct {
	OK      bool   `json:"ok"`
	Project string `json:"project"`
	// AuthSource is where a hosted service's token comes from: env, file, app or gh.
	AuthSource  string    `json:"auth_source,omitempty"`
	Findings    []Finding `json:"findings"`
	Remediation []Step    `json:"remediation,omitempty"`
}

// Count is how many findings have a level.
func (r *Report) Count(level Level) (n int) {
	for _, finding := range r.Findings {
		if finding.Level == level {
			n++
		}
	}
	return n
}

func passed(check, message string) Finding {
	return Finding{Check: check, Level: Passed, Message: message}
}

func warning(check, message, fix string) Finding {
	return Finding{Check: check, Level: Warning, Message: message, Fix: fix}
}

func failure(check, message, fix string) Finding {
	return Finding{Check: check, Level: Failure, Message: message, Fix: fix}
}

func skipped(check, message, fix string) Finding {
	return Finding{Check: check, Level: Skipped, Message: message, Fix: fix}
}

// advising are the codes of errors whose message is a cause, a semicolon and the next step.
var advising = []string{model.CodeRepository, model.CodeAgentMissing, model.CodeWrongState, model.CodeSandbox, tracker.CodeNoSecret, tracker.CodeAuth}

// failed makes a finding of an error. fix is for one that names none itself.
func failed(check string, err error, fix string) Finding {
	finding := failure(check, err.Error(), fix)
	if known, ok := errors.AsType[*model.Error](err); ok {
		if finding.Code, finding.Path = known.Code, known.Path; slices.Contains(advising, known.Code) {
			finding.Message, finding.Fix = split(finding.Message, fix)
		}
	}
	return finding
}

// split parts a cause from the advice that follows it, if any does.
func split(text, usual string) (cause, fix string) {
	if cause, fix, found := strings.Cut(text, "; "); found {
		return cause, fix
	}
	return text, usual
}

func (f Finding) with(r *remedy) Finding {
	f.remedy = r
	return f
}
