// Package selftest takes a ticket through Podium's whole loop on GitHub, by running the binary as a person would,
// and checks both sides after each step.
package selftest

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"podium/internal/model"
	"podium/internal/proc"
	"podium/internal/secret"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// stepTimeout ends a step that hangs, as a scheduler does while it sits out an outage.
const stepTimeout = 2 * time.Minute

// Options choose a scenario, and where it runs.
type Options struct {
	Scenario string
	// NoPullRequest skips the step that opens a pull request, and all after it.
	NoPullRequest bool
	// Repo is owner/name on the GitHub at APIURL. If it is empty, a stand-in on loopback is used.
	Repo, APIURL string
	// Settle is how long that GitHub may take to show a change.
	Settle time.Duration
	// Redactor learns the token.
	Redactor *secret.Redactor
	// OnStep is told of each step as it ends.
	OnStep func(Step)
}

// Status is how a step ended.
type Status string

// A step is skipped after a failure, or for Options.NoPullRequest.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Step is the outcome of one step.
type Step struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
}

// Result is the outcome of a scenario.
type Result struct {
	Scenario   string `json:"scenario"`
	Offline    bool   `json:"offline"`
	Repo       string `json:"repo"`
	Passed     bool   `json:"passed"`
	FailedStep string `json:"failed_step,omitempty"`
	Steps      []Step `json:"steps"`
	IssueURL   string `json:"issue_url,omitempty"`
	PullURL    string `json:"pull_request_url,omitempty"`
	// Dir has the project and its state. It is kept only after a failure.
	Dir string `json:"dir,omitempty"`
}

// Run runs a scenario. An error means that it could not begin; a step that fails is in the result.
func Run(ctx context.Context, options Options) (*Result, error) {
	all := scenarios()
	at := slices.IndexFunc(all, func(s scenario) bool { return s.name == options.Scenario })
	if at < 0 {
		return nil, model.Errorf(model.CodeInvalid, "unknown scenario %q; use one of %s", options.Scenario, strings.Join(Scenarios(), ", "))
	}
	if workflow.SlugOf(options.Repo) != options.Repo {
		return nil, model.Errorf(model.CodeInvalid, "--repo must be owner/name, not %q", options.Repo)
	}
	dir, err := os.MkdirTemp("", "podium-fixture-")
	if err != nil {
		return nil, err
	}
	f := &fixture{Options: options, dir: dir, host: proc.NewHost()}
	err = f.setUp(ctx)
	var result *Result
	if err == nil {
		result = f.play(ctx, all[at])
	}
	f.tearDown()
	if err == nil && !result.Passed {
		result.Dir = dir
		return result, nil
	}
	return result, errors.Join(err, workspace.RemoveAll(dir))
}

func (f *fixture) play(ctx context.Context, s scenario) *Result {
	result := &Result{Scenario: s.name, Offline: f.standIn != nil, Repo: f.Repo, Passed: true}
	skipping := false
	for _, step := range s.steps {
		outcome := Step{Name: step.name, Status: Skipped}
		if skipping = skipping || f.NoPullRequest && step.name == openingStep; !skipping {
			outcome.Status = Passed
			ctx, cancel := context.WithTimeoutCause(ctx, stepTimeout+f.Settle, errors.New("it did not finish in time"))
			if err := step.do(f, ctx); err != nil {
				outcome.Status, outcome.Error = Failed, f.Redactor.Redact(err.Error())
				result.Passed, result.FailedStep, skipping = false, step.name, true
			}
			cancel()
		}
		result.Steps = append(result.Steps, outcome)
		f.OnStep(outcome)
	}
	result.IssueURL, result.PullURL = f.ticket.URL, f.pull.URL
	return result
}
