package doctor

import (
	"context"
	"slices"
	"strings"

	"podium/internal/proc"
	"podium/internal/sandbox"
)

// Step is what --fix did about a finding.
type Step struct {
	Check  string  `json:"check"`
	Status Outcome `json:"status"`
	// Action is what was done, or is left to do, and Error why it did not work.
	Action string `json:"action"`
	Error  string `json:"error,omitempty"`
}

// Outcome says how a step went.
type Outcome string

// The outcomes.
const (
	Applied Outcome = "applied"
	// Abandoned is a step that was tried, and failed or was broken off.
	Abandoned Outcome = "skipped"
	Manual    Outcome = "manual"
)

// Fix carries out the fixes that can lose nothing, and examines the project again if there were any. told gets each step.
func Fix(ctx context.Context, options Options, report *Report, told func(Step)) (*Report, error) {
	var steps []Step
	for _, finding := range report.Findings {
		if finding.Level != Failure && finding.Level != Warning {
			continue
		}
		step := Step{Check: finding.Check, Status: Manual, Action: finding.Fix}
		if r := finding.remedy; r != nil && (!r.attended || options.Asker != nil) {
			if slices.ContainsFunc(steps, func(done Step) bool { return done.Action == r.what }) {
				continue
			}
			step.Status, step.Action = Applied, r.what
			if err := r.apply(ctx); err != nil {
				step.Status, step.Error = Abandoned, err.Error()
			}
		}
		steps = append(steps, step)
		told(step)
	}
	if slices.ContainsFunc(steps, func(step Step) bool { return step.Status == Applied }) {
		var err error
		if report, err = Examine(ctx, options); err != nil {
			return nil, err
		}
	}
	report.Remediation = steps
	return report, nil
}

// attend is a command that needs the person at the terminal, or nil if its program is not installed.
func attend(args ...string) *remedy {
	if sandbox.RequireProgram("", args[0]) != nil {
		return nil
	}
	return &remedy{what: strings.Join(args, " "), attended: true, apply: func(ctx context.Context) error { return proc.Attend(ctx, args) }}
}
