// Package doctor finds out whether a project's runs would work, and says how to fix what would not.
// It asks the same code that a start does, and tries the rest for real.
package doctor

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"podium/internal/model"
	"podium/internal/project"
	"podium/internal/sandbox"
	"podium/internal/setup"
	"podium/internal/workflow"
	"podium/internal/workspace"
)

// Options say what to examine.
type Options struct {
	Place project.Options
	// NoChecks spares the time that the set-up and the checks take.
	NoChecks bool
	// Smoke also renders the prompt for a live issue: Issue, or else one that is next.
	Smoke bool
	Issue string
	// Asker is nil if nobody is there to help with a fix.
	Asker setup.Asker
	// Found, if set, gets each finding as it is made.
	Found func(Finding)
}

// exam is one examination. Each part leaves what the later ones need.
type exam struct {
	Options
	report  *Report
	project *project.Project
	wf      *workflow.Workflow
	// repo is the project's own, if it has one that works, and onto its base branch.
	repo *workspace.Repo
	onto string
	site *sandbox.Site
	// snapshot is what a start would plan from, or nil if it would not get that far.
	snapshot *model.Snapshot
	// interrupted gives an error once the person has broken it off, after which a failure says nothing of the project.
	interrupted func() error
}

var quiet = slog.New(slog.DiscardHandler)

// Examine changes nothing in the project, its board or its tracker.
func Examine(ctx context.Context, options Options) (*Report, error) {
	e := &exam{Options: options, report: &Report{Findings: []Finding{}}, interrupted: ctx.Err}
	err := e.open(ctx)
	if model.HasCode(err, model.CodeNotFound) || model.HasCode(err, workflow.CodeMissingFile) {
		return nil, err // A flag names what is not there.
	} else if err != nil && !e.goOnWithoutStore(ctx, err) {
		return e.report, nil
	}
	e.report.Project = e.project.Dir
	e.checkWorkflow()
	if e.checkGit(ctx); e.wf != nil {
		e.site = e.project.Survey(e.wf, e.repo)
		e.project.LearnLogins(e.site.Host)
		for _, check := range []func(context.Context){e.checkSandbox, e.checkDisk, e.checkHooks, e.checkFiles, e.checkTracker, e.checkStart, e.checkRuns, e.checkCopy, e.checkSmoke} {
			if ctx.Err() == nil {
				check(ctx)
			}
		}
	}
	e.report.OK = e.report.Count(Failure) == 0
	err = e.project.Close()
	e.project.Host.Close()
	return e.report, cmp.Or(context.Cause(ctx), err)
}

// open gives a project the state that a trial needs, and a folder that is none no state.
func (e *exam) open(ctx context.Context) (err error) {
	place := e.Place
	place.ReadOnly = true
	p, err := project.Open(ctx, place)
	if err != nil {
		return err
	}
	_, noFile := os.Lstat(cmp.Or(p.Source.File, filepath.Join(p.Dir, workflow.FileName)))
	if _, noRepo := p.Repo(ctx); noFile == nil || noRepo == nil {
		place.ReadOnly = false
		if err = p.Close(); err == nil {
			p, err = project.Open(ctx, place)
		}
	}
	if err == nil {
		e.project = p
	}
	return err
}

// goOnWithoutStore records why the state does not open, and reports whether the rest can be examined.
func (e *exam) goOnWithoutStore(ctx context.Context, why error) bool {
	if p, err := openWithoutStore(ctx, e.Place); err == nil {
		e.project = p
		if _, err := p.Workflow(); err != nil && err.Error() == why.Error() {
			return true // checkWorkflow says so.
		}
	}
	e.add(failed("state", why, "make that folder yours and writable, or set PODIUM_HOME; for a database, check database.url"))
	return e.project != nil
}

func openWithoutStore(ctx context.Context, place project.Options) (*project.Project, error) {
	place.NoStore = true
	return project.Open(ctx, place)
}

func (e *exam) add(finding Finding) {
	if e.interrupted() != nil {
		return
	}
	if e.project != nil {
		redact := e.project.Redactor.Redact
		finding.Message, finding.Fix = redact(finding.Message), redact(finding.Fix)
	}
	if e.report.Findings = append(e.report.Findings, finding); e.Found != nil {
		e.Found(finding)
	}
}

// hasFailed reports whether any of some checks has.
func (e *exam) hasFailed(checks ...string) bool {
	return slices.ContainsFunc(e.report.Findings, func(f Finding) bool { return f.Level == Failure && slices.Contains(checks, f.Check) })
}

// passUnless says that a check has passed, if it has found nothing.
func (e *exam) passUnless(check, message string) {
	if n := len(e.report.Findings); n == 0 || e.report.Findings[n-1].Check != check {
		e.add(passed(check, message))
	}
}
